"""What a `KeyboardInterrupt` can leave behind."""

import contextlib
import functools
import traceback
import weakref
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

from workbench.util.awaiting import ready

T = TypeVar("T")


class _Exit:
    """A `with` statement holds what this gives until the block is left, however that happens."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, block: Any, kind: type | None = None) -> Callable[..., Any]:
        if block is None:
            return self._method
        held = functools.partial(self._method, block)
        vars(block)["_held_exit"] = weakref.ref(held)
        return held


class InterruptSafeBlock(Generic[T]):
    """A context manager, sync and async, that no `KeyboardInterrupt` can leave entered.

    One can arrive before the first line of `__exit__`, so no `try` in there would do.
    """

    def _enter(self) -> T:
        raise NotImplementedError

    def _leave(self) -> None:
        """It must be repeatable, and right after any part of `_enter`."""
        raise NotImplementedError

    def _leaving(self, error: BaseException | None) -> None:
        """Called before `_leave`, unless an interrupt came first."""

    def _left(self, error: BaseException | None) -> None:
        """Called after `_leave`, unless an interrupt came between."""

    def _check_enterable(self) -> None:
        """Raise if it is in use, in which case that use must go on."""

    def __enter__(self) -> T:
        self._check_enterable()
        if (reference := vars(self).pop("_held_exit", None)) and (held := reference()):
            self._guard = weakref.finalize(held, self._leave)
            self._guard.atexit = False
        held = None  # A traceback would keep it.
        return self._enter()

    def _exit(self, _: object, error: BaseException | None, __: object) -> None:
        self._leaving(error)
        self._leave()
        if guard := vars(self).pop("_guard", None):
            guard.detach()
        self._left(error)

    def __aenter__(self) -> Awaitable[T]:
        return ready(self.__enter__())

    def _exit_async(self, _: object, error: BaseException | None, __: object) -> Awaitable[None]:
        self._exit(_, error, __)
        return ready(None)

    __exit__ = _Exit(_exit)
    __aexit__ = _Exit(_exit_async)


def leave_abandoned_blocks(error: BaseException | None) -> None:
    """End each `with` of ours that the interrupt hit just as it was being entered or left.

    Its generator would keep its lock or transaction for as long as the traceback lives, and a
    kernel keeps the last traceback.
    """
    if not isinstance(error, KeyboardInterrupt):
        return
    for frame, _ in traceback.walk_tb(error.__traceback__):
        owner = frame.f_code.co_name in ("__enter__", "__exit__") and frame.f_locals.get("self")
        if end := getattr(type(owner), "end_after_interrupt", None):
            end(owner, error)
        if frame.f_globals is vars(contextlib):
            block = getattr(frame.f_locals.get("self"), "gen", None)
            if block and getattr(block, "gi_suspended", False):
                module = block.gi_frame.f_globals.get("__name__", "")
                if module.startswith("workbench."):
                    block.close()
