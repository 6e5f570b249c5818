"""The recording or replay that stands open across cells."""

import time

from IPython.core.interactiveshell import InteractiveShell

from workbench.calls.recording import session_here
from workbench.core.recording import Recording, Replay
from workbench.core.run import Run
from workbench.core.workbench import Workbench
from workbench.journal.cells import Cell
from workbench.journal.records import CellEnded
from workbench.notebook.verdict import made_calls, verdict
from workbench.replay.errors import ReplayError
from workbench.replay.steps.code import own_code


class OpenRun:
    """Is told of the start and the end of each cell."""

    activity: str

    def __init__(self, wb: Workbench, opening: Recording | Replay) -> None:
        self.wb = wb
        self.opening = opening
        self.run: Run = opening.open()
        self.name = self.run.name
        session = session_here(wb.journal)
        assert session is not None
        self._session = session
        self._cell: Cell | None = None
        self._reported: Exception | None = None

    def begin_cell(self, cell: Cell) -> None:
        self._cell = cell
        # Also a cell that records nothing: it may define what the later ones use.
        if own_code(cell.source):
            self._session.log.note_cell(cell)

    def end_cell(self, *, quietly: bool = False) -> Exception | None:
        """Returns why the cell must fail, even if its own code swallowed that."""
        self._cell = None
        halt, reported = self._session.halt, self._reported
        self._reported = halt
        return None if halt is reported else halt

    def close(self, *, quietly: bool = False) -> Exception | None:
        cell, log = self._cell, self._session.log
        failure = self.end_cell(quietly=quietly) if cell else None
        if cell and log in cell.logs and not log.finished:
            log.enqueue(CellEnded(time=time.time_ns(), cell=cell.execution_count))
        self.opening.close()
        return failure


class OpenRecording(OpenRun):
    activity = "recording"


class OpenReplay(OpenRun):
    activity = "replaying"

    def __init__(
        self, wb: Workbench, replay: Replay, *, strict: bool, max_cost_usd: float | None
    ) -> None:
        from workbench.replay.steps.stepper import Stepper  # Slow to import.

        super().__init__(wb, replay)
        self.source, self.name = replay.source, replay.source.name
        self.strict, self.max_cost_usd = strict, max_cost_usd
        assert self._session.replayer is not None
        self.plan = self._session.replayer.plan
        self.stepper = Stepper(self._session.replayer)

    def begin_cell(self, cell: Cell) -> None:
        super().begin_cell(cell)
        code = own_code(self.wb.journal.redactor.text(cell.source))
        self.stepper.begin_cell(code, cell.cell_id)

    def end_cell(self, *, quietly: bool = False) -> Exception | None:
        """`quietly` is for a cell that gives the replay up before it has done its work."""
        report, failure = self.stepper.end_cell(), super().end_cell()
        if made_calls(report) or (self.stepper.step and not quietly):
            print(verdict(self.name, self.stepper, report))
            if self.strict and report.unused and not failure:
                return ReplayError(
                    "The cell left recorded calls unused, and the replay is --strict."
                )
        return failure


def fail_cell(shell: InteractiveShell, error: Exception) -> None:
    """Turn the cell that has just ended well into one that failed, so that Run All stops."""
    if result := shell.last_execution_result:
        result.error_in_exec, shell.last_execution_succeeded = error, False
        lines = shell.InteractiveTB.get_exception_only(type(error), error)
        shell._showtraceback(type(error), error, lines)  # noqa: SLF001
