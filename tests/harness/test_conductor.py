import asyncio
import hashlib
import json
import threading

import pytest
from jsonschema_rs import Draft7Validator

from tests.harness.sites import action_of, problem, spans_of
from tests.harness.stranger import QUESTION, Stranger, sha, spec_of
from workbench.harness import CallerError, ConfigurationError, HarnessError
from workbench.harness.contract.ids import new_id
from workbench.harness.contract.publishing import PUBLISHED, contract_schemas
from workbench.harness.runtime.requests import new_request
from workbench.harness.transport import wire
from workbench.harness.transport.client import Client

AGENT = "stranger.retrieval"
QUOTA = {
    "type": "https://w3id.org/data-director/problems/quota",
    "title": "Quota",
    "http_status": 429,
    "detail": "None left.",
}


def published(name):
    return Draft7Validator(json.loads((PUBLISHED / f"{name}.schema.json").read_text()))


def test_the_published_schemas_are_current():
    files = {path.name: json.loads(path.read_text()) for path in PUBLISHED.iterdir()}
    assert files == contract_schemas()


async def test_an_envelope_says_who_asked_under_which_policy(harness, strangers):
    done = await harness.invoke(AGENT, {"text": "When?"}, requirement_ids=["R7"])
    envelope, (turn,) = done.envelope, strangers["retrieval"].turns
    profile = (harness.site.folder / "profiles/default.yaml").read_bytes()

    assert envelope["policy_bundle_ref"] == "profile:test@v1"
    assert envelope["policy_digest"] == hashlib.sha256(profile).hexdigest()
    assert envelope["acting_for"]["name"] == "Josiah Carberry"
    assert "Carberry" not in repr([turn.request, turn.metadata])
    assert turn.request == done.request
    assert turn.metadata["dd.input_hash"] == sha({"schema_class": "Question", "text": "When?"})
    assert envelope["telemetry"]["trace_id"] in turn.metadata["traceparent"]
    assert "dd.delegation_token" not in turn.metadata
    for key in ("input_schema", "payload_schema"):
        assert sha(harness.store.schema(envelope[key])) == envelope[key]
    published("request").validate(done.request)
    published("envelope").validate(envelope)
    published("agent-spec").validate(spec_of("none"))
    for change in (
        {"requires_human_review": False},
        {"payload": None},
        {"problem": QUOTA},
        {"x": 1},
    ):
        assert not published("envelope").is_valid(envelope | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parent_invocation_id": new_id()}, "Only the harness"),
        ({"acting_for": {}}, "acting_for: unknown key"),
        ({"invocation_id": "../elsewhere"}, "invocation_id"),
        ({"issued_at": "2026-01-01T15:00:00"}, "time zone"),
        ({"agent_id": "nobody"}, "Unknown agent nobody. Available: stranger.delegation"),
        ({"input": {"x": float("nan")}}, "invalid"),
        ({"input": {"x": "\ud800"}}, "invalid"),
        ({"input": json.loads('{"a":' * 25 + "1" + "}" * 25)}, "nested more than"),
        ({"input": {"x": "x" * 9_000_000}}, "larger than 8 MiB"),
    ],
)
async def test_a_callers_error_stores_nothing(harness, change, message):
    before = set(harness.store.folder.glob("*")), len(harness.journal.runs())
    with pytest.raises(CallerError, match=message):
        await harness.submit(new_request(AGENT, QUESTION) | change)
    assert (set(harness.store.folder.glob("*")), len(harness.journal.runs())) == before


async def test_the_deepest_input_that_is_allowed_reaches_the_agent(harness):
    deep = json.loads('{"a":' * 22 + "1" + "}" * 22)
    assert (await harness.invoke(AGENT, {"x": deep})).status == "succeeded"


async def test_an_id_is_used_once(harness):
    request = new_request(AGENT, QUESTION)
    both = await asyncio.gather(*map(harness.submit, [request] * 2), return_exceptions=True)
    assert sorted(type(each).__name__ for each in both) == ["CallerError", "Invocation"]


@pytest.mark.parametrize(
    ("admitted", "given", "slug", "status"),
    [
        ({}, {"schema_class": "Other"}, "agent-not-permitted", 403),
        ({AGENT: "deposit"}, {"schema_class": "Other"}, "action-class-mismatch", 403),
        ({AGENT: "advise"}, {"schema_class": ["Other"]}, "input-not-accepted", 422),
        ({AGENT: "advise"}, {"text": ""}, "input-not-accepted", 422),
    ],
)
async def test_the_gates_come_before_a_referral(
    harness_with, strangers, admitted, given, slug, status
):
    harness = harness_with(admitted=admitted, actions_requiring_approval=["advise", "deposit"])
    done = await harness.invoke(AGENT, given)
    assert (problem(done), done.envelope["problem"]["http_status"]) == (slug, status)
    assert (strangers["retrieval"].turns, harness.waiting()) == ([], [])
    published("envelope").validate(done.envelope)


@pytest.mark.parametrize(("status", "in_crate"), [("failed", "Failed"), ("suspended", "Active")])
async def test_an_agent_keeps_its_own_problem(harness, strangers, status, in_crate):
    own = QUOTA | {"resume_condition": "Tomorrow"}
    strangers["retrieval"].script = lambda turn: turn.end(status, own)
    done = await harness.invoke(AGENT, QUESTION)
    assert (done.status, done.envelope["problem"]) == (status, own)
    assert spans_of(done)[0]["attributes"]["dd.outcome"] == status
    assert action_of(done)["actionStatus"] == f"http://schema.org/{in_crate}ActionStatus"
    published("envelope").validate(done.envelope)


@pytest.mark.parametrize(
    ("script", "detail"),
    [
        (lambda turn: turn.result.update(acting_for={}), "acting_for: unknown key"),
        (lambda turn: turn.end("abstained"), "needs a reason_code"),
        (lambda turn: turn.end("suspended", QUOTA), "resume_condition"),
        (lambda turn: turn.result.pop("payload"), "needs a payload"),
        (lambda turn: turn.payload.pop("grounded_on"), "grounded_on"),
        (lambda turn: turn.payload.update(schema_class="Other"), "declares Answer"),
        (lambda turn: turn.result["evidence"][0].update(canonicalisation="x"), "canonicalisation"),
        (lambda turn: turn.spans.append("{}"), "span 2 is not a span"),
        (lambda turn: turn.spans.append("[" * 500 + "]" * 500), "span 2 is nested more than"),
        (lambda turn: 1 / 0, AGENT),
    ],
)
async def test_an_unusable_result_is_the_agents_error(harness, strangers, script, detail):
    strangers["retrieval"].script = script
    done = await harness.invoke(AGENT, QUESTION)
    assert problem(done) == "agent-error"
    assert detail in done.envelope["problem"]["detail"]


@pytest.mark.parametrize(
    ("limit", "script", "detail"),
    [
        ({"timeout_s": 0.05}, lambda turn: asyncio.Event().wait(), "within 0.05 s"),
        ({"max_reply_mib": 0.5}, lambda turn: turn.payload.update(x="x" * 2**20), "than 0.5 MiB"),
    ],
)
async def test_a_slow_or_oversized_agent_fails_alone(
    harness_with, strangers, limit, script, detail
):
    strangers["retrieval"].script = script
    harness = harness_with(
        [{"url": strangers["retrieval"].url} | limit, {"url": strangers["none"].url}]
    )
    bad, good = await asyncio.gather(
        *(harness.invoke(a, QUESTION) for a in (AGENT, "stranger.none"))
    )
    assert detail in harness.get(bad.id).envelope["problem"]["detail"]
    assert (problem(bad), good.status) == ("agent-error", "succeeded")


async def test_an_agent_that_is_down_fails_and_is_found_again(harness_with, strangers):
    with Stranger(spec_of("none")).serving() as stranger:
        agents = [{"url": stranger.url, "name": "flaky"}, {"url": strangers["retrieval"].url}]
        first = harness_with(agents)
        await first.invoke("stranger.none", QUESTION)
    later = harness_with(agents)
    for harness in (first, later):
        down = await harness.invoke("stranger.none", QUESTION)
        assert down.envelope["problem"]["detail"] == "stranger.none: it can't be reached."
        assert (await harness.invoke(AGENT, QUESTION)).status == "succeeded"
    assert (await later.agents())["unavailable"] == {"flaky": "it can't be reached"}
    with Stranger(spec_of("none", version="2.0")).serving(int(stranger.url.rpartition(":")[2])):
        back = await later.invoke("stranger.none", QUESTION)
    assert (back.status, back.envelope["agent_version"]) == ("succeeded", "2.0")


def with_schema(schema, digest=None):
    given = {"digest": digest or sha(schema), "json_schema": schema}
    return {"schemas": spec_of("none")["schemas"] | {"Answer": given}}


@pytest.mark.parametrize(
    ("change", "state", "reason"),
    [
        ({"contract_version": "0.12.0"}, "incompatible", "contract 0.12.0, and the harness 0.13.0"),
        ({"contract_version": None}, "incompatible", "no contract version"),
        (with_schema({}, "0" * 64), "unavailable", "does not match its digest"),
        (with_schema({"required": ["schema_class"]}), "unavailable", "must require grounded_on"),
        (with_schema({"$ref": "other.json"}), "unavailable", "schema is invalid"),
    ],
)
async def test_a_bad_card_sidelines_only_its_agent(harness_with, strangers, change, state, reason):
    with Stranger(spec_of("none", **change)).serving() as bad:
        found = await harness_with([{"url": bad.url}, {"url": strangers["retrieval"].url}]).agents()
    assert reason in found[state][bad.url]
    assert [spec["agent_id"] for spec in found["agents"]] == [AGENT]


async def test_a_duplicate_id_stops_start_up(harness_with, strangers):
    harness = harness_with([{"url": strangers["none"].url, "name": name} for name in "ab"])
    with pytest.raises(ConfigurationError, match=r"agents\.yaml: agents: duplicate id stranger"):
        await harness.invoke("stranger.none", QUESTION)


async def test_fifty_at_once_leave_fifty_whole_records(harness_with, strangers):
    everyone = asyncio.Barrier(50)

    async def echo(turn):
        await everyone.wait()
        turn.payload["echo"] = turn.request["input"]["text"]

    strangers["retrieval"].script, harness = echo, harness_with()
    await asyncio.gather(*(harness.invoke(AGENT, {"text": f"n{n}"}) for n in range(50)))

    stored = harness.invocations()
    index = (harness.store.folder / "invocations.jsonl").read_text().splitlines()
    assert {each.payload["echo"] for each in stored} == {f"n{n}" for n in range(50)}
    assert sorted(map(sha, map(json.loads, index))) == sorted(sha(s.envelope) for s in stored)
    assert len({each.run_id for each in stored}) == len(harness.journal.runs()) == 50
    for each in stored:
        assert each.request["input"]["text"] == each.payload["echo"]
        traces = [span["context"]["trace_id"][2:] for span in spans_of(each)]
        assert traces == [each.envelope["telemetry"]["trace_id"]] * 3
        assert action_of(each)["actionStatus"].endswith("/CompletedActionStatus")


async def test_an_invocation_is_live_and_outlasts_its_caller(harness_with, strangers):
    called = threading.Event()
    strangers["retrieval"].script = lambda turn: called.set() or asyncio.Event().wait()
    harness = harness_with()
    caller = asyncio.create_task(harness.invoke(AGENT, QUESTION))
    assert await asyncio.to_thread(called.wait, 90)
    assert [(run.name, run.status) for run in harness.journal.runs()] == [(AGENT, "running")]
    caller.cancel()
    harness.close()
    (stored,) = harness.invocations()
    assert "the harness stopped" in stored.envelope["problem"]["detail"]
    with pytest.raises(HarnessError, match="closed"):
        await harness.agents()


async def delegate(metadata, agent_id, token=None, **changes):
    call = wire.new_call(
        new_request(agent_id, QUESTION) | changes,
        {"dd.delegation_token": token or metadata["dd.delegation_token"]},
    )
    client = Client()
    try:
        url = metadata["dd.delegate_url"]
        return await client.send(url, None, call, "envelope-json", seconds=90, most_bytes=2**20)
    except HarnessError as error:
        return str(error)
    finally:
        await client.close()


async def test_a_child_inherits_and_a_token_is_for_one_run(harness_with, strangers):
    answers = []

    async def script(turn):
        given = turn.metadata
        answers.append(await delegate(given, "child", conversation_id=new_id()))
        answers.append(await delegate(given, "stranger.delegation"))
        answers.append(await delegate(given, "child", token="guess"))
        answers.append(await delegate(given, "child", token=given["dd.harness_token"]))

    strangers["delegation"].script, conversation = script, new_id()
    with Stranger(spec_of("delegation", agent_id="child")).serving() as second:
        agents = [{"url": strangers["delegation"].url}, {"url": second.url}]
        harness = harness_with(
            agents, admitted={"child": "advise", "stranger.delegation": "advise"}
        )
        parent = await harness.invoke("stranger.delegation", QUESTION, conversation_id=conversation)
        answers.append(await delegate(strangers["delegation"].turns[0].metadata, "child"))

    envelope, itself, *refused = answers
    child = harness.get(envelope["invocation_id"])
    assert child.envelope == envelope
    assert (envelope["parent_invocation_id"], envelope["conversation_id"]) == (
        parent.id,
        conversation,
    )
    assert "dd.delegation_token" not in second.turns[0].metadata
    assert [each["content_hash"] for each in parent.envelope["delegations"]] == [sha(envelope)]
    (link,) = spans_of(child)[0]["links"]
    assert link["context"] == spans_of(parent)[2]["context"] != spans_of(child)[0]["context"]
    assert "itself" in itself
    assert refused == ["The token is unknown, or its invocation has ended."] * 3


async def test_a_failed_parent_waits_for_its_child(harness, strangers):
    began, asked = threading.Event(), []

    async def parent(turn):
        asked.append(asyncio.create_task(delegate(turn.metadata, AGENT)))
        await asyncio.to_thread(began.wait, 90)
        turn.result.clear()

    async def child(turn):
        began.set()
        while harness.knows_token(strangers["delegation"].turns[0].metadata["dd.harness_token"]):
            await asyncio.sleep(0.01)

    strangers["delegation"].script, strangers["retrieval"].script = parent, child
    done = await harness.invoke("stranger.delegation", QUESTION)
    assert problem(done) == "agent-error"
    assert [each["delegated_status"] for each in done.envelope["delegations"]] == ["succeeded"]
