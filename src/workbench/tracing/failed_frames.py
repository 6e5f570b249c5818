"""The variables of the latest failures, in RAM only.

They are copied out of their frames. A frame would hold those of all its callers, and one that is
still running would go on to other values.
"""

import inspect
import sys
import weakref
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

from workbench.journal.places import failing_steps
from workbench.journal.runlog import RunLog
from workbench.util.newest import keep_newest

MOST_SPANS = 16
_MOST_FRAMES = 10
_ENDS_WHEN_DROPPED = ("__del__", "__next__", "__anext__")


@dataclass(frozen=True)
class FailedFrame:
    code: CodeType
    line: int
    globals: dict[str, Any]
    held: dict[str, Any]

    def variables(self) -> dict[str, Any]:
        return {name: v.get() if type(v) is _Weak else v for name, v in self.held.items()}


_kept: dict[str, tuple[set[str], list[FailedFrame]]] = {}
"""By span id, oldest first: the ids of its runs, and its frames, outermost first."""


def keep_frames(span_id: str, logs: Iterable[RunLog], error: BaseException) -> None:
    """Never raises."""
    with suppress(Exception):
        # A program that has run out of memory needs it back to try again.
        is_out_of_memory = type(error).__name__.endswith("MemoryError")
        is_failure = isinstance(error, Exception | KeyboardInterrupt) and not is_out_of_memory
        runs = {log.id for log in logs if not log.finished}
        if is_failure and runs and (steps := failing_steps(error)[-_MOST_FRAMES:]):
            frames = [FailedFrame(f.f_code, line, f.f_globals, _held(f)) for f, line in steps]
            keep_newest(_kept, span_id, (runs, frames), MOST_SPANS)


def kept_frames(run_id: str) -> dict[str, list[FailedFrame]]:
    """By span id, oldest first."""
    return {span: frames for span, (runs, frames) in _kept.copy().items() if run_id in runs}


def forget_frames(run_ids: Collection[str]) -> None:
    for span, (runs, _) in _kept.copy().items():
        runs.difference_update(run_ids)
        if not runs:
            _kept.pop(span, None)


def _held(frame: FrameType) -> dict[str, Any]:
    variables = frame.f_locals
    # A cell's are the whole notebook's, so only those that its statement names are taken.
    names = frame.f_code.co_names if variables is frame.f_globals else list(variables)
    held = {name: _harmless(variables[name]) for name in names if name in variables}
    # Before Python 3.13, asking has left a copy on the frame, which would outlast a `del`.
    is_copy = type(variables) is dict and frame.f_code.co_flags & inspect.CO_OPTIMIZED
    if is_copy and sys.getrefcount(variables) <= sys.getrefcount(held) + 1:
        for name in frame.f_code.co_varnames:
            variables.pop(name, None)
    return held


def _harmless(value: Any) -> Any:
    """Holding it must not keep a file unflushed, a stream unfinished or a workbench open."""
    kind = type(value)
    if issubclass(kind, BaseException):
        with suppress(Exception):  # Without its traceback.
            (bare := kind.__new__(kind)).args = value.args
            vars(bare).update(vars(value))
            return bare
        return _Weak(value)
    is_own = str(kind.__module__).startswith("workbench.") and hasattr(kind, "__exit__")
    is_resource = is_own or any(hasattr(kind, name) for name in _ENDS_WHEN_DROPPED)
    return _Weak(value) if is_resource else value


class _Weak:
    def __init__(self, value: object) -> None:
        self._name = type(value).__name__
        self._reference: weakref.ref[Any] | None = None
        with suppress(TypeError):
            self._reference = weakref.ref(value)

    def get(self) -> object:
        value = self._reference() if self._reference else None
        return self if value is None else value

    def __repr__(self) -> str:
        return f"<{self._name}, not kept>"
