"""The tools for a Pydantic AI agent."""

from __future__ import annotations

import json
from typing import Any

from pydantic_ai import BinaryContent, RunContext, Tool, ToolReturn
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.toolsets import FunctionToolset

from workbench.execution.errors import ExecutionError
from workbench.execution.results import PreviewResult
from workbench.execution.session import tool_call_id
from workbench.execution.tools import TOOLS, ToolHost


def toolset(workspace: ToolHost, deadline_seconds: float | None) -> FunctionToolset[Any]:
    return FunctionToolset([_tool(workspace, n, deadline_seconds) for n in workspace.tool_names])


def _tool(workspace: ToolHost, name: str, deadline_seconds: float | None) -> Tool[Any]:
    async def call(context: RunContext[Any], /, **arguments: Any) -> Any:
        token = tool_call_id.set(context.tool_call_id)
        try:
            result = await workspace.call(name, arguments, deadline_seconds=deadline_seconds)
        except ExecutionError as error:
            raise ToolFailed(json.dumps(error.as_json(), ensure_ascii=False)) from error
        finally:
            tool_call_id.reset(token)
        if isinstance(result, PreviewResult) and result.images:
            images = [BinaryContent(each.data, media_type=each.mime_type) for each in result.images]
            return ToolReturn(result.as_json(), content=images)
        return result.as_json()

    tool = TOOLS[name]
    return Tool.from_schema(
        call,
        # Model providers refuse a dot in a name.
        f"workspace_{name}",
        tool.described(workspace.limits),
        tool.schema(),
        takes_ctx=True,
        # A model that sends a patch and a command at once means them in that order.
        sequential=tool.changes_files,
    )
