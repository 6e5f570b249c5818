import asyncio
import threading

import pytest

from workbench import EvalResult, RefinementLoop


def loop_scoring(scores, passes_at=None, step=lambda number: f"draft {number}", **options):
    async def evaluate(draft):
        number = int(draft.split()[1])
        return EvalResult(number == passes_at, "again", scores[number - 1])

    options.setdefault("max_iterations", len(scores))
    return RefinementLoop(step, evaluate, state_updater=lambda n, _, __: n + 1, **options)


@pytest.mark.parametrize(
    ("scores", "options", "reason", "iterations", "draft"),
    [
        ([0.9, 0.5, 1], {"passes_at": 2}, "passed", 2, 2),
        ([0.2, 0.8, 1], {"confidence_threshold": 0.8}, "confident", 2, 2),
        ([0.9, 0.5, 0.505, 1], {"convergence_window": 2}, "converged", 3, 1),
        ([0.5, 0.75], {"convergence_window": 2, "convergence_threshold": 0.25}, None, 2, 2),
        ([0.2, 0.9, 0.4], {}, None, 3, 2),
        ([0.9, 0.2, 0.9], {}, None, 3, 3),
        ([0.2, 0.9, 0.4], {"keep_best": False}, None, 3, 3),
        ([None, None], {"convergence_window": 2, "confidence_threshold": 0}, None, 2, 2),
        ([float("nan"), 0.3, None], {}, None, 3, 2),
        # When several reasons hold at once:
        ([1], {"passes_at": 1, "confidence_threshold": 0.5}, "passed", 1, 1),
        ([0.499, 0.5], {"confidence_threshold": 0.5, "convergence_window": 2}, "confident", 2, 2),
        ([0.5, 0.5], {"convergence_window": 2}, "converged", 2, 2),
    ],
)
async def test_why_it_ends_and_what_it_gives(wb, scores, options, reason, iterations, draft):
    result = await loop_scoring(scores, **options).run(1)
    expected = (reason or "max_iterations", iterations, f"draft {draft}")
    assert (result.exit_reason, result.iterations, result.output) == expected


async def test_the_history_and_the_best():
    result = await loop_scoring([0.2, 0.9, 0.4]).run(1)
    assert (result.best_iteration, result.best_score) == (2, 0.9)
    told = [(each.iteration, each.eval_result.score) for each in result.history]
    assert told == [(1, 0.2), (2, 0.9), (3, 0.4)]
    assert all(each.duration_ms > 0 for each in result.history)


async def test_the_updater_makes_the_next_input():
    async def update(input, output, verdict):
        return f"{input}>{output}>{verdict.feedback}"

    loop = RefinementLoop(
        str.upper, lambda _: EvalResult(False, "b"), state_updater=update, max_iterations=2
    )
    assert (await loop.run("a")).output == "A>A>B"


async def test_the_timeout_interrupts_an_iteration_and_the_best_so_far_is_kept():
    async def third_hangs(number):
        if number == 3:
            await asyncio.Event().wait()
        return f"draft {number}"

    async def update(number, *_):
        return number + 1

    async def evaluate(draft):
        return EvalResult(False, score=0.9 if draft == "draft 1" else 0.1)

    result = await RefinementLoop(third_hangs, evaluate, state_updater=update, timeout=2).run(1)
    assert (result.exit_reason, result.iterations, result.output) == ("timeout", 2, "draft 1")


async def test_the_timeout_also_leaves_a_blocking_step_behind():
    release = threading.Event()
    result = await loop_scoring([1], step=lambda _: release.wait(), timeout=0.02).run(1)
    release.set()
    assert (result.exit_reason, result.iterations, result.output) == ("timeout", 0, None)


async def test_errors_propagate_even_a_timeout_of_the_step():
    def fail(_):
        raise TimeoutError("its own")

    with pytest.raises(TimeoutError, match="its own"):
        await loop_scoring([1], step=fail, timeout=60).run(1)
    with pytest.raises(TypeError, match="returns an EvalResult, not bool"):
        await RefinementLoop(str, bool, state_updater=max).run(1)
    with pytest.raises(ValueError, match="max_iterations"):
        loop_scoring([])
