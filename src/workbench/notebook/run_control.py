"""Keeps a kernel's one open recording or replay in step with its cells."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from IPython.core.interactiveshell import InteractiveShell

from workbench.journal.cells import Cell, current_cell
from workbench.notebook.cells import CellTracker
from workbench.notebook.open_run import OpenReplay, OpenRun, fail_cell
from workbench.replay.errors import ReplayError

R = TypeVar("R", bound=OpenRun)


class RunControl:
    def __init__(self, shell: InteractiveShell, cells: CellTracker) -> None:
        self.shell = shell
        self._cells = cells
        self._open: OpenRun | None = None
        cells.on_cell.append(self._begin_cell)
        cells.at_exit(self._unload)

    @property
    def open(self) -> OpenRun | None:
        """None also once its workbench was closed."""
        return self._open if self._open and self._open.opening.is_open else None

    @property
    def replay(self) -> OpenReplay:
        if not isinstance(self.open, OpenReplay):
            raise ReplayError("No replay is open. Begin one with `%workbench replay NAME`.")
        return self.open

    def start(self, make: Callable[[], R]) -> R:
        """In place of the open one."""
        if current_cell.get() is None:
            raise ReplayError(
                "This code is not a numbered cell, so it can't begin a run of cells. "
                "Use `with wb.record(…)` or `with wb.replay(…)`."
            )
        # First, or the new run would be inside the old, and keep its budget and its replay.
        if old := self.open:
            old.close(quietly=True)
        self._open = new = make()
        return new

    def follow_this_cell(self) -> None:
        if cell := current_cell.get():
            self._begin_cell(cell)

    def stop(self) -> Exception | None:
        """Returns why the running cell must fail, if it must."""
        stopped, self._open = self.open, None
        return stopped.close() if stopped else None

    def _begin_cell(self, cell: Cell) -> None:
        if (opened := self.open) and (execution := self._cells.running):
            opened.begin_cell(cell)
            execution.on_end.append(partial(self._end_cell, opened))

    def _end_cell(self, opened: OpenRun, error: BaseException | None) -> None:
        if opened is self.open and (failure := opened.end_cell()) and error is None:
            fail_cell(self.shell, failure)

    def _unload(self) -> None:
        del _controls[self._cells]
        if opened := self.open:
            opened.close(quietly=True)


_controls: dict[CellTracker, RunControl] = {}


def run_control() -> RunControl:
    """That of the loaded extension. It is made on first use, and ends with the extension."""
    cells = CellTracker.active
    assert cells is not None
    if cells not in _controls:
        _controls[cells] = RunControl(InteractiveShell.instance(), cells)
    return _controls[cells]
