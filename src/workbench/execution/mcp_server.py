"""The tools over MCP: streamable HTTP on loopback, behind a bearer token."""

from __future__ import annotations

import asyncio
import base64
import contextvars
import json
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from workbench.execution.config import TOOL_PREFIX
from workbench.execution.errors import ExecutionError
from workbench.execution.results import PreviewResult
from workbench.execution.tools import TOOLS, ToolHost
from workbench.sandbox.serving import serve_on_thread
from workbench.util.extras import needs

with needs("sandbox", "Serving tools over MCP"):
    import uvicorn
    from mcp import types
    from mcp.server import Server
    from starlette.responses import JSONResponse
    from starlette.types import ASGIApp, Receive, Scope, Send


@dataclass(frozen=True)
class McpEndpoint:
    url: str
    token: str = field(repr=False)

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}


@asynccontextmanager
async def serve(
    workspace: ToolHost, port: int, deadline_seconds: float | None
) -> AsyncIterator[McpEndpoint]:
    """Calls are recorded where it began."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        endpoint = McpEndpoint(url, secrets.token_urlsafe(32))
        app = _server(workspace, deadline_seconds).streamable_http_app(
            stateless_http=True, json_response=True, json_cancel_on_disconnect=True
        )
        config = uvicorn.Config(
            _guarded(app, endpoint), log_config=None, access_log=False, timeout_graceful_shutdown=1
        )
        stop = serve_on_thread(uvicorn.Server(config), listener)
        try:
            yield endpoint
        finally:
            await asyncio.to_thread(stop)


def _server(workspace: ToolHost, deadline_seconds: float | None) -> Server[Any]:
    context = contextvars.copy_context()

    async def list_tools(*_: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=TOOL_PREFIX + name,
                description=TOOLS[name].described(workspace.limits),
                input_schema=TOOLS[name].schema(),
                annotations=types.ToolAnnotations(read_only_hint=not TOOLS[name].changes_files),
            )
            for name in workspace.tool_names
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: object, asked: types.CallToolRequestParams) -> types.CallToolResult:
        call = workspace.call(asked.name, asked.arguments or {}, deadline_seconds=deadline_seconds)
        try:
            result = await asyncio.create_task(call, context=context.copy())
        except ExecutionError as error:
            return _answer(error.as_json(), is_error=True)
        answer = _answer(result.as_json())
        for image in result.images if isinstance(result, PreviewResult) else ():
            data = base64.b64encode(image.data).decode()
            answer.content.append(types.ImageContent(data=data, mime_type=image.mime_type))
        return answer

    return Server("workbench-workspace", on_list_tools=list_tools, on_call_tool=call_tool)


def _answer(data: dict[str, Any], *, is_error: bool = False) -> types.CallToolResult:
    text = types.TextContent(text=json.dumps(data, ensure_ascii=False))
    return types.CallToolResult(content=[text], structured_content=data, is_error=is_error)


def _guarded(app: ASGIApp, endpoint: McpEndpoint) -> ASGIApp:
    expected = endpoint.headers["Authorization"].encode()
    refusal = JSONResponse(
        {"error": "A valid token is needed"}, 401, {"WWW-Authenticate": "Bearer"}
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope.get("headers", ())).get(b"authorization", b"")
        allowed = scope["type"] == "lifespan" or secrets.compare_digest(given, expected)
        await (app if allowed else refusal)(scope, receive, send)

    return guarded
