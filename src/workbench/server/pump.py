"""A thread per socket, so that reading and folding never hold up the server's event loop."""

import asyncio
import concurrent.futures
import logging
import queue
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, suppress
from typing import Protocol

from tornado.websocket import WebSocketClosedError

logger = logging.getLogger(__name__)


class Follower(Protocol):
    pause: float
    """The seconds until the next `poll`."""
    wake: Callable[[], None] | None
    """Set by the pump. It ends the pause, from any thread."""

    def poll(self) -> Iterator[bytes]: ...

    def answer(self, request: str | bytes) -> Iterator[bytes]: ...

    def close(self) -> None: ...


class Pump:
    """Made on the event loop, where it also calls `write` and `hang_up`."""

    def __init__(
        self,
        start: Callable[[], Follower],
        write: Callable[[bytes], Awaitable[None]],
        hang_up: Callable[[], None],
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._start = start
        self._write = write
        self._hang_up = hang_up
        self._inbox: queue.SimpleQueue[str | bytes | None] = queue.SimpleQueue()
        self._stopped = False
        threading.Thread(target=self._work, name="workbench-panel", daemon=True).start()

    def receive(self, request: str | bytes) -> None:
        self._inbox.put(request)

    def stop(self) -> None:
        self._stopped = True
        self._inbox.put(None)

    def _work(self) -> None:
        try:
            with closing(self._start()) as follower:
                follower.wake = lambda: self._inbox.put(None)
                while not self._stopped:
                    self._send(follower.poll())
                    with suppress(queue.Empty):
                        if (request := self._inbox.get(timeout=follower.pause)) is not None:
                            self._send(follower.answer(request))
        except (WebSocketClosedError, concurrent.futures.CancelledError):
            pass
        except Exception:
            if not self._loop.is_closed():
                logger.exception("Workbench: the panel's connection failed")
                self._loop.call_soon_threadsafe(self._hang_up)

    def _send(self, messages: Iterator[bytes]) -> None:
        for message in messages:
            # Waiting makes a slow browser get fewer, larger frames, rather than a backlog.
            asyncio.run_coroutine_threadsafe(self._deliver(message), self._loop).result()

    async def _deliver(self, message: bytes) -> None:
        await self._write(message)
