import asyncio
import functools
import sys
import threading
import types
from contextlib import suppress
from pathlib import Path

import agents
import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic_ai import Agent
from pydantic_evals.evaluators import Contains

from workbench.calls.errors import Halt
from workbench.values.reach import reached_from

CASES = [{"id": f"n{n}", "input": n} for n in range(3)]
SOURCE = """
import asyncio, prompts
CONFIG, SHOTS, HEAT, API_KEY = {"model": "small"}, ["one"], 0.2, "first"
output, calls = 1, []

class Clerk:
    def run(self, n):
        return n + 1

async def task(n, top=5):
    calls.append(n)
    if n == 1 and stop.is_due():
        await asyncio.Future()
    return [CONFIG, SHOTS, HEAT, API_KEY, prompts.SYSTEM, Clerk().run(n), n > 9 and n.output]
"""


@pytest.fixture
def evaluate(wb, monkeypatch):
    """Defines the agent anew, and gives the cases that it was run on."""

    async def evaluate(old="", new="", *, stops=False, system="Be brief", size=1, **options):
        monkeypatch.setitem(sys.modules, "prompts", module := types.ModuleType("prompts"))
        module.SYSTEM, stuck = system, asyncio.Event()
        stop = types.ModuleType("sys")  # A library's, which is not looked into.
        stop.is_due = lambda: stops and not stuck.set()
        exec(SOURCE.replace(old, new), agent := {"__name__": "__main__", "stop": stop})
        task = functools.partial(agent["task"], top=size)
        options = {"scorers": [Contains("a")], "concurrency": 1, **options}
        work = asyncio.create_task(wb.evaluate(task, CASES, **options))
        if stops:
            await stuck.wait()
            work.cancel()
        await asyncio.wait([work])
        return agent["calls"]

    return evaluate


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"old": "small", "new": "large"}, "CONFIG['model']"),
        ({"old": '["one"]', "new": '["one", "two"]'}, "SHOTS"),
        ({"old": "0.2", "new": "0.9"}, "HEAT"),
        ({"old": "n + 1", "new": "n + 2"}, "Clerk.run"),
        ({"system": "Be kind"}, "prompts.SYSTEM"),
        ({"size": 2}, "top"),
        ({"scorers": [Contains("b")]}, "Contains.value"),
    ],
)
async def test_another_agent_or_judge_starts_anew(evaluate, capsys, change, named):
    await evaluate(stops=True)
    assert await evaluate(**change) == [0, 1, 2]
    assert f"{named} has changed" in capsys.readouterr().err


@pytest.mark.parametrize(
    "change", [("first", "second"), ("= 1, []", "= 2, []"), ("= 1, []", "= 1, [7]")]
)
async def test_a_new_key_a_log_or_a_stray_variable_is_no_other_agent(evaluate, change):
    await evaluate(stops=True)
    assert 0 not in await evaluate(*change)


@pytest.mark.parametrize(
    "make",
    [
        lambda prompt, tool: Agent("openai-chat:gpt-4o", instructions=prompt, tools=[tool]),
        lambda prompt, tool: agents.Agent(
            "a", instructions=prompt, tools=[agents.function_tool(tool)]
        ),
        lambda prompt, tool: create_agent(ChatOpenAI(), [tool], system_prompt=prompt),
    ],
    ids=["pydantic", "agents", "langgraph"],
)
def test_a_frameworks_agent_is_known_by_its_prompt_and_its_tools(server, make):
    def reached(prompt, fee):
        def price() -> int:
            """Tell the price."""
            return fee

        return reached_from(("agent", make(prompt, price)))

    assert reached("A", 1) == reached("A", 1) not in (reached("B", 1), reached("A", 2))


@pytest.mark.parametrize("place", ["dict", "file", "module", "artifact"])
async def test_a_prompt_is_followed_to_where_it_is_kept(wb, tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    state, stuck = {"prompt": "", "calls": 0}, asyncio.Event()
    write = {
        "dict": lambda text: state.update(prompt=text),
        "file": Path("prompt.md").write_text,
        "module": lambda text: Path("kept_prompts.py").write_text(f"SYSTEM = {text!r}"),
        "artifact": lambda text: wb.workspace.write("prompt.md", text),
    }[place]

    async def task(n):
        state["calls"] += 1
        if state["calls"] == 2:
            stuck.set()
            await asyncio.Future()
        with suppress(ImportError):
            import kept_prompts  # noqa: F401
        return state["prompt"], "prompt.md"

    write("Old")
    work = asyncio.create_task(wb.evaluate(task, CASES, concurrency=1))
    await stuck.wait()
    work.cancel()
    await asyncio.wait([work])
    write("New")
    await wb.evaluate(task, CASES)
    assert state["calls"] == 2 + len(CASES)


async def test_a_needless_restart_can_be_taken_back(wb, evaluate):
    await evaluate(stops=True)
    await evaluate("n == 1", "n == 0", stops=True)
    assert await evaluate("0.2", "0.9", resume=True) == [1, 2]


async def test_an_interrupt_stops_a_task_that_swallows_it(wb):
    async def stubborn(n):
        try:
            stuck.set()
            await asyncio.sleep(0 if n else 30)
        except BaseException:
            return "Sorry"

    stuck = asyncio.Event()
    work = asyncio.create_task(wb.evaluate(stubborn, CASES, concurrency=1))
    await stuck.wait()
    work.cancel()
    await asyncio.wait([work])
    assert (work.cancelled(), len(wb.experiments()[0].results())) == (True, 0)


async def test_an_interrupted_thread_makes_no_more_calls(wb):
    began, go_on, ended, seen = threading.Event(), threading.Event(), threading.Event(), []

    def task(n):
        began.set()
        go_on.wait(30)
        try:
            wb.effect("pay")(seen.append)("paid")
        except Halt:
            seen.append("stopped")
        ended.set()

    work = asyncio.create_task(wb.evaluate(task, CASES, concurrency=1))
    await asyncio.to_thread(began.wait, 30)
    work.cancel()
    await asyncio.wait([work])
    go_on.set()
    assert (ended.wait(30), seen) == (True, ["stopped"])
