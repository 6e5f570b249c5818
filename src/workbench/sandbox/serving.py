"""Serving a sandbox's tools from a thread, so that they answer while a cell blocks."""

from __future__ import annotations

import socket
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from workbench.util.awaiting import run_on_new_loop

if TYPE_CHECKING:
    import uvicorn


def serve_on_thread(server: uvicorn.Server, listener: socket.socket) -> Callable[[], None]:
    """Gives the function that stops it, and blocks until it has stopped."""

    def stop() -> None:
        server.should_exit = True
        thread.join()

    # Not `server.run`, which can set the whole process's event loop policy.
    serving = server.serve([listener])
    thread = threading.Thread(
        target=run_on_new_loop, args=[serving], name="workbench-mcp", daemon=True
    )
    thread.start()
    return stop
