"""Agents that know nothing of Workbench, against a loopback model that repeats one tool call."""

import asyncio
import json
import threading

import agents
import openai
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from tests.support import model_server
from tests.support.model_server import ModelServer
from workbench import EscalateToUser, HealingConfig, HookAbortError, Parallel

GPT = "gpt-4o-mini"
ASKED = {"messages": [{"role": "user", "content": "Oslo"}]}


async def pydantic(tool):
    return (await pydantic_ai.Agent(f"openai-chat:{GPT}", tools=[tool]).run("Oslo")).output


async def openai_agents(tool):
    model = agents.OpenAIChatCompletionsModel(GPT, openai.AsyncOpenAI())
    agent = agents.Agent("guide", model=model, tools=[agents.function_tool(tool)])
    return (await agents.Runner.run(agent, "Oslo")).final_output


async def langgraph(tool):
    return (await create_agent(ChatOpenAI(model=GPT), [tool]).ainvoke(ASKED))["messages"][-1].text


async def langgraph_blocking(tool):
    return create_agent(ChatOpenAI(model=GPT), [tool]).invoke(ASKED)["messages"][-1].text


each_framework = pytest.mark.parametrize(
    ("run", "is_async"),
    [
        (pydantic, True),
        (pydantic, False),
        (openai_agents, True),
        (openai_agents, False),
        (langgraph, True),
        (langgraph, False),
        (langgraph_blocking, False),
    ],
    ids=lambda each: getattr(each, "__name__", "async" if each else "sync"),
)


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """It asks for the weather until it hears anything but rain, and then repeats what it heard."""

    def reply(body, number):
        last = body["messages"][-1]
        if last["role"] == "tool" and last["content"] != "rain":
            return [last["content"]], None
        return [], (f"call_{len(body['messages'])}", "weather", {"city": "Oslo"})

    monkeypatch.setattr(model_server, "_reply", reply)
    agents.set_trace_processors([])
    with ModelServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def weather_tool(is_async, calls, answer="rain"):
    def weather(city: str) -> str:
        """Tell the weather."""
        calls.append(city)
        return answer

    async def weather_async(city: str) -> str:
        """Tell the weather."""
        return weather(city)

    weather_async.__name__ = "weather"
    return weather_async if is_async else weather


def marked_spans(run):
    spans = run.spans().set_index("span_id")
    return spans.loc[run.events().query("event_type == 'healing.action'").span_id]


@each_framework
async def test_a_looping_agent_is_stopped_and_so_is_its_replay(wb, server, run, is_async):
    wb.instrument()
    calls = []
    tool = weather_tool(is_async, calls)
    async with wb.with_healing():
        with wb.record("first", http=True) as first, pytest.raises(HookAbortError, match="4 times"):
            await run(tool)
        with wb.replay(first) as again, pytest.raises(HookAbortError, match="4 times"):
            await run(tool)
    assert (len(calls), len(server.requests)) == (3, 4)
    for each in (first, again):
        assert marked_spans(each)[["kind", "status"]].values.tolist() == [["tool", "error"]]


@each_framework
async def test_a_stalled_tool_is_cancelled_and_the_model_is_told(wb, heard, run, is_async):
    wb.instrument()
    release, cancelled = threading.Event(), []

    def weather(city: str) -> str:
        """Tell the weather."""
        return str(release.wait())

    async def weather_async(city: str) -> str:
        """Tell the weather."""
        try:
            return await asyncio.Future()
        except asyncio.CancelledError:
            cancelled.append(city)
            raise

    weather_async.__name__ = "weather"
    try:
        async with wb.with_healing(HealingConfig(stall_timeout_s=0.2, poll_interval_s=0.01)):
            answer = await run(weather_async if is_async else weather)
    finally:
        release.set()
    assert ("The call of weather stalled, and was cancelled." in answer) is is_async
    assert "may still take effect" in answer
    assert cancelled == (["Oslo"] if is_async else [])
    assert [each["cancelled"] for each in heard("action")] == [True]
    assert marked_spans(wb.run)[["kind", "status"]].values.tolist() == [["tool", "error"]]


@pytest.mark.parametrize("run", [pydantic, openai_agents, langgraph])
async def test_an_escalation_reaches_the_model_also_without_instrumenting(wb, run):
    calls = []
    async with wb.with_healing(policy=lambda _: EscalateToUser("Try another city?")):
        answer = await run(weather_tool(True, calls))
    assert json.loads(answer) == {"escalation_question": "Try another city?"}
    assert len(calls) == 3


@pytest.mark.parametrize("run", [pydantic, openai_agents, langgraph])
async def test_separate_runs_that_make_the_same_call_are_no_loop(wb, heard, run):
    wb.instrument()
    async with wb.with_healing(HealingConfig(loop_threshold_k=1)):
        answers = [await run(weather_tool(True, [], "sun")) for _ in range(2)]
    assert (answers, heard("detection")) == (["sun"] * 2, [])


async def test_only_the_agent_that_loops_is_stopped(wb):
    steps = [lambda _, w=word: pydantic(weather_tool(True, [], w)) for word in ("rain", "sun")]
    async with wb.with_healing():
        result = await Parallel(steps).run(None)
    assert (type(result.errors[0]), result.outputs[1]) == (HookAbortError, "sun")


async def test_a_tool_that_also_reports_on_the_bus_counts_once(wb):
    wb.instrument()
    calls = []

    async def weather(city: str) -> str:
        wb.emit("tool.before", tool_name="weather", args={"city": city})
        calls.append(city)
        wb.emit("tool.after", tool_name="weather")
        return "rain"

    async with wb.with_healing():
        with pytest.raises(HookAbortError):
            await pydantic(weather)
    assert len(calls) == 3


async def test_a_stall_replays_and_stops_nobody_else(wb, server):
    async def weather(city: str) -> str:
        return await asyncio.Future()

    async with wb.with_healing(HealingConfig(stall_timeout_s=0.1, poll_interval_s=0.01)):
        with wb.record("first") as first:
            answer = await pydantic(weather)
        with wb.replay(first):
            assert await pydantic(weather) == answer
        assert wb.effect(str)(1) == "1"
    assert len(server.requests) == 2


@each_framework
async def test_an_agent_that_polls_a_job_goes_on(wb, monkeypatch, heard, run, is_async):
    def reply(body, number):
        if body["messages"][-1].get("content") == "100%":
            return ["done"], None
        return [], (f"call_{len(body['messages'])}", "weather", {"city": "Oslo"})

    monkeypatch.setattr(model_server, "_reply", reply)
    calls = []

    def weather(city: str) -> str:
        """Tell the weather."""
        calls.append(city)
        return f"{20 * len(calls)}%"

    async def weather_async(city: str) -> str:
        """Tell the weather."""
        return weather(city)

    weather_async.__name__ = "weather"
    async with wb.with_healing():
        assert await run(weather_async if is_async else weather) == "done"
    assert heard("detection") == []


def test_a_program_ends_while_the_thread_of_its_stalled_tool_goes_on(wb):
    release = threading.Event()

    def weather(city: str) -> str:
        return str(release.wait())

    try:
        with wb.with_healing(HealingConfig(stall_timeout_s=0.1, poll_interval_s=0.01)):
            with wb.record("first") as first:
                answer = asyncio.run(pydantic(weather))
            with wb.replay(first):
                assert asyncio.run(pydantic(weather)) == answer
    finally:
        release.set()
    assert "can't be stopped. It may still take effect." in answer


def test_the_stall_of_a_sync_langgraph_tool_replays(wb):
    wb.instrument()
    release, calls = threading.Event(), []

    def weather(city: str) -> str:
        """Tell the weather."""
        return str(calls.append(city) or release.wait())

    try:
        with wb.with_healing(HealingConfig(stall_timeout_s=0.1, poll_interval_s=0.01)):
            with wb.record("first", http=True) as first:
                answer = asyncio.run(langgraph(weather))
            with wb.replay(first):
                assert asyncio.run(langgraph(weather)) == answer
    finally:
        release.set()
    assert calls == ["Oslo"]
