import json

import pytest
from pydantic_ai import Agent

from workbench import ExperimentError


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
