"""Spans of a file that has no ids for them, and maybe no times."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import count
from typing import Any

from workbench.analysis.conventions.native import UNDATED, UNTIMED
from workbench.interop.formats.model import ImportedSpan
from workbench.interop.formats.scalars import SPAN_ID_DIGITS, TRACE_ID_DIGITS
from workbench.journal.records import SpanEvent

# Still a step in a browser, which holds times as milliseconds in a float.
_TICK = 1000


@dataclass(eq=False, slots=True)
class SpanDraft:
    """Times are nanoseconds, and zero where the file does not tell."""

    name: str
    attributes: dict[str, Any]
    start: int = 0
    end: int = 0
    duration: int = 0
    """If the file tells only that."""
    has_ended: bool = True
    error: str | None = None
    shared: dict[str, list[Any]] = field(default_factory=dict)
    """As in `ImportedSpan`."""
    events: list[SpanEvent] = field(default_factory=list)
    children: list["SpanDraft"] = field(default_factory=list)
    """In the order in which they began."""

    def times(self) -> Iterator[int]:
        """Those that are known, of it and its descendants."""
        pending = [self]
        while pending:
            draft = pending.pop()
            yield from filter(None, (draft.start, draft.end))
            pending += draft.children


def spans_of_drafts(roots: list[SpanDraft], other_starts: Iterable[int]) -> Iterator[ImportedSpan]:
    """A trace for each root. What has no time is put just after what came before it."""
    known = [*filter(None, other_starts), *(min(root.times(), default=0) for root in roots)]
    clock = _Clock(min(filter(None, known), default=0))
    for number, root in enumerate(roots):
        seed = repr((number, root.name, root.start, root.attributes, root.shared))
        spans: list[ImportedSpan] = []
        _place(root, _digest(seed, TRACE_ID_DIGITS), None, clock, spans)
        yield from spans


class _Clock:
    def __init__(self, start: int) -> None:
        self._told = self._now = start
        self.ranks = count()

    def at(self, time: int) -> int:
        """That time, unless made-up times have already followed it."""
        if time != self._told:
            self._told = self._now = time
        elif self._now != time:
            self._now += _TICK
        return self._now

    def after(self, earliest: int = 0, step: int = _TICK) -> int:
        self._now = max(self._now, earliest) + step
        return self._now


def _place(
    draft: SpanDraft, trace: str, parent: str | None, clock: _Clock, into: list[ImportedSpan]
) -> int:
    """Returns the latest time that it took up."""
    near = draft.start or draft.end
    start = clock.at(near) if near else clock.after()
    span = ImportedSpan(
        trace=trace,
        id=_digest(f"{trace}{len(into)}", SPAN_ID_DIGITS),
        parent=parent,
        name=draft.name,
        start=start,
        end=None,
        attributes={key: value for key, value in draft.attributes.items() if value is not None},
        events=[SpanEvent(e.name, e.time or start, e.attributes) for e in draft.events],
        resource={},
        error=draft.error,
        shared=draft.shared,
    )
    into.append(span)
    rank = next(clock.ranks)
    latest = max([start, *(_place(child, trace, span.id, clock, into) for child in draft.children)])
    if not draft.start:
        span.attributes[UNDATED] = True
    # Equal times come from a coarse clock, or from a file that was written all at once.
    if 0 < draft.start < draft.end:
        end = clock.at(draft.end)
    elif draft.duration:
        end = start + draft.duration
        clock.after(end, 0)
    else:
        span.attributes[UNTIMED] = True
        end = clock.after(latest)
    span.end, span.ranks = end if draft.has_ended else None, (rank, next(clock.ranks))
    return max(end, latest)


def _digest(text: str, digits: int) -> str:
    return blake2b(text.encode(), digest_size=digits // 2).hexdigest()
