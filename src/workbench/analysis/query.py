"""The spans of any number of runs that meet some conditions, as one DataFrame."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cache
from typing import Any, TypedDict, get_args

import pandas as pd

from workbench.analysis.annotation_frames import annotation_columns
from workbench.analysis.bulk import collector_paused
from workbench.analysis.frames import span_cells, span_cells_frame
from workbench.analysis.search import TextSearch
from workbench.analysis.span import SpanState, SpanStatus
from workbench.analysis.state import RunState
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import Annotation
from workbench.journal.reader import Reader
from workbench.journal.records import SpanKind
from workbench.journal.stores.base import RunInfo

OneOrMore = str | Collection[str]
When = datetime | date | timedelta | str
_Test = Callable[[SpanState, bool], bool]
"""Given a span, and whether its run is live."""


class SpanFilter(TypedDict, total=False):
    name: OneOrMore | None
    kind: OneOrMore | None
    status: OneOrMore | None
    model: OneOrMore | None
    since: When | None
    until: When | None
    text: str | re.Pattern[str] | None


@collector_paused()
def query_spans(
    runs: Iterable[tuple[Reader, RunInfo]], where: SpanFilter, *, name_runs: bool
) -> pd.DataFrame:
    """Holds one run's state at a time. `name_runs` adds the columns `run_id` and `run_name`."""
    tests, text = list(_tests(where)), where.get("text")
    cells: list[Any] = []
    owners: list[RunInfo] = []
    matches: list[str] = []
    annotations: list[Sequence[Annotation]] = []
    for reader, run in runs:
        live, on_span = run.status == "running", _by_span(AnnotationStore(reader).of(run.id))
        state = RunState.read(reader, run.id)
        spans = list(state.spans)
        for test in tests:
            spans = [span for span in spans if test(span, live)]
        if text is not None:
            found = _found(TextSearch(reader, text), spans, on_span)
            spans = list(found)
            matches += found.values()
        cells += span_cells(spans, reader.resolve, live, state.now(live=live), copy=False)
        owners += [run] * len(spans)
        annotations += [on_span.get(span.id, ()) for span in spans]
        state.spans.dismantle()
    frame = span_cells_frame(cells)
    if name_runs:
        frame.insert(0, "run_id", pd.Series([run.id for run in owners], dtype="string"))
        frame.insert(1, "run_name", pd.Series([run.name for run in owners], dtype="string"))
    if text is not None:
        frame["match"] = pd.Series(matches, dtype="string")
    extra = annotation_columns(annotations)
    return pd.concat([frame, pd.DataFrame(extra)], axis=1) if extra else frame


def _found(
    search: TextSearch, spans: list[SpanState], on_span: Mapping[str | None, list[Annotation]]
) -> dict[SpanState, str]:
    return {
        span: match
        for span in spans
        if (match := search.match(span, (each.text for each in on_span.get(span.id, ()))))
    }


def wildcard_matcher(what: str, patterns: OneOrMore) -> Callable[[str], bool]:
    """Only `*` is special, since span names often hold brackets and question marks."""
    regex = "|".join(map(_regex, _texts(what, patterns))) or "(?!)"
    fullmatch = re.compile(regex, re.DOTALL | re.IGNORECASE).fullmatch
    return cache(lambda text: fullmatch(text) is not None)


def _regex(pattern: str) -> str:
    first, *rest = map(re.escape, pattern.split("*"))
    # Atomic, so that many stars take linear time.
    return (
        first + "".join(f"(?>.*?{part})" for part in rest[:-1]) + f".*{rest[-1]}" if rest else first
    )


def _by_span(annotations: list[Annotation]) -> dict[str | None, list[Annotation]]:
    grouped = defaultdict(list)
    for each in annotations:
        grouped[each.span].append(each)
    return grouped


def _tests(where: SpanFilter) -> Iterator[_Test]:
    if unknown := where.keys() - SpanFilter.__annotations__.keys():
        known = ", ".join(SpanFilter.__annotations__)
        raise TypeError(f"spans() has no filter {min(unknown)!r}. It has {known}.")
    if not isinstance(text := where.get("text"), str | re.Pattern | None):
        raise TypeError(f"text must be text or a compiled pattern, not {type(text).__name__}")
    if (names := where.get("name")) is not None:
        is_name = wildcard_matcher("name", names)
        yield lambda span, _: is_name(span.name)
    if (models := where.get("model")) is not None:
        is_model = wildcard_matcher("model", models)
        yield lambda span, _: span.facts.model is not None and is_model(span.facts.model)
    if (kind := where.get("kind")) is not None:
        kinds = _choices("kind", kind, get_args(SpanKind))
        yield lambda span, _: span.kind in kinds
    if (status := where.get("status")) is not None:
        statuses = _choices("status", status, get_args(SpanStatus))
        yield lambda span, live: span.status(live=live) in statuses
    if (since := where.get("since")) is not None:
        earliest = _nanoseconds("since", since)
        yield lambda span, _: span.started_at >= earliest
    if (until := where.get("until")) is not None:
        latest = _nanoseconds("until", until)
        yield lambda span, _: span.started_at < latest


def _texts(what: str, given: Any) -> list[str]:
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for item in items:
        if not isinstance(item, str):
            raise TypeError(f"{what} must be text or a list of texts, not {type(item).__name__}")
    return items


def _choices(what: str, given: OneOrMore, allowed: tuple[str, ...]) -> set[str]:
    chosen = {text.lower() for text in _texts(what, given)}
    if wrong := chosen.difference(allowed):
        raise ValueError(f"{what} must be among {', '.join(allowed)}, not {min(wrong)!r}")
    return chosen


def _nanoseconds(what: str, when: When) -> int:
    """A time without a zone is in UTC, as the frames show it. A `timedelta` is that long ago."""
    try:
        if isinstance(when, timedelta):
            when = datetime.now(UTC) - abs(when)
        elif isinstance(when, str):
            # Only ISO 8601, since 01/02/2026 is two different days.
            datetime.fromisoformat(when := when.strip())
        elif not isinstance(when, date):
            raise ValueError
        return int(pd.Timestamp(when).value)
    except (OverflowError, ValueError):
        raise ValueError(
            f"{what} must be a datetime, a timedelta or text such as '2026-01-31 14:00', "
            f"in the years 1678 to 2261, not {when!r}"
        ) from None
