"""Passes the calls of a plain function, such as one under `@wb.effect`, through the gate."""

import functools
import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar, cast

from workbench.healing.calls import ToolCall
from workbench.healing.gate import gate_here, in_tool_call, tool_call

if TYPE_CHECKING:
    from workbench.healing.gate import Gate

F = TypeVar("F", bound=Callable[..., Any])


def gated(
    function: F,
    name: str | None = None,
    ignore: Collection[str] = (),
    find_gate: Callable[[], "Gate | None"] = gate_here,
) -> F:
    """A generator stays as it is: it has no one result to stand in for."""
    if isinstance(function, staticmethod | classmethod):
        return cast(F, type(function)(gated(function.__func__, name, ignore, find_gate)))
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        return function
    tool_name = name or getattr(function, "__name__", type(function).__name__)
    left_out = {"self", "cls", *([ignore] if isinstance(ignore, str) else ignore)}

    def seen(args: tuple[Any, ...], kwargs: dict[str, Any]) -> ToolCall:
        given: dict[str, Any] = {"args": args, **kwargs}
        with suppress(TypeError, ValueError):
            given = {**inspect.signature(function).bind(*args, **kwargs).arguments}
        return tool_call(tool_name, {k: v for k, v in given.items() if k not in left_out})

    def gate() -> "Gate | None":
        # What a tool calls, say to poll for a job, is not the agent repeating itself.
        return None if in_tool_call() else find_gate()

    def call(*args: Any, **kwargs: Any) -> Any:
        if (found := gate()) is None:
            return function(*args, **kwargs)
        return found.run_blocking(seen(args, kwargs), lambda: function(*args, **kwargs))

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        if (found := gate()) is None:
            return await function(*args, **kwargs)
        return await found.run(seen(args, kwargs), lambda: function(*args, **kwargs))

    is_async = inspect.iscoroutinefunction(function)
    return cast(F, functools.wraps(function)(call_async if is_async else call))
