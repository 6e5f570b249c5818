"""Case files and baselines, as people save them."""

import json

import pytest

from tests.harness.sites import command
from tests.harness.test_evaluation import baseline_of
from workbench.errors import WorkbenchError
from workbench.harness import HarnessError, init_site
from workbench.harness.evaluation.baseline import Baseline
from workbench.harness.evaluation.cases import read_cases
from workbench.harness.evaluation.planning import plan_evaluation

GIVEN = {"language": "no", "code": "007", "day": "2026-01-02", "at": "12:30", "é": 1.5}
CASE = {"id": 1, "input": GIVEN, "expect": {"status": " Abstained"}}
YAML = """\
cases:

  - id: 1
    input: {language: no, code: 007, day: 2026-01-02, at: 12:30, é: 1.5}
    expect: {status: ABSTAINED, include: }
"""
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("YML", YAML),
        ("json", json.dumps({"cases": [CASE]})),
        ("json", json.dumps([CASE])),
        ("jsonl", f"\n{json.dumps(CASE)}\n\n"),
    ],
)
def test_each_form_reads_the_same(tmp_path, suffix, text):
    (path := tmp_path / f"my.agent.{suffix}").write_text(text, "utf-8-sig", newline="\r\n")
    found = read_cases(path)
    (case,) = found.cases
    assert (found.agent_id, case.id, case.input) == ("my.agent", "1", GIVEN)
    assert case.expect.status == "abstained"


def expecting(**expect):
    return json.dumps([CASE | {"expect": expect}])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no list of cases"),
        ("cases: []", "holds no cases"),
        (json.dumps([CASE, CASE]), "case 2: the id 1 is repeated"),
        (expecting(status="fine"), r"case 1 \(1\): expect.status"),
        (expecting(status="succeeded", includes=["a"]), "expect.includes: unknown key"),
        (expecting(status="succeeded", include="a"), "expect.include: .*list"),
        (expecting(status="succeeded", include=["a"], exclude=["a"]), "a is both"),
        (expecting(status="abstained", include=["a"]), "include needs the status succeeded"),
        (expecting(status="abstained", reason_code="tired"), "is one of no_qualifying_resource"),
        (BOMB, "aliases expand"),
        ("cases: &a [*a]", "not valid YAML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_case_file_is_refused_by_name(tmp_path, text, message):
    (path := tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(HarnessError, match=rf"bad\.yaml.*{message}"):
        read_cases(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "format 2"),
        ('"none_listed": 0.5', '"None_Listed": 0.5', "cases.a.scores: none_listed is missing"),
        ("0.5", "50", "cases.a.scores.none_listed"),
        ('"cases": ', '"cases": {}, "other": ', "cases: .*at least 1"),
    ],
)
def test_a_baseline_that_could_hide_a_regression_is_refused(tmp_path, old, new, message):
    text = json.dumps(baseline_of(a=[1, 1, 1, 1, 0.5]))
    (path := tmp_path / "b.json").write_text(text.replace(old, new), "utf-8-sig")
    with pytest.raises(HarnessError, match=rf"b\.json.*{message}"):
        Baseline.read(path)


def test_an_agent_picks_among_the_sites_files_and_replaces_a_named_ones(tmp_path):
    site = init_site(tmp_path)
    picked = plan_evaluation(site, None, "advisor.standards", None).suites
    assert [each.baseline_path.name for each in picked] == [
        "advisor.standards.ranking.json",
        "advisor.standards.json",
    ]
    (named,) = plan_evaluation(site, "evals/example.hello.yaml", "mine", None).suites
    assert (named.cases.agent_id, named.baseline_path.name) == ("mine", "example.hello.json")
    (listed,) = plan_evaluation(site, [CASE], "example.hello", None).suites
    assert listed.baseline_path == site / "evals/baselines/lists/example.hello.json"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--agent", "nobody"], "is for the agent nobody"),
        (["--baseline", "b.json"], "of one case file, and there are 5"),
        (["evals/example.hello.yaml", "--baseline", "b.json"], "There is no baseline b.json"),
        (["gone.yaml"], "gone.yaml can't be read"),
        (["samples"], "unknown key"),
    ],
)
def test_a_wrong_choice_runs_nothing(tmp_path, arguments, message):
    with pytest.raises(WorkbenchError, match=message):
        command(init_site(tmp_path), "eval", *arguments)
    assert not (tmp_path / "runs").exists()
