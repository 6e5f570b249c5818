"""AutoGen, which makes its own spans, but for a team."""

from collections.abc import Callable
from typing import Any

from autogen_core.code_executor import CodeExecutor
from autogen_core.tools import (
    BaseStreamTool,
    BaseTool,
    StaticWorkbench,
    TextResultContent,
    ToolResult,
    Workbench,
)

from workbench.calls.runner import CallRunner, arelay
from workbench.integrations.base import Integration
from workbench.integrations.frameworks.common import AgentRun, FrameworkTool, is_own, spanning
from workbench.integrations.frameworks.mcp import relayed
from workbench.interop.bridge import BRIDGE
from workbench.util.imports import when_imported
from workbench.util.patching import patch_subclasses


def install(integration: Integration) -> None:
    patch_subclasses(BaseTool, {"run": _run}, integration.installed)
    patch_subclasses(BaseStreamTool, {"run_stream": _run_stream}, integration.installed)
    patch_subclasses(Workbench, {"call_tool": _call_tool}, integration.installed)
    patch_subclasses(CodeExecutor, {"execute_code_blocks": _execute}, integration.installed)
    # It has a span for making an agent, which would be a trace of its own.
    BRIDGE.left_out["autogen-core"] = lambda span: span.name.startswith("create_agent")

    def trace_teams(teams: Any) -> None:
        integration.patch(
            teams.BaseGroupChat, "run_stream", spanning("autogen", _describe, _answer)
        )

    when_imported("autogen_agentchat.teams", trace_teams)


def _describe(team: Any, *, task: Any = None, **_: Any) -> AgentRun:
    return AgentRun(team.name, task)


def _answer(result: Any) -> Any:
    messages = getattr(result, "messages", None)
    return messages[-1].to_text() if messages else None


def _call_of(tool: Any, args: Any) -> FrameworkTool:
    call = FrameworkTool(tool.name, dict(args), getattr(tool, "_func", None))
    # An agent or a team that is used as a tool runs as usual, and its own calls are recorded.
    runs = (getattr(type(tool), name, None) for name in ("run", "run_stream"))
    call.is_recorded = not all(is_own(each, "autogen_agentchat") for each in runs)
    call.owner = None if call.code else tool
    return call


def _changed(call: FrameworkTool, args: Any) -> Any:
    return type(args).model_validate(call.arguments) if call.is_changed else args


async def _run(method: Callable[..., Any], tool: Any, args: Any, *rest: Any, **options: Any) -> Any:
    call = _call_of(tool, args)
    return await call.arun(lambda: method(tool, _changed(call, args), *rest, **options))


def _run_stream(
    method: Callable[..., Any], tool: Any, args: Any, *rest: Any, **options: Any
) -> Any:
    def events() -> Any:
        return method(tool, _changed(call, args), *rest, **options)

    call = _call_of(tool, args)
    call.is_stream, call.is_watched = True, False
    if not call.is_intercepted:
        return events()
    return CallRunner(call, lambda: arelay(call, events())).aitems()


class _WorkbenchCall(FrameworkTool):
    def shown(self, result: Any) -> Any:
        return result.to_text()

    def to_stored(self, value: Any) -> Any:
        return value.model_dump(mode="json")

    def from_stored(self, stored: Any) -> Any:
        return ToolResult.model_validate(stored)

    def from_override(self, value: Any) -> Any:
        return ToolResult(name=self.tool, result=[TextResultContent(content=str(value))])


async def _call_tool(
    method: Callable[..., Any],
    bench: Any,
    /,
    name: str,
    arguments: Any = None,
    *rest: Any,
    **options: Any,
) -> Any:
    """Such as an MCP server's, whose session is in a task of its own."""
    if isinstance(bench, StaticWorkbench):
        return await method(bench, name, arguments, *rest, **options)

    async def real() -> Any:
        with relayed(name):
            return await method(bench, name, call.arguments, *rest, **options)

    call = _WorkbenchCall(name, arguments)
    return await call.arun(real)


async def _execute(
    method: Callable[..., Any], executor: Any, /, code_blocks: Any, *rest: Any, **options: Any
) -> Any:
    call = FrameworkTool("execute_code", {"code_blocks": code_blocks})
    return await call.arun(
        lambda: method(executor, call.arguments["code_blocks"], *rest, **options)
    )
