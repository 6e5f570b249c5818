"""A test that an agent's author can run."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from workbench.harness.checks.grounding import objects
from workbench.harness.contract.documents import Json
from workbench.harness.contract.spec import AgentSpec
from workbench.harness.errors import AgentError
from workbench.harness.kit.definition import Agent
from workbench.harness.runtime.conductor import Conductor
from workbench.harness.runtime.registry import spec_in
from workbench.harness.runtime.requests import Input, new_request
from workbench.harness.site.agent_list import AgentEntry
from workbench.harness.site.loading import PathLike, Site, load_site, read_settings
from workbench.harness.site.principal import read_principal
from workbench.harness.site.profile import Profile, Rules
from workbench.harness.transport import wire
from workbench.harness.transport.client import Client
from workbench.util.awaiting import run_sync
from workbench.values.limits import MIB

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_SECONDS = 60


def check_agent(
    agent: Agent | str,
    samples: Iterable[Input],
    *,
    token: str | None = None,
    site: PathLike | None = None,
    model: "Model | str | None" = None,
) -> list[Json]:
    """Run the samples through a real harness, and return their envelopes.

    `agent` is one of the kit, or the address of any. `site` lends its sources and other agents.
    Raises `AssertionError`, listing all that does not conform. Nothing is stored.

    An agent does not conform if its card is invalid, it takes a call without a token, a sample
    fails or breaks a rule, a declared derivation is not recorded, or no sample succeeds. With an
    address, give the agent's `token` too.
    """
    if not isinstance(agent, str):
        with agent.running() as (url, own_token):
            return check_agent(url, samples, token=own_token, site=site, model=model)
    url = agent.rstrip("/")
    spec, found = run_sync(_probe(url, token))
    envelopes: list[Json] = []
    with TemporaryDirectory() as runs, Conductor(_site(spec, site, runs), model=model) as conductor:
        run_sync(conductor.add(url, token=token))
        for number, sample in enumerate(samples, 1):
            done = run_sync(conductor.invoke(spec.agent_id, sample))
            envelopes.append(done.envelope)
            wrong = [*done.violations, *_unrecorded_derivations(spec, done.payload or {})]
            if done.status == "failed" and not wrong:
                wrong = ["{title}: {detail}".format_map(done.envelope["problem"])]
            found += [f"sample {number}: {each}" for each in wrong]
    if not envelopes or (spec.payload and not found and all("payload" not in e for e in envelopes)):
        found.append("no sample succeeded, so no payload was checked")
    if found:
        raise AssertionError("\n  ".join([f"{spec.agent_id} does not conform:", *found]))
    return envelopes


async def _probe(url: str, token: str | None) -> tuple[AgentSpec, list[str]]:
    client = Client()
    try:
        spec = spec_in(await client.card(url, token, _SECONDS))
    except AgentError as error:
        raise AssertionError(f"The agent at {url} does not conform: {error}.") from None
    else:
        call = wire.new_call(new_request(spec.agent_id, {"schema_class": "ConformanceProbe"}), {})
        try:
            await client.send(
                url + wire.RPC_PATH, None, call, wire.AGENT_RESULT, seconds=_SECONDS, most_bytes=MIB
            )
        except AgentError as error:
            if "refused the token" in str(error):
                return spec, []
        return spec, ["it takes a call that has no token"]
    finally:
        await client.close()


def _site(spec: AgentSpec, folder: PathLike | None, runs: str) -> Site:
    """One that admits the agent, and needs no approval for anything."""
    lent = None if folder is None else load_site(folder)
    entries: list[AgentEntry] = lent.agents if lent and spec.grounding_mode == "delegation" else []
    admitted = (lent.profile.rules.agents if lent else {}) | {spec.agent_id: spec.action_class}
    # Which sources are pinned is a site's matter, and no part of the contract.
    rules = Rules(profile_id="conformance", agents=admitted, refuse_unresolved_evidence=False)
    settings = lent.settings if lent else read_settings(Path())
    return Site(
        folder=Path(runs),
        principal=read_principal({}),
        profile=Profile(rules, "0" * 64),
        agents_file=lent.agents_file if lent else Path(runs, "agents.yaml"),
        agents=entries,
        sources=lent.sources if lent else {},
        runs_dir=Path(runs),
        write_crate=False,
        settings={key: value for key, value in settings.items() if key != "DD_HARNESS_URL"},
    )


def _unrecorded_derivations(spec: AgentSpec, payload: Json) -> Iterator[str]:
    for path, derivation in spec.derivations.items():
        *steps, name = path.split(".")
        holders = [payload]
        for step in steps:
            inner = (holder.get(step) for holder in holders)
            holders = [h for each in inner for h in objects(each if type(each) is list else [each])]
        sibling = derivation.recorded_in
        if sibling and any(name in holder and sibling not in holder for holder in holders):
            yield f"{path} has no {sibling} beside it, to say how it was made"
