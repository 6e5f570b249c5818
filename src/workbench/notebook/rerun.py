"""Runs a recorded cell again in this kernel, served up to one call and paused there.

The kernel gets a request like any front end's, and so runs it in its turn and can interrupt it.
"""

import secrets
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import Empty
from typing import Any, cast

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import ExecutionResult

from workbench.analysis.state import RunState
from workbench.core.pickling import workbenches
from workbench.core.recording import Replay
from workbench.debug.waiting import abort_if_waiting, watched
from workbench.journal.journal import Journal
from workbench.journal.origins import role_of
from workbench.journal.records import EffectStarted, SpanStarted
from workbench.replay.errors import ReplayError
from workbench.replay.tape import Tape

_POLL_SECONDS = 0.02

waiting: dict[str, "CellRerun"] = {}


def _other_run_before(journal: Journal, since: int, span: SpanStarted, own: str) -> str | None:
    """The name of a run that has a call of the span's cell, from before the span."""
    for run_id in reversed(journal.written):
        info = journal.info(run_id) if run_id != own else None
        if info and info.started_at < span.time and info.updated_at >= since:
            calls = (each for each in journal.read(run_id) if isinstance(each, EffectStarted))
            if any(each.cell == span.cell and since <= each.time < span.time for each in calls):
                return info.name
    return None


class CellRerun:
    def __init__(self, journal: Journal, tape: Tape, span: str) -> None:
        if role_of(journal.find(tape.run_id).origin):
            raise ReplayError("Its cell runs a whole experiment. Rerun one case in Experiments.")
        self._shell = cast(Any, get_ipython())
        self.wb, self._run, self._span = workbenches[journal.token], tape.run_id, span
        began = tape.spans[tape.locate(span, "span")]
        self._cell = began.cell or 0
        is_kernel = hasattr(self._shell, "kernel")
        history = self._shell.history_manager.input_hist_raw if is_kernel else []
        # The recorded source is redacted. After a reset of the shell, its number is another cell's.
        redact, cells = journal.redactor.text, RunState.read(journal, self._run).cells.executions
        own = [e.start for e in cells if e.start.cell == self._cell and e.start.seq < began.seq]
        wanted = redact(own[-1].source).strip() if own else None
        sources = (*history[self._cell : self._cell + 1], *reversed(history))
        self._source: str = next((each for each in sources if redact(each).strip() == wanted), "")
        if not self._source:
            raise ReplayError("The kernel no longer has the cell that made this call.")
        if other := _other_run_before(journal, own[-1].time, began, self._run):
            raise ReplayError(
                f"Its cell made calls in the run {other!r} first, and only one run can be served. "
                "Give this run a cell of its own, or use wb.replay(run, fork_at=…, pause=True)."
            )
        self._code: str = self._shell.transform_cell(self._source)
        self._begun: Future[str] = Future()
        self._replay()  # It may refuse, and the caller has given nothing up yet.

    def _replay(self) -> Replay:
        replay = self.wb.replay(self._run, fork_at=self._span, cell=self._cell, pause=True)
        replay.shows_pause = False  # The view that asked does.
        return replay

    def start(self, *, steps_back: bool = False) -> str:
        """From another thread. Returns the id of the run that has paused, or has ended."""
        from ipykernel.connect import get_connection_file
        from jupyter_client.blocking.client import BlockingKernelClient

        key = secrets.token_hex(8)
        own = f"__import__({__name__!r}, fromlist=['']).waiting[{key!r}]"
        awaits = self._shell.should_run_async(self._source, transformed_cell=self._code)
        client = BlockingKernelClient(connection_file=get_connection_file())
        client.load_connection_file()
        client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        waiting[key], status = self, "aborted"
        try:
            # A kernel drops the requests that wait behind a cell that fails.
            while status == "aborted":
                code = f"await {own}.run_async()" if awaits else f"{own}.run()"
                client.execute(code, silent=True, stop_on_error=False, allow_stdin=False)
                status = self._wait(client, steps_back)
        finally:
            del waiting[key]
            client.stop_channels()
        if not self._begun.done():
            raise ReplayError("The kernel was interrupted before the cell began.")
        return next((pause.run_id for pause in self.wb.pauses()), self._begun.result())

    def _wait(self, client: Any, steps_back: bool) -> str:
        while not (self._begun.done() and self.wb.pauses()):
            if steps_back:
                self._give_up()
            with suppress(Empty):
                return str(client.get_shell_msg(timeout=_POLL_SECONDS)["content"]["status"])
        return "paused"

    def _give_up(self) -> None:
        """A step back ends the run that it is from, whose parallel calls may pause only now."""
        for pause in self.wb.pauses():
            if pause.run_id == self._run:
                abort_if_waiting(pause, "It was given up, to step back.")

    def run(self) -> None:
        with self._replaying():
            self._shell.run_cell(self._source, store_history=True).raise_error()

    async def run_async(self) -> None:
        with self._replaying():
            result: ExecutionResult | None = None
            try:
                result = await self._shell.run_cell_async(
                    self._source, store_history=True, transformed_cell=self._code
                )
            finally:  # As for any cell that awaits, these are left to its caller.
                self._shell.events.trigger("post_execute")
                self._shell.events.trigger("post_run_cell", result)
            if result:
                result.raise_error()

    @contextmanager
    def _replaying(self) -> Iterator[None]:
        watched.set()
        try:
            with self._replay() as fork:
                self._begun.set_result(fork.id)
                yield
        except Exception as error:
            if self._begun.done():
                raise
            self._begun.set_exception(error)
            raise
