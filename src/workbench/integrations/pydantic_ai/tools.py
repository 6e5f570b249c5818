"""A call of a tool. Validation, hooks and the counting of retries run as usual."""

from collections.abc import Callable
from typing import Any

from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.toolsets import AbstractToolset

from workbench.calls.call import current_call
from workbench.calls.errors import ToolStalledError
from workbench.calls.kinds import ToolCall
from workbench.util.patching import patch_subclasses
from workbench.values.canonical import canonical

# These change the state of the agent's run, so they always execute.
_FRAMEWORK_TOOLS = ("tool-search", "capability-load")


def install() -> None:
    patch_subclasses(AbstractToolset, {"call_tool": _call_tool})


class _ToolsetCall(ToolCall):
    is_always_traced = False
    is_approved = False

    def key(self) -> Any:
        return canonical(
            {**self.arguments, "(approved)": True} if self.is_approved else self.arguments
        )


async def _call_tool(method: Callable[..., Any], toolset: Any, /, *args: Any, **kwargs: Any) -> Any:
    given = dict(zip(("name", "tool_args", "ctx", "tool"), args, strict=False)) | kwargs
    ctx, tool, outer = given.get("ctx"), given.get("tool"), current_call()
    # Toolsets wrap each other, and the call is the outermost one's.
    identity = (getattr(ctx, "run_id", None), getattr(ctx, "tool_call_id", None))
    is_inner = isinstance(outer, _ToolsetCall) and (outer.agent_run, outer.id) == identity
    if is_inner or ctx is None or tool is None or tool.tool_def.kind == "output":
        return await method(toolset, *args, **kwargs)
    name, code = given["name"], _function_of(tool)
    call = _ToolsetCall(name, given["tool_args"], code=code, agent_run=identity[0], id=identity[1])
    call.is_approved, call.deps = ctx.tool_call_approved, ctx.deps
    call.is_recorded = tool.tool_def.tool_kind not in _FRAMEWORK_TOOLS
    try:
        return await call.arun(lambda: method(toolset, name, call.arguments, ctx, tool))
    except ToolStalledError as error:
        raise ToolFailed(str(error)) from error


def _function_of(tool: Any) -> Any:
    while hasattr(tool, "source_tool"):
        tool = tool.source_tool
    schema = getattr(getattr(tool, "call_func", None), "__self__", None)
    return getattr(schema, "function", None)
