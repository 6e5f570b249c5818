"""Threads, sessions and caches: a replay has them as they were, and leaves the real ones alone."""

import uuid

import agents
import openai
import pytest
import requests
from langchain.agents import create_agent
from langchain_core.caches import InMemoryCache
from langchain_core.language_models import GenericFakeChatModel
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

from tests.frameworks.programs import GPT, spans_of, weather_tool
from workbench import ReplayError, ReplayMiss

THREAD = {"configurable": {"thread_id": "1"}}


def say(agent, text):
    return agent.invoke({"messages": [("user", text)]}, THREAD)["messages"]


def texts(messages):
    return [each.text for each in messages]


def test_one_turn_of_a_thread_replays_from_the_state_that_it_had(wb, server):
    agent = create_agent(ChatOpenAI(model=GPT), checkpointer=InMemorySaver())
    say(agent, "One")
    with wb.record("two turns") as run:
        first = texts(say(agent, "Two") + say(agent, "Three"))
    say(agent, "Four")
    before = list(agent.get_state_history(THREAD))
    with wb.replay(run) as again:
        assert texts(say(agent, "Two") + say(agent, "Three")) == first
        assert len(agent.get_state(THREAD).values["messages"]) == 6
    assert again.report().matched
    with wb.replay(run, fork_at=spans_of(run)[0].id):
        say(agent, "Zwei")
        assert texts(say(agent, "Drei"))[::2] == ["One", "Zwei", "Drei"]
    assert list(agent.get_state_history(THREAD)) == before


def refunding(paid):
    def refund(order: str) -> str:
        """Refund an order."""
        if interrupt("Sure?") != "yes":
            return "refused"
        paid.append(order)
        return "paid"

    return create_agent(ChatOpenAI(model=GPT), [refund], checkpointer=InMemorySaver())


def resume(agent, answer):
    return agent.invoke(Command(resume=answer), THREAD)["messages"][-1].text


def test_a_tool_that_is_resumed_with_another_answer_is_a_miss(wb):
    agent = refunding(paid := [])
    with wb.record("refund") as run:
        say(agent, "A7")
        first = resume(agent, "yes")
    assert run.summary().errors == 0
    with wb.replay(run) as again:
        say(agent, "A7")
        assert resume(agent, "yes") == first
    with pytest.raises(ReplayMiss, match="resumed with"), wb.replay(run):
        say(agent, "A7"), resume(agent, "no")
    assert (paid, again.report().matched) == (["A7"], True)


def test_the_resuming_alone_replays(wb):
    agent = refunding(paid := [])
    say(agent, "A7")
    with wb.record("resumed") as run:
        first = resume(agent, "yes")
    with wb.replay(run) as again:
        assert resume(agent, "yes") == first
    assert (paid, again.report().matched) == (["A7"], True)


def test_an_interrupt_is_no_error_of_a_span_or_an_effect(wb):
    def ask(state):
        with wb.span("block"):
            wb.trace("traced")(wb.effect("effect")(lambda: interrupt("Sure?")))()

    say(
        StateGraph(MessagesState).add_node(ask).add_edge(START, "ask").compile(InMemorySaver()),
        "Hi",
    )
    assert {span.name: span.status() for span in spans_of(wb.run)}.items() >= dict.fromkeys(
        ("block", "traced", "effect"), "ok"
    ).items()


def test_a_graphs_own_node_that_runs_a_plain_function_is_refused(wb):
    model = ChatOpenAI(model=GPT).bind_tools([weather := weather_tool()])

    def act(state):
        asking = model.invoke(state["messages"])
        (call,) = asking.tool_calls
        result = {"role": "tool", "tool_call_id": call["id"], "content": weather(**call["args"])}
        return {"messages": model.invoke([*state["messages"], asking, result])}

    with wb.record("own") as run:
        say(StateGraph(MessagesState).add_node(act).add_edge(START, "act").compile(), "Oslo")
    with pytest.raises(ReplayError, match="tool 'weather'"):
        wb.replay(run)


async def test_a_session_of_the_agents_sdk_replays_from_what_it_held(wb):
    async def ask(text):
        return (await agents.Runner.run(agent, text, session=session)).final_output

    agent = agents.Agent(
        "guide", model=agents.OpenAIChatCompletionsModel(GPT, openai.AsyncOpenAI())
    )
    session = agents.SQLiteSession("1")
    await ask("One")
    with wb.record("two turns") as run:
        first = [await session.pop_item(), await ask("Two"), await ask("Three")]
    before = await session.get_items()
    with wb.replay(run) as again:
        assert [await session.pop_item(), await ask("Two"), await ask("Three")] == first
    assert (again.report().matched, await session.get_items()) == (True, before)


@pytest.mark.parametrize("was_warm", [True, False])
async def test_a_cache_is_as_warm_as_it_was(wb, server, was_warm):
    async def ask():
        return [model.invoke("Oslo").text, (await model.ainvoke("Oslo")).text]

    model = ChatOpenAI(model=GPT, cache=(cache := InMemoryCache()))
    if was_warm:
        model.invoke("Oslo")
    with wb.record("cached") as run:
        first = await ask()
    if was_warm:
        cache.clear()
    with wb.replay(run) as again:
        assert await ask() == first
    assert (again.report().matched, len(server.requests), bool(cache._cache)) == (
        True,
        1,
        not was_warm,
    )


async def test_a_model_on_neither_sdk_can_be_read_and_resent(wb):
    model = GenericFakeChatModel(messages=iter(["First", "Second"]))
    with wb.record("fake") as run:
        model.invoke([("system", "Be brief"), ("user", "Hi")])
    (span,) = wb.effects(run).span_id
    assert wb.model_call(run, span).messages == [("system", "Be brief"), ("user", "Hi")]
    resent = await wb.resend(run, span, edits={1: "Bye"})
    assert (resent.before.answer, resent.after.answer) == ("First", "Second")
    assert resent.after.messages[1].text == "Bye"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/completions", {"model": "davinci-002", "prompt": "Hi"}),
        (
            "/v1beta/models/gemini-2.5-flash:generateContent",
            {"contents": [{"parts": [{"text": "Hi"}]}]},
        ),
        (
            "/model/amazon.nova-lite-v1%3A0/converse-stream",
            {"messages": [{"content": [{"text": "Hi"}]}]},
        ),
        ("/api/chat", {"model": "llama3.2", "messages": [{"role": "user", "content": "Hi"}]}),
    ],
)
async def test_a_request_of_any_api_can_be_read_and_resent(wb, server, path, body):
    with wb.record("asked") as run:
        requests.post(server.url + path, json=body)
    (span,) = wb.effects(run).span_id
    resent = await wb.resend(run, span, edits={0: "Bye"})
    assert resent.before.messages == [("user", "Hi")]
    assert (resent.before.answer, resent.after.answer) == ("Answer 1 to Hi", "Answer 2 to Bye")


def test_savers_stores_and_deleting_are_as_they_were(wb):
    def note(state, *, store):
        store.put(("notes",), str(uuid.uuid4()), {"seen": len(state["messages"])})
        return {"messages": [("ai", str([each.value for each in store.search(("notes",))]))]}

    def program():
        told = [texts(say(graph, "Hi")) for graph in graphs]
        history = len(list(graphs[0].get_state_history(THREAD)))
        graphs[0].checkpointer.delete_thread("1")
        return told, history, texts(say(graphs[0], "Anew"))

    store, builder = (
        InMemoryStore(),
        StateGraph(MessagesState).add_node(note).add_edge(START, "note"),
    )
    graphs = [builder.compile(InMemorySaver(), store=store) for _ in range(2)]
    with wb.record("graphs") as run:
        first = program()
    with wb.replay(run) as again:
        assert program() == first
    assert (again.report().matched, len(store.search(("notes",)))) == (True, 3)
