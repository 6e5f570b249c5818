"""Turns imported spans into the records that a live run would have written."""

from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from workbench.analysis.conventions import message_events, otel
from workbench.analysis.conventions.meaning import OUTCOME_PREFIXES
from workbench.analysis.conventions.native import UNDATED, UNTIMED
from workbench.interop.formats.model import ImportedSpan
from workbench.interop.progress import Reached
from workbench.journal.records import (
    Attributes,
    Record,
    SpanEnded,
    SpanEvent,
    SpanStarted,
    SpanUpdated,
)
from workbench.values.interning import interned
from workbench.values.limits import Limits
from workbench.values.snapshot import snapshot, snapshot_mapping

# Among records of one instant: outer spans start first, and end last.
_Order = tuple[int, int, int]
_START, _EVENT, _END = range(3)
_SPANS_PER_REPORT = 100
_MOST_BYTES_PER_CHARACTER = 4


def timeline(
    imported: Iterable[ImportedSpan], limits: Limits, reached: Reached | None = None
) -> list[Record]:
    """In the order of their times, so that any first part is the run as it then was."""
    spans = _with_unique_ids(_without_repeats(imported))
    keys = set[str]().union(*(span.attributes for span in spans.values()))
    keys.update(*(span.shared for span in spans.values() if span.shared))
    outcome_keys = {key for key in keys if key.startswith(OUTCOME_PREFIXES)}
    ordered: list[tuple[_Order, Record]] = []
    copies = _SharedCopies(limits)
    for done, span in enumerate(spans.values()):
        if reached and done % _SPANS_PER_REPORT == 0:
            reached(done / len(spans))
        parent = spans.get(span.parent or "")
        if span.resource and (parent is None or parent.resource != span.resource):
            span.attributes[otel.RESOURCE] = span.resource
        ordered += _records(span, outcome_keys, limits, copies)
    ordered.sort(key=itemgetter(0))
    return [record for _, record in ordered]


def _without_repeats(imported: Iterable[ImportedSpan]) -> Iterable[ImportedSpan]:
    """Exporters resend spans. The last copy wins, unless only an earlier one had ended."""
    spans: dict[tuple[str, str], ImportedSpan] = {}
    for span in imported:
        known = spans.setdefault((span.trace, span.id), span)
        if known is span:
            continue
        if known.part is not None and span.part is not None:
            parts = (known, span) if known.part < span.part else (span, known)
            spans[span.trace, span.id] = _merged(*parts)
        elif span.end is not None or known.end is None:
            spans[span.trace, span.id] = span
    _date_the_undated(spans.values())
    return spans.values()


def _merged(main: ImportedSpan, other: ImportedSpan) -> ImportedSpan:
    timed = main if main.end is not None or (main.start and other.end is None) else other
    seen = {(event.name, event.time) for event in main.events}
    return replace(
        main,
        parent=main.parent or other.parent,
        name=main.name or other.name,
        start=timed.start,
        end=timed.end,
        attributes=other.attributes | main.attributes,
        events=main.events + [e for e in other.events if (e.name, e.time) not in seen],
        resource=main.resource or other.resource,
        error=other.error if main.error is None else main.error,
    )


def _date_the_undated(spans: Collection[ImportedSpan]) -> None:
    """One span without a time would otherwise stretch its run back to 1970."""
    earliest = min((span.start for span in spans if span.start), default=0)
    for span in spans:
        if not span.start:
            span.attributes |= {UNDATED: True} if span.end else {UNDATED: True, UNTIMED: True}
            span.start, span.end = earliest, None if span.end is None else earliest + span.end


def _with_unique_ids(spans: Iterable[ImportedSpan]) -> dict[str, ImportedSpan]:
    """A span id is unique only within its trace, but a record names its span by the id alone."""
    owners: dict[str, str] = {}
    for span in spans:
        owners.setdefault(span.id, span.trace)

    def unique(trace: str, span_id: str) -> str:
        if owners.get(span_id, trace) == trace:
            return span_id
        return blake2b(f"{trace}{span_id}".encode(), digest_size=8).hexdigest()

    by_id = {}
    for span in spans:
        if (new_id := unique(span.trace, span.id)) != span.id:
            span.attributes[otel.ORIGINAL_SPAN_ID], span.id = span.id, new_id
        span.parent = span.parent and unique(span.trace, span.parent)
        by_id[span.id] = span
    return by_id


class _SharedCopies:
    """Each item is copied once, and has the limits to itself. The originals must stay alive."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._by_id: dict[int, Any] = {}

    def of(self, items: list[Any]) -> list[Any]:
        known = self._by_id.get
        return [known(id(item)) or self._copy(item) for item in items]

    def _copy(self, item: Any) -> Any:
        copy = snapshot(item, self._limits)
        return self._by_id.setdefault(id(item), interned(copy) or copy)


def _records(
    span: ImportedSpan, outcome_keys: set[str], limits: Limits, copies: _SharedCopies
) -> Iterator[tuple[_Order, Record]]:
    attributes = _kept(span.attributes, limits)
    if span.shared:
        attributes |= {key: copies.of(items) for key, items in span.shared.items() if items}
    events = [
        SpanEvent(event.name, event.time, _kept(event.attributes, limits)) for event in span.events
    ]
    # The receiver counts an open span's events, to tell the new ones when it comes again.
    said = message_events.prompt_in(events) if span.end is not None else []
    if len(said) > message_events.MOST_APART:
        attributes[message_events.GATHERED] = message_events.gathered(said)
        taken = set(map(id, said))
        events = [event for event in events if id(event) not in taken]
    start, end, ranks = span.start, span.end, span.ranks
    if end is None and span.error is not None:
        end, attributes[UNTIMED] = start, True
    if end is not None:
        end = max(start, end)
        error = None if span.error is None else otel.failure(span.error, attributes, events)
        late = outcome_keys.intersection(attributes)
        outcome = (
            {key: attributes.pop(key) for key in list(attributes) if key in late} if late else {}
        )
        yield (
            (end, _EVENT, ranks[1]) if ranks else (end, _END, -start),
            SpanEnded("error" if error else "ok", error, outcome, time=end, span=span.id),
        )
    yield (
        (start, _EVENT, ranks[0]) if ranks else (start, _START, -(end or start)),
        SpanStarted(
            span.trace, span.name, span.parent, attributes=attributes, time=start, span=span.id
        ),
    )
    for event in events:
        time = max(start, event.time if end is None else min(event.time, end))
        order = time, _EVENT, ranks[0] if ranks else 0
        yield order, SpanUpdated(events=[event], time=time, span=span.id)


def _kept(values: Attributes, limits: Limits) -> Attributes:
    """Text that a parser gave is valid, so short text needs no look, in whatever script."""
    short = limits.value_bytes // _MOST_BYTES_PER_CHARACTER
    others = {
        key: each for key, each in values.items() if type(each) is not str or len(each) > short
    }
    return values | snapshot_mapping(others, limits) if others else values
