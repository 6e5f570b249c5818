from unittest.mock import Mock

import agents
import openai
import pytest
from agents import Agent, RunConfig, Runner, function_tool

from tests.frameworks.programs import GPT, outline, spans_of, weather_tool

STEPS = [f"chat {GPT}", "execute_tool weather", f"chat {GPT}"]


def agent_with(*tools, name="guide", **options):
    model = agents.OpenAIResponsesModel(GPT, openai.AsyncOpenAI())
    return Agent(name, model=model, tools=list(tools), **options)


async def test_the_tree_is_the_same_however_the_sdks_tracing_is_set(wb):
    agent, processor = agent_with(function_tool(weather_tool())), Mock()
    await Runner.run(agent, "Oslo")
    agents.set_trace_processors([processor])
    await Runner.run(agent, "Oslo")
    assert processor.mock_calls == []
    agents.set_tracing_disabled(False)
    await Runner.run(agent, "Oslo", run_config=RunConfig(tracing_disabled=True))
    assert processor.mock_calls == []
    await Runner.run(agent, "Oslo")
    ended = [call.args[0].span_data.type for call in processor.on_span_end.mock_calls]
    assert (ended.count("response"), ended.count("function")) == (2, 1)
    roots = [outline(span) for span in spans_of(wb.run) if not span.parent]
    assert roots == [{"Agent workflow": [{"invoke_agent guide": STEPS}]}] * 4


async def test_a_handoff_and_an_agent_as_a_tool_replay(wb, server):
    guide = agent_with(function_tool(weather_tool()))
    desk = agent_with(name="desk", handoffs=[agent_with(name="expert")])
    boss = agent_with(guide.as_tool("ask", "Ask the guide."), name="boss")

    async def talk():
        return [(await Runner.run(each, "Oslo")).final_output for each in (desk, boss)]

    with wb.record("live") as run:
        said = await talk()
    server.stop()
    with wb.replay(run) as again:
        assert await talk() == said
    for each in (run, again):
        handed, asked = (span for span in spans_of(each) if not span.parent)
        assert [outline(child) for child in handed.children] == [
            {"invoke_agent desk": [STEPS[0], "handoff to expert"]},
            {"invoke_agent expert": [STEPS[0]]},
        ]
        ask = asked.children[0].children[1]
        assert outline(ask) == {"execute_tool ask": [{"invoke_agent guide": STEPS}]}


async def test_an_error_that_goes_to_the_model_is_shown(wb):
    agent = agent_with(function_tool(weather_tool(lambda: 1 / 0)))
    with wb.record("live") as run:
        await Runner.run(agent, "Oslo")
    with wb.replay(run) as again:
        await Runner.run(agent, "Oslo")
    assert spans_of(run, "tool")[0].error.type == "ZeroDivisionError"
    assert run.summary().errors == again.summary().errors == 1


async def test_a_fork_overrides_a_tool(wb):
    agent = agent_with(function_tool(weather_tool()))
    with wb.record("live") as run:
        await Runner.run(agent, "Oslo")
    _, tool, last = wb.effects(run).span_id
    with wb.replay(run, overrides={tool: "sun"}, fork_at=last):
        assert (await Runner.run(agent, "Oslo")).final_output == "Answer 3 to sun"


async def test_spans_that_are_open_at_undo_still_end(wb):
    await Runner.run(agent_with(function_tool(weather_tool(wb.instrument().undo))), "Oslo")
    assert [span.status() for span in spans_of(wb.run)] == ["ok"] * 4


@pytest.mark.parametrize("instrumented", [True, False])
@pytest.mark.parametrize("switch", ["config", "dict", "environment"])
@pytest.mark.parametrize("stream", [True, False])
async def test_spans_hold_no_content_that_the_sdk_is_told_to_leave_out(
    wb, monkeypatch, instrumented, switch, stream
):
    def weather(city: str) -> str:
        raise ValueError(f"No station in {city}")

    off = {"trace_include_sensitive_data": False}
    config = {"config": RunConfig(**off), "dict": off}.get(switch)
    if switch == "environment":
        monkeypatch.setenv("OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA", "0")
    if not instrumented:
        wb.instrument().undo()
    agent = agent_with(function_tool(weather))

    async def talk():
        if not stream:
            return (await Runner.run(agent, "Oslo", run_config=config)).final_output
        result = Runner.run_streamed(agent, "Oslo", run_config=config)
        async for _ in result.stream_events():
            pass
        return result.final_output

    with wb.record("live", http=True) as run:
        answer = await talk()
    with wb.replay(run) as again:
        assert await talk() == answer
    for each in (run, again):
        records = [r for r in each.reader.read(each.id) if type(r).__name__.startswith("Span")]
        assert len(spans_of(each, "llm")) == 2
        assert [r for r in records if "Oslo" in repr(r) or "Answer" in repr(r)] == []


async def test_a_call_that_a_guardrail_rejects_shows_its_arguments(wb):
    @agents.tool_input_guardrail
    def no(_):
        return agents.ToolGuardrailFunctionOutput.reject_content("Not there.")

    await Runner.run(agent_with(function_tool(weather_tool(), tool_input_guardrails=[no])), "Oslo")
    assert wb.run.spans(kind="tool")[["input", "output"]].values.tolist() == [
        [{"city": "Oslo"}, "Not there."]
    ]
