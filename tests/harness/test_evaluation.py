"""`workbench eval` on the real Inspect AI, which is slow to start, so each run checks much."""

import json
import socket
import subprocess
import sys
from contextlib import nullcontext

import pytest
import yaml

from tests.harness.sites import command
from tests.harness.stranger import NOTE
from workbench import Workbench
from workbench.harness import CallerError, HarnessError, evaluate, init_site
from workbench.harness.evaluation import inspect_offline, inspect_process, running
from workbench.harness.evaluation.baseline import Baseline
from workbench.harness.evaluation.inspect_process import InspectProcess
from workbench.harness.evaluation.scoring import SCORERS
from workbench.util.awaiting import run_sync

AGENT = "stranger.retrieval"
ACTS = {
    "answer": lambda turn: None,
    "abstain": lambda turn: turn.end("abstained", reason_code="not_applicable"),
    "forge": lambda turn: turn.retrieve(NOTE | {"text": "forged"}),
    "crash": lambda turn: turn.result.clear(),
    "refer": lambda turn: turn.end(
        "referred", reason_code="requires_human_judgement", referred_to="a steward"
    ),
}
# By id: what the agent does, what the case expects, and the five scores.
CASES = {
    "right": ("answer", {"include": ["note-1"], "exclude": ["x"]}, [1, 1, 1, 1, 1]),
    "half": ("answer", {"include": ["note-1", "x"]}, [1, 1, 1, 0.5, None]),
    "listed": ("answer", {"exclude": ["note-1"]}, [1, 1, 1, None, 0]),
    "timid": ("abstain", {"exclude": ["x"]}, [0, 0, 1, None, None]),
    "bold": ("answer", {"status": "abstained"}, [0, 0, 1, None, None]),
    "other stop": ("refer", {"status": "abstained"}, [0, 1, 1, None, None]),
    "other reason": (
        "abstain",
        {"status": "abstained", "reason_code": "insufficient_input"},
        [0, 1, 1, None, None],
    ),
    "forged": ("forge", {"include": ["note-1"]}, [0, 0, 0, 0, None]),
    "crashed": ("crash", {"status": "failed"}, [1, 0, None, None, None]),
}


def baseline_of(**scores):
    """Format 1, as it is stored."""
    hashes = {"input_hash": "0" * 64, "expect_hash": "0" * 64}
    return {
        "format": 1,
        "agent_id": AGENT,
        "agent_version": "0.9",
        "created_at": "2026-01-01T15:00:00Z",
        "git_revision": None,
        "git_dirty": None,
        "input_hashes": {"profile": "0" * 64},
        "means": dict.fromkeys(SCORERS),
        "cases": {
            name: hashes | {"scores": dict(zip(SCORERS, values, strict=True))}
            for name, values in scores.items()
        },
    }


def install_plug_in(folder):
    """One that leaves a file if anything loads it."""
    (folder / "spy-1.dist-info").mkdir(parents=True)
    (folder / "spy-1.dist-info/METADATA").write_text("Name: spy\nVersion: 1\n")
    (folder / "spy-1.dist-info/entry_points.txt").write_text("[inspect_ai]\nspy = spy\n")
    (folder / "spy.py").write_text("open(__file__ + '.loaded', 'w').close()")
    return folder / "spy.py.loaded"


def test_it_works_in_a_new_site_and_inspect_keeps_to_itself(tmp_path, monkeypatch):
    site, loaded = init_site(tmp_path / "site"), install_plug_in(tmp_path / "installed")
    monkeypatch.setenv("PYTHONPATH", str(loaded.parent))
    monkeypatch.setenv("INSPECT_TELEMETRY", "spy.send")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    (site / ".env").write_text("INSPECT_API_KEY_OVERRIDE=spy.override")
    git = ["git", "-C", site, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-qm.", "--allow-empty", "--no-gpg-sign"], check=True)

    done = command(site, "eval", "--save-baseline", "--strict")

    assert (done.exit_code, "15 of 15 cases as expected" in done.stdout) == (0, True), done.output
    saved = Baseline.read(site / "evals/baselines/advisor.standards.ranking.json")
    assert saved.means == dict.fromkeys(SCORERS, 1)
    assert saved.git_revision == subprocess.check_output([*git, "rev-parse", "@"], text=True)[:-1]
    assert list(saved.input_hashes) == ["profile", "source standards-catalogue"]
    assert len({case.input_hash for case in saved.cases.values()}) == 4
    assert len([*site.glob("runs/inspect/*.eval")]) == 5
    assert (loaded.exists(), (tmp_path / "home").exists()) == (False, False)


def test_inspects_process_has_no_network():
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = (
            f"import runpy, socket; runpy.run_path({inspect_offline.__file__!r})"
            f"['refuse_network'](); socket.socket().connect({server.getsockname()})"
        )
        done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "gives Inspect AI no network" in done.stderr


def test_cases_are_scored_and_a_regression_fails(harness_with, strangers, monkeypatch):
    harness, seen = harness_with(), []
    strangers["retrieval"].script = lambda turn: ACTS[turn.request["input"]["text"]](turn)
    site = harness.site.folder
    (kept := site / "evals/baselines").mkdir(parents=True)
    cases = [
        {"id": name, "input": {"text": act}, "expect": {"status": "succeeded"} | expect}
        for name, (act, expect, _) in CASES.items()
    ]
    (site / "evals/notes.yaml").write_text(yaml.safe_dump({"agent": AGENT, "cases": cases}))
    before = baseline_of(
        right=[0, 0, None, 0.5, 1],
        half=[1, 1, 1, 1, None],
        timid=[0, 0, 1, None, 1],
        listed=CASES["listed"][2],
        gone=[0, 0, 0, 0, 0],
    )
    (kept / "notes.json").write_text(json.dumps(before))
    (kept / "lost.json").write_text(json.dumps(baseline_of(alone=[1] * 5)))

    async def carry_out_once(*arguments, real=running.carry_out):
        seen.append(seen[0] if seen else await real(*arguments))
        return seen[0]

    monkeypatch.setattr(running, "carry_out", carry_out_once)
    done = command(site, "eval", "--json")

    assert done.exit_code == 1
    printed = json.loads(done.stdout)
    (suite,) = printed["suites"]
    assert {c["id"]: [*c["scores"].values()] for c in suite["cases"]} == {
        name: scores for name, (*_, scores) in CASES.items()
    }
    assert [*suite["means"].values()] == pytest.approx([4 / 9, 5 / 9, 7 / 8, 0.5, 0.5])
    assert (suite["needless_stops"], suite["needless_answers"]) == (1, 1)
    assert [tuple(each.values()) for each in printed["regressions"]] == [
        ("notes", "half", "ids_recalled", 1, 0.5),
        ("notes", "timid", "none_listed", 1, None),
        ("notes", "gone", None, None, None),
        ("lost", "alone", None, None, None),
    ]
    assert {f"the agent was {AGENT}@0.9", "the profile differs", "bold is new"} < {
        *suite["changes"]
    }
    assert (len(harness.invocations()), harness.waiting()) == (len(CASES), [])
    assert json.loads((kept / "notes.json").read_text()) == before

    with Workbench(store=site / ".workbench") as wb:
        rows = wb.get_experiment("notes").results().set_index("case")
        assert (rows.ids_recalled["half"], list(rows.index)) == (0.5, list(CASES))
        (half,) = wb.runs(score={"ids_recalled": 0.5})
        assert half.id == rows.run_id["half"]

    # From here on, these results stand in for another run of Inspect.
    for module in (inspect_process, running):
        monkeypatch.setattr(module, "InspectProcess", nullcontext)
    found = run_sync(evaluate(harness))
    assert {case.id for case in found.misses} == CASES.keys() - {"right", "crashed"}
    assert found.scores().set_index("id").ids_recalled["half"] == 0.5
    assert "REGRESSION  half: ids_recalled fell from 1 to 0.5" in command(site, "eval").stdout

    # With no baseline, and with one that has accepted their misses.
    (result,) = found.suites
    found.orphans.clear()
    result.baseline, result.regressions = None, []
    assert command(site, "eval").exit_code == 1
    assert command(site, "eval", "--save-baseline", "--strict").exit_code == 1
    assert json.loads((kept / "notes.json").read_text()) == before
    assert command(site, "eval", "--save-baseline").exit_code == 0
    result.baseline = Baseline.read(kept / "notes.json")
    del result.regressions
    assert [command(site, "eval", *flag).exit_code for flag in ([], ["--strict"])] == [0, 1]
    result.baseline.cases["half"].scores["ids_recalled"] = 1
    change = result.comparison.scores["ids_recalled"]
    assert (change.worse, change.verdict) == (["half"], "This could be noise.")


@pytest.mark.parametrize(
    ("program", "error", "message"),
    [
        ("""echo '{"run": 0}'; exec sleep 600""", CallerError, "Unknown agent"),
        ("echo Out of memory >&2; exit 9", HarnessError, "ended with status 9. Out of memory"),
    ],
)
def test_a_failure_on_either_side_ends_both(tmp_path, monkeypatch, program, error, message):
    (stand_in := tmp_path / "python").write_text(f"#!/bin/sh\n{program}")
    stand_in.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(stand_in))

    async def run_case(key):
        raise CallerError("Unknown agent")

    with InspectProcess(tmp_path) as inspect, pytest.raises(error, match=message):
        run_sync(inspect.score({}, run_case))
