import asyncio
import json

import pytest

from tests.harness.sites import action_of, command, problem
from tests.harness.stranger import QUESTION, Stranger, spec_of
from workbench import Workbench
from workbench.harness import CallerError, HarnessError, Invocation
from workbench.harness import view_commands as harness_commands
from workbench.harness.records.record import Decision
from workbench.harness.view_commands import DecideReferral
from workbench.journal.annotation_store import AnnotationStore
from workbench.views.commands import CommandContext

AGENT = "stranger.retrieval"
GATED = {"actions_requiring_approval": ["advise"]}
STEWARD = {"acting_for_id": "urn:role:steward", "acting_for_name": "The Steward"}


async def test_an_approval_resumes_once_on_the_same_input(harness_with, strangers):
    asker, steward = harness_with(**GATED), harness_with(options=STEWARD, **GATED)
    referred = await asker.invoke(AGENT, {"text": "May I?"})
    before = {path: path.read_bytes() for path in referred.folder.iterdir()}
    outcome = referred.envelope["outcome"]
    assert (outcome["reason_code"], outcome["referred_to"]) == (
        "policy_requires_approval",
        "data_steward",
    )
    assert action_of(referred)["actionStatus"] == "http://schema.org/PotentialActionStatus"
    assert [each.id for each in steward.waiting()] == [referred.id]

    racing = [c.approve(referred.id) for c in [steward, harness_with(options=STEWARD, **GATED)] * 3]
    results = await asyncio.gather(*racing, return_exceptions=True)

    (resumed,) = [each for each in results if not isinstance(each, CallerError)]
    (turn,) = strangers["retrieval"].turns
    assert (resumed.status, turn.request["input"]) == ("succeeded", referred.request["input"])
    assert resumed.envelope["acting_for"] == referred.envelope["acting_for"]
    decision = referred.decision
    assert (decision.decided_by["name"], decision.resumed_as) == ("The Steward", resumed.id)
    assert (
        referred.envelope["completed_at"] < decision.decided_at < resumed.envelope["completed_at"]
    )
    assert resumed.record.approval == decision
    assert {path: path.read_bytes() for path in before} == before
    with pytest.raises(CallerError, match="already approved by The Steward"):
        await asker.deny(referred)
    with pytest.raises(CallerError, match="awaits nobody"):
        await asker.approve(resumed)


async def test_a_denial_ends_it(harness_with, strangers):
    harness = harness_with(**GATED)
    denied = await harness.deny(await harness.invoke(AGENT, QUESTION), reason="Not ours.")
    with pytest.raises(CallerError, match="already denied by Josiah Carberry at 2"):
        await harness.approve(denied)
    assert (harness.waiting(), strangers["retrieval"].turns) == ([], [])
    (note,) = AnnotationStore(harness.journal).of(denied.run_id)
    assert note.text.endswith("Not ours.")


async def test_an_input_that_was_edited_is_not_approved(harness_with):
    harness = harness_with(**GATED)
    referred = await harness.invoke(AGENT, {"text": "harmless"})
    path = referred.folder / "request.json"
    path.write_text(path.read_text().replace("harmless", "other"))
    with pytest.raises(CallerError, match=r"request\.json has changed"):
        await harness.approve(referred)
    assert referred.waiting


async def test_an_approval_does_not_outrank_a_later_profile(harness_with):
    referred = await harness_with(**GATED).invoke(AGENT, QUESTION)
    assert problem(await harness_with(admitted={}).approve(referred)) == "agent-not-permitted"


async def test_an_approval_is_not_spent_on_an_agent_that_is_down(harness_with):
    with Stranger(spec_of("retrieval")).serving() as stranger:
        harness = harness_with([{"url": stranger.url}], **GATED)
        referred = await harness.invoke(AGENT, QUESTION)
    with pytest.raises(CallerError, match="still waits"):
        await harness.approve(referred)
    assert referred.waiting


async def test_an_approval_that_a_crash_cut_short_is_carried_out(harness_with):
    harness = harness_with(**GATED)
    referred = await harness.invoke(AGENT, QUESTION)
    planned = "019b7a10-5c00-7abc-8def-0123456789ab"
    fields = {"decided_by": referred.envelope["acting_for"], "decided_at": "2026-01-01T15:00:00Z"}
    harness.store.decide(
        Decision(invocation_id=referred.id, decision="approved", resumed_as=planned, **fields)
    )
    assert (await harness.approve(referred)).id == planned


async def test_a_record_of_a_newer_format_is_refused(harness):
    done = await harness.invoke(AGENT, QUESTION)
    (done.folder / "record.json").write_text('{"format": 2}')
    with pytest.raises(HarnessError, match="format 2"):
        repr(Invocation(done.folder, done.envelope))


async def test_a_view_decides_under_the_profile_that_referred(harness_with):
    with Workbench() as wb:
        strict = harness_with(options={"workbench": wb}, **GATED)
        referred = await strict.invoke(AGENT, QUESTION)
        other = await harness_with(options={"workbench": wb}).invoke(AGENT, QUESTION)
        order = DecideReferral(invocation=referred.id, approve=True, reason="")
        with pytest.raises(HarnessError, match="workbench approve"):
            await harness_commands.decide(
                CommandContext(wb.journal, other.run_id, wb._state), order
            )
        await harness_commands.decide(CommandContext(wb.journal, referred.run_id, wb._state), order)
    resumed = strict.get(referred.decision.resumed_as)
    assert resumed.envelope["policy_digest"] == referred.envelope["policy_digest"]


def test_the_command_lists_approves_and_denies(harness_with, tmp_path):
    site = harness_with(**GATED).site.folder
    (site / "in.json").write_text('{"text": "\\u001b[2J"}')
    same = ["--profile", "profiles/default.yaml"]
    asked = [
        command(site, "invoke", "--agent", AGENT, "--input", "in.json", *flag)
        for flag in ([], same)
    ]
    first, second = (json.loads(each.stdout)["invocation_id"] for each in asked)
    assert asked[0].exit_code == 0
    assert f"workbench approve {first} [" in asked[0].stderr
    assert f"workbench approve {second} {' '.join(same)}" in asked[1].stderr
    assert second in command(site, "approve").stdout

    assert json.loads(command(site, "approve", first).stdout)["outcome"]["status"] == "succeeded"
    who = ["--acting-for-id", "urn:role:steward", "--acting-for-name", "The Steward"]
    denial = json.loads(command(site, "approve", second, "--deny", *who).stdout)
    assert (denial["decision"], denial["decided_by"]["name"]) == ("denied", "The Steward")
    assert json.loads(command(site, "approve", "--json").stdout) == []


def test_the_commands_say_what_another_profile_changes(harness_with):
    site = harness_with(**GATED).site.folder
    (site / "in.json").write_text(json.dumps(QUESTION))
    (site / "other.yaml").write_text("profile_id: other")
    asked = json.loads(command(site, "invoke", "--agent", AGENT, "--input", "in.json").stdout)
    other = ["--profile", "other.yaml"]
    assert "To resume it under profile:test@v1" in command(site, "approve", *other).stdout
    said = command(site, "approve", asked["invocation_id"], *other).stderr
    assert "waited under profile:test@v1, and was resumed under profile:other@v1" in said

    assert "not admitted" not in command(site, "agents").stdout
    (site / "other.yaml").replace(site / "profiles/default.yaml")
    assert f"lacks `{AGENT}: advise`" in command(site, "agents").stdout
