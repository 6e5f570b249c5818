"""Serving a sandbox's tools from a thread, so that they answer while a cell blocks."""

from __future__ import annotations

import asyncio
import socket
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import uvicorn


def serve_on_thread(server: uvicorn.Server, listener: socket.socket) -> Callable[[], None]:
    """Gives the function that stops it, and blocks until it has stopped."""

    def serve() -> None:
        # Not `server.run`, which can set the whole process's event loop policy.
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            runner.run(server.serve([listener]))

    def stop() -> None:
        server.should_exit = True
        thread.join()

    thread = threading.Thread(target=serve, name="workbench-mcp", daemon=True)
    thread.start()
    return stop
