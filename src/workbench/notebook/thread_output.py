"""Keeps a thread's output under its own cell, where ipykernel 6 gives it to the latest one."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from workbench.util.patching import patch

_request: ContextVar[object] = ContextVar("workbench_output_request", default=None)


def keep_output_with(shell: InteractiveShell, request: object) -> None:
    """For the calling thread. `request` is the header of the message that ran the cell."""
    if register_hook := getattr(shell.display_pub, "register_hook", None):
        register_hook(lambda message: message | {"parent_header": request})
        _request.set(request)
        _route_prints()


@cache
def _route_prints() -> None:
    iostream = sys.modules["ipykernel.iostream"]
    # From 6.29 on it is a property, which follows the context.
    if not hasattr(iostream.OutStream, "parent_header"):
        patch(iostream.OutStream, "write", _write)


def _write(write: Callable[..., int | None], stream: Any, text: str) -> int | None:
    request = _request.get()
    if not (request and isinstance(text, str) and text and stream.pub_thread):
        return write(stream, text)
    content = {"name": stream.name, "text": text}
    stream.session.send(stream.pub_thread, "stream", content, parent=request, ident=stream.topic)
    return len(text)
