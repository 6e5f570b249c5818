"""Moves an open replay from step to step, in any order."""

import dataclasses

from workbench.journal.ids import new_trace_id
from workbench.journal.records import (
    CellEnded,
    CellStarted,
    EffectStarted,
    Record,
    SpanStarted,
    StateChange,
)
from workbench.replay.errors import ReplayError
from workbench.replay.replayer import Replayer
from workbench.replay.report import EffectCall, ReplayReport
from workbench.replay.steps.code import recognise
from workbench.replay.steps.splitting import cell_steps, span_steps
from workbench.replay.steps.step import ReplayStep
from workbench.replay.tape import RecordedCall, ReplayRange


class Stepper:
    """A running cell is served the recorded cell that it stands for.

    A script's run has no cells. There a cell is served whatever no other has taken, and what it
    takes is its own from then on.
    """

    def __init__(self, replayer: Replayer) -> None:
        self._replayer = replayer
        self._tape = tape = replayer.tape
        cells = cell_steps(tape)
        self.by_cell = bool(cells)
        self.steps = cells or span_steps(tape)
        self.step: ReplayStep | None = None
        """The one being served."""
        self._known = cells.copy()
        self._untaken = [] if cells else list(tape.takes.values())
        self._background = {take.id for step in cells if step.outlived for take in step.takes}
        self._played: list[EffectCall] = []
        self._running: tuple[str, str | None] = ("", None)
        self.last = self.position = 0
        replayer.serve(ReplayRange([], 0, 0))

    def go_on_from(self, other: "Stepper") -> None:
        """Take up the place of another replay of the same run."""
        self.last, self.position = other.last, other.position
        for mine, theirs in zip(self.steps, other.steps, strict=False):
            mine.cell_ids |= theirs.cell_ids
        self._serve(None)

    def begin_cell(self, code: str, cell_id: str | None) -> None:
        self._running = code, cell_id
        self._serve(recognise(self._known, code, cell_id, self.last) if code else None)

    def choose(self, number: int) -> ReplayStep:
        if not 1 <= number <= len(self.steps):
            parts = "cells" if self.by_cell else "top-level steps"
            raise ReplayError(
                f"The run {self._tape.name!r} has no step {number}: "
                f"the number of its {parts} is {len(self.steps)}."
            )
        self._serve(step := self.steps[number - 1])
        return step

    def _serve(self, step: ReplayStep | None) -> None:
        replayer = self._replayer
        # Or a background call could be served between reading what is unused and offering it again.
        with replayer.lock:
            owed = [take for take in replayer.offered() if take.id in self._background]
            if step:
                takes = sorted({*owed, *step.takes}, key=lambda take: take.start.seq)
                replayer.serve(ReplayRange(takes, step.first_seq, step.last_seq))
                self.last, self.position = step.number, step.last_seq
            else:
                last_seq = self._tape.last_seq if self._untaken else self.position
                replayer.serve(ReplayRange(owed + self._untaken, self.position + 1, last_seq))
        self.step, self._played = step, []

    def play(self, step: ReplayStep) -> None:
        """Do again all that the chosen step recorded, without its code."""
        records = self._tape.reader.read(self._tape.run_id, step.first_seq - 1, step.last_seq)
        inside = [record for record in records if _belongs(record, step)]
        # An effect in no span, so that each span inside it gets a new id.
        whole = RecordedCall(EffectStarted("", "", "function", "", time=0), None, inside=inside)
        traces = any(isinstance(record, SpanStarted) for record in inside)
        self._replayer.play(whole, new_trace_id() if traces else None, step.last_seq)
        self._played = [EffectCall.of(take.start) for take in step.takes if not take.parent]

    def end_cell(self) -> ReplayReport:
        """What became of its calls. Those that are still to come don't count as unused."""
        report, step = self._replayer.report(), self.step
        if step is None:
            self._learn(report)
        else:
            if cell_id := self._running[1]:
                step.cell_ids.add(cell_id)
            self._replayer.play_until(step.last_seq)
        unused = [call for call in report.unused if step and call.span_id not in self._background]
        return dataclasses.replace(report, served=self._played + report.served, unused=unused)

    def _learn(self, report: ReplayReport) -> None:
        if self.by_cell:
            return
        sources = {call.source for call in (*report.served, *report.overridden, *report.live)}
        taken = [t for t in self._untaken if any(outer.id in sources for outer in t.lineage())]
        if taken:
            spans = {take.start.span for take in taken}
            around = [step for step in self.steps if not step.spans.isdisjoint(spans)]
            first = min([taken[0].start.seq, *(step.first_seq for step in around)])
            last = max([taken[-1].start.seq, *(step.last_seq for step in around)])
            code, cell_id = self._running
            ids = {cell_id} if cell_id else set()
            self._known.append(
                ReplayStep(len(self._known) + 1, first, last, taken, None, code, ids)
            )
            gone = set(taken)
            self._untaken = [take for take in self._untaken if take not in gone]
            self.last, self.position = len(self._known), last
        self._replayer.position = self.position


def _belongs(record: Record, step: ReplayStep) -> bool:
    if isinstance(record, CellStarted | CellEnded):
        return False
    if isinstance(record, StateChange) and record.external:
        return False
    return record.span in step.spans if step.cell is None else record.cell == step.cell
