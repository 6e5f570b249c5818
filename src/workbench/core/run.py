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
    """One run, live or stored. Each member reads the journal as it is at that moment."""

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
        """What it was recorded or renamed as."""
        return self.info().name

    @property
    def status(self) -> RunStatus:
        """`running`, `finished`, or `interrupted` if its process died first."""
        return self.info().status

    @property
    def started_at(self) -> datetime:
        """When it began, or was imported."""
        return from_ns(self.info().started_at)

    @property
    def last_seq(self) -> int:
        """The number of its newest record."""
        return self.info().last_seq

    def spans(self, **where: Unpack[SpanFilter]) -> pd.DataFrame:
        """A row per span, in start order.

        Args:
            **where: The filters of `Workbench.spans`, such as `kind`, `status` and `text`.

        Example:
            with wb.record("trip") as run, wb.span("plan"), wb.span("weather", kind="tool"):
                pass
            assert list(run.spans(kind="tool").name) == ["weather"]
        """
        from workbench.analysis.query import query_spans

        return query_spans([(self.reader, self.info())], where, name_runs=False)

    def events(self) -> pd.DataFrame:
        """A row per event, also those that have fallen out of the ring buffer."""
        from workbench.analysis.frames import events_frame

        return events_frame(self.reader, self.id)

    def summary(self) -> Summary:
        """Counts of spans, traces, roots and errors, with tokens, cost and duration."""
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

        The columns are:

        - `turn`, `role`, `text` and `reasoning`. A result has the role `tool`, and its tool's name
          in `tool`.
        - `tool_calls`, a list of each call's `name`, `arguments` and `id`; and `media`, a list of
          the type of each image or other file.
        - `rewritten`, which is true for a new wording of an earlier message.
        - `sub_agent`, the names of those around it.
        - `model`, `input_tokens`, `output_tokens`, `cost_usd`, `duration_ms` and `error`. They
          stand only on a call's answer or result, so that they add up. A call that gave no answer
          has what it streamed, or an empty one.
        - `span_id` and `run_id`.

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
        """Score the run or one of its spans, at any time and from any process.

        Raises `AnnotationError`, or `StoreError` if it could not be saved.

        Args:
            name: What is scored. It replaces code's last score of that name there.
            value: A number, True or False, or a label.
            span: A span's id. Without it, the score is the run's own.
            comment: Kept with the score.

        Example:
            with wb.record("graded") as run, wb.span("answer") as answer:
                pass
            run.score("correct", True, span=answer.span_id, comment="Matches the report")
            assert run.spans().score_correct.all()
        """
        from workbench.journal.annotations import new_score

        self._annotate(new_score(name, value, span, comment, "code"))

    def note(self, text: str, *, span: str | None = None) -> None:
        """Add a note to the run or to one of its spans.

        Args:
            text: At most 20,000 characters.
            span: A span's id. Without it, the note is the run's own.

        Example:
            with wb.record("report") as run:
                pass
            run.note("Checked against Tuesday's data")
            assert len(run.annotations()) == 1
        """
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
        """A row per execution of a notebook cell, oldest first.

        The columns are `cell` (its execution count), `status`, `source`, `started_at`,
        `duration_ms`, `first_seq`, `last_seq`, `spans` (how many), `error`, `notebook` and
        `cell_id`. The status is `ok`, `error`, `interrupted` or `running`. A `record` block ends
        before the cell around it does, so in its run that cell stays `running`.
        """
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
        """The run as it was at one moment. With no argument, as it is now.

        A record, cell or span that the run lacks raises `MomentNotFoundError`, an `IndexError`.

        Args:
            seq: After this record: from 0, the starting state, to `last_seq`.
            cell: At the end of the cell with this execution count, or at its newest record if it
                has not ended in this run.
            before: Just before the span with this id starts.
            after: At the end of the span with this id, or at the run's if it is open.

        Example:
            with wb.record("report") as run:
                wb.workspace.write("report.md", "Draft")
                with wb.span("edit") as edit:
                    wb.workspace.write("report.md", "Final")
            assert run.at(before=edit.span_id).artifacts() == {"report.md": "Draft"}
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

        Raises `WorkbenchError` unless it is one of this process's latest failures. The values are
        whole and not redacted. `up` goes through your own frames, at most 10, as far as the span's
        start, so pick a span further out to see its callers. The frames are rebuilt from the
        variables, so use `p` where you would use `args`.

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
        """How another run differs from this one, step by step.

        Args:
            other: The run to compare with, which may be in another store.

        Example:
            search = wb.trace("search")(lambda year: "Japan leads.")
            with wb.record("first") as first:
                search(1997)
            with wb.record("second") as second:
                search(2007)
            assert first.diff(second).first_divergence.b.input == {"year": 2007}
        """
        from workbench.analysis.diff.comparing import compare
        from workbench.core.diff import RunDiff

        if not isinstance(other, Run):
            raise TypeError(
                f"diff() takes a Run, such as wb.get_run(name), not {type(other).__name__}"
            )
        return RunDiff(**vars(compare(self.reader, self.id, other.reader, other.id)))

    def export(self, path: str | os.PathLike[str], *, everything: bool = False) -> Path:
        """Write the run to a file, redacted, and return its path. Raises `ExportError`.

        Args:
            path: Its suffix picks the format: `.wbrun` for a bundle that can be loaded and
                replayed, `.html` for a page, `.ipynb` for a notebook that replays it, `.otlp.json`
                or `.parquet`.
            everything: Also include the memories and artifacts that the run did not touch.

        Example:
            with wb.record("research") as run, wb.span("search"):
                pass
            copy = wb.load(run.export("research.wbrun"))
            assert run.diff(copy).same
        """
        from workbench.core.export import export
        from workbench.interop.excerpt import Excerpt

        return export(Excerpt(self.reader, self.id, everything=everything), path)

    def forward(self, endpoint: str, *, headers: Mapping[str, str] | None = None) -> int:
        """Send its spans to an OTLP/HTTP endpoint, and return how many. Raises `ForwardError`.

        OTLP has no open spans, so one that was interrupted goes as an error, and one that is still
        running stays behind.

        Args:
            endpoint: An address. One without a path gets `/v1/traces`.
            headers: Sent with each request.
        """
        from workbench.interop.forwarding.endpoint import Endpoint
        from workbench.interop.forwarding.stored import forward_run

        with closing(Endpoint(endpoint, headers)) as to:
            return forward_run(self.reader, self.info(), to)

    def show(self, view: str | None = None) -> Cockpit:
        """Display the cockpit on this run.

        Args:
            view: One view to show alone, such as "transcript", "spans" or "memory".

        Example:
            with wb.record("trip") as run, wb.span("plan"):
                pass
            cockpit = run.show("spans")
            assert cockpit.run_id == run.id
            cockpit.close()
        """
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
