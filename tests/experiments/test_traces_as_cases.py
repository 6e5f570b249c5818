import json
from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic_ai import Agent

from workbench import ExperimentError, ToolCall


@pytest.fixture
def ran():
    return []


@pytest.fixture
def agent(server, ran):
    def weather(city: str, days: int = 1) -> dict:
        """Tell the weather."""
        ran.append(city)
        return {"sky": f"rain {len(ran)}"}

    return Agent("openai-chat:gpt-4o", tools=[weather])


async def test_the_model_runs_live_and_tools_are_answered_from_the_run(wb, server, agent, ran):
    wb.instrument()
    server.turns = [("weather", {"city": "Oslo"}), "Wet"]
    with wb.record("production") as run:
        await agent.run("How is Oslo?")

    server.turns = [("weather", {"city": "Oslo", "days": 1}), "Rainy"]
    row = (await wb.evaluate(agent, [run])).results().iloc[0]
    assert (row.input, row.expected, row.output, ran) == ("How is Oslo?", "Wet", "Rainy", ["Oslo"])
    assert "rain 1" in json.dumps(server.requests[-1])

    server.turns = [("weather", {"city": "Bergen"}), ("weather", {"city": "Bergen"}), "Wetter"]
    error = (await wb.evaluate(agent, [run])).results().error[0]
    assert 'no call of \'weather\' with {"city":"Bergen"' in error
    assert ran == ["Oslo"]
    assert (await wb.evaluate(agent, [run], tools=["weather"])).results().output[0] == "Wetter"
    assert ran == ["Oslo", "Bergen"]


async def test_an_imported_log_joins_a_dataset(wb, server, agent, ran):
    function = {"name": "weather", "arguments": '{"city": "Oslo"}'}
    run = wb.load(
        [
            {"role": "user", "content": "How is Oslo?"},
            {
                "role": "assistant",
                "tool_calls": [{"id": "1", "type": "function", "function": function}],
            },
            {"role": "tool", "tool_call_id": "1", "content": "hail"},
            {"role": "assistant", "content": "Sunny"},
        ]
    )
    run.score("dataset: wrong", True, comment="Icy")
    server.turns = [("weather", {"city": "Oslo"}), "Icy"]
    row = (await wb.evaluate(agent, wb.dataset("wrong"))).results().iloc[0]
    assert (row.input, row.expected, row.output, ran) == ("How is Oslo?", "Icy", "Icy", [])
    assert server.requests[-1]["messages"][-1]["content"] == "hail"
    with pytest.raises(ExperimentError, match="There are: wrong"):
        wb.dataset("right")


async def test_a_swallowed_miss_still_fails_the_trial(wb):
    pay = wb.effect("pay")(lambda amount: amount)

    def careless(amount):
        try:
            return pay(amount + 1)
        except Exception:
            return "Done"

    with wb.record("production") as run:
        wb.trace("agent")(lambda amount: pay(amount))(5)
    row = (await wb.evaluate(careless, run)).results().iloc[0]
    assert (row.input, row.output, row.error[:10]) == (5, None, "ReplayMiss")


@pytest.mark.parametrize("around", ["agent", "step"])
async def test_traced_tools_and_other_effects_are_answered_and_the_model_runs(wb, ran, around):
    def noting(name, decorator, kind, result):
        return decorator(name, kind=kind)(lambda order, **more: ran.append(name) or result)

    calls = [
        noting("refund", wb.trace, "tool", "paid"),
        noting("log", wb.trace, "tool", None),
        noting("search", wb.effect, "retriever", "found"),
        noting("mail", wb.effect, "step", "sent"),
        noting("think", wb.effect, "llm", "done"),
    ]
    task = wb.effect("task", kind=around)(lambda order: [call(order, note="n") for call in calls])
    with wb.record("production") as run:
        wb.trace("request")(lambda order: task(order))("A1")
    ran.clear()
    row = (await wb.evaluate(task, run)).results().iloc[0]
    assert (row.output, ran) == (["paid", None, "found", "sent", "done"], ["think"])
    missed = (await wb.evaluate(lambda _: calls[0]("B2"), run)).results().error[0]
    assert ("tools=['refund']" in missed, ran) == (True, ["think"])


@pytest.fixture
def counted(wb, ran):
    """A task whose tools are alike in name, nested, and asked the same twice. With its run."""

    class Orders:
        @wb.effect
        def get(self, id):
            ran.append(id)
            return f"order {len(ran)}"

    class Users:
        @wb.effect
        def get(self, id):
            ran.append(id)
            return "user"

    def get(id):
        return ToolCall("get", {"id": id}).run(lambda: Orders().get(id))

    with wb.record("production") as run:
        wb.trace("agent")(lambda id: [get(id), get(id)])(1)
    with wb.record("two kinds") as other:
        wb.trace("agent")(lambda id: [Orders().get(id), Users().get(id)])(1)
    ran.clear()
    return SimpleNamespace(get=get, users=Users(), run=run, other=other)


async def test_a_tool_gets_its_own_answers_in_order_at_each_attempt(wb, server, ask, counted):
    def task(id):
        return [counted.get(id), ask(id) and counted.get(id)]

    server.failures = [429]
    assert (await wb.evaluate(task, counted.run)).results().output[0] == ["order 1", "order 2"]
    assert (await wb.evaluate(counted.users.get, counted.other)).results().output[0] == "user"


async def test_tools_stay_answered_when_the_cases_are_picked_or_saved(wb, counted, ran, tmp_path):
    counted.run.score("dataset: some", True)
    (cases := wb.dataset("some")).save(tmp_path / "some.jsonl")
    for picked in (cases[:1], list(cases), cases.to_frame(), tmp_path / "some.jsonl"):
        assert ((await wb.evaluate(counted.get, picked)).results().output[0], ran) == (
            "order 1",
            [],
        )


@pytest.mark.parametrize(
    "make",
    [
        lambda: Agent("openai-chat:gpt-4o", system_prompt="Be brief"),
        lambda: create_agent(ChatOpenAI(model="gpt-4o"), system_prompt="Be brief"),
    ],
    ids=["pydantic", "langgraph"],
)
async def test_an_agent_is_given_a_conversation_up_to_its_open_question(wb, server, make):
    said = [("user", "Hi"), ("assistant", "Hello"), ("user", "Oslo?")]
    run = wb.load([{"role": role, "content": text} for role, text in said])
    row = (await wb.evaluate(make(), run)).results().iloc[0]
    assert (row.output, row.expected) == ("Answer 1 to Oslo?", None)
    sent = [(each["role"], each["content"]) for each in server.requests[0]["messages"]]
    assert sent == [("system", "Be brief"), *said]
