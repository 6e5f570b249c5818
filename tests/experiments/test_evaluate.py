import asyncio
import csv
import re
import threading

import agents
import openai
import pandas as pd
import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic_ai import Agent
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains, EqualsExpected, HasMatchingSpan, LLMJudge

from workbench import BudgetExceeded, ExperimentError, Workbench
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import new_score

CASES = [{"id": f"n{n}", "input": n, "expected": abs(n), "sign": n < 0} for n in range(-8, 4)]


def exact(output, expected):
    return output == expected


async def test_each_trial_is_a_tagged_scored_run_that_another_process_finds(wb):
    made = await wb.evaluate(abs, pd.DataFrame(CASES), [exact], name="v1", repeats=2)
    with Workbench(store=wb.store_path) as other:
        found = other.get_experiment("v1")
        assert other.experiments() == [found] == [made]
        rows = found.results()
        assert list(zip(rows.case, rows.repeat, strict=True))[:3] == [
            ("n-8", 1),
            ("n-8", 2),
            ("n-7", 1),
        ]
        assert (rows.output[0], rows.metadata[0], rows.exact.all()) == (8, {"sign": True}, True)
        tagged = other.runs(tags={"experiment": "v1", "case": "n3"}, score={"exact": True})
        assert {run.id for run in tagged} == {run.id for run in found.runs("n3")} != set()
    with pytest.raises(ExperimentError, match=r"'v2'\. The newest are 'v1'"):
        wb.get_experiment("v2")


async def test_a_task_that_raises_counts_and_a_scorer_that_raises_does_not(wb):
    def picky(output):
        return {"small": 1 / output < 1, "kind": "number"}

    def task(n):
        if n == 3:
            raise ValueError("Three")
        return abs(n)

    done = await wb.evaluate(task, CASES, [exact, picky])
    summary, rows = done.summary(), done.results().set_index("case")
    assert summary.loc["exact", "mean"] == pytest.approx(11 / 12)
    assert summary.loc["small", ["mean", "trials", "scorer_errors"]].tolist() == [8 / 11, 11, 1]
    assert (rows.error["n3"], bool(rows.exact["n3"])) == ("ValueError: Three", False)
    assert pd.isna(rows.small["n0"])
    assert "picky: ZeroDivisionError" in rows.scorer_errors["n0"]
    assert "The task raised in 1" in repr(done)
    assert [run.id for run in wb.runs(failed=True, tags={"experiment": "task"})] == [
        rows.run_id["n3"]
    ]


async def test_a_case_passes_all_its_repeats_or_not(wb):
    answers = iter([True, True, True, False])
    done = await wb.evaluate(
        str, CASES[:2], {"ok": lambda: next(answers)}, repeats=2, concurrency=1
    )
    assert done.summary().loc["ok", ["mean", "all_pass"]].tolist() == [0.75, 0.5]


async def test_sync_trials_overlap_up_to_the_limit(wb):
    three = threading.Barrier(3, timeout=30)
    done = await wb.evaluate(lambda _: three.wait(), CASES, concurrency=3)
    assert sorted(done.results().output) == sorted([0, 1, 2] * 4)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"scorers": [lambda answer: 1]}, "takes 'answer'"),
        ({"scorers": {"output": exact}}, "can't be named 'output'"),
        ({"cases": CASES[:1] * 2}, "n-8"),
        ({"input": "question"}, "question"),
        ({"cases": [{"input": 1, "answer": 1}], "scorers": [exact]}, "columns are: answer"),
        ({"repeats": 0}, "repeats"),
        ({"tools": "serve"}, "cases that are runs"),
        ({"cases": [{"input": 1, "tools_from_run": "gone"}]}, "'gone', which is not in"),
    ],
)
async def test_a_mistake_is_refused_before_anything_runs(wb, options, told):
    with pytest.raises(ExperimentError, match=told):
        await wb.evaluate(pytest.fail, **{"cases": CASES, **options})
    assert wb.runs() == []


@pytest.mark.parametrize(
    "make",
    [
        lambda: Agent("openai-chat:gpt-4o"),
        lambda: agents.Agent(
            "guide", model=agents.OpenAIResponsesModel("gpt-4o", openai.AsyncOpenAI())
        ),
        lambda: create_agent(ChatOpenAI(model="gpt-4o")),
    ],
    ids=["pydantic", "agents", "langgraph"],
)
async def test_an_agent_is_a_task_whose_calls_are_cached(wb, server, make):
    agents.set_tracing_disabled(True)
    first, second = [
        (await wb.evaluate(make(), [{"input": "Oslo"}], cache=True)).results() for _ in "12"
    ]
    assert first.output[0] == second.output[0] == "Answer 1 to Oslo"
    assert (second.cost_usd[0], len(server.requests)) == (0, 1)
    assert first.cost_usd[0] == pytest.approx(second.saved_usd[0]) != 0


async def test_evaluators_work_as_they_are_and_a_judge_is_priced_apart(wb, server):
    dataset = Dataset(
        name="capitals",
        cases=[Case(name="no", inputs="oslo", expected_output="OSLO", evaluators=[Contains("x")])],
        evaluators=[EqualsExpected(), HasMatchingSpan({"name_equals": "task"})],
    )
    server.turns = [("final_result", {"reason": "Loud", "pass": True, "score": 1.0})]
    done = await wb.evaluate(str.upper, dataset, [LLMJudge("Shouts", model="openai-chat:gpt-4o")])
    row = done.results().iloc[0]
    assert row[["LLMJudge", "EqualsExpected", "HasMatchingSpan", "Contains"]].tolist() == [
        True,
        True,
        True,
        False,
    ]
    assert row.cost_usd == 0 < done.judge_cost_usd
    assert "Loud" in done.runs()[0].annotations().to_string()


async def test_a_rate_limit_is_waited_out_and_other_refusals_are_failures(wb, server, ask):
    server.failures = [429, 429, 400]
    rows = (await wb.evaluate(ask, CASES[:2], concurrency=1)).results()
    assert (rows.error[0][:15], rows.output[1]) == ("BadRequestError", "Answer 4 to -7")


async def test_a_budget_stops_it_and_a_second_call_goes_on(wb, server, ask):
    def swallowing(n):
        try:
            return ask(n)
        except Exception:
            return "Sorry"

    with pytest.raises(BudgetExceeded, match="1 of 12 trials"):
        await wb.evaluate(swallowing, CASES, [exact], concurrency=1, max_cost_usd=1e-9)
    with pytest.raises(ExperimentError, match="11 trials"):
        wb.get_experiment("swallowing").save_baseline("unused.json")
    done = await wb.evaluate(swallowing, CASES, [exact])
    assert (len(server.requests), len(wb.experiments()), done.is_complete) == (12, 1, True)
    assert "Sorry" not in set(done.results().output)


@pytest.mark.parametrize(
    ("prompt", "resume", "again"),
    [("A", None, 9), ("B", None, 12), ("B", True, 9), ("A", False, 12)],
)
async def test_only_the_same_agent_resumes_after_an_interrupt(wb, prompt, resume, again):
    def agent(prompt):
        async def task(n):
            calls.append(prompt)
            if len(calls) == 4:
                stuck.set()
                await asyncio.Future()

        return task

    calls, stuck = [], asyncio.Event()
    first = asyncio.create_task(wb.evaluate(agent("A"), CASES, concurrency=1))
    await stuck.wait()
    first.cancel()
    await asyncio.wait([first])
    done = await wb.evaluate(agent(prompt), CASES, resume=resume)
    assert (len(calls) - 4, len(done.results())) == (again, 12)


async def test_a_comparison_says_what_is_noise_and_what_was_not_paired(wb, tmp_path):
    old = await wb.evaluate(lambda n: n, CASES, [exact], name="v1")
    changed = [*CASES[1:-1], {**CASES[-1], "expected": 0}, {"id": "new", "input": 1, "expected": 1}]
    compared = (await wb.evaluate(abs, changed, [exact], name="v2")).compare("v1")
    change = compared.scores["exact"]
    assert (change.delta, len(change.better), change.worse) == (pytest.approx(0.7), 7, [])
    assert 0 < change.low < change.delta < change.high
    assert (compared.only_before, compared.only_after, compared.changed) == (
        ["n-8"],
        ["new"],
        ["n3"],
    )
    assert "better, by more than noise" in repr(compared)
    with pytest.raises(AssertionError, match="gone or changed"):
        compared.assert_no_regression()

    baseline = (await wb.evaluate(abs, CASES, [exact])).save_baseline(tmp_path / "best.json")
    with pytest.raises(AssertionError, match="exact got worse"):
        old.compare(baseline).assert_no_regression()
    slip = (await wb.evaluate(lambda n: abs(n) or 1, CASES, [exact])).compare(baseline)
    assert "could be noise" in repr(slip)
    slip.assert_no_regression()
    with pytest.raises(AssertionError, match="worse: n0"):
        slip.assert_no_regression(strict=True)
    broken = await wb.evaluate(abs, CASES, {"exact": lambda: 1 / 0})
    with pytest.raises(AssertionError, match="exact can't be compared"):
        broken.compare(baseline).assert_no_regression()
    assert len(wb.experiments().plot("exact").data[0].x) == 5


async def test_a_scorer_is_held_against_peoples_labels(wb):
    done = await wb.evaluate(lambda n: n, CASES[6:10], [exact])
    for run, label in zip(done.runs(), [False, True, True], strict=False):
        AnnotationStore(wb.journal).add(run.id, new_score("exact", label, None, "", "human"))
    assert done.agreement("exact")[:2] == (3, pytest.approx(2 / 3))


async def test_an_exported_table_holds_no_formula_and_a_page_no_markup(wb, tmp_path):
    cases = [{"id": "@id", "input": "=1+1", "expected": -1}, {"id": "b", "input": " +cmd|x"}]
    done = await wb.evaluate(str, cases, {"=<b>": lambda: True}, name="<i>")
    head, *rows = csv.reader(done.export(tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (head[5], rows[0][:5], rows[1][4]) == (
        "'=<b>",
        ["'@id", "1", "'=1+1", "-1", "'=1+1"],
        "' +cmd|x",
    )
    assert "<i>" not in (page := done._repr_html_() + wb.experiments()._repr_html_())
    assert "<b>" not in page


async def test_no_task_or_scorer_changes_a_case_for_the_next(wb):
    def task(history):
        history.append("answer")
        return history

    def greedy(output, expected):
        return output.pop() == expected.pop()

    cases = [{"input": ["Hi"], "expected": ["Hi", "answer"]}]
    rows = (await wb.evaluate(task, cases, [greedy, exact], repeats=2, concurrency=1)).results()
    assert rows[["input", "output", "greedy", "exact"]].to_numpy().tolist() == 2 * [
        [["Hi"], ["Hi", "answer"], True, True]
    ]
    assert cases == [{"input": ["Hi"], "expected": ["Hi", "answer"]}]


@pytest.mark.parametrize("error", [asyncio.CancelledError, SystemExit])
async def test_a_task_that_exits_or_cancels_itself_is_a_failed_trial(wb, error):
    async def task(n):
        raise error

    rows = (await wb.evaluate(task, CASES[:2])).results()
    assert rows.error.str.contains(error.__name__).tolist() == [True, True]


async def test_a_failure_is_never_better_than_an_answer(wb):
    scorers = {"close": lambda output: -output, "large": lambda output: output > 5 or None}
    cases = [{"id": "hard", "input": 9}, {"id": "easy", "input": 1}]
    old = await wb.evaluate(lambda n: n, cases, scorers)
    fragile = await wb.evaluate(lambda n: {1: 1}[n], cases, scorers)
    assert fragile.compare(old).scores["close"].better == []
    broken = await wb.evaluate(lambda n: {9: 9}[n], cases, scorers)
    old.compare(broken).assert_no_regression()


async def test_a_case_is_found_by_a_number_and_a_score_hides_no_column(wb, tmp_path):
    done = await wb.evaluate(abs, [{"id": 7, "input": 1}], {"complete": lambda: False})
    assert len(done.runs(7)) == 1
    row = wb.experiments().to_frame().iloc[0]
    assert (row["complete"], row["complete (score)"]) == (True, 0)
    with pytest.raises(ExperimentError, match="no scores"):
        (await wb.evaluate(abs, CASES[:1])).save_baseline(tmp_path / "empty.json")


async def test_an_unknown_cost_stays_unknown_after_a_rate_limit(wb, server, ask):
    def task(n):
        if server.failures:
            wb.effect("own", kind="llm")(lambda: "Unpriced")()
        return ask(n)

    server.failures = [429]
    assert (await wb.evaluate(task, CASES[:1])).results().cost_usd.isna().all()


async def test_a_task_that_streams_is_read_to_its_end(wb):
    def letters(text):
        yield from text

    async def numbers(text):
        yield len(text)

    for task, whole in ((letters, "ab"), (numbers, [2])):
        assert (await wb.evaluate(task, [{"input": "ab"}])).results().output[0] == whole


async def test_an_evaluator_that_needs_what_is_expected_is_refused_without_it(wb):
    with pytest.raises(ExperimentError, match="other columns are: expected_output"):
        await wb.evaluate(pytest.fail, [{"input": 1, "expected_output": 1}], [EqualsExpected()])


async def test_no_separator_makes_a_formula_of_an_exported_text(wb, tmp_path):
    texts = ["Sure;=1+1;ok", "Total:\n=2+2", 'a\t"@b"']
    file = (await wb.evaluate(str, [{"input": each} for each in texts])).export(tmp_path / "a.csv")
    cells = re.split(r"[;\t\n]", file.read_text())
    assert [each for each in cells if each.lstrip('"').startswith(("=", "@"))] == []
