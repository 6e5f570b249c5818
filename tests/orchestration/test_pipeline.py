from contextlib import aclosing

import pytest

from workbench import ErrorStrategy, Pipeline, PipelineStepError, StepConfig

RETRY_TWICE = StepConfig(on_error=ErrorStrategy.RETRY, max_retries=2)


def add_one(number):
    return number + 1


def failing(times):
    def flaky(number):
        flaky.calls += 1
        if flaky.calls <= times:
            raise OSError("down")
        return number * 10

    flaky.calls = 0
    return flaky


async def test_outputs_chain_to_inputs():
    assert await Pipeline([add_one, failing(0), str]).run(1) == "20"


async def test_an_error_stops_it_and_names_the_step():
    never = failing(0)
    with pytest.raises(PipelineStepError, match=r"'fetch'.*OSError: down") as raised:
        await Pipeline([add_one, (failing(1), StepConfig("fetch")), never]).run(1)
    assert (raised.value.step_name, raised.value.step_index, never.calls) == ("fetch", 1, 0)
    assert isinstance(raised.value.__cause__, OSError)


async def test_a_skipped_step_passes_its_input_on():
    pipeline = Pipeline([(failing(1), StepConfig(on_error="skip")), add_one], name="p")
    events = [event async for event in pipeline.run_stream(1)]
    assert [(e.event_type, e.step_name, e.step_index, e.data.get("output")) for e in events] == [
        ("pipeline_start", "", -1, None),
        ("step_start", "flaky", 0, None),
        ("step_error", "flaky", 0, None),
        ("step_skip", "flaky", 0, None),
        ("step_start", "add_one", 1, None),
        ("step_complete", "add_one", 1, 2),
        ("pipeline_complete", "", -1, 2),
    ]
    assert {event.pipeline_name for event in events} == {"p"}
    assert [e.timestamp for e in events] == sorted(e.timestamp for e in events)


async def test_a_retry_can_succeed(wb):
    assert await Pipeline([(failing(2), RETRY_TWICE)]).run(1) == 10
    tries = wb.run.spans().query("name == 'flaky'")
    assert list(tries.status) == ["error", "error", "ok"]
    assert [each.get("workbench.flow.attempt") for each in tries.attributes] == [None, 2, 3]


async def test_each_failed_attempt_is_an_event_and_then_the_stream_raises():
    step, events = failing(9), []

    async def read():
        async for event in Pipeline([(step, RETRY_TWICE)]).run_stream(1):
            events.append((event.event_type, type(event.error)))

    with pytest.raises(PipelineStepError, match="failed 3 times"):
        await read()
    assert events[2:] == [*[("step_error", OSError)] * 3, ("pipeline_error", PipelineStepError)]
    assert step.calls == 3


async def test_a_stream_waits_for_its_reader_and_stops_when_closed(wb):
    second = failing(0)
    async with aclosing(Pipeline([add_one, second]).run_stream(1)) as events:
        async for event in events:
            if event.event_type == "step_complete":
                with wb.span("the reader's"):
                    break
    assert second.calls == 0
    assert wb.run.summary().roots == 2
    assert "running" not in set(wb.run.spans().status)


def test_bad_configurations_are_refused():
    with pytest.raises(ValueError, match="max_retries"):
        StepConfig(max_retries=-1)
    with pytest.raises(ValueError, match="ignore"):
        StepConfig(on_error="ignore")
    with pytest.raises(TypeError, match="StepConfig"):
        Pipeline([(add_one, "skip")])
