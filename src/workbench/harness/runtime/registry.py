"""Which agents there are, as their cards say."""

import asyncio
import time
from dataclasses import dataclass, field

from pydantic import ValidationError

from workbench.harness.checks.grounding import objects
from workbench.harness.contract.documents import CONTRACT_VERSION, Json, compatible
from workbench.harness.contract.spec import SPEC_EXTENSION, AgentSpec
from workbench.harness.errors import (
    AgentError,
    CallerError,
    ConfigurationError,
    brief,
    faults,
)
from workbench.harness.records.store import RunStore
from workbench.harness.runtime.launcher import AgentAddress, Launcher
from workbench.harness.site.agent_list import AgentEntry
from workbench.harness.site.loading import Site
from workbench.harness.transport.client import Client

_CARD_SECONDS = 10
_FRESH_SECONDS = 5
"""After this a card is read again, so that an envelope names the version that answered."""


class _IncompatibleError(AgentError):
    pass


@dataclass(eq=False)
class Member:
    """An entry of the registry, and what is known of it."""

    entry: AgentEntry
    address: AgentAddress | None = None
    spec: AgentSpec | None = None
    """The last that it had, also while it is down."""
    card: Json | None = None
    trouble: AgentError | None = None
    fresh_until: float = 0
    remembered: AgentSpec | None = None
    calls: int = 0
    """In progress."""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def doubt(self) -> None:
        self.fresh_until = 0


def spec_in(card: Json) -> AgentSpec:
    extensions = objects((card.get("capabilities") or {}).get("extensions"))
    params = next((e.get("params") for e in extensions if e.get("uri") == SPEC_EXTENSION), None)
    if not isinstance(params, dict):
        raise AgentError(f"its card lacks the extension {SPEC_EXTENSION}")
    if not compatible(version := params.get("contract_version")):
        theirs = f"contract {brief(version, 40)}" if version else "no contract version"
        raise _IncompatibleError(f"it declares {theirs}, and the harness {CONTRACT_VERSION}")
    try:
        return AgentSpec.model_validate(params)
    except ValidationError as error:
        raise AgentError(f"its card is invalid: {faults(error)}") from None


class AgentRegistry:
    def __init__(self, site: Site, store: RunStore, client: Client, launcher: Launcher) -> None:
        self._site, self._store, self._client, self._launcher = site, store, client, launcher
        self._members = [Member(entry) for entry in site.agents]
        for member in self._members:
            if url := member.entry.url:
                token = site.settings.get(member.entry.token_env or "")
                member.address = AgentAddress(url.rstrip("/"), token)
        self._started = False

    async def start(self) -> None:
        """Reads every card, once. Two agents with one id stop it."""
        if not self._started:
            await self._read_all()
            if clash := next((m.trouble for m in self._members if self._rival(m)), None):
                raise ConfigurationError(f"{self._site.agents_file}: agents: {clash}.")
            self._started = True

    async def _read_all(self) -> None:
        await asyncio.gather(*map(self._read, self._members))

    def _rival(self, member: Member) -> Member | None:
        """Another agent that is up, and has this one's id."""
        if member.card is None or member.spec is None:
            return None
        others = (m for m in self._members if m is not member and m.card and not m.trouble)
        return next((m for m in others if m.spec and m.spec.agent_id == member.spec.agent_id), None)

    async def _read(self, member: Member) -> None:
        asked = time.monotonic()
        async with member.lock:
            # Callers that waited for the lock share the reading that they waited for.
            if member.fresh_until > asked + _FRESH_SECONDS:
                return
            # One that is busy may be slow to show its card, which is no reason to restart it.
            if member.calls and member.fresh_until and not member.trouble:
                return
            try:
                card = await self._card(member)
                if card != member.card:
                    member.spec, member.card = spec_in(card), card
                member.trouble = None
            except AgentError as error:
                member.card, member.trouble = None, error
            if (rival := self._rival(member)) and member.spec:
                both = f"{rival.entry.key} and {member.entry.key}"
                member.trouble = AgentError(f"duplicate id {member.spec.agent_id}, at {both}")
            member.fresh_until = time.monotonic() + _FRESH_SECONDS

    async def _card(self, member: Member) -> Json:
        entry = member.entry
        if address := member.address:
            try:
                return await self._client.card(address.url, address.token, _CARD_SECONDS)
            except AgentError:
                if entry.start is None:
                    raise
        member.address = None
        address = member.address = await self._launcher.start(entry.key, entry.start or "")
        return await self._client.card(address.url, address.token, _CARD_SECONDS)

    def _holder(self, agent_id: str) -> Member | None:
        holders = [m for m in self._members if m.spec and m.spec.agent_id == agent_id]
        return min(holders, key=lambda member: member.trouble is not None, default=None)

    async def find(self, agent_id: str, *, afresh: bool = False) -> Member:
        """An agent that has run here before is still found while it is down."""
        await self.start()
        member = self._holder(agent_id)
        if member and (afresh or member.trouble or member.fresh_until < time.monotonic()):
            await self._read(member)
            member = self._holder(agent_id)
        if member is None:
            await self._read_all()
            for each in self._members:
                if each.spec is None and (last := self._store.last_spec(each.entry.key)):
                    each.spec = each.remembered = AgentSpec.model_validate(last)
            member = self._holder(agent_id)
        if member is None:
            known = sorted(m.spec.agent_id for m in self._members if m.spec and not m.trouble)
            lost = "".join(f" {m.entry.key}: {m.trouble}." for m in self._members if m.trouble)
            raise CallerError(
                f"Unknown agent {brief(agent_id, 80)}. "
                f"Available: {', '.join(known) or 'none'}.{lost}"
            )
        return member

    def remember(self, member: Member) -> None:
        if member.spec and member.spec is not member.remembered:
            self._store.remember_spec(member.entry.key, member.spec.to_json())
            member.remembered = member.spec

    async def add(self, entry: AgentEntry, token: str | None) -> AgentSpec:
        """Takes the place of an agent with the same id."""
        await self.start()
        member = Member(entry, AgentAddress((entry.url or "").rstrip("/"), token))
        try:
            member.card = await self._card(member)
            member.fresh_until = time.monotonic() + _FRESH_SECONDS
            spec = member.spec = member.remembered = spec_in(member.card)
        except AgentError as error:
            raise CallerError(f"The agent at {entry.url} can't be added: {error}.") from None
        kept = [m for m in self._members if not m.spec or m.spec.agent_id != spec.agent_id]
        self._members = [*kept, member]
        return spec

    async def listing(self) -> Json:
        await (self._read_all() if self._started else self.start())
        found: Json = {"agents": [], "unavailable": {}, "incompatible": {}}
        for member in self._members:
            if isinstance(member.trouble, _IncompatibleError):
                found["incompatible"][member.entry.key] = str(member.trouble)
            elif member.trouble:
                found["unavailable"][member.entry.key] = str(member.trouble)
            elif member.spec and member.address:
                place = {"url": member.address.url, "pid": member.address.pid, "card": member.card}
                found["agents"].append(member.spec.to_json() | place)
        return found
