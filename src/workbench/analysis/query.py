"""The spans of any number of runs that meet some conditions, as one DataFrame."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, get_args

import pandas as pd

from workbench.analysis.annotation_frames import annotation_columns
from workbench.analysis.bulk import collector_paused
from workbench.analysis.filters import Conditions, RunFilter
from workbench.analysis.frames import span_cells, span_cells_frame, tagging_columns
from workbench.analysis.index import index_of
from workbench.analysis.index_rows import sql_time
from workbench.analysis.search import TextSearch
from workbench.analysis.span import SpanState, SpanStatus
from workbench.analysis.state import RunState
from workbench.analysis.tags import Tagging, taggings_of
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import Annotation
from workbench.journal.reader import Reader
from workbench.journal.records import SpanKind
from workbench.journal.stores.base import RunInfo

OneOrMore = str | Collection[str]
_Runs = Sequence[tuple[Reader, RunInfo]]
_Test = Callable[[SpanState, bool], bool]
"""Given a span, and whether its run is live."""


class SpanFilter(RunFilter, total=False):
    name: OneOrMore | None
    kind: OneOrMore | None
    status: OneOrMore | None
    model: OneOrMore | None
    text: str | re.Pattern[str] | None


@collector_paused()
def query_spans(runs: _Runs, where: SpanFilter, *, name_runs: bool) -> pd.DataFrame:
    """Holds one run's state at a time. `name_runs` adds the columns `run_id` and `run_name`."""
    wanted = Conditions("spans()", where, SpanFilter.__annotations__)
    tests, text = list(_tests(where, wanted)), where.get("text")
    taggings: list[Tagging] = []
    cells: list[Any] = []
    owners: list[RunInfo] = []
    matches: list[str] = []
    annotations: list[Sequence[Annotation]] = []
    order: list[tuple[int, int]] = []
    for place, (reader, run) in enumerate(_likely(runs, where, wanted)):
        live, on_span = run.status == "running", _by_span(AnnotationStore(reader).of(run.id))
        state, search = RunState(keeps_events=False), text is not None and TextSearch(reader, text)
        for spans in state.stream(reader.read(run.id), run):
            for test in tests:
                spans = [span for span in spans if test(span, live)]
            if wanted.scores:
                spans = [span for span in spans if wanted.holds_for(on_span.get(span.id, ()))]
            if wanted.has_tagging:
                tagged = taggings_of(state, spans, reader.resolve)
                spans = [span for span in spans if wanted.fits(tagged[span])]
            if search:
                found = _found(search, spans, on_span)
                spans = list(found)
                matches += found.values()
            cells += span_cells(spans, reader.resolve, live, state.now(live=live), copy=False)
            taggings += map(taggings_of(state, spans, reader.resolve).__getitem__, spans)
            owners += [run] * len(spans)
            order += [(place, span.start_seq) for span in spans]
            annotations += [on_span.get(span.id, ()) for span in spans]
        state.spans.dismantle()
    frame = span_cells_frame(cells)
    if name_runs:
        frame.insert(0, "run_id", pd.Series([run.id for run in owners], dtype="string"))
        frame.insert(1, "run_name", pd.Series([run.name for run in owners], dtype="string"))
    if text is not None:
        frame["match"] = pd.Series(matches, dtype="string")
    extra = tagging_columns(taggings) if any(map(any, taggings)) else {}
    extra |= annotation_columns(annotations)
    frame = pd.concat([frame, pd.DataFrame(extra)], axis=1) if extra else frame
    if order == sorted(order):
        return frame
    return frame.iloc[sorted(range(len(order)), key=order.__getitem__)].reset_index(drop=True)


def _likely(runs: _Runs, where: SpanFilter, wanted: Conditions) -> _Runs:
    """Without those in which the index knows no such span."""
    status, kind = where.get("status"), where.get("kind")
    statuses = [] if status is None else _texts("status", status)
    choices = {
        "status": ["error"] if wanted.failed else statuses,
        "kind": [] if kind is None else _texts("kind", kind),
    }
    tests = [
        f"{name} IN (SELECT lower(value) FROM json_each(:{name}))"
        for name in choices
        if choices[name]
    ]
    tests += [f"{name} IN (SELECT value FROM json_each(:{name}))" for name in wanted.ids]
    tests += ["started_at >= :since"] * bool(where.get("since"))
    if not tests or len(runs) < 2 or len({reader for reader, _ in runs}) > 1:
        return runs
    values = {name: json.dumps([*choice]) for name, choice in (choices | wanted.ids).items()}
    values["since"] = sql_time(max(wanted.times.start, 0))
    query, reader = f"SELECT DISTINCT +run_id FROM spans WHERE {' AND '.join(tests)}", runs[0][0]
    found = set(index_of(reader).query(reader, query, values, runs=[run for _, run in runs]).rows)
    return [(reader, run) for _, run in runs if (run.id,) in found]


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


def _tests(where: SpanFilter, wanted: Conditions) -> Iterator[_Test]:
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
    if wanted.failed is not None:
        yield lambda span, _: (span.end_status == "error") == wanted.failed
    if where.get("since") is not None or where.get("until") is not None:
        yield lambda span, _: not span.facts.is_undated and span.started_at in wanted.times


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
