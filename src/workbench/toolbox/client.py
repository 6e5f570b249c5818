"""The host's requests to a runtime. Each stands alone, so any task or thread can make one."""

import json
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import httpx2
from opentelemetry import trace

from workbench.extras import needs
from workbench.toolbox.errors import ToolSandboxError
from workbench.toolbox.settings import Settings
from workbench.toolbox.tokens import Scope, mint

with needs("sandbox", "A tool sandbox"):
    from mcp import Client, MCPError, types
    from mcp.client.streamable_http import streamable_http_client

T = TypeVar("T")

_TOKEN_SECONDS = 300
"""Each request has a token of its own, so a session never outlives one."""
_STATELESS_PROTOCOL = "2026-07-28"
# Under this parent the SDK's spans are not sampled. The call has a span of its own.
_UNSAMPLED = trace.NonRecordingSpan(trace.SpanContext(1, 1, is_remote=False))


class RuntimeClient:
    def __init__(self, url: str, settings: Settings) -> None:
        self._url, self._settings = url, settings

    async def call(
        self, scope: Scope, name: str, arguments: dict[str, Any], meta: Any, timeout_s: float
    ) -> tuple[str, bool, dict[str, Any]]:
        """The result's text, whether it is an error, and its `_meta`."""
        try:
            # The SDK would turn NaN into null, and a set into a list, without a word.
            json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
        except (TypeError, ValueError, RecursionError) as error:
            raise ToolSandboxError(f"The arguments are not JSON: {error}") from error
        result = await self._request(
            scope, timeout_s, lambda client: client.call_tool(name, arguments, meta=meta)
        )
        text = "".join(part.text for part in result.content if isinstance(part, types.TextContent))
        return text, result.is_error, result.meta or {}

    async def read(self, uri: str, timeout_s: float = 60) -> Any:
        result = await self._request("operator", timeout_s, lambda c: c.read_resource(uri))
        (content,) = result.contents
        assert isinstance(content, types.TextResourceContents)
        return json.loads(content.text)

    async def _request(
        self, scope: Scope, timeout_s: float, ask: Callable[[Client], Awaitable[T]]
    ) -> T:
        http = httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {mint(self._settings, scope, _TOKEN_SECONDS)}"},
            timeout=timeout_s,
            # Plain HTTP on loopback: no proxy may see the token, and no certificates need loading.
            trust_env=False,
            verify=False,
        )
        transport = streamable_http_client(self._url, http_client=http, max_sse_event_size=None)
        client = Client(
            transport,
            mode=_STATELESS_PROTOCOL,
            read_timeout_seconds=timeout_s,
            validate_tool_results=False,
            cache=None,
        )
        try:
            with trace.use_span(_UNSAMPLED):
                async with http, client:
                    return await ask(client)
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            what = "The sandbox failed" if isinstance(cause, MCPError) else "Lost the sandbox"
            raise ToolSandboxError(f"{what}: {str(cause) or type(cause).__name__}") from error
