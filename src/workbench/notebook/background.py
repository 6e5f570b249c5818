"""A cell that runs on its own thread while the kernel goes on."""

import asyncio
import concurrent.futures
import ctypes
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import copy_context
from typing import Any, Literal

from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from workbench.notebook.body import Body
from workbench.notebook.thread_output import keep_output_with

CANCEL_GRACE_SECONDS = 5


class BackgroundCell:
    """The handle that `%%trace --background` gives. It can be awaited."""

    def __init__(
        self, shell: InteractiveShell, name: str, body: Body, span: AbstractContextManager[object]
    ) -> None:
        self.name = name
        self._shell = shell
        self._body = body
        self.outcome: concurrent.futures.Future[Any] = concurrent.futures.Future()
        # Once running, it is safe from an awaiting cell that is interrupted.
        self.outcome.set_running_or_notify_cancel()
        self._lock = threading.Lock()
        self._cancel_asked = False
        self._interrupt: Callable[[], object] | None = None
        # The context holds the cell, and on ipykernel 7 where its output goes.
        request = getattr(shell.display_pub, "parent_header", None)
        threading.Thread(
            target=copy_context().run,
            args=(self._run, span, request),
            name=f"%%trace {name}",
            daemon=True,
        ).start()

    def __repr__(self) -> str:
        return f"<background cell {self.name!r}>"

    def __await__(self) -> Generator[Any, None, Any]:
        return asyncio.wrap_future(self.outcome).__await__()

    @property
    def status(self) -> Literal["running", "ok", "error", "cancelled"]:
        if not self.outcome.done():
            return "running"
        if isinstance(error := self.outcome.exception(), concurrent.futures.CancelledError):
            return "cancelled"
        return "ok" if error is None else "error"

    def wait(self, timeout: float | None = None) -> Any:
        """The value of the cell's last expression. Raises its error, or `TimeoutError`."""
        return self.outcome.result(timeout)

    def cancel(self) -> None:
        """Stop it at its next `await` or, if it has none, when its current native call returns."""
        with self._lock:
            self._cancel_asked = True
            if self._interrupt:
                self._interrupt()
                self._interrupt = None

    def _run(self, span: AbstractContextManager[object], request: object) -> None:
        keep_output_with(self._shell, request)
        try:
            with span:
                value = asyncio.run(self._await_body()) if self._body.awaits else self._call_body()
            if value is not None:
                display(value)
        except asyncio.CancelledError:
            print(f"{self.name} was cancelled.", file=sys.stderr, flush=True)
            self.outcome.set_exception(concurrent.futures.CancelledError(self.name))
        except BaseException as error:
            try:
                self._show(error)
            finally:
                self.outcome.set_exception(error)
        else:
            sys.stdout.flush()
            self.outcome.set_result(value)

    async def _await_body(self) -> Any:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task is not None
        with self._interruptible(lambda: loop.call_soon_threadsafe(task.cancel)):
            return await self._body.run_async()

    def _call_body(self) -> Any:
        thread = ctypes.c_ulong(threading.get_ident())
        cancelled = ctypes.py_object(asyncio.CancelledError)
        raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
        with self._interruptible(lambda: raise_in_thread(thread, cancelled)):
            return self._body.run()

    @contextmanager
    def _interruptible(self, interrupt: Callable[[], object]) -> Iterator[None]:
        try:
            with self._lock:
                if self._cancel_asked:
                    raise asyncio.CancelledError
                self._interrupt = interrupt
            yield
        finally:
            with self._lock:
                self._interrupt = None

    def _show(self, error: BaseException) -> None:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != self._body.filename:
            frames = frames.tb_next
        formatter = self._shell.InteractiveTB
        lines = formatter.structured_traceback(type(error), error, frames, tb_offset=0)
        sys.stdout.flush()
        print(formatter.stb2text(lines), file=sys.stderr, flush=True)


def cancel_all(cells: Iterable[BackgroundCell]) -> None:
    """Also waits a moment for them to stop, so that their spans' ends are recorded."""
    outcomes = []
    for cell in list(cells):
        cell.cancel()
        outcomes.append(cell.outcome)
    concurrent.futures.wait(outcomes, CANCEL_GRACE_SECONDS)
