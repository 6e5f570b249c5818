"""The routes that a site of the agent harness adds. The table loads without the extra."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from tornado import web

from workbench.errors import WorkbenchError
from workbench.server.standalone.guard import Guarded
from workbench.server.standalone.posted import Answering, Posted
from workbench.values.limits import MIB
from workbench.widgets import page

if TYPE_CHECKING:
    from workbench.harness.web.service import HarnessService

_EVENT_STREAM = "text/event-stream"


class AtDesk(Answering):
    @property
    def service(self) -> HarnessService:
        service: HarnessService = self.settings["service"]
        return service

    @contextmanager
    def refusing(self, status: int | None = None) -> Iterator[None]:
        """An error of ours ends the request, with its message."""
        from workbench.harness.errors import CallerError

        try:
            yield
        except WorkbenchError as error:
            usual = 409 if isinstance(error, CallerError) else 500
            missing = isinstance(error, LookupError)
            self.reply({"message": str(error)}, status or (404 if missing else usual))
            raise web.Finish from None

    async def read(self, reading: Callable[..., object], *args: str) -> None:
        with self.refusing():
            self.reply(await asyncio.to_thread(reading, *args))

    async def read_some(self, reading: Callable[[], list[Any]]) -> None:
        limit = self.get_query_argument("limit", None)
        if limit is not None and not (limit.isdecimal() and len(limit) < 10):
            self.reply({"message": "The limit must be a whole number, below a billion."}, 400)
        else:
            await self.read(lambda: reading()[: None if limit is None else int(limit)])


class CardHandler(AtDesk):
    async def get(self) -> None:
        with self.refusing():
            self.reply(await self.service.a2a.card(f"http://{self.request.host}"))


class A2aHandler(AtDesk, Posted):
    """A running agent calls back with a token of its own: as the bearer, or in the metadata."""

    def _has_bearer(self) -> bool:
        return self.has_token() or self.service.conductor.knows_token(self.bearer())

    def allowance(self) -> int:
        # Only the body can show the metadata, so a little of it is read on trust.
        return self.limit if self._has_bearer() else min(MIB, self.limit)

    def refuse_size(self) -> None:
        if self._has_bearer():
            super().refuse_size()
        else:
            self.refuse_stranger()

    def admits(self) -> bool:
        return self._has_bearer() or self.request.method == "POST"

    async def take(self, body: bytes, *args: str) -> None:
        if not (self._has_bearer() or self.service.a2a.holds_grant(body)):
            self.refuse_stranger()
            return
        status, kind, answer = await self.service.a2a.post(
            body, self.request.headers.get_all(), from_agent=not self.has_token()
        )
        self.set_status(status)
        self.set_header("Content-Type", kind)
        self.write(answer)


class AguiHandler(AtDesk, Posted):
    async def take(self, body: bytes, *args: str) -> None:
        from workbench.harness.web import agui

        with self.refusing(400):
            asked = agui.read_run_input(body)
        self.set_header("Content-Type", _EVENT_STREAM)
        async for event in agui.run(self.service.conductor, asked):
            self.write(event)
            # Not awaited, so that the invocation goes on if the client has left.
            self.flush()


class ReplayHandler(AtDesk):
    async def get(self, invocation_id: str) -> None:
        with self.refusing():
            self.write(await asyncio.to_thread(self.service.replay, invocation_id))
        self.set_header("Content-Type", _EVENT_STREAM)


class SiteHandler(AtDesk):
    def get(self) -> None:
        self.reply(self.service.site())


class AgentsHandler(AtDesk):
    async def get(self) -> None:
        with self.refusing():
            self.reply(await self.service.conductor.agents())


class IndexHandler(AtDesk):
    async def get(self) -> None:
        waiting = self.get_query_argument("waiting", "false").lower()
        if waiting in ("true", "false"):
            await self.read_some(lambda: self.service.runs(waiting=waiting == "true"))
        else:
            self.reply({"message": "`waiting` must be true or false."}, 400)


class InvocationHandler(AtDesk):
    async def get(self, invocation_id: str) -> None:
        await self.read(self.service.invocation, invocation_id)


class DecisionHandler(AtDesk, Posted):
    async def take(self, body: bytes, *args: str) -> None:
        from workbench.harness.web.service import read_reason

        invocation_id, verb = args
        with self.refusing(400):
            reason = read_reason(body)
        with self.refusing():
            self.reply(await self.service.decide(invocation_id, reason, approve=verb == "approve"))


class ConversationsHandler(AtDesk):
    async def get(self) -> None:
        await self.read_some(self.service.conversations)


class ConversationHandler(AtDesk):
    async def get(self, conversation_id: str) -> None:
        await self.read(self.service.conversation, conversation_id)


class SamplesHandler(AtDesk):
    async def get(self) -> None:
        await self.read(self.service.samples)


class SampleHandler(AtDesk):
    async def get(self, name: str) -> None:
        await self.read(self.service.sample, name)


class SchemaHandler(AtDesk):
    async def get(self, digest: str) -> None:
        await self.read(self.service.schema, digest)


class ViewerHandler(Guarded):
    def get(self) -> None:
        self.write(page.opening("Workbench", page.policy("viewer", figures=False)))
        self.write("<noscript>The viewer needs JavaScript.</noscript>\n")
        self.write(page.ending("viewer"))


def routes() -> list[Any]:
    return [
        (r"/\.well-known/agent-card\.json", CardHandler),
        ("/a2a", A2aHandler),
        ("/agui", AguiHandler),
        ("/agui/runs/([^/]+)", ReplayHandler),
        ("/site", SiteHandler),
        ("/agents", AgentsHandler),
        ("/runs", IndexHandler),
        ("/invocations/([^/]+)", InvocationHandler),
        ("/invocations/([^/]+)/(approve|deny)", DecisionHandler),
        ("/conversations", ConversationsHandler),
        ("/conversations/([^/]+)", ConversationHandler),
        ("/samples", SamplesHandler),
        ("/samples/([^/]+)", SampleHandler),
        ("/schema/sha256/([^/]+)", SchemaHandler),
        ("/viewer/?", ViewerHandler),
        (r"/viewer/index\.html", ViewerHandler),
        (r"/viewer/inspect\.html", ViewerHandler),
        (r"/viewer/agents\.html", ViewerHandler),
    ]
