"""The host's requests to a runtime. Each stands alone, so any task or thread can make one.

In this version of MCP a request is one POST. The SDK's client would add a span of its own to the
user's run for each, also for those that a view makes.
"""

import json
from typing import Any

import httpx2

from workbench.toolbox.errors import ToolSandboxError
from workbench.toolbox.models import MAX_REQUEST_BYTES
from workbench.toolbox.settings import Settings
from workbench.toolbox.tokens import Scope, mint

_PROTOCOL = "2026-07-28"
_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": _PROTOCOL,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_TOKEN_SECONDS = 300
"""Each request has a token of its own, so a session never outlives one."""


class RuntimeClient:
    def __init__(self, url: str, settings: Settings) -> None:
        self._url, self._settings = url, settings

    async def call(
        self, scope: Scope, name: str, arguments: object, meta: dict[str, Any], timeout_s: float
    ) -> tuple[str, bool, dict[str, Any]]:
        """The result's text, whether it is an error, and its `_meta`."""
        params = {"name": name, "arguments": arguments, "_meta": {**_ENVELOPE, **meta}}
        result = await self._request(scope, "tools/call", name, params, timeout_s)
        return result["content"][0]["text"], result.get("isError", False), result.get("_meta", {})

    async def read(self, uri: str, timeout_s: float = 60) -> Any:
        params = {"uri": uri, "_meta": _ENVELOPE}
        result = await self._request("operator", "resources/read", uri, params, timeout_s)
        return json.loads(result["contents"][0]["text"])

    async def _request(
        self, scope: Scope, method: str, target: str, params: object, timeout_s: float
    ) -> Any:
        body = _encode({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        headers = {
            "Authorization": f"Bearer {mint(self._settings, scope, _TOKEN_SECONDS)}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": _PROTOCOL,
            "Mcp-Method": method,
            "Mcp-Name": target,
        }
        try:
            # Plain HTTP on loopback: no proxy may see the token, and no certificates need loading.
            async with httpx2.AsyncClient(timeout=timeout_s, trust_env=False, verify=False) as http:
                reply = await http.post(self._url, content=body, headers=headers)
        except httpx2.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise ToolSandboxError(f"Lost the sandbox: {cause}") from error
        try:
            answer = reply.json()
        except ValueError:
            answer = None
        match answer:
            case {"result": result}:
                return result
            case {"error": {"message": message}}:
                raise ToolSandboxError(f"The sandbox refused the request: {message}")
        raise ToolSandboxError(f"The sandbox answered {reply.status_code}: {reply.text[:200]}")


def _encode(request: object) -> bytes:
    try:
        body = json.dumps(request, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise ToolSandboxError(f"The arguments are not JSON: {error}") from error
    if len(body) > MAX_REQUEST_BYTES:
        raise ToolSandboxError(f"The request is larger than {MAX_REQUEST_BYTES >> 20} MiB")
    return body
