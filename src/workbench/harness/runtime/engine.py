"""The conductor's working parts. All of this runs on its one event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from workbench.harness.contract.documents import Json, Principal
from workbench.harness.contract.ids import now
from workbench.harness.errors import AgentError, CallerError
from workbench.harness.records.audit import alterations
from workbench.harness.records.invocation import Invocation
from workbench.harness.records.record import ENVELOPE
from workbench.harness.records.store import RunStore
from workbench.harness.runtime.decisions import decide, undecided
from workbench.harness.runtime.gateway import Gateway
from workbench.harness.runtime.invocation_runner import InvocationRunner, Parent
from workbench.harness.runtime.launcher import Launcher
from workbench.harness.runtime.registry import AgentRegistry
from workbench.harness.site.loading import Site
from workbench.harness.transport.client import Client
from workbench.journal.journal import Journal

if TYPE_CHECKING:
    from pydantic_ai.models import Model

T = TypeVar("T")


class Engine:
    def __init__(
        self, site: Site, journal: Journal, launcher: Launcher, model: Model | str | None
    ) -> None:
        if site.write_crate:
            # A missing library stops start-up, rather than the first record.
            import_module("workbench.harness.records.crate")
        self.site, self.journal, self.model = site, journal, model
        self.store = RunStore(site.runs_dir)
        self.client = Client()
        self.registry = AgentRegistry(site, self.store, self.client, launcher)
        self.gateway = Gateway(site.settings.get("DD_HARNESS_URL"))
        self._calls: set[asyncio.Task[Any]] = set()
        self._proceedings: set[asyncio.Task[Invocation]] = set()
        self._closed = False

    async def conduct(
        self, request: Json, acting_for: Json, parent: Parent | None = None
    ) -> Invocation:
        member = await self.registry.find(request["agent_id"])
        return await self._run(InvocationRunner(self, request, member, acting_for, parent=parent))

    async def _run(self, proceeding: InvocationRunner) -> Invocation:
        task = asyncio.create_task(proceeding.run())
        self._proceedings.add(task)
        task.add_done_callback(self._proceedings.discard)
        return await task

    async def approve(self, invocation_id: str, by: Principal, reason: str) -> Invocation:
        waiting = self.store.get(invocation_id)
        earlier = waiting.decision
        # A process that died between the decision and the resumption left that still to do.
        if not (earlier and earlier.resumed_as and not self.store.has(earlier.resumed_as)):
            undecided(waiting)
        if altered := alterations(waiting.folder / ENVELOPE):
            raise CallerError(f"Invocation {waiting.id} can't be approved. {altered[0]}.")
        member = await self.registry.find(waiting.envelope["agent_id"], afresh=True)
        if member.trouble:
            raise CallerError(
                f"Invocation {waiting.id} still waits, since {waiting.envelope['agent_id']} is "
                f"unavailable: {member.trouble}."
            )
        approval = earlier or decide(self.store, self.journal, waiting, "approved", by, reason)
        request = waiting.request | {"invocation_id": approval.resumed_as, "issued_at": now()}
        acting_for = waiting.envelope["acting_for"]
        return await self._run(
            InvocationRunner(self, request, member, acting_for, resumes=waiting, approval=approval)
        )

    async def unless_closed(self, call: Coroutine[Any, Any, T]) -> T:
        """Closing ends the call with an `AgentError`, so that its invocation is still stored."""
        task = asyncio.create_task(call)
        self._calls.add(task)
        if self._closed:
            task.cancel()
        try:
            return await task
        except asyncio.CancelledError:
            if self._closed:
                raise AgentError("the harness stopped before it had answered") from None
            raise
        finally:
            self._calls.discard(task)

    async def close(self) -> None:
        self._closed = True
        for call in self._calls:
            call.cancel()
        while self._proceedings:
            await asyncio.wait(self._proceedings)
        await self.gateway.close()
        await self.client.close()
