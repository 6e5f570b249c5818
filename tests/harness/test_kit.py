import httpx2
import pytest
from pydantic import BaseModel
from pydantic_ai.models.test import TestModel as StandInModel

from tests.harness.sites import problem, spans_of
from workbench.harness import (
    Abstain,
    Call,
    Fail,
    HarnessError,
    Ref,
    Refer,
    Suspend,
    agent,
    check_agent,
)
from workbench.journal.cells import Cell, current_cell


class Ask(BaseModel):
    text: str
    pair: tuple[int, str] | None = None


class Said(BaseModel):
    text: str
    missing: int | None
    grounded_on: list[Ref] = []


AWKWARD = {"whole": 1, "float": 1.0, "large": 2**60 + 1, "null": None, "zero": -0.0}
LARGE = AWKWARD | {"padding": "x" * 70_000}


@agent("kit", version="1", grounding="retrieval")
async def clerk(ask: Ask, call: Call) -> Said:
    if ask.text == "refer" and not call.approved:
        raise Refer("Ask a person.")
    if ask.text == "suspend" and not call.approved:
        raise Suspend("Closed.", until="It opens", after="2030-01-01T09:00:00Z")
    if ask.text == "fail":
        raise Fail("quota-exceeded", "None left.", http_status=429)
    if ask.text == "shrug":
        raise Abstain("dunno", "No idea.")
    if ask.text == "astray":
        await call.snapshot("nots")
    if ask.text == "invent":
        return Said(text="", missing=None, grounded_on=[Ref(source_id="x", content_hash="0" * 64)])
    note = await call.retrieve("notes", "note-9" if ask.text == "crash" else "note-1")
    own = call.report_retrieval("own", LARGE if ask.text == "own model" else AWKWARD)
    text = await call.chat("Sum up") if ask.text == "chat" else ask.text
    if ask.text == "own model":
        with call.report_tool("think"), call.report_chat("mine") as tokens:
            tokens["input_tokens"] = 7
    return Said(text=text, missing=None, grounded_on=[note.ref, own.ref])


@pytest.fixture
async def desk(harness_with):
    options = {"model": StandInModel(custom_output_text="Nine.")}
    harness = harness_with(
        [], options, admitted={"kit": "advise"}, refuse_unresolved_evidence=False
    )
    await harness.add(clerk)
    return harness


async def test_what_goes_through_the_harness_is_observed(desk):
    done = await desk.invoke("kit", Ask(text="chat", pair=(1, "a")))
    assert done.payload["text"] == "Nine."
    labels = [(each.source_id, each.label) for each in done.citations]
    assert labels == [("note-1", "observed"), ("own", "self-reported")]
    (chat,) = [span["attributes"] for span in spans_of(done) if span["name"] == "chat"]
    assert (chat["dd.recorded_by"], chat["dd.model_id"]) == ("harness", "test")
    assert done.envelope["telemetry"]["output_tokens"] == chat["gen_ai.usage.output_tokens"] > 0
    assert repr(sorted(done.envelope["evidence"][1]["content"].items())) == repr(
        sorted(AWKWARD.items())
    )

    large = await desk.invoke("kit", {"text": "own model"})
    own = large.envelope["telemetry"]
    assert large.status == "succeeded"
    assert (own["model_id"], own["input_tokens"]) == ("mine", 7)


async def test_a_retrieval_belongs_to_the_cell_that_invoked(desk):
    for count in (1, 2):
        token = current_cell.set(Cell(count, "await invoke()"))
        done = await desk.invoke("kit", {"text": ""})
        current_cell.reset(token)
    assert {record.cell for record in desk.journal.read(done.run_id, after=0)} == {2}


async def test_each_way_to_stop_is_an_outcome(desk):
    for text, status in [("refer", "referred"), ("suspend", "suspended")]:
        waiting = await desk.invoke("kit", {"text": text})
        assert (waiting.status, (await desk.approve(waiting)).status) == (status, "succeeded")
    assert problem(await desk.invoke("kit", {"text": "fail"})) == "quota-exceeded"
    crashed = await desk.invoke("kit", {"text": "crash"})
    assert "notes does not hold note-9" in crashed.envelope["problem"]["detail"]
    for text, advice in [("shrug", "a reason_code of no_qualifying"), ("astray", "It has: notes.")]:
        assert advice in (await desk.invoke("kit", {"text": text})).envelope["problem"]["detail"]
    for wrong in ({"pair": ["a", 1]}, {"unknown": 1}):
        done = await desk.invoke("kit", {"text": "", **wrong})
        assert (problem(done), done.record.agent_called) == ("input-not-accepted", False)


async def test_what_is_no_agent_cannot_be_added(desk):
    with clerk.running() as (url, _):
        for wrong, message in [(url, "refused the token"), ("nowhere", "url"), (print, "@agent")]:
            with pytest.raises(HarnessError, match=message):
                await desk.add(wrong)


def test_every_route_needs_the_token():
    with clerk.running() as (url, token), httpx2.Client(base_url=url, trust_env=False) as http:
        card = "/.well-known/agent-card.json"
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert http.get(card, headers=headers).status_code == 401
            assert http.post("/a2a", json={}, headers=headers).status_code == 401
        assert http.get(card, headers={"Authorization": f"Bearer {token}"}).json()["name"] == "kit"


def test_conformance_passes_and_fails(harness, strangers):
    site = harness.site.folder
    (envelope,) = check_agent(clerk, [{"text": "fine"}], site=site)
    assert envelope["payload"]["text"] == "fine"
    with pytest.raises(AssertionError, match="sample 2: G2: x"):
        check_agent(clerk, [{"text": "fine"}, {"text": "invent"}], site=site)
    with pytest.raises(AssertionError, match="no sample succeeded"):
        check_agent(clerk, [{"text": "refer"}])
    with pytest.raises(AssertionError, match="a call that has no token"):
        check_agent(strangers["none"].url, [{}])


def test_conformance_checks_a_declared_derivation():
    derivations = {"text": {"how": "model", "recorded_in": "made_by"}}

    @agent("plain", version="1", grounding="none", derivations=derivations)
    def plain(ask: Ask) -> Said:
        return Said(text=ask.text, missing=1)

    with pytest.raises(AssertionError, match="text has no made_by"):
        check_agent(plain, [Ask(text="a")])


def test_a_function_without_models_is_refused():
    with pytest.raises(HarnessError, match=r"input of <lambda> must be annotated"):
        agent("x", version="1", grounding="none")(lambda given: given)
