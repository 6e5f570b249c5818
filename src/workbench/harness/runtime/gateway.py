"""Where a running agent calls the harness back, with a token that lives as long as its run."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from contextvars import copy_context
from functools import cached_property

from workbench.harness.contract.documents import Json
from workbench.harness.errors import CallerError
from workbench.harness.transport import wire
from workbench.harness.transport.listening import Listener, guarded
from workbench.util.extras import needs

with needs("harness", "The agent harness"):
    from a2a import types as a2a
    from starlette.types import ASGIApp, Receive, Scope, Send

Perform = Callable[[Json], Coroutine[None, None, Json]]

_ARTIFACTS = {wire.DELEGATION_TOKEN: wire.ENVELOPE_JSON, wire.HARNESS_TOKEN: wire.RESULT_JSON}
_REFUSED = "The token is unknown, or its invocation has ended."


class Grant:
    """Leave to ask for one kind of thing, a limited number of times."""

    def __init__(self, key: str, perform: Perform, most: int) -> None:
        self.key = key
        self.token = secrets.token_hex(24)
        self.running: set[asyncio.Future[Json]] = set()
        self._perform, self._most, self._used = perform, most, 0
        # The invocation's, with its notebook cell. The server's is that of its first use.
        self._context = copy_context()

    async def use(self, data: Json) -> Json:
        if self._used == self._most:
            raise CallerError(f"One invocation may make {self._most:,} such calls, and no more.")
        self._used += 1
        work = asyncio.create_task(self._perform(data), context=self._context.copy())
        self.running.add(work)
        work.add_done_callback(self.running.discard)
        try:
            # It goes on if the agent hangs up.
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            if work.cancelled():
                raise CallerError(_REFUSED) from None
            raise


class Gateway:
    def __init__(self, public_url: str | None) -> None:
        self._public_url = public_url
        self._grants: dict[str, Grant] = {}
        self._listener: Listener | None = None
        self._serving: asyncio.Task[None] | None = None

    @property
    def url(self) -> str:
        if self._public_url:
            return self._public_url.rstrip("/").removesuffix(wire.RPC_PATH) + wire.RPC_PATH
        if self._listener is None:
            self._listener = Listener()
            self._serving = asyncio.create_task(self._listener.serve(guarded(self._serve, None)))
        return self._listener.url + wire.RPC_PATH

    @cached_property
    def _app(self) -> ASGIApp:
        # Late, since most invocations never call back, and this takes a second to import.
        from starlette.routing import Router

        from workbench.harness.transport.rpc import rpc_route

        return Router([rpc_route(self.answer)])

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)

    def grant(self, key: str, perform: Perform, most: int) -> Grant:
        grant = Grant(key, perform, most)
        self._grants[grant.token] = grant
        return grant

    def revoke(self, grant: Grant) -> None:
        del self._grants[grant.token]

    def knows(self, token: str) -> bool:
        return token in self._grants

    async def answer(self, call: a2a.SendMessageRequest) -> a2a.Task:
        metadata = wire.metadata_of(call)
        for key, artifact in _ARTIFACTS.items():
            if (grant := self._grants.get(metadata.get(key, ""))) and grant.key == key:
                answered = await grant.use(wire.read_parts(call.message.parts))
                return wire.completed_task(call, artifact, wire.text_part(answered))
        raise CallerError(_REFUSED)

    async def close(self) -> None:
        if self._listener and self._serving:
            self._listener.stop()
            await self._serving
