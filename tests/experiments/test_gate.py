"""What `assert_no_regression` must not let through."""

import itertools
import json

import pytest

from workbench import ExperimentError


def cases(count):
    return [{"id": n, "input": n, "expected": n} for n in range(count)]


def exact(output, expected):
    return output == expected


def crash(_):
    raise RuntimeError("No key")


@pytest.fixture
def compared(wb, tmp_path):
    async def compared(old, new, scorers, count=12, **options):
        before = await wb.evaluate(old, cases(count), scorers, **options)
        after = await wb.evaluate(new, cases(count), scorers, **options)
        return after.compare(before.save_baseline(tmp_path / "baseline.json"))

    return compared


@pytest.mark.parametrize(("count", "scores"), [(5, 1), (6, 2), (8, 7)])
async def test_too_few_cases_to_rule_out_noise_are_held_strictly(compared, count, scores):
    scorers = {f"s{n}": exact for n in range(scores)}
    comparison = await compared(abs, lambda n: n or -1, scorers, count)
    with pytest.raises(AssertionError, match="s0 got worse, in too few cases"):
        comparison.assert_no_regression()


async def test_a_crash_fails_it_though_it_scores_as_an_answer_does(compared):
    comparison = await compared(
        abs, crash, {"near": lambda output, expected: -abs(output - expected)}
    )
    assert comparison.scores["near"].delta == 0
    with pytest.raises(AssertionError, match="the task raises more often"):
        comparison.assert_no_regression()


async def test_a_task_that_always_raised_now_and_then_may_go_on_so(compared):
    def flaky(at):
        return lambda n: crash(n) if n in at else n

    comparison = await compared(flaky({1}), flaky({2, 3}), [exact])
    assert comparison.scores["exact"].worse == ["2", "3"]
    comparison.assert_no_regression()


async def test_outputs_that_a_scorer_can_no_longer_read_fail_it(wb, compared):
    turn = itertools.count()

    def chatty(n):
        return str(n) if next(turn) < 12 else "Sure!"

    scorers = {"right": lambda output, expected: json.loads(output) == expected}
    comparison = await compared(str, chatty, scorers, repeats=2, concurrency=1)
    with pytest.raises(AssertionError, match="a scorer raises more often"):
        comparison.assert_no_regression()
    assert wb.experiments()[0].summary().loc["right", "all_pass"] == 0


async def test_labels_are_counted_and_compared(wb, compared):
    def grade(output, expected):
        return "right" if output == expected else "wrong"

    comparison = await compared(abs, lambda n: max(n, 3), [grade])
    assert comparison.relabelled == {"grade": ["0", "1", "2"]}
    assert wb.experiments()[0].summary().loc["grade: wrong", "mean"] == 0.25
    with pytest.raises(AssertionError, match="grade changed"):
        comparison.assert_no_regression(strict=True)


async def test_an_edited_scorer_is_named(wb):
    old = await wb.evaluate(abs, cases(2), {"ok": exact, "same": exact})
    new = await wb.evaluate(abs, cases(2), {"ok": lambda output: True, "same": exact})
    assert new.compare(old).notes() == [
        "These scorers have changed, which may be why scores differ: ok."
    ]
    with pytest.raises(ExperimentError, match=r"saved as \.json"):
        new.save_baseline("baseline")
