"""Cell records: which cell is running, and how it ended."""

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from comm.base_comm import BaseComm
from ipykernel.comm import Comm
from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

from workbench.core.workbench import Workbench
from workbench.journal.cells import Cell, current_cell
from workbench.journal.context import in_standing_scopes
from workbench.journal.interrupts import leave_abandoned_blocks
from workbench.journal.places import cell_ids
from workbench.notebook.hooks import listening
from workbench.util.patching import patch


@dataclass
class Execution:
    """Code that IPython is running: a cell, or what a magic or a front end runs unnumbered."""

    source: str
    on_end: list[Callable[[BaseException | None], None]] = field(default_factory=list)
    """Called with the error, if any, last first."""

    def end(self, error: BaseException | None) -> None:
        with ExitStack() as endings:
            for callback in self.on_end:
                endings.callback(callback, error)


class _Stack(threading.local):
    """Executions nest, and each subshell has a thread of its own."""

    def __init__(self) -> None:
        self.executions: list[Execution] = []


class CellTracker:
    """While entered, keeps `current_cell` true and records each cell in the ambient run."""

    active: ClassVar["CellTracker | None"] = None
    """The one that is entered. A process has one shell."""

    def __init__(self, shell: InteractiveShell, current: Callable[[], Workbench]) -> None:
        self._shell = shell
        self._current = current
        self._stack = _Stack()
        self._hooks = ExitStack()
        self.on_cell: list[Callable[[Cell], None]] = []
        """Called as each cell starts."""
        self._own_count = 0

    def __enter__(self) -> Self:
        self._hooks.enter_context(listening(self._shell, "pre_run_cell", self._before))
        self._hooks.enter_context(listening(self._shell, "post_run_cell", self._after))
        # Before 6.18, ipykernel's comms had no base in common with others.
        comms = BaseComm if issubclass(Comm, BaseComm) else Comm
        patch(comms, "handle_msg", _handle_message, self._hooks)
        # The cell that loads the extension is under way already.
        if (result := self._shell.displayhook.exec_result) and not result.info.silent:
            cell = self._begin(result.info, loading=True)
            if cell and "\n" in cell.source.strip():  # It does more than load.
                self._current().journal.current.note_cell(cell)
        CellTracker.active = self
        return self

    def __exit__(self, *_: object) -> None:
        self._hooks.close()
        CellTracker.active = None
        while self._stack.executions:
            self._stack.executions.pop().end(None)

    def at_exit(self, callback: Callable[[], None]) -> None:
        self._hooks.callback(callback)

    @property
    def running(self) -> Execution | None:
        return self._stack.executions[-1] if self._stack.executions else None

    def _before(self, info: ExecutionInfo) -> None:
        cell, journal = self._begin(info), self._current().journal
        # Also a cell that records nothing: it may define what the later ones use.
        if cell and not journal.closed:
            journal.current.note_cell(cell)
        if cell:
            for callback in self.on_cell:
                callback(cell)

    def _begin(self, info: ExecutionInfo, *, loading: bool = False) -> Cell | None:
        execution = Execution(info.raw_cell or "")
        self._stack.executions.append(execution)
        if (number := self._number(info, loading)) is None:
            return None
        cell = Cell(number, execution.source, self._notebook(), info.cell_id)
        if info.cell_id and info.store_history:
            cell_ids[number] = info.cell_id
        outer = current_cell.get()
        current_cell.set(cell)
        # Not by token: an awaiting cell begins in a task, and ends outside it.
        execution.on_end += [lambda _: _restore(outer), cell.end]
        return cell

    def _number(self, info: ExecutionInfo, loading: bool) -> int | None:
        if info.store_history:
            self._own_count = 0
            # Unlike `execution_count`, this is the running cell's number in every IPython version.
            count: int = self._shell.displayhook.prompt_count
            return count
        # A front end that numbers no cell, such as nbval, has not numbered the loading one either.
        unnumbered = self._own_count or (loading and self._shell.execution_count == 1)
        if not unnumbered or len(self._stack.executions) > 1:
            return None
        self._own_count += 1
        return self._own_count

    def _after(self, result: ExecutionResult | None) -> None:
        leave_abandoned_blocks(result.error_in_exec if result else None)
        running = self.running
        if running is None:
            return
        if result is None:  # It was cut short outside its own code.
            self._stack.executions.pop().end(KeyboardInterrupt())
        elif result.info and result.info.raw_cell == running.source:  # A blank cell never began.
            self._stack.executions.pop().end(result.error_before_exec or result.error_in_exec)

    def _notebook(self) -> str | None:
        from_vs_code: str | None = self._shell.user_ns.get("__vsc_ipynb_file__")
        return from_vs_code or os.environ.get("JPY_SESSION_NAME")


def _handle_message(handle: Callable[..., Any], comm: Any, message: Any) -> Any:
    callback = getattr(comm, "_msg_callback", None)
    owner = getattr(callback, "__self__", callback)
    # A view acts on the run that it shows.
    if str(getattr(owner, "__module__", "")).startswith("workbench."):
        return handle(comm, message)
    with in_standing_scopes():
        return handle(comm, message)


def _restore(cell: Cell | None) -> None:
    current_cell.set(cell)
