"""CrewAI: its crews, agents and tools."""

import functools
import re
from collections.abc import Callable
from typing import Any

from crewai import Agent, Crew, Flow
from crewai.agents.cache import CacheHandler
from crewai.tools import BaseTool
from crewai.tools.agent_tools.base_agent_tools import BaseAgentTool
from crewai.tools.structured_tool import CrewStructuredTool

from workbench.integrations.base import Integration
from workbench.integrations.frameworks.common import (
    AgentRun,
    FrameworkTool,
    call_with,
    is_own,
    spanning,
    with_positional,
)
from workbench.integrations.kept_state import StateRead, unless_replaying
from workbench.util.patching import patch_subclasses
from workbench.values.lenient import decoded

_RUNS = ("kickoff", "akickoff", "kickoff_async", "execute_task", "aexecute_task")


def install(integration: Integration) -> None:
    uses = {
        n: functools.partial(_run, n == "arun") for n in ("run", "arun") if hasattr(BaseTool, n)
    }
    patch_subclasses(BaseTool, uses, integration.installed)
    for name, use in uses.items():
        integration.patch(BaseTool, name, use)
    for name in ("invoke", "ainvoke"):
        integration.patch(CrewStructuredTool, name, functools.partial(_invoke, name == "ainvoke"))
    integration.patch(CacheHandler, "read", _look_up)
    integration.patch(CacheHandler, "add", unless_replaying)
    for kind in (Crew, Agent, Flow):
        for name in (name for name in _RUNS if hasattr(kind, name)):
            integration.patch(kind, name, spanning("crewai", _describe, _answer))


def _describe(owner: Any, /, *args: Any, **kwargs: Any) -> AgentRun | None:
    given = next(iter((*args, *kwargs.values())), None)
    if isinstance(owner, Flow):
        return None if is_own(type(owner), "crewai.") else AgentRun(type(owner).__name__, given)
    if isinstance(owner, Crew) and getattr(owner, "stream", False):
        return None  # It starts again, unstreamed, once the stream is read.
    name = owner.role if isinstance(owner, Agent) else owner.name or "Crew"
    return AgentRun(name.strip(), getattr(given, "description", given))


def _answer(result: Any) -> Any:
    return getattr(result, "__dict__", {}).get("raw", result)


class _Use(FrameworkTool):
    used: Any

    def from_stored(self, stored: Any) -> Any:
        """A tool may be used only so often."""
        self.used.current_usage_count += 1
        if original := getattr(self.used, "_original_tool", None):
            original.current_usage_count = self.used.current_usage_count
        return stored


def _call_of(tool: Any, arguments: Any) -> FrameworkTool:
    # As the model knows it.
    name = re.sub(r"\W+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", tool.name)).strip("_").lower()
    call = _Use(name, arguments, getattr(tool, "func", None) or tool._run)  # noqa: SLF001
    call.used = tool
    # An agent that is given work runs as usual, and its own calls are recorded.
    call.is_recorded = not (
        isinstance(getattr(call.code, "__self__", None), BaseAgentTool)
        and is_own(call.code, "crewai.")
    )
    return call


def _run(
    is_async: bool, method: Callable[..., Any], tool: Any, /, *args: Any, **kwargs: Any
) -> Any:
    call = _call_of(tool, with_positional(args, kwargs))
    return call.make(is_async, lambda: call_with(functools.partial(method, tool), call.arguments))


def _invoke(
    is_async: bool, method: Callable[..., Any], tool: Any, /, input: Any, *args: Any, **kwargs: Any
) -> Any:
    given = decoded(input)
    # It differs between runs, and no tool is given it.
    asked = (
        {k: v for k, v in given.items() if k != "security_context"}
        if isinstance(given, dict)
        else given
    )
    call = _call_of(tool, asked)
    return call.make(
        is_async,
        lambda: method(tool, call.arguments if call.is_changed else input, *args, **kwargs),
    )


def _look_up(method: Callable[..., Any], cache: Any, tool: str, input: Any) -> Any:
    read = StateRead("cache", {"tool": tool, "input": input})
    return None if read.is_missing else read.run(lambda: method(cache, tool, input))
