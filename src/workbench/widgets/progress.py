"""A line of progress in a notebook, for work that turns out to be long."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

from workbench.interop.progress import Progress

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_UPDATES = 0.2


@contextmanager
def notebook_progress(doing: str) -> Iterator[Progress | None]:
    """None outside a kernel. The line is emptied at the end, so that none is saved."""
    ipython = sys.modules.get("IPython")
    if ipython is None or not hasattr(ipython.get_ipython(), "kernel"):
        yield None
        return
    from IPython.display import display

    handle: Any = None
    due = time.monotonic() + _QUIET_SECONDS

    def show(done: int, total: int) -> None:
        nonlocal handle, due
        if time.monotonic() < due or done == total:
            return
        due = time.monotonic() + _SECONDS_BETWEEN_UPDATES
        text = f"{doing}: {done / total:.0%}"
        bar = f'<progress value="{done}" max="{total}"></progress> {escape(text)}'
        bundle = {"text/plain": text, "text/html": bar}
        if handle is None:
            handle = display(bundle, raw=True, display_id=True)
        else:
            handle.update(bundle, raw=True)

    try:
        yield show
    finally:
        if handle is not None:
            handle.update({"text/plain": ""}, raw=True)
