"""One run, live or stored."""

from __future__ import annotations

from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, SupportsIndex, Unpack

from workbench.db.errors import RunNotFoundError
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo, RunStatus
from workbench.values.times import from_ns

if TYPE_CHECKING:
    import os
    from collections.abc import Mapping
    from datetime import datetime
    from pathlib import Path

    import pandas as pd

    from workbench.analysis.query import SpanFilter
    from workbench.analysis.summary import Summary
    from workbench.core.diff import RunDiff
    from workbench.core.moment import Moment
    from workbench.journal.annotations import Annotation, KnownSpans
    from workbench.plots.plots import Plots
    from workbench.widgets.cockpit import Cockpit
    from workbench.widgets.findings import Findings


class Run:
    """A handle: each member reads the journal as it is at that moment."""

    def __init__(self, reader: Reader, run_id: str) -> None:
        self.reader = reader
        self.id = run_id

    def info(self) -> RunInfo:
        """Its name, status and times, from one read."""
        info = self.reader.info(self.id)
        if info is None:
            raise RunNotFoundError(f"The run {self.id} is not in the store.")
        return info

    @property
    def name(self) -> str:
        return self.info().name

    @property
    def status(self) -> RunStatus:
        """`running`, `finished`, or `interrupted` if its process died first."""
        return self.info().status

    @property
    def started_at(self) -> datetime:
        return from_ns(self.info().started_at)

    @property
    def last_seq(self) -> int:
        """The number of its newest record."""
        return self.info().last_seq

    def spans(self, **where: Unpack[SpanFilter]) -> pd.DataFrame:
        """A row per span, in start order. It takes the filters of `Workbench.spans`."""
        from workbench.analysis.query import query_spans

        return query_spans([(self.reader, self.info())], where, name_runs=False)

    def events(self) -> pd.DataFrame:
        """A row per event, also those that have fallen out of the ring buffer."""
        from workbench.analysis.frames import events_frame

        return events_frame(self.reader, self.id)

    def summary(self) -> Summary:
        from workbench.analysis.summary import summarize

        return summarize(self.reader, self.id)

    def findings(self) -> Findings:
        """Errors, repeated calls, growing prompts, spoiled caches and the critical path."""
        from workbench.analysis.findings.finding import findings_of
        from workbench.analysis.state import RunState
        from workbench.analysis.transcript.fold import Transcript
        from workbench.widgets.findings import Findings

        state = RunState.read(self.reader, self.info().id)
        (transcript := Transcript(self.reader)).update(self.id, state.spans)
        return Findings(findings_of(state, transcript, self.reader.resolve))

    def transcript(self, *, whole_session: bool = False) -> pd.DataFrame:
        """The conversation, with a row for each message, once. A result follows its call.

        Args:
            whole_session: Take in the other runs of its session too, oldest first.

        Example:
            from workbench import ChatCall, Workbench

            asked = {"messages": [{"role": "user", "content": "Hi"}]}
            with Workbench().record("greeting") as run:
                ChatCall("gpt-4o-mini", asked).run(lambda: "Hello")
            assert list(run.transcript().text) == ["Hi", "Hello"]
        """
        from workbench.analysis.transcript.frame import transcript_frame
        from workbench.analysis.transcript.reading import read_session, read_transcript

        read = read_session if whole_session else read_transcript
        return transcript_frame(read(self.reader, self.info().id))

    @property
    def plot(self) -> Plots:
        """Plotly figures: `timeline()`, `flame()`, `tokens()`, `cost()` and `latency()`."""
        from workbench.plots.plots import Plots

        return Plots(self.reader, self.info().id)

    def score(
        self, name: str, value: float | bool | str, *, span: str | None = None, comment: str = ""
    ) -> None:
        """Score the run, or its span with that id. It replaces code's last score of that name.

        Raises `AnnotationError`, or `StoreError` if it could not be saved.
        """
        from workbench.journal.annotations import new_score

        self._annotate(new_score(name, value, span, comment, "code"))

    def note(self, text: str, *, span: str | None = None) -> None:
        """Add a note to the run, or to its span with that id."""
        from workbench.journal.annotations import new_note

        self._annotate(new_note(text, span, "code"))

    def annotations(self) -> pd.DataFrame:
        """A row per score and note, oldest first."""
        from workbench.analysis.annotation_frames import annotations_frame

        return annotations_frame([(self.reader, self.info())])

    def remove_annotation(self, annotation_id: str) -> None:
        """Remove a score or a note, by its `id` in `annotations()`."""
        from workbench.journal.annotation_store import AnnotationStore
        from workbench.journal.annotations import AnnotationError

        if not AnnotationStore(self.reader).remove(self.id, str(annotation_id)):
            raise AnnotationError(f"The run has no score or note with the id {annotation_id!r}.")

    def _annotate(self, annotation: Annotation) -> None:
        from workbench.journal.annotation_store import AnnotationStore

        run_id = self.info().id
        self._known_spans.check(annotation.span)
        AnnotationStore(self.reader).add(run_id, annotation)

    @cached_property
    def _known_spans(self) -> KnownSpans:
        from workbench.journal.annotations import KnownSpans

        return KnownSpans(self.reader, self.id)

    def cells(self) -> pd.DataFrame:
        """A row per execution of a notebook cell, oldest first."""
        from workbench.analysis.cell_frame import cells_frame

        return cells_frame(self.reader, self.info())

    def at(
        self,
        seq: SupportsIndex | None = None,
        *,
        cell: SupportsIndex | None = None,
        before: str | None = None,
        after: str | None = None,
    ) -> Moment:
        """The run as it was after the record `seq`, where 0 is its starting state.

        Or at the end of the `cell` with that execution count, or just `before` or `after` the
        span with that id. With no argument, as it is now. Raises `MomentNotFoundError`.
        """
        from workbench.analysis import moments
        from workbench.core.moment import Moment

        if sum(place is not None for place in (seq, cell, before, after)) > 1:
            raise TypeError("at() takes only one of seq, cell, before and after")
        info = self.info()
        if cell is not None:
            seq = moments.end_of_cell(self.reader, info, cell)
        elif before is not None:
            seq, _ = moments.bounds_of_span(self.reader, info, before)
        elif after is not None:
            _, seq = moments.bounds_of_span(self.reader, info, after)
        return Moment(self, info.last_seq if seq is None else moments.checked_seq(info, seq))

    def debug(self, span: str | None = None) -> None:
        """Open the post-mortem debugger where a span failed: IPython's, or in a script `pdb`.

        Raises `WorkbenchError` unless it is one of this process's latest failures.

        Args:
            span: Its id or name. By default, the last one that failed.

        Example:
            import contextlib, io
            from unittest.mock import patch
            from workbench import Workbench

            wb = Workbench()
            with contextlib.suppress(ZeroDivisionError):
                wb.trace("share")(lambda people: 100 / people)(0)
            with patch("sys.stdin", io.StringIO("p people\\nquit")):  # What you would type.
                wb.run.debug("share")
        """
        from workbench.debug.frames import frames_of, post_mortem

        post_mortem(frames_of(self.reader, self.info().id, span))

    def diff(self, other: Run) -> RunDiff:
        """How `other`, which may be in another store, differs from this run."""
        from workbench.analysis.diff.comparing import compare
        from workbench.core.diff import RunDiff

        if not isinstance(other, Run):
            raise TypeError(
                f"diff() takes a Run, such as wb.get_run(name), not {type(other).__name__}"
            )
        return RunDiff(**vars(compare(self.reader, self.id, other.reader, other.id)))

    def export(self, path: str | os.PathLike[str], *, everything: bool = False) -> Path:
        """Write the run to a file, whose suffix picks the format: `.wbrun` for a bundle.

        Memories and artifacts are redacted, and only those that the run touched are included,
        unless `everything`. Raises `ExportError`.
        """
        from workbench.core.export import export
        from workbench.interop.excerpt import Excerpt

        return export(Excerpt(self.reader, self.id, everything=everything), path)

    def forward(self, endpoint: str, *, headers: Mapping[str, str] | None = None) -> int:
        """Send its spans to an OTLP/HTTP endpoint, and return how many. Raises `ForwardError`."""
        from workbench.interop.forwarding.endpoint import Endpoint
        from workbench.interop.forwarding.stored import forward_run

        with closing(Endpoint(endpoint, headers)) as to:
            return forward_run(self.reader, self.info(), to)

    def show(self, view: str | None = None) -> Cockpit:
        """The cockpit on this run, or one view, such as "transcript", "spans" or "memory"."""
        from workbench.widgets.cockpit import Cockpit

        return Cockpit(self.reader, self.id, view=view)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        info = self.reader.info(self.id)
        return f"<Run {info.name!r} {info.status}>" if info else "<Run deleted>"

    def _repr_html_(self) -> str:
        from workbench.widgets.frozen import run_html

        return run_html(self.reader, self.id)


class Runs(list[Run]):
    """A list of runs, which displays as a table."""

    def to_frame(self) -> pd.DataFrame:
        """A row per run, with its totals, failure, session, user, tags, git commit and scores.

        Example:
            from workbench import Workbench

            wb = Workbench()
            with wb.record("forecast", tags={"prompt": "v2"}):
                pass
            assert list(wb.runs().to_frame().tags) == [{"prompt": "v2"}]
        """
        from workbench.analysis.run_query import runs_frame

        return runs_frame([(run.reader, run.info()) for run in self])

    def _repr_html_(self) -> str:
        from workbench.widgets.frozen import runs_html

        return runs_html(self[0].reader, [run.info() for run in self]) if self else "No runs yet."
