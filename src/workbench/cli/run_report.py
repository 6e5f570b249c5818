"""One run as `workbench show` prints it: as a tree, as a log or as JSON."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from rich.console import Group
from rich.segment import SegmentLines
from rich.text import Text

from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.cli.console import out
from workbench.cli.output import COLOURS, MARKS, iso_time, local_time, money, run_json
from workbench.cli.span_tree import Line, error_of, figures_of, label_of, tree_lines, walk
from workbench.db.errors import RunNotFoundError
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo
from workbench.views.run_list import listed
from workbench.views.run_totals import totals_of
from workbench.widgets.wording import counted, duration, one_line, tokens

_LINES_PER_WRITE = 500


class RunReport:
    def __init__(self, reader: Reader, info: RunInfo) -> None:
        self._reader = reader
        self.info = info
        self.state = RunState()

    @property
    def live(self) -> bool:
        return self.info.status == "running"

    def read(self, until: int | None = None) -> None:
        """The status comes first, so that a run that has ended is read to its end."""
        self.info = self._present_info()
        until = self.info.last_seq if until is None else until
        if self.state.seq < until:
            self.state.catch_up(self._reader, self.info.id, until)
            self._present_info()

    def _present_info(self) -> RunInfo:
        if info := self._reader.info(self.info.id):
            return info
        raise RunNotFoundError(f"The run {self.info.name!r} was deleted while it was being read.")

    def title(self) -> Text:
        info = self.info
        outcome = "failed" if not self.live and self.state.failure else info.status
        return Text("  ").join(
            [
                Text(one_line(info.name, 200), "bold"),
                Text(f"{MARKS[outcome]} {outcome}", COLOURS[outcome]),
                Text(local_time(info.started_at / 1e6), "dim"),
                Text(info.id, "dim"),
            ]
        )

    def totals(self) -> Text:
        totals = totals_of(self._reader, self.state, live=self.live)
        if not totals.spans:
            return Text("No spans yet." if self.live else "No spans.")
        facts = [
            Text(counted(totals.spans, "spans")),
            Text(counted(totals.errors, "errors") if totals.errors else "", "red"),
            Text(duration(totals.duration_ms, at_least=totals.duration_is_minimum)),
            Text(tokens(totals.input_tokens, totals.output_tokens)),
            Text(money(totals.cost_usd, totals.unpriced_calls)),
        ]
        return Text(" · ").join(filter(None, facts))

    def print_tree(self) -> None:
        width = out.width if out.is_terminal else None
        out.print(self.title(), soft_wrap=width is None)
        now = self.state.now(live=self.live)
        lines = tree_lines(list(walk(self.state, width)), now, width, live=self.live)
        while chunk := list(islice(lines, _LINES_PER_WRITE)):
            out.print(SegmentLines(chunk, new_lines=True), end="")
        out.print(self.totals(), soft_wrap=width is None)

    def screenful(self) -> Group:
        """The end of the tree, where new spans appear."""
        width, height = out.width, max(out.height - 4, 1)
        nodes = deque(walk(self.state, width), maxlen=height)
        now = self.state.now(live=self.live)
        lines: list[Line] = list(tree_lines(nodes, now, width, live=self.live))
        cut = len(lines) > height or len(nodes) < len(self.state.spans)
        title, totals = self.title(), self.totals()
        for text in (title, totals):
            text.truncate(width, overflow="ellipsis")
        gap = [Text("⋮ earlier spans", "dim")] if cut else []
        return Group(title, *gap, SegmentLines(lines[-height:], new_lines=True), totals)

    def steps_since(self, seq: int) -> Iterator[tuple[SpanState, bool]]:
        """Each start (False) and end (True) of a span after that record, as they were recorded."""
        spans = self.state.spans.changed_since(seq)
        steps = [(span.start_seq, span, False) for span in spans]
        steps += [(span.end_seq, span, True) for span in spans if span.end_seq is not None]
        yield from (step[1:] for step in sorted(steps, key=lambda step: step[0]) if step[0] > seq)
        if not self.live:
            yield from ((span, True) for span in self.state.spans if span.end_seq is None)

    def step_line(self, span: SpanState, *, ended: bool) -> str:
        if ended:
            at = span.ended_at or self.state.time
            _, status, *figures = figures_of(span, self.state.time, live=False)
            figures.append(error_of(span))
        else:
            at, status, figures = span.started_at, "started", []
        parts: Iterable[str] = (f"{status:11}", label_of(span), *filter(None, figures))
        is_known = span.has_times if ended else span.known_start is not None
        return "  ".join([local_time(at / 1e6, "%H:%M:%S") if is_known else "--:--:--", *parts])

    def step_json(self, span: SpanState, *, ended: bool) -> dict[str, Any]:
        whole = self._span_json(span, self.state.time)
        if ended:
            return {"event": "span.end", **whole}
        known = ("trace_id", "span_id", "parent_span_id", "name", "kind", "started_at")
        return {"event": "span.start", **{key: whole[key] for key in known}}

    def run_json(self) -> dict[str, Any]:
        return run_json(listed(self.info, totals_of(self._reader, self.state, live=self.live)))

    def tree_json(self) -> dict[str, Any]:
        """Flat, since few JSON parsers take deep nesting."""
        now = self.state.now(live=self.live)
        spans = [self._span_json(n.span, now) | {"depth": n.depth} for n in walk(self.state)]
        return {"run": self.run_json(), "spans": spans}

    def span_json(self, span: SpanState) -> dict[str, Any]:
        return self._span_json(span, self.state.now(live=self.live))

    def _span_json(self, span: SpanState, now: int) -> dict[str, Any]:
        usage, error = span.counted_usage, span.error
        return {
            "trace_id": span.trace,
            "span_id": span.id,
            "parent_span_id": span.parent_id,
            "name": span.name,
            "kind": span.kind,
            "status": span.status(live=self.live),
            "started_at": None if span.facts.is_undated else iso_time(span.started_at / 1e6),
            "duration_ms": span.duration_ms(now),
            "cell": span.cell,
            "model": span.facts.model,
            "input_tokens": usage.input_tokens if usage else None,
            "output_tokens": usage.output_tokens if usage else None,
            "cost_usd": span.cost_usd(),
            "error": {"type": error.type, "message": error.message} if error else None,
        }
