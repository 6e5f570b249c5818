"""One run, read once for all that is told about it."""

from functools import cached_property

from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.analysis.summary import summary_of
from workbench.analysis.transcript.fold import Transcript
from workbench.analysis.transcript.model import Turn
from workbench.analysis.transcript.tools import tool_of
from workbench.cli.output import local_time, money
from workbench.cli.span_tree import figures_of
from workbench.cli.text.plain import joined, label
from workbench.errors import WorkbenchError
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import Annotation, redacted
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo
from workbench.values.redaction import Redactor
from workbench.widgets.wording import counted, duration, tokens

TIME = "%Y-%m-%d %H:%M:%S %z"

_SHORTEST_ID_PREFIX = 4


class SpanNotFoundError(WorkbenchError):
    """The run has no such span, or several."""


class OpenRun:
    """`redactor` is for its scores and notes, which `reader` does not give."""

    def __init__(
        self, reader: Reader, info: RunInfo, state: RunState, redactor: Redactor | None = None
    ) -> None:
        self.reader, self.info, self.state, self._redactor = reader, info, state, redactor
        self.live = info.status == "running"

    @cached_property
    def transcript(self) -> Transcript:
        (transcript := Transcript(self.reader)).update(self.info.id, self.state.spans)
        return transcript

    @cached_property
    def turns(self) -> dict[SpanState, Turn]:
        """Of each model call, and of each tool call that one asked for."""
        turns = self.transcript.turns
        uses = (use for turn in turns.values() for entry in turn.entries for use in entry.uses)
        return {use.span: use.turn for use in uses if use.span} | turns

    def annotations(self) -> list[Annotation]:
        stored = AnnotationStore(self.reader).of(self.info.id)
        return [redacted(each, self._redactor) for each in stored] if self._redactor else stored

    def span(self, wanted: str) -> SpanState:
        """By its id, its name or its id's start. Of one name, the last to fail, else the last."""
        spans = self.state.spans
        if span := spans.by_id.get(wanted):
            return span
        if named := [span for span in spans if wanted in (span.name, tool_of(span)[0])]:
            return max(named, key=lambda span: (span.end_status == "error", span.start_seq))
        found = [span for span in spans if span.id.startswith(wanted.lower())]
        if len(found) == 1 and len(wanted) >= _SHORTEST_ID_PREFIX:
            return found[0]
        run = f"the run {label(self.info.name)!r} ({self.info.id})"
        if found and wanted:
            raise SpanNotFoundError(f"{label(wanted)!r} is too little of a span's id in {run}.")
        raise SpanNotFoundError(f"No span of {run} has the id or name {label(wanted)!r}.")

    @property
    def outcome(self) -> str:
        return "failed" if self.state.failure and not self.live else self.info.status

    def title(self) -> str:
        summary = summary_of(self.state, live=self.live)
        has_tokens = summary.input_tokens or summary.output_tokens
        is_cut_short = bool(self.state.totals.open) and not self.live
        return joined(
            f"Run {label(self.info.name)} ({self.info.id})",
            self.outcome,
            local_time(self.info.started_at / 1e6, TIME),
            counted(summary.spans, "spans"),
            counted(summary.errors, "errors") if summary.errors else None,
            duration(summary.duration_ms, at_least=is_cut_short) if summary.spans else None,
            tokens(summary.input_tokens, summary.output_tokens) if has_tokens else None,
            money(summary.cost_usd, summary.unpriced_calls),
        )

    def place(self, span: SpanState) -> str:
        """What leads to it from elsewhere."""
        turn = self.turns.get(span)
        return f"span {span.id}" + (f", turn {turn.number}" if turn else "")

    def figures(self, span: SpanState) -> str:
        """Its status unless that is ok, and its time, tokens and cost."""
        _, status, *figures = figures_of(span, self.state.now(live=self.live), live=self.live)
        return joined(None if status == "ok" else status, *figures)
