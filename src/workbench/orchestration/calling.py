"""Calling the user's functions, which may be sync or async."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from workbench.util.awaiting import detached

_may_block: ContextVar[bool] = ContextVar("workbench_may_block", default=True)


@contextmanager
def keeping_the_loop_free() -> Iterator[None]:
    """Sync functions get threads, at any depth, so that they overlap and can be timed out."""
    token = _may_block.set(False)
    try:
        yield
    finally:
        _may_block.reset(token)


async def call(function: Callable[..., Any], *args: Any) -> Any:
    if _may_block.get() or is_async(function):
        result = function(*args)
    else:
        result = await asyncio.wrap_future(detached(lambda: function(*args)))
    return await result if hasattr(type(result), "__await__") else result


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
        type(function).__call__
    )


def check_callable(what: str, function: object) -> None:
    if not callable(function):
        raise TypeError(f"{what} must be callable, and {function!r} is not")


def check_timeout(timeout: float | None) -> None:
    if timeout is not None and (isinstance(timeout, timedelta | str) or not timeout >= 0):
        raise ValueError(f"timeout is a number of seconds or None, not {timeout!r}")
