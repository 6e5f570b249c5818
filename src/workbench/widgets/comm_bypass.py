"""Lets the messages of components, the debugger and experiments past a running cell.

A kernel takes a widget's messages in turn with cells, so an answer would queue behind the very
cell that waits for it. Only the newest ipykernel lets them pass a cell that awaits, and none a
cell that blocks. So they are taken off the shell socket before they queue. In ipykernel 7 that
socket has a thread of its own; in 6 it is read whenever the cell awaits.
"""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from weakref import WeakSet, WeakValueDictionary

from IPython.core.getipython import get_ipython

logger = logging.getLogger(__name__)

_widgets: WeakValueDictionary[str, Any] = WeakValueDictionary()
_streams: WeakSet[Any] = WeakSet()
_worker = ThreadPoolExecutor(1, thread_name_prefix="workbench-input")


def let_past_cells(widget: Any) -> None:
    """From now on, `widget._on_request` gets such requests on another thread."""
    kernel: Any = getattr(get_ipython(), "kernel", None)
    stream = getattr(kernel, "shell_stream", None)
    if stream is None or widget.comm is None:
        return
    _widgets[widget.model_id] = widget
    if stream not in _streams:
        _streams.add(stream)
        stream.io_loop.add_callback(_listen, stream, kernel.session)


def in_turn(job: Callable[..., object], *arguments: object) -> None:
    """Off the kernel's threads, and in order, so that the last move of a slider comes last."""

    def logged() -> None:
        try:
            job(*arguments)
        except Exception:
            logger.exception("A component's request failed")

    _worker.submit(logged)


def _listen(stream: Any, session: Any) -> None:
    usual = stream._recv_callback  # noqa: SLF001

    def receive(frames: list[Any]) -> Any:
        try:
            if _take(session, frames):
                return None
        except Exception:
            logger.debug("A message is left to the kernel", exc_info=True)
        return usual(frames)

    stream.on_recv(receive, copy=False)


def _take(session: Any, frames: list[Any]) -> bool:
    _, parts = session.feed_identities(frames, copy=False)
    if session.unpack(parts[1].bytes)["msg_type"] != "comm_msg":
        return False
    content = session.unpack(parts[4].bytes)
    widget, request = _widgets.get(content["comm_id"]), content["data"].get("content")
    if widget is None or not _is_urgent(request):
        return False
    session.deserialize(parts, copy=False)  # Checks the signature.
    in_turn(widget._on_request, widget, request, [])  # noqa: SLF001
    return True


def _is_urgent(request: Any) -> bool:
    match request:
        case "bundle" | {"ask": {"type": "renderer"} | {"command": {"type": "ui.interact"}}}:
            return True
        # An experiment is read, and its trials are opened, while its cell runs.
        case {"ask": {"type": "experiments" | "case" | "costs" | "label" | "open" | "compare"}}:
            return True
        case {"ask": {"command": {"type": str(command)}}}:
            return command.startswith("debug.")
    return False
