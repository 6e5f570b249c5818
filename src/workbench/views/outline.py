"""A short, static account of a run, for forms that cannot scroll or ask for more."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, get_args

from workbench.analysis.span import SpanState
from workbench.analysis.transcript.lines import Line, lines_of
from workbench.journal.origins import role_of
from workbench.journal.reader import Reader
from workbench.views import pages
from workbench.views.experiment_lines import experiment_lines
from workbench.views.last_answer import last_answer
from workbench.views.protocol.frames import Totals
from workbench.views.protocol.rows import (
    Entry,
    EventRow,
    RecallRow,
    SpanRow,
    UiRow,
    VersionRow,
    View,
)
from workbench.views.rows import RunRows

VIEWS: tuple[View, ...] = get_args(View)
_PARTIAL = "The run was still loading, so this is only its beginning."
_PAGE = "The run is very large, so all of this is about one page of it."


def checked_view(view: object) -> View | None:
    if view is None:
        return None
    if view not in VIEWS:
        known = ", ".join(map(repr, VIEWS))
        raise ValueError(f"There is no view {view!r}. Choose one of {known}, or None for all.")
    return VIEWS[VIEWS.index(view)]


class SpanLine(NamedTuple):
    row: SpanRow
    depth: int
    status: str
    lacks_parent: bool
    duration_ms: float | None
    offset: float
    """Where it starts, from 0 to 1, in the time that its tree covers."""
    share: float
    tokens: tuple[int, int] | tuple[None, None]
    """In and out, with its descendants', each call counted once."""


@dataclass
class Outline:
    """Each list holds only the first rows or, of events and recalls, the last."""

    name: str
    status: str
    problem: str | None
    errors: int
    totals: Totals
    spans: list[SpanLine]
    events: list[EventRow]
    entries: list[Entry]
    recalls: list[RecallRow]
    artifacts: list[VersionRow]
    """The newest version of each."""
    counts: dict[str, int]
    """The full length of each list, by its name."""
    ui: list[UiRow] = field(default_factory=list)
    """All of them, since each component is a fold over them."""
    messages: list[Line] = field(default_factory=list)
    last_answer: dict[str, str] = field(default_factory=dict)
    """With what it was the answer to, each under its heading."""
    experiments: list[str] = field(default_factory=list)
    """Lines that take the place of all else, for the view of that name."""


def read_outline(reader: Reader, run_id: str, limit: int, view: View | None = None) -> Outline:
    run = RunRows(reader, (info := reader.find(run_id)).id)
    if info.last_seq > pages.MOST_RECORDS:
        run.show_page(pages.Pages(reader, info.id).turn(info) or [])
    else:
        run.advance()
    return outline(run, limit, view)


def outline(run: RunRows | None, limit: int, view: View | None = None) -> Outline:
    info = run.reader.info(run.run_id) if run else None
    if run is None or info is None:
        return Outline("", "", None, 0, Totals(), [], [], [], [], [], {})
    rows, state = run.all, run.state
    entries = [row.entry for row in {row.id: row for row in rows.memory}.values() if row.entry]
    versions = {(row.name, row.version): row for row in rows.versions}
    artifacts = [
        versions[name, history[-1].revision.version]
        for name, history in state.artifacts.versions.items()
    ]
    live = info.status == "running" or run.partial
    lines = lines_of(run.conversation.transcript)
    messages = list(islice(lines, limit))
    is_experiments = view == "experiments" or (not view and role_of(info.origin) == "experiment")
    return Outline(
        experiments=experiment_lines(run.reader, run.run_id) if is_experiments else [],
        messages=messages,
        name=info.name if info.last_seq or not live else "",
        status="failed" if not (live or run.is_page) and state.failure else info.status,
        problem=run.reader.problem or (_PARTIAL if run.partial else _PAGE if run.is_page else None),
        errors=state.totals.errors,
        totals=run.totals(),
        spans=list(islice(_span_lines(run, limit, live=live), limit)),
        events=list(islice(reversed(rows.events), limit))[::-1],
        entries=entries[:limit],
        recalls=rows.recalls[-limit:],
        artifacts=artifacts[:limit],
        ui=rows.ui[:],
        last_answer={} if run.is_page else last_answer(state, run.reader.resolve),
        counts={
            "spans": len(rows.spans),
            "messages": len(messages) + sum(1 for _ in lines),
            "events": len(state.events),
            "entries": len(entries),
            "recalls": len(rows.recalls),
            "artifacts": len(artifacts),
        },
    )


def _span_lines(run: RunRows, limit: int, *, live: bool) -> Iterator[SpanLine]:
    now = run.state.now(live=live)
    for root in sorted(run.state.spans.roots.values(), key=_start):
        tree = list(islice(_walk(root), limit))
        start = min(span.started_at for span, _ in tree)
        whole = max(max(span.ended_at or now for span, _ in tree) - start, 1)
        for span, depth in tree:
            duration = span.duration_ms(now)
            yield SpanLine(
                run.all.spans[span.id],
                depth,
                span.status(live=live),
                span.lacks_parent,
                duration,
                (span.started_at - start) / whole,
                (duration or 0) * 1e6 / whole,
                _counted_tokens(span),
            )


def _counted_tokens(span: SpanState) -> tuple[int, int] | tuple[None, None]:
    below = span.subtree() if span.reporting_children else [span]
    usages = [usage for each in below if (usage := each.counted_usage)]
    if not usages:
        return None, None
    return sum(each.input_tokens for each in usages), sum(each.output_tokens for each in usages)


def _walk(root: SpanState) -> Iterator[tuple[SpanState, int]]:
    pending = [(root, 0)]
    while pending:
        span, depth = pending.pop()
        yield span, depth
        pending += [(child, depth + 1) for child in sorted(span.children, key=_start)[::-1]]


def _start(span: SpanState) -> int:
    return span.started_at
