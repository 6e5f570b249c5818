"""A session's MCP tools: the four that are built in, and the library's."""

import asyncio
import json
from typing import Any

from mcp import types
from pydantic import BaseModel, Field

from workbench.toolbox.errors import ToolSandboxError
from workbench.toolbox.models import (
    EVENTS_KEY,
    EXECUTION_KEY,
    Events,
    GeneratedToolSpec,
    Megabytes,
    Seconds,
)
from workbench.toolbox.runtime.session import ToolSession
from workbench.toolbox.tokens import Scope


class ExecutePython(BaseModel, extra="forbid"):
    """Run Python in a sandbox without a network. The code is the body of a function: it reads the
    dict `args`, and returns a JSON value. Code that has a `tool_name` and works may be saved."""

    code: str
    agent_id: str = Field(description="Each agent has its own folder and packages.")
    args: dict[str, Any] = {}
    allowed_imports: list[str] = Field([], description="Every module that the code uses.")
    dependencies: list[str] | None = Field(None, description="Packages to install, as for pip.")
    timeout_s: Seconds = 5.0
    memory_mb: Megabytes = 128
    tool_name: str | None = None
    description: str = Field("", description="What the tool does, for when it is saved.")
    parameters: dict[str, Any] = Field({}, description="The JSON Schema of `args`.")


class ListPersistedTools(BaseModel, extra="forbid"):
    """List the latest version of each saved tool."""


class PromoteTool(GeneratedToolSpec, extra="forbid"):
    """Save a tool to the library."""


class ForgetTool(BaseModel, extra="forbid"):
    """Delete one version of a saved tool, or all of them."""

    name: str
    version: int | None = None


_FOR_AGENTS: dict[str, type[BaseModel]] = {
    "execute_python": ExecutePython,
    "list_persisted_tools": ListPersistedTools,
}
_BUILT_IN: dict[str, type[BaseModel]] = {
    **_FOR_AGENTS,
    "promote_tool": PromoteTool,
    "forget_tool": ForgetTool,
}


async def list_tools(session: ToolSession, scope: Scope) -> list[types.Tool]:
    built_in = [
        types.Tool(
            name=name,
            description=" ".join((model.__doc__ or "").split()),
            input_schema=model.model_json_schema(),
        )
        for name, model in (_BUILT_IN if scope == "operator" else _FOR_AGENTS).items()
    ]
    return built_in + [
        types.Tool(name=tool.name, description=tool.description, input_schema=tool.input_schema)
        for tool in await asyncio.to_thread(session.library.tools)
    ]


async def call_tool(
    session: ToolSession, scope: Scope, name: str, arguments: dict[str, Any], agent_id: str
) -> types.CallToolResult:
    events: Events = []
    try:
        if name not in _BUILT_IN:
            result = await _call_saved(session, name, arguments, agent_id, events)
        elif name in _FOR_AGENTS or scope == "operator":
            request = _BUILT_IN[name].model_validate(arguments)
            answer = await _call_built_in(session, request, events)
            result = _returned(answer)
            result.is_error = answer.get("success") is False
        else:
            result = _refused(f"Forbidden: {name} needs a token with the scope 'operator'")
    except (ValueError, ToolSandboxError) as error:
        result = _refused(str(error))
    result.meta = {**(result.meta or {}), EVENTS_KEY: events}
    return result


async def _call_built_in(
    session: ToolSession, request: BaseModel, events: Events
) -> dict[str, Any]:
    match request:
        case ExecutePython():
            spec = GeneratedToolSpec.model_validate(
                {
                    **dict(request),
                    "name": request.tool_name or "",
                    "implementation": request.code,
                    "dependencies": request.dependencies or [],
                }
            )
            return dict(await session.execute(spec, request.args, request.agent_id, events))
        case PromoteTool():
            return (await session.promote(request, events)).model_dump(mode="json")
        case ForgetTool():
            forget = session.promotions.forget
            deleted = await asyncio.to_thread(forget, request.name, request.version, events)
            return {"deleted": deleted, "name": request.name}
    tools = await asyncio.to_thread(session.library.tools)
    return {"tools": [tool.model_dump(mode="json") for tool in tools]}


async def _call_saved(
    session: ToolSession, name: str, args: dict[str, Any], agent_id: str, events: Events
) -> types.CallToolResult:
    saved = await asyncio.to_thread(session.library.find, name)
    if saved is None:
        return _refused(f"There is no tool named {name!r}")
    ran = await session.execute(saved.spec, args, agent_id, events, from_library=True)
    result = _returned(ran.output) if ran.success else _refused(str(ran.error))
    result.meta = {EXECUTION_KEY: ran.model_dump(exclude={"output"})}
    return result


def _returned(value: object) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(text=json.dumps(value, ensure_ascii=False))],
        # Older clients take only an object here.
        structured_content=value if isinstance(value, dict) else {"result": value},
    )


def _refused(why: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=why)], is_error=True)
