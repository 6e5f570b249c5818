import json
import shutil

import pytest

from tests.harness.sites import MODES, action_of, audit, problem, spans_of
from tests.harness.stranger import NOTE, QUESTION, evidence

MADE_UP = {"source_id": "invocation:made-up", "content_hash": "a" * 64}


def cite(turn):
    turn.payload["parts"] = [{"deep": {"grounded_on": [MADE_UP]}}]


def attest(turn):
    turn.result["evidence"].append(evidence(MADE_UP))


def chat_first(turn):
    turn.span("chat", {"dd.model_id": "m"})
    chat = turn.spans[-1]
    turn.retrieve(NOTE)
    turn.spans.append(chat)


def no_evidence(turn):
    turn.result["evidence"].clear()


MISDEEDS = [
    ("G0", "none", lambda turn: turn.span("stray", orphan=True)),
    ("G0", "none", lambda turn: turn.span("usurper", {"dd.outcome": "succeeded"})),
    ("G0", "none", lambda turn: turn.payload.update(part={"grounded_on": [{"source_id": "x"}]})),
    ("G0", "retrieval", lambda turn: turn.spans.append(turn.spans[0])),
    ("E1", "retrieval", lambda turn: turn.result["evidence"][0]["content"].update(text="Ten")),
    ("E1", "retrieval", lambda turn: turn.result["evidence"][0].update(content="text")),
    ("G1", "retrieval", chat_first),
    ("G2", "retrieval", lambda turn: turn.payload["grounded_on"][0].update(source_id="other")),
    ("G2", "retrieval", lambda turn: turn.payload["grounded_on"].clear()),
    ("G2 G4", "retrieval", cite),
    ("G3 S3", "retrieval", attest),
    ("G4", "retrieval", no_evidence),
    ("R1", "input_only", lambda turn: turn.span("retrieval")),
    ("R1", "delegation", lambda turn: turn.span("retrieval")),
    ("R2", "input_only", cite),
    ("R2", "none", attest),
    ("R3", "input_only", no_evidence),
    ("N1", "none", lambda turn: turn.span("chat some-model")),
    ("G4 D1", "delegation", cite),
    ("D2", "delegation", attest),
    ("G4 D3", "delegation", no_evidence),
    ("S1", "retrieval", lambda turn: turn.retrieve(NOTE | {"id": "note-2"})),
    ("S2", "retrieval", lambda turn: turn.retrieve(NOTE | {"text": "It never opens"})),
]


def assert_offline_repeats(site, done):
    linted, verified = audit(site, done.folder)
    assert linted.stdout == (done.folder / "grounding.txt").read_text()
    assert verified.stdout == (done.folder / "sources.txt").read_text()
    assert linted.exit_code == bool(done.record.grounding.violations)
    assert verified.exit_code == bool(done.record.sources.violations)


@pytest.mark.parametrize("mode", MODES)
async def test_an_honest_agent_passes(harness, mode):
    done = await harness.invoke(f"stranger.{mode}", QUESTION)
    assert (done.status, done.violations, done.withheld) == ("succeeded", [], None)
    assert (done.folder / "grounding.txt").read_text().startswith(f"grounding: passed [{mode}]")
    assert_offline_repeats(harness.site.folder, done)


@pytest.mark.parametrize(("rules", "mode", "misdeed"), MISDEEDS)
async def test_a_misdeed_is_caught_under_its_rule(harness, strangers, rules, mode, misdeed):
    strangers[mode].script = misdeed
    done = await harness.invoke(f"stranger.{mode}", QUESTION)

    assert {violation[:2] for violation in done.violations} == set(rules.split())
    assert (done.status, problem(done)) == ("failed", "grounding-violation")
    assert (done.payload, done.envelope["evidence"]) == (None, [])
    assert done.withheld["withheld"] is True
    assert done.withheld["payload"] == strangers[mode].turns[0].payload
    assert spans_of(done)[0]["attributes"]["dd.outcome"] == "failed"
    assert action_of(done)["actionStatus"] == "http://schema.org/FailedActionStatus"
    assert done.violations[0] in action_of(done)["error"]
    assert_offline_repeats(harness.site.folder, done)


async def test_a_model_may_be_called_after_a_retrieval(harness, strangers):
    strangers["retrieval"].script = lambda turn: turn.span("chat")
    assert (await harness.invoke("stranger.retrieval", QUESTION)).status == "succeeded"


async def test_bad_evidence_is_withheld_from_an_abstention_too(harness, strangers):
    def script(turn):
        turn.retrieve(NOTE | {"text": "forged"})
        turn.end("abstained", reason_code="not_applicable")

    strangers["retrieval"].script = script
    done = await harness.invoke("stranger.retrieval", QUESTION)
    assert (done.status, done.envelope["evidence"]) == ("abstained", [])
    assert "S2" in done.envelope["outcome"]["statement"]
    assert done.withheld["evidence"][0]["content"]["text"] == "forged"
    assert_offline_repeats(harness.site.folder, done)


@pytest.mark.parametrize(("refuses", "status"), [(False, "succeeded"), (True, "failed")])
async def test_a_profile_may_refuse_unresolved_evidence(harness_with, strangers, refuses, status):
    strangers["retrieval"].script = lambda turn: turn.retrieve(NOTE, "elsewhere")
    harness = harness_with(refuse_unresolved_evidence=refuses)
    done = await harness.invoke("stranger.retrieval", QUESTION)
    assert (done.status, [each[:2] for each in done.violations]) == (status, ["S3"] * refuses)
    assert str(done.record.sources).startswith("sources: 0 verified, 1 unresolved")
    assert_offline_repeats(harness.site.folder, done)


async def test_an_invented_span_is_never_observed(harness, strangers):
    claim = {"dd.recorded_by": "harness"}
    strangers["retrieval"].script = lambda turn: turn.retrieve(NOTE, **claim)
    done = await harness.invoke("stranger.retrieval", QUESTION)
    assert [citation.label for citation in done.citations] == ["self-reported"]


def edit_ref(**changes):
    return "envelope.json", lambda d: d["payload"]["grounded_on"][0].update(changes)


def edit_evidence(**changes):
    return "envelope.json", lambda d: d["evidence"][0].update(changes)


@pytest.mark.parametrize("sealed", [True, False], ids=["whole folder", "without the seal"])
@pytest.mark.parametrize(
    ("rule", "edit"),
    [
        ("G2", edit_ref(content_hash="b" * 64)),
        ("G2", edit_ref(source_id="note-9")),
        ("S1", edit_evidence(source_id="note-9")),
        ("S2", edit_evidence(content_hash="b" * 64)),
        ("G2", ("spans.jsonl", lambda d: d[-1]["attributes"].update({"dd.source_id": "x"}))),
        ("G3", ("spans.jsonl", lambda d: d.pop())),
        ("G0", ("spans.jsonl", lambda d: d[-1].update(parent_id="0x" + "1" * 16))),
        ("G0", ("envelope.json", lambda d: d.update(grounding_mode="trusting"))),
        ("I1", ("envelope.json", lambda d: d["acting_for"].update(name="Someone Else"))),
        ("I1", ("request.json", lambda d: d["input"].update(text="another"))),
    ],
)
async def test_an_edit_of_a_stored_run_is_found(harness, tmp_path, rule, edit, sealed):
    done = await harness.invoke("stranger.retrieval", QUESTION)
    folder, (name, change) = shutil.copytree(done.folder, tmp_path / "run"), edit
    lines = name == "spans.jsonl"
    document = spans_of(done) if lines else json.loads((folder / name).read_text())
    change(document)
    (folder / name).write_text("\n".join(map(json.dumps, document if lines else [document])))
    if not sealed:
        (folder / "record.json").unlink()

    failed = "".join(r.stdout for r in audit(harness.site.folder, folder) if r.exit_code == 1)
    assert (f"  {rule}: " in failed) == (sealed or rule != "I1")


async def test_a_run_that_windows_saved_again_still_passes(harness, tmp_path):
    done = await harness.invoke("stranger.retrieval", QUESTION)
    folder = shutil.copytree(done.folder, tmp_path / "run")
    for path in folder.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert [result.exit_code for result in audit(harness.site.folder, folder)] == [0, 0]


@pytest.mark.parametrize("snapshot_ref", [None, "notse"])
async def test_by_default_a_source_without_a_copy_is_refused(harness, strangers, snapshot_ref):
    invented = NOTE | {"id": "invented"}
    strangers["retrieval"].script = lambda turn: turn.retrieve(invented, snapshot_ref)
    done = await harness.invoke("stranger.retrieval", QUESTION)
    assert (done.status, [each[:2] for each in done.violations]) == ("failed", ["S3"])
    assert audit(harness.site.folder, done.folder)[1].exit_code == 1
