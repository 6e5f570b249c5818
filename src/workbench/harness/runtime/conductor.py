"""The harness, as a program or a notebook holds it."""

from __future__ import annotations

import atexit
from collections.abc import Coroutine, Iterable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from pydantic import ValidationError

from workbench.harness.contract.documents import Json
from workbench.harness.errors import CallerError, HarnessError, faults
from workbench.harness.records.invocation import Invocation
from workbench.harness.runtime.decisions import decide
from workbench.harness.runtime.launcher import Launcher
from workbench.harness.runtime.requests import Input, new_request, read_input
from workbench.harness.site.agent_list import AgentEntry
from workbench.harness.site.loading import PathLike, Site, load_site
from workbench.journal.journal import Journal
from workbench.util.awaiting import LoopThread

if TYPE_CHECKING:
    from a2a.types import SendMessageRequest, Task
    from pydantic_ai.models import Model

    from workbench.harness.kit.definition import Agent

T = TypeVar("T")

_open: list[Conductor] = []


class HasJournal(Protocol):
    journal: Journal


def open_conductors(journal: Journal) -> list[Conductor]:
    return [conductor for conductor in _open if conductor.journal is journal]


class Conductor:
    """Runs a site's agents under its policy, and keeps a record of each invocation.

    Each is also a run of `workbench`, if one is given. `model` answers the agents' `call.chat`.
    The other arguments beat the site's environment variables.

    `invoke`, `submit`, `approve`, `deny` and `get` give an `Invocation`, which has `id`, `status`,
    `envelope`, `request`, `payload`, `violations`, `citations`, `withheld`, `waiting`, `decision`,
    `folder` and `run_id`. Leaving a `with` block closes the conductor.
    """

    def __init__(
        self,
        site: PathLike | Site = ".",
        *,
        workbench: HasJournal | Journal | None = None,
        profile: PathLike | None = None,
        acting_for_id: str | None = None,
        acting_for_name: str | None = None,
        runs_dir: PathLike | None = None,
        write_crate: bool | None = None,
        model: Model | str | None = None,
    ) -> None:
        if not isinstance(site, Site):
            site = load_site(
                site,
                profile=profile,
                acting_for_id=acting_for_id,
                acting_for_name=acting_for_name,
                runs_dir=runs_dir,
                write_crate=write_crate,
            )
        self.site = site
        with ExitStack() as cleanup:
            if workbench is None:
                workbench = Journal()
                cleanup.callback(workbench.close)
            self.journal = workbench if isinstance(workbench, Journal) else workbench.journal
            launcher = Launcher(site)
            cleanup.callback(launcher.close)
            if any(entry.start for entry in site.agents):
                launcher.warm_up()
            from workbench.harness.runtime.engine import Engine

            model = model or site.settings.get("DD_MODEL") or None
            self._engine = Engine(site, self.journal, launcher, model)
            self.store = self._engine.store
            self._added: dict[str, ExitStack] = {}
            cleanup.callback(self._stop_added)
            self._loop = LoopThread("workbench-conductor")
            cleanup.callback(self._loop.close)
            cleanup.callback(lambda: self._loop.start(self._engine.close()).result())
            self._cleanup = cleanup.pop_all()
        _open.append(self)
        atexit.register(self.close)

    async def _do(self, work: Coroutine[Any, Any, T]) -> T:
        if self not in _open:
            work.close()
            raise HarnessError("This conductor is closed.")
        return await self._loop.finish(work)

    async def agents(self) -> Json:
        """`agents`, a list of specs; `unavailable` and `incompatible`, reasons by name or URL."""
        return await self._do(self._engine.registry.listing())

    async def add(
        self, agent: Agent | str, *, token: str | None = None, timeout_s: float = 60
    ) -> None:
        """Register an agent's address, or serve an agent of the kit from this process.

        It replaces one with the same id, so a cell can be run again. The profile still decides.
        """
        with ExitStack() as serving:
            url = agent
            if not isinstance(agent, str):
                if not hasattr(agent, "running"):
                    raise CallerError("An agent is an address, or a function under @agent.")
                url, token = serving.enter_context(agent.running())
            try:
                entry = AgentEntry.model_validate({"url": url, "timeout_s": timeout_s})
            except ValidationError as error:
                raise CallerError(f"The agent can't be added: {faults(error)}.") from None
            spec = await self._do(self._engine.registry.add(entry, token))
            replaced = self._added.pop(spec.agent_id, ExitStack())
            self._added[spec.agent_id] = serving.pop_all()
        replaced.close()

    async def invoke(
        self,
        agent_id: str,
        input: Input,
        *,
        input_type: str | None = None,
        requirement_ids: Iterable[str] = (),
        conversation_id: str | None = None,
    ) -> Invocation:
        """Run an agent. `input` is a dict, a Pydantic model or the path of a JSON file.

        A path starts from the working folder. The input's class is its `schema_class`, else
        `input_type`, else the only one that is accepted.
        """
        document = read_input(input)
        if "schema_class" not in document:
            document = {"schema_class": input_type or await self._sole_class(agent_id), **document}
        return await self.submit(new_request(agent_id, document, requirement_ids, conversation_id))

    async def _sole_class(self, agent_id: str) -> str:
        member = await self._do(self._engine.registry.find(agent_id))
        assert member.spec is not None
        first, *others = member.spec.accepts
        if others:
            accepted = " or ".join(member.spec.accepts)
            raise CallerError(f"{agent_id} accepts {accepted}. Name one as the input's type.")
        return first

    async def submit(self, request: Mapping[str, Any]) -> Invocation:
        """Run a request of the contract. Only a `CallerError` leaves no record."""
        from workbench.harness.runtime.gates import checked_request

        checked = checked_request(dict(request) if isinstance(request, Mapping) else request)
        return await self._do(self._engine.conduct(checked, self.site.principal.to_json()))

    async def approve(self, invocation: Invocation | str, *, reason: str = "") -> Invocation:
        """Resume a referred or suspended invocation, once, as a new one with the same input."""
        return await self._do(self._engine.approve(_id(invocation), self.site.principal, reason))

    async def deny(self, invocation: Invocation | str, *, reason: str = "") -> Invocation:
        """End a referred or suspended invocation, which is returned."""
        waiting = self.get(_id(invocation))
        decide(self.store, self.journal, waiting, "denied", self.site.principal, reason)
        return waiting

    def get(self, invocation_id: str) -> Invocation:
        return self.store.get(invocation_id)

    def invocations(self) -> list[Invocation]:
        """All that are stored, newest first."""
        return self.store.all()

    def waiting(self) -> list[Invocation]:
        """Those that await a decision, newest first."""
        return [each for each in self.store.all() if each.waiting]

    def knows_token(self, token: str) -> bool:
        """Whether it was given to an agent that is still running."""
        return self._engine.gateway.knows(token)

    async def answer_callback(self, call: SendMessageRequest) -> Task:
        """For a server that `DD_HARNESS_URL` leads to: a running agent's message."""
        return await self._do(self._engine.gateway.answer(call))

    def _stop_added(self) -> None:
        while self._added:
            self._added.popitem()[1].close()

    def close(self) -> None:
        """Stop the agents that it started. Invocations in progress are stored as failed."""
        if self in _open:
            _open.remove(self)
            atexit.unregister(self.close)
            self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Conductor under {self.site.profile.ref}, for {self.site.principal.name}>"


def _id(invocation: Invocation | str) -> str:
    return invocation if isinstance(invocation, str) else invocation.id
