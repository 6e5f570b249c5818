"""An event loop on a thread of its own."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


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
