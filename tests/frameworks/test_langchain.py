import itertools

import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel, GenericFakeChatModel
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from tests.frameworks.programs import ASKED, CLAUDE, GPT, answer_of, outline, spans_of, weather_tool
from workbench import Workbench


def counting_model():
    return GenericFakeChatModel(messages=(f"Answer number {n}" for n in itertools.count(1)))


async def test_own_spans_nest_in_parallel_nodes(wb):
    def node(name):
        async def run(state):
            with wb.span(f"in {name}"):
                return {"messages": [await ChatOpenAI(model=GPT).ainvoke(name)]}

        return run

    graph = StateGraph(MessagesState)
    for name in "ab":
        graph.add_node(name, node(name)).add_edge(START, name)
    with wb.span("outer"):
        await graph.compile(name="both").ainvoke({"messages": []})
    outer, both, *_ = spans_of(wb.run)
    nodes = [{name: [{f"in {name}": [f"chat {GPT}"]}]} for name in "ab"]
    assert (outline(outer), both.kind) == ({"outer": [{"both": nodes}]}, "agent")


async def test_a_streams_reader_is_not_within_its_span(wb):
    model = ChatAnthropic(model=CLAUDE)
    chain = ChatPromptTemplate([("user", "{city}")]) | model
    for _ in model.stream("Oslo"):
        with wb.span("read"):
            pass
    async for _ in chain.astream({"city": "Oslo"}):
        with wb.span("read"):
            pass
    assert {span.parent for span in spans_of(wb.run) if span.name == "read"} == {None}
    assert [bool(span.parent) for span in spans_of(wb.run, "llm")] == [False, True]
    assert wb.run.summary().input_tokens == 2000


def test_the_users_callbacks_hear_the_same_in_a_replay(wb):
    class Listener(BaseCallbackHandler):
        def on_tool_end(self, output, **_):
            heard.append(output.content)

        def on_llm_end(self, response, **_):
            heard.append(response.generations[0][0].text)

    heard, agent = [], create_agent(ChatOpenAI(model=GPT), [weather_tool()])
    with wb.record("live") as run:
        agent.invoke({"messages": ASKED}, {"callbacks": [Listener()]})
    with wb.replay(run):
        agent.invoke({"messages": ASKED}, {"callbacks": [Listener()]})
    assert heard == ["", "rain", "Answer 2 to rain"] * 2


async def test_a_model_without_an_sdk_is_traced_and_replayed(wb):
    model = counting_model()

    async def talk():
        return [
            model.invoke("a").text,
            (await model.ainvoke("b")).text,
            "".join(chunk.text for chunk in model.stream("c")),
            "".join([chunk.text async for chunk in model.astream("d")]),
        ]

    with wb.record("live") as run:
        said = await talk()
    calls = spans_of(run)
    assert [answer_of(run, call) for call in calls] == said
    assert "".join(calls[2].streamed) == "Answer number 3"
    with wb.replay(run) as again:
        assert await talk() == said
    assert again.report().matched
    with wb.replay(run, overrides={calls[0].id: "One", calls[3].id: "Four"}):
        assert await talk() == ["One", *said[1:3], "Four"]


def test_an_interrupt_is_no_error_and_replays(wb):
    executed = []

    @tool
    def book(city: str) -> str:
        """Book a trip."""
        executed.append(city)
        return interrupt(f"Book {city}?")

    def talk():
        agent = create_agent(ChatOpenAI(model=GPT), [book], checkpointer=InMemorySaver())
        config = {"configurable": {"thread_id": 1}}
        (asked,) = agent.invoke({"messages": ASKED}, config)["__interrupt__"]
        return asked.value, agent.invoke(Command(resume="booked"), config)["messages"][-1].text

    with wb.record("live") as run:
        assert talk() == ("Book Oslo?", "Answer 2 to booked")
    with wb.replay(run):
        assert talk() == ("Book Oslo?", "Answer 2 to booked")
    assert (run.summary().errors, len(executed)) == (0, 2)


def test_a_tools_error_is_shown_and_replayed(wb):
    broken = tool(weather_tool(lambda: 1 / 0))
    with wb.record("live") as run, pytest.raises(ZeroDivisionError):
        broken.invoke({"city": "Oslo"})
    with wb.replay(run) as again, pytest.raises(ZeroDivisionError):
        broken.invoke({"city": "Oslo"})
    assert [spans_of(each)[0].error.type for each in (run, again)] == ["ZeroDivisionError"] * 2


def test_undo_puts_langchain_back(exporter):
    from langchain_core.tracers.context import _configure_hooks

    before = BaseChatModel.stream, list(_configure_hooks)
    wb = Workbench()
    instrumentation = wb.instrument()
    assert (BaseChatModel.stream, _configure_hooks) != before
    instrumentation.undo()
    assert (BaseChatModel.stream, _configure_hooks) == before


async def test_a_stream_of_events_is_one_span_and_replays(wb):
    async def talk():
        model = ChatOpenAI(model=GPT)
        stream = await model.astream_events("Oslo", version="v3")
        return str(model.stream_events("Oslo", version="v3").text), await stream.text

    with wb.record("live") as run:
        said = await talk()
    with wb.replay(run):
        assert await talk() == said
    assert [outline(span) for span in spans_of(run)] == [f"chat {GPT}"] * 2
