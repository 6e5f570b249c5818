"""A session over MCP's Streamable HTTP, behind its tokens."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any

import uvicorn
from mcp import MCPError, types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.models import InitializationOptions
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.server.transport_security import TransportSecuritySettings

from workbench.toolbox.errors import ToolSandboxError
from workbench.toolbox.models import (
    AGENT_KEY,
    EVENTS_KEY,
    MAX_REQUEST_BYTES,
    PENDING_URI,
    UNENFORCED_URI,
)
from workbench.toolbox.runtime import tools
from workbench.toolbox.runtime.session import ToolSession
from workbench.toolbox.tokens import Scope, scope_of

LOOPBACK_ORIGINS = [
    f"{scheme}://{host}{port}"
    for scheme in ("http", "https")
    for host in ("127.0.0.1", "localhost", "[::1]")
    for port in ("", ":*")
]
_MAX_NOTIFIED_CLIENTS = 256

Context = ServerRequestContext[Any, Any]


class ToolServer(Server[Any]):
    def __init__(self, session: ToolSession) -> None:
        self._session = session
        self._changes = InMemorySubscriptionBus()
        self._listen_to_changes = ListenHandler(self._changes)
        # Clients of the protocol before 2026 don't subscribe: they expect to be told.
        self._older_clients: dict[str, ServerSession] = {}
        super().__init__(
            "workbench-tools",
            get_tool_input_schema=lambda name: None,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_read_resource=self._read_resource,
            on_subscriptions_listen=self._listen,
        )
        # On a thread of the user's process, the SDK's own spans would land in the user's run.
        self.middleware.clear()

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

    def over_http(self, origins: Sequence[str] = LOOPBACK_ORIGINS, **where: Any) -> uvicorn.Server:
        app = self.streamable_http_app(
            json_response=True,
            json_cancel_on_disconnect=True,
            max_request_body_size=MAX_REQUEST_BYTES,
            # A container can't know under which host name it is published.
            transport_security=TransportSecuritySettings(
                validate_host=False, allowed_origins=list(origins)
            ),
        )
        config = uvicorn.Config(
            app, log_config=None, ws="none", timeout_graceful_shutdown=1, **where
        )
        return uvicorn.Server(config)

    def _authorize(self, context: Context) -> Scope:
        headers = context.request.headers if context.request else {}
        try:
            scope = scope_of(self._session.settings, headers.get("authorization", ""))
        except ToolSandboxError as error:
            raise MCPError(types.INVALID_REQUEST, str(error)) from None
        if client := headers.get("mcp-session-id"):
            self._older_clients.pop(client, None)
            self._older_clients[client] = context.session
            if len(self._older_clients) > _MAX_NOTIFIED_CLIENTS:
                del self._older_clients[next(iter(self._older_clients))]
        return scope

    async def _list_tools(self, context: Context, _: object) -> types.ListToolsResult:
        listed = await tools.list_tools(self._session, self._authorize(context))
        return types.ListToolsResult(tools=listed)

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        agent_id = str((context.meta or {}).get(AGENT_KEY) or "default")
        result = await tools.call_tool(
            self._session, self._authorize(context), params.name, params.arguments or {}, agent_id
        )
        caused = {event_type for event_type, _ in (result.meta or {})[EVENTS_KEY]}
        if caused & {"tool.promoted", "tool.forgotten"}:
            await self._changes.publish(ToolsListChanged())
            for client in list(self._older_clients.values()):
                await client.send_tool_list_changed()
        return result

    async def _listen(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        self._authorize(context)
        return await self._listen_to_changes(context, params)

    async def _list_resources(self, context: Context, _: object) -> types.ListResourcesResult:
        uris = [PENDING_URI, UNENFORCED_URI] if self._authorize(context) == "operator" else []
        return types.ListResourcesResult(
            resources=[types.Resource(uri=uri, name=uri.rpartition("/")[2]) for uri in uris]
        )

    async def _read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if self._authorize(context) != "operator":
            raise MCPError(types.INVALID_REQUEST, "Forbidden: this needs the scope 'operator'")
        if params.uri == PENDING_URI:
            pending = await asyncio.to_thread(self._session.promotions.pending)
            text = json.dumps([tool.model_dump(mode="json") for tool in pending])
        elif params.uri == UNENFORCED_URI:
            text = json.dumps(self._session.runner.unenforced)
        else:
            raise MCPError(types.INVALID_PARAMS, f"There is no resource {params.uri}")
        content = types.TextResourceContents(
            uri=params.uri, text=text, mime_type="application/json"
        )
        return types.ReadResourceResult(contents=[content])
