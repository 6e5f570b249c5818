"""Awaitables from synchronous code, without touching the caller's event loop."""

import asyncio
import contextvars
import logging
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

logger = logging.getLogger(__name__)

# A loop holds its tasks only weakly.
_scheduled: set[asyncio.Task[None]] = set()


def run_on_new_loop(work: Coroutine[Any, Any, T]) -> T:
    """On this thread. Unlike `asyncio.run`, it holds under `nest_asyncio` and sets no policy."""
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(work)


def run_sync(awaitable: Awaitable[T]) -> T:
    """Block for the result, which a loop on a worker thread computes in the caller's context."""
    outcome: Future[T] = Future()
    started: Future[asyncio.Task[T]] = Future()

    async def wait() -> T:
        task = asyncio.current_task()
        assert task is not None
        started.set_result(task)
        return await awaitable

    def work() -> None:
        try:
            result = context.run(run_on_new_loop, wait())
        except BaseException as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(result)

    # A thread per call, so that the awaitable may itself call `run_sync`. Not a pool's: those
    # refuse work once the main thread has ended.
    context = contextvars.copy_context()
    try:
        _start_or_call(work)
        return outcome.result()
    except KeyboardInterrupt:
        started.add_done_callback(lambda _: _cancel(started.result()))
        raise


def _start_or_call(work: Callable[[], None]) -> None:
    try:
        threading.Thread(target=work, name="workbench-await").start()
    except RuntimeError:
        # Python 3.12 starts no thread while it exits.
        work()


def _cancel(task: asyncio.Task[T]) -> None:
    with suppress(RuntimeError):  # It has ended, and its loop is closed.
        task.get_loop().call_soon_threadsafe(task.cancel)


def run_or_schedule(awaitable: Awaitable[object], what: str) -> None:
    """Schedule on this thread's running loop, or run to completion. A failure is logged."""

    async def logged() -> None:
        try:
            await awaitable
        except Exception:
            logger.warning("%s failed", what, exc_info=True)

    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        loop = None
    if loop is None:
        run_sync(logged())
    else:
        task = loop.create_task(logged())
        _scheduled.add(task)
        task.add_done_callback(_scheduled.discard)


def detached(function: Callable[[], T]) -> Future[T]:
    """On a daemon thread of its own: one that hangs holds up neither a pool nor the exit."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()
    context = contextvars.copy_context()

    def work() -> None:
        try:
            outcome.set_result(context.run(function))
        except StopIteration as error:
            # An asyncio future refuses this one, and would never finish.
            failure = RuntimeError("The function raised StopIteration")
            failure.__cause__ = error
            outcome.set_exception(failure)
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name="workbench-call", daemon=True).start()
    return outcome


class LoopThread:
    """Work on it goes on while a cell blocks, and whichever loop the caller is on."""

    def __init__(self, name: str) -> None:
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._stop.wait())

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """The work sees the caller's context variables, so the journal knows its cell."""
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def finish(self, work: Coroutine[Any, Any, T]) -> T:
        """The work goes on to its end even if the caller is cancelled."""
        return await asyncio.shield(asyncio.wrap_future(self.start(work)))

    def close(self) -> None:
        """Cancels what is still running."""
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()


async def ready(value: T) -> T:
    return value
