"""smolagents. A `CodeAgent`'s code runs again in a replay, and the tools in it are served."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from smolagents import FinalAnswerTool, LocalPythonExecutor, MultiStepAgent, Tool
from smolagents.agent_types import AgentType, handle_agent_output_types

from workbench.integrations.base import Integration
from workbench.integrations.frameworks.common import (
    AgentRun,
    FrameworkTool,
    call_with,
    spanning,
    with_positional,
)
from workbench.util.callers import is_library


def install(integration: Integration) -> None:
    integration.patch(Tool, "__call__", _use)
    answer = spanning(
        "smolagents", _describe, lambda result: _raw(getattr(result, "output", result))
    )
    integration.patch(MultiStepAgent, "run", answer)
    integration.patch(LocalPythonExecutor, "send_tools", _send_tools)
    integration.patch(LocalPythonExecutor, "send_variables", _send_variables)


def _send_tools(send: Callable[..., Any], executor: Any, tools: Any) -> None:
    send(executor, tools)
    executor.static_tools |= _as_tools(executor.additional_functions)


def _send_variables(send: Callable[..., Any], executor: Any, variables: Any) -> None:
    send(executor, _as_tools(variables))


def _as_tools(given: dict[str, Any]) -> dict[str, Any]:
    """The user's functions, which the agent's code may call as it does its tools."""

    def as_tool(name: str, function: Any) -> Any:
        @functools.wraps(function)
        def use(*args: Any, **kwargs: Any) -> Any:
            call = FrameworkTool(name, with_positional(args, kwargs), function)
            return call.run(lambda: call_with(function, call.arguments))

        is_routine = inspect.isfunction(function) or inspect.ismethod(function)
        return use if is_routine and not is_library(function.__module__) else function

    return {name: as_tool(name, each) for name, each in given.items()}


def _describe(agent: Any, task: Any = None, *_: Any, **__: Any) -> AgentRun:
    return AgentRun(agent.name or type(agent).__name__, task)


def _raw(value: Any) -> Any:
    raw = value.to_raw() if isinstance(value, AgentType) else value
    return str.__str__(raw) if isinstance(raw, str) else raw


class _Use(FrameworkTool):
    wrap: Callable[[Any], Any] | None = None

    def to_stored(self, value: Any) -> Any:
        return super().to_stored(_raw(value))

    def shown(self, result: Any) -> Any:
        return _raw(result)

    def from_stored(self, stored: Any) -> Any:
        return self.wrap(stored) if self.wrap else stored


def _use(
    method: Callable[..., Any],
    tool: Any,
    /,
    *args: Any,
    sanitize_inputs_outputs: bool = False,
    **kwargs: Any,
) -> Any:
    call = _Use(tool.name, with_positional(args, kwargs), tool.forward)
    call.is_recorded = call.is_watched = type(tool).forward is not FinalAnswerTool.forward
    call.owner = tool
    if sanitize_inputs_outputs:
        call.wrap = functools.partial(handle_agent_output_types, output_type=tool.output_type)
    real = functools.partial(method, tool, sanitize_inputs_outputs=sanitize_inputs_outputs)
    return call.run(lambda: call_with(real, call.arguments))
