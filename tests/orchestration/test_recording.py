import asyncio
import itertools
import json

import pytest
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from workbench import (
    BudgetExceeded,
    EvalResult,
    EventBus,
    JSONTracer,
    Parallel,
    Pipeline,
    PipelineStepError,
    RefinementLoop,
    ReplayMiss,
    Route,
    Router,
    StepConfig,
    Workbench,
)


def outline(spans, parent=None):
    below = [span for span in spans if span.parent_span_id == parent]
    inside = [outline(spans, span.span_id) for span in below]
    return [{s.name: rest} if rest else s.name for s, rest in zip(below, inside, strict=True)]


def fail(_):
    raise OSError("down")


def echoing_agent():
    """No two of its answers are alike."""
    numbers = itertools.count(1)

    async def answer(messages, _):
        return ModelResponse([TextPart(f"{next(numbers)}:{messages[0].parts[0].content}")])

    return Agent(FunctionModel(answer, model_name="echo"), name="writer")


async def test_the_four_nest_as_one_tree_that_replays(wb):
    draws = itertools.count()

    @wb.effect
    async def search(_):
        return next(draws)

    loop = RefinementLoop(
        echoing_agent(),
        lambda text: EvalResult(text.count(":") == 2),
        state_updater=lambda _, output, __: output,
    )
    inner = Pipeline([Parallel([search, len]), loop])
    flow = Router(
        [Route("short", len, condition=str.isdigit), Route("long", inner, condition=bool)]
    )
    with wb.record("first") as first:
        assert await flow.run("abc") == "2:1:[0,3]"
    iteration = [{"writer": ["chat echo"]}, "<lambda>"]
    steps = [
        {"parallel": [{"search": ["search"]}, "len"]},
        {"refinement": [{"iteration 1": iteration}, {"iteration 2": iteration}]},
    ]
    assert outline(wb.tracer.get_spans()) == [{"router": [{"pipeline": steps}]}]
    assert (first.summary().traces, first.summary().roots) == (1, 1)
    plan = json.loads(first.spans().attributes[0]["workbench.flow"])
    assert [step["route"] for step in plan["steps"]] == ["short", "long"]

    with wb.replay(first) as again:
        assert await flow.run("abc") == "2:1:[0,3]"
    assert list(again.spans().name) == list(first.spans().name)
    assert list(again.events().event_type) == list(first.events().event_type)
    assert next(draws) == 1


async def test_a_nested_flow_passes_on_its_output_and_its_run_method_the_whole_result():
    both = Parallel([str, fail])
    assert await Pipeline([both]).run(1) == ["1"]
    assert (await Pipeline([both.run]).run(1)).outputs == ["1", None]


async def test_steps_and_errors_are_spans_and_events_of_the_current_workbench(wb):
    heard = []
    wb.event_bus.subscribe("pipeline.step_complete", heard.append)

    def grow(items):
        items.append(2)
        return items

    with pytest.raises(PipelineStepError):
        await Pipeline([grow, fail], name="p").run([1])
    spans, events = wb.run.spans().set_index("span_id"), wb.run.events()
    assert list(spans.status) == ["error", "ok", "error"]
    assert (spans.input.iloc[1], spans.output.iloc[1]) == ([1], [1, 2])
    assert list(zip(events.event_type, spans.name[events.span_id], strict=True)) == [
        ("pipeline.start", "p"),
        ("pipeline.step_complete", "grow"),
        ("pipeline.step_error", "fail"),
        ("pipeline.error", "p"),
    ]
    assert [(e.agent_name, e.data) for e in heard] == [("p", {"step": "grow", "index": 0})]


async def test_a_given_tracer_and_bus_also_get_what_is_nested():
    tracer, bus, heard = JSONTracer(), EventBus(), []

    async def hear(event):
        heard.append(event)

    bus.subscribe("parallel.step_error", hear)
    await Pipeline([Parallel([str, fail])], tracer=tracer, bus=bus).run(1)
    spans = tracer.get_spans()
    assert outline(spans) == [{"pipeline": [{"parallel": ["str", "fail"]}]}]
    assert [span.status for span in spans] == ["ok", "ok", "ok", "error"]
    assert [(e.span_id, e.data["error"]) for e in heard] == [(spans[3].span_id, "OSError: down")]


async def test_each_flow_finds_its_own_workbench():
    flow = Pipeline([str])

    async def request():
        own = Workbench()
        await asyncio.sleep(0)
        await flow.run(1)
        return own

    first, second = await asyncio.gather(request(), request())
    assert [each.run.summary().spans for each in (first, second)] == [2, 2]
    with first.span("outer"):
        await flow.run(1)
    with first.record("named") as named:
        await flow.run(1)
    assert [run.summary().spans for run in (first.run, named, second.run)] == [5, 2, 2]
    first.close()
    await flow.run(1)
    assert second.run.summary().spans == 4
    second.close()


async def hang(_):
    await asyncio.Future()


FORGIVING = {
    "retry": lambda step: Pipeline([(step, StepConfig(on_error="retry", max_retries=3))]),
    "skip": lambda step: Pipeline([(step, StepConfig(on_error="skip"))]),
    "parallel": lambda step: Parallel([step, hang]),
}


@pytest.mark.parametrize("make", FORGIVING.values(), ids=FORGIVING)
@pytest.mark.parametrize("halt", [ReplayMiss, BudgetExceeded])
@pytest.mark.parametrize("wrapped", [False, True])
async def test_a_halt_is_never_retried_skipped_or_collected(make, halt, wrapped):
    calls = []

    async def step(_):
        calls.append(1)
        if wrapped:
            raise RuntimeError("A framework's") from ExceptionGroup("Its tasks", [halt("stop")])
        raise halt("stop")

    with pytest.raises(halt):
        await make(step).run(1)
    assert calls == [1]


async def test_an_agent_that_misses_in_a_replay_stops_the_flow(wb):
    flow = Parallel([FORGIVING["skip"](echoing_agent())])
    with wb.record("first") as first:
        await flow.run("one")
    ended = []

    async def replay():
        with wb.replay(first):
            ended.append(await flow.run("two"))

    with pytest.raises(ReplayMiss):
        await replay()
    assert ended == []
