"""LangChain and LangGraph: each call of a tool passes the gate, within its span."""

import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import Any
from weakref import WeakSet

from langchain_core.tools import BaseTool
from langchain_core.tools.base import _get_runnable_config_param
from opentelemetry import trace

from workbench.healing.calls import ToolCall
from workbench.healing.decisions import ToolStalledError
from workbench.healing.gate import Gate, gate_here, open_gates, tool_call
from workbench.interop.frameworks.base import guarded, patch
from workbench.interop.frameworks.live_span import OPERATION
from workbench.journal.context import current_span

_hooked = WeakSet[type]()
_hooking = threading.Lock()
# One method of a tool's class often calls another, or its parent's.
_running: ContextVar[BaseTool | None] = ContextVar("workbench_langchain_tool", default=None)


def hook(_: ModuleType) -> None:
    """A class is hooked just before its tool runs, which is after a replay has hooked it."""

    def around(prepare: Callable[..., Any], tool: BaseTool, /, *args: Any, **kwargs: Any) -> Any:
        if open_gates:
            _hook_class(type(tool))
        return prepare(tool, *args, **kwargs)

    patch(ExitStack(), BaseTool, "_to_args_and_kwargs", around)


@guarded
def _hook_class(kind: type) -> None:
    with _hooking:
        if kind not in _hooked:
            _hooked.add(kind)
            for name, around in {"_run": _call, "_arun": _call_async}.items():
                if inspect.isfunction(inspect.getattr_static(kind, name)):
                    patch(ExitStack(), kind, name, around)


def _gate_for(tool: BaseTool) -> Gate | None:
    return None if _running.get() is tool else gate_here()


@contextmanager
def _calling(tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[ToolCall]:
    config = _get_runnable_config_param(tool._run)
    given = {k: v for k, v in tool._filter_injected_args(kwargs).items() if k != config}
    # A tool that a loop of the user's calls directly is a trace of its own each time.
    span, is_root = current_span(), getattr(trace.get_current_span(), "parent", True) is None
    agent_run = span.trace_id if span and not is_root else None
    token = _running.set(tool)
    try:
        yield tool_call(tool.name, {"(args)": args, **given} if args else given, agent_run)
    finally:
        _running.reset(token)


def _as_result(tool: BaseTool, content: Any) -> Any:
    return (content, None) if tool.response_format == "content_and_artifact" else content


def _as_failure(tool: BaseTool, error: ToolStalledError) -> Any:
    """LangGraph would end the run on an error, without telling the model."""
    span = trace.get_current_span()
    if (getattr(span, "attributes", None) or {}).get(OPERATION) == "execute_tool":
        span.set_status(trace.StatusCode.ERROR, str(error))
    return _as_result(tool, str(error))


def _call(method: Callable[..., Any], tool: BaseTool, /, *args: Any, **kwargs: Any) -> Any:
    if (gate := _gate_for(tool)) is None:
        return method(tool, *args, **kwargs)
    with _calling(tool, args, kwargs) as call:
        try:
            return gate.run_blocking(
                call,
                lambda: method(tool, *args, **kwargs),
                functools.partial(_as_result, tool),
                # LangGraph runs sync tools on a pool, so those can't rely on their thread.
                any_thread=threading.current_thread() is not threading.main_thread(),
            )
        except ToolStalledError as error:
            return _as_failure(tool, error)


async def _call_async(
    method: Callable[..., Any], tool: BaseTool, /, *args: Any, **kwargs: Any
) -> Any:
    if (gate := _gate_for(tool)) is None:
        return await method(tool, *args, **kwargs)
    with _calling(tool, args, kwargs) as call:
        as_result = functools.partial(_as_result, tool)
        call.on_thread = inspect.unwrap(method) is inspect.unwrap(BaseTool._arun)
        try:
            return await gate.run(call, lambda: method(tool, *args, **kwargs), as_result)
        except ToolStalledError as error:
            return _as_failure(tool, error)
