import asyncio
import threading
from datetime import timedelta

import pytest

from tests.support.waiting import TIMEOUT
from workbench import MergeStrategy, Parallel, Pipeline, PipelineStepError


def fail(_):
    raise KeyError("no")


class Hanging:
    step_name = "hanging"

    def __init__(self):
        self.started, self.cleaned_up = asyncio.Event(), False

    async def execute(self, _):
        self.started.set()
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            self.cleaned_up = True


async def same(value):
    return value


async def test_results_are_in_step_order_and_errors_are_collected():
    second_ended = asyncio.Event()

    async def slow(number):
        await second_ended.wait()
        return number + 1

    async def quick(number):
        second_ended.set()
        return number + 2

    result = await Parallel([slow, fail, quick]).run(10)
    assert (result.outputs, result.merged) == ([11, None, 12], [11, 12])
    assert [type(error) for error in result.errors] == [type(None), KeyError, type(None)]


async def test_merging():
    async def total(outputs):
        return sum(outputs)

    first = MergeStrategy.first_wins
    assert (await Parallel([fail, str, same], merge=first).run(1)).merged == "1"
    assert (await Parallel([fail], merge=first).run(1)).merged is None
    assert (await Parallel([same, same], merge=total).run(2)).merged == 4
    assert (await Parallel([lambda _: None, same]).run(1)).merged == [None, 1]


async def test_a_late_step_is_cancelled_and_gets_a_timeout_error(wb):
    late, release = Hanging(), threading.Event()
    result = await Parallel([same, late, lambda _: release.wait()], timeout=0.05).run(1)
    release.set()
    assert (result.merged, late.cleaned_up) == ([1], True)
    assert [type(error) for error in result.errors] == [type(None), TimeoutError, TimeoutError]
    marks = [each.get("workbench.flow.timed_out") for each in wb.run.spans().attributes]
    assert marks == [None, None, True, True]


async def test_sync_steps_overlap_however_many_and_however_deep(wb):
    meeting = threading.Barrier(40, timeout=TIMEOUT)

    def meet(_):
        with wb.span("inside"):
            return meeting.wait()

    result = await Parallel([meet] * 39 + [Pipeline([meet])]).run(None)
    assert sorted(result.merged) == list(range(40))
    assert wb.run.summary().roots == 1


async def test_cancelling_it_cancels_its_steps():
    steps = [Hanging(), Hanging()]
    task = asyncio.create_task(Parallel(steps).run(None))
    await steps[1].started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert [step.cleaned_up for step in steps] == [True, True]


async def test_odd_errors_are_collected_too():
    async def cancelled(_):
        raise asyncio.CancelledError

    result = await Parallel([cancelled, lambda _: next(iter(())), same]).run(1)
    assert [type(error) for error in result.errors[:2]] == [asyncio.CancelledError, RuntimeError]
    assert result.merged == [1]


@pytest.mark.parametrize("timeout", [-1, "30", timedelta(seconds=30)])
def test_a_timeout_is_a_number_of_seconds(timeout):
    with pytest.raises(ValueError, match="number of seconds"):
        Parallel([len], timeout=timeout)


async def test_as_a_step_it_fails_if_all_of_its_own_steps_do():
    with pytest.raises(
        PipelineStepError, match="Every step of 'parallel' failed: KeyError"
    ) as raised:
        await Pipeline([Parallel([fail, fail]), len]).run("a")
    assert len(raised.value.__cause__.exceptions) == 2
    assert await Pipeline([Parallel([fail, str.upper])]).run("a") == ["A"]
    assert (await Parallel([fail]).run("a")).merged == []
