"""One invocation, step by step."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any, NamedTuple, Protocol

from workbench.harness.contract import spans as keys
from workbench.harness.contract.documents import Json, Result
from workbench.harness.contract.hashing import digest
from workbench.harness.contract.ids import child_ref, input_ref
from workbench.harness.contract.spans import ContractSpan
from workbench.harness.errors import AgentError, CallerError, HarnessError, brief
from workbench.harness.files import parse_json
from workbench.harness.records.invocation import Invocation
from workbench.harness.records.record import Decision
from workbench.harness.records.verdict import verdict_of
from workbench.harness.runtime import gates
from workbench.harness.runtime.finalizer import Finalizer
from workbench.harness.runtime.registry import Member
from workbench.harness.runtime.services import Services
from workbench.harness.runtime.trace import Trace
from workbench.harness.site.loading import Site
from workbench.harness.transport import wire
from workbench.values.limits import MIB


class Host(Protocol):
    """What an invocation needs of the engine that runs it."""

    store: Any
    journal: Any
    site: Site
    model: Any
    registry: Any
    client: Any
    gateway: Any

    async def unless_closed(self, work: Coroutine[Any, Any, Json], /) -> Json: ...

    async def conduct(self, request: Any, acting_for: Any, parent: Any, /) -> Invocation: ...


MOST_DELEGATIONS = 100
MOST_OPERATIONS = 10_000
MOST_SPANS = 10_000


class Parent(NamedTuple):
    agent_id: str
    run_id: str
    span: ContractSpan
    """The one that delegated."""


class InvocationRunner:
    """`resumes` is the invocation that `approval` is of."""

    def __init__(
        self,
        engine: Host,
        request: Json,
        member: Member,
        acting_for: Json,
        *,
        parent: Parent | None = None,
        resumes: Invocation | None = None,
        approval: Decision | None = None,
    ) -> None:
        assert member.spec is not None
        self._engine, self._member, self._resumes = engine, member, resumes
        self._parent = parent
        self.request, self.spec = request, member.spec
        self.acting_for, self.approval = acting_for, approval
        self.id: str = request["invocation_id"]
        self.input_hash = digest(request["input"])
        self.agent_called = False
        self.agent_url = member.address.url if member.address else None
        self.delegations: list[Json] = []
        self.rejected: Json | None = None
        engine.store.claim(request)
        attributes = {
            keys.AGENT_ID: self.spec.agent_id,
            keys.MODE: self.spec.grounding_mode,
            keys.INPUT_HASH: self.input_hash,
            "dd.invocation_id": self.id,
        }
        shown = {"input": request["input"], "dd.acting_for": acting_for}
        self.trace = Trace(engine.journal, self.spec.agent_id, attributes, shown)
        self.trace.root.links = (
            [{"context": parent.span.context, "attributes": {}}] if parent else []
        )
        self.services = Services(self.trace, engine.site.sources, engine.model)

    async def run(self) -> Invocation:
        engine = self._engine
        try:
            if self.approval:
                self.trace.event("harness.approval", self.approval.model_dump(exclude_none=True))
            result = self._admit() or await self._ask()
            engine.registry.remember(self._member)
            closing = Finalizer(self, engine.site, result)
            # On the loop's thread, since a pool takes no work while the interpreter exits.
            invocation = closing.store(engine.store)
        except BaseException as error:
            self.trace.root.error = f"No envelope was stored: {brief(error)}"
            self.trace.root.finish()
            self.trace.close({})
            raise
        self.trace.event("harness.verdict", self._origin() | verdict_of(invocation))
        self.trace.close({"output": invocation.payload or invocation.envelope["outcome"]})
        return invocation

    def _origin(self) -> Json:
        """The run that led to this one, for a view to link to."""
        if self._parent:
            return {"origin": {"run": self._parent.run_id, "delegated_by": self._parent.agent_id}}
        if self._resumes and self.approval:
            by = self.approval.decided_by["name"]
            return {"origin": {"run": self._resumes.run_id, "approved_by": by}}
        return {}

    def _admit(self) -> Result | None:
        profile, spec = self._engine.site.profile, self.spec
        policy = {"dd.policy_bundle_ref": profile.ref, "dd.action_class": spec.action_class}
        approved = self._resumes and self._resumes.record.action_class == spec.action_class
        with self.trace.span("policy_gate", policy) as span:
            refusal = gates.permission(profile, spec)
            referral = None if refusal or approved else gates.referral(profile, spec)
            span.error = refusal.problem.detail if refusal and refusal.problem else None
            granted = "approved" if approved else "needs approval" if referral else "permitted"
            span.attributes["dd.policy_decision"] = "refused" if refusal else granted
        if refusal:
            return refusal
        with self.trace.check("input_check", {}) as span:
            refusal = gates.acceptance(spec, self.request["input"])
            span.error = refusal.problem.detail if refusal and refusal.problem else None
        return refusal or referral

    async def _ask(self) -> Result:
        try:
            async with self._granted() as metadata:
                reply = await self._send(metadata)
            self.rejected = gates.shallow(reply, "its reply")
            self.trace.adopt(_spans_in(reply))
            result = gates.checked_result(self.spec, reply.get("result"))
            self.rejected = None
            return result
        except HarnessError as error:
            self._member.doubt()
            return gates.failure("agent-error", f"{self.spec.agent_id}: {str(error).rstrip('.')}.")

    async def _send(self, metadata: dict[str, str]) -> Json:
        member = self._member
        if member.trouble or member.address is None:
            raise AgentError(str(member.trouble or "it is starting again"))
        call = wire.new_call(self.request, metadata)
        self.agent_called = True
        sending = self._engine.client.send(
            member.address.url + wire.RPC_PATH,
            member.address.token,
            call,
            wire.AGENT_RESULT,
            seconds=member.entry.timeout_s,
            most_bytes=member.entry.max_reply_mib * MIB,
        )
        member.calls += 1
        try:
            return await self._engine.unless_closed(sending)
        finally:
            member.calls -= 1

    @asynccontextmanager
    async def _granted(self) -> AsyncIterator[dict[str, str]]:
        """The call's metadata. On leaving, its tokens are dead and its children have ended."""
        gateway = self._engine.gateway
        services = gateway.grant(wire.HARNESS_TOKEN, self.services.perform, MOST_OPERATIONS)
        grants = [services]
        metadata = {
            wire.INPUT_REF: input_ref(self.id),
            wire.INPUT_HASH: self.input_hash,
            wire.TRACEPARENT: self.trace.traceparent,
            wire.HARNESS_URL: gateway.url,
        }
        if self._resumes and self._resumes.record.agent_called:
            metadata[wire.RESUMES] = self._resumes.id
        if self.spec.grounding_mode == "delegation" and "parent_invocation_id" not in self.request:
            grants.append(gateway.grant(wire.DELEGATION_TOKEN, self._delegate, MOST_DELEGATIONS))
            metadata[wire.DELEGATE_URL] = gateway.url
        try:
            yield metadata | {grant.key: grant.token for grant in grants}
        finally:
            for grant in grants:
                gateway.revoke(grant)
            for work in services.running:
                work.cancel()
            if running := [work for grant in grants for work in grant.running]:
                await asyncio.wait(running)

    async def _delegate(self, given: Json) -> Json:
        request = gates.checked_request(given)
        if request["agent_id"] == self.spec.agent_id:
            raise CallerError("An agent can't delegate to itself.")
        request.pop("conversation_id", None)
        if "conversation_id" in self.request:
            request["conversation_id"] = self.request["conversation_id"]
        request["parent_invocation_id"] = self.id
        shown = {"input": request["input"]}
        with self.trace.span(
            "delegate", {"dd.delegated_agent_id": request["agent_id"]}, shown
        ) as span:
            parent = Parent(self.spec.agent_id, self.trace.run_id, span)
            child = await self._engine.conduct(request, self.acting_for, parent)
            envelope, hashed = child.envelope, digest(child.envelope)
            span.attributes |= {keys.SOURCE_ID: child_ref(child.id), keys.CONTENT_HASH: hashed}
            span.links = [{"context": _root_context(child), "attributes": {}}]
            shown |= {"output": child.payload or envelope["outcome"], "dd.run_id": child.run_id}
        self.delegations.append(
            {
                "delegated_invocation_id": child.id,
                "delegated_agent_id": envelope["agent_id"],
                "delegated_agent_version": envelope["agent_version"],
                "delegated_status": child.status,
                "content_hash": hashed,
            }
        )
        return envelope


def _root_context(child: Invocation) -> Json:
    trace_id = child.envelope["telemetry"]["trace_id"]
    return ContractSpan("", trace_id, None, span_id=child.record.root_span_id).context


def _spans_in(reply: Json) -> list[ContractSpan]:
    printed = reply.get("spans", [])
    if not isinstance(printed, list) or not all(isinstance(each, str) for each in printed):
        raise AgentError("its spans must be a list of JSON strings")
    if len(printed) > MOST_SPANS:
        raise AgentError(f"it sent more than {MOST_SPANS:,} spans")
    return [_span(each, f"its span {number}") for number, each in enumerate(printed, 1)]


def _span(printed: str, place: str) -> ContractSpan:
    return ContractSpan.from_json(gates.shallow(parse_json(printed, place), place), place)
