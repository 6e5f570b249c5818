import asyncio
import json
import random
from contextlib import suppress

import httpx2
import pytest
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.support.model_server import ModelServer
from workbench import BudgetExceeded, ReplayError, ReplayMiss, Workbench

CALL_USD = 0.0035


@pytest.fixture
def wb():
    with Workbench() as workbench:
        yield workbench


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


def record(wb, task, **options):
    with wb.record("job", **options) as run:
        task()
    return run, list(wb.effects(run).span_id)


def chain(wb, bad, calls=6, afresh=lambda step: "good"):
    """A task whose call `bad` goes wrong the first time."""
    made = set()

    @wb.effect("think", kind="llm")
    def think(step):
        if step in made:
            return afresh(step)
        made.add(step)
        return "bad" if step == bad else "good"

    return lambda: [think(step) for step in range(calls)]


def is_good(said):
    return "bad" not in said


class Clerk:
    """A Pydantic AI agent that looks up three pages, and whose model may then keep to a slip."""

    def __init__(self, server, bad, model="gpt-4o"):
        self.looked_up, self.slips = [], {bad}
        provider = OpenAIProvider(f"{server.url}/v1", "test-key")
        self.agent = Agent(OpenAIChatModel(model, provider=provider))
        server.replies += [self.reply] * 500

        @self.agent.tool_plain
        def look_up(page: int) -> str:
            self.looked_up.append(page)
            return f"Page {page}"

    def reply(self, body):
        said = [message for message in body["messages"] if message["role"] == "assistant"]
        step = len(said)
        slipped = step in self.slips or any(each["content"] == "refund 90" for each in said)
        self.slips.discard(step)
        message = {"role": "assistant", "content": "refund 90" if slipped else "refund 9"}
        if step < 3:
            function = {"name": "look_up", "arguments": json.dumps({"page": step})}
            message["tool_calls"] = [{"id": f"c{step}", "type": "function", "function": function}]
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
        head = {"id": "1", "object": "chat.completion", "created": 1, "model": body["model"]}
        return {**head, "choices": [choice], "usage": usage}

    async def __call__(self):
        return (await self.agent.run("Refund order 7")).output

    async def record(self, wb):
        with wb.record("refund") as run:
            assert await self() == "refund 90"
        return run


@pytest.mark.parametrize("bad", [1, 3])
async def test_a_frameworks_model_call_is_blamed_and_no_tool_runs(wb, server, bad):
    run = await (clerk := Clerk(server, bad)).record(wb)
    found = await wb.blame(run, clerk, passed="refund 9".__eq__)

    assert found.span_id == run.spans(kind="llm").span_id.iloc[bad]
    assert found.confidence >= 0.95
    assert clerk.looked_up == [0, 1, 2]
    assert f"(suspect {bad + 1} of 4) decided the failure" in repr(found)
    assert found.passing_fork.transcript().text.iloc[-1] == "refund 9"
    assert found.passing_fork.summary().served_calls == bad
    assert set(wb.runs(score={"passed": True})) == {f.run for f in found.forks if f.passed}
    (mark,) = run.annotations().itertuples()
    assert (mark.name, mark.label) == ("blame", found.span_id)
    passing, failing, _, bars = found.plot().data
    assert max(passing.x) == bad + 1 < min(failing.x)
    assert len(passing.x) + len(failing.x) == len(found.forks)
    assert bars.y[bad] == found.confidence


@pytest.mark.parametrize("around", [False, True], ids=["its own", "a recording's"])
async def test_one_budget_covers_all_forks_even_if_the_task_swallows_it(wb, server, around):
    run = await (clerk := Clerk(server, 1)).record(wb)
    server.requests.clear()

    async def task():
        with suppress(BudgetExceeded):
            return await clerk()

    limit = 2.5 * CALL_USD
    with suppress(BudgetExceeded), wb.record("all", max_cost_usd=limit if around else None):
        own = None if around else limit
        found = await wb.blame(run, task, passed="refund 9".__eq__, max_cost_usd=own)
    assert len(server.requests) == 3
    assert found.span_id is None
    assert "budget of $0.00875" in found.stopped
    assert found.forks[-1].passed is None
    assert "BudgetExceeded" in found.forks[-1].reason


@pytest.mark.parametrize(
    ("model", "limit", "requests", "why"), [("own", 5, 1, "unknown"), ("gpt-4o", 0, 0, "spent")]
)
async def test_a_budget_that_cannot_be_kept_stops_it(wb, server, model, limit, requests, why):
    run = await (clerk := Clerk(server, 1, model)).record(wb)
    server.requests.clear()
    found = await wb.blame(run, clerk, passed="refund 9".__eq__, max_cost_usd=limit)
    assert len(server.requests) == requests
    assert found.span_id is None
    assert why in repr(found)


async def test_the_budget_covers_a_model_that_judges(wb, server):
    run = await (clerk := Clerk(server, 1)).record(wb)
    server.requests.clear()

    async def judge(output):
        await clerk()
        return False

    found = await wb.blame(run, clerk, passed=judge, max_cost_usd=3.5 * CALL_USD)
    assert (len(server.requests), len(found.forks)) == (4, 1)


async def test_a_noisy_call_among_30_is_found(wb):
    rng = random.Random(0)
    task = chain(wb, 17, 30, lambda step: "bad" if step == 17 and rng.random() < 0.2 else "good")
    run, ids = record(wb, task)
    found = await wb.blame("job", task, passed=is_good)
    assert (found.run, found.span_id) == (run, ids[17])
    assert len(found.forks) <= 30


async def test_when_it_blames_nothing_it_says_why_and_the_mark_goes(wb):
    run, _ = record(wb, task := chain(wb, 2))
    assert (await wb.blame(run, task, passed=is_good)).span_id
    coin = iter([False, *[True] * 60])
    for why, options in {
        "no fork passed": {"passed": lambda said: False},
        "replay of the run passes": {"passed": lambda said: True},
        "passes at times": {"passed": lambda said: next(coin)},
        "evidence is thin": {"passed": is_good, "max_forks": 4},
    }.items():
        found = await wb.blame(run, task, **options)
        assert (found.span_id, found.passing_fork) == (None, None)
        assert why in repr(found)
        assert list(run.annotations().label) == ["nothing"]
    assert len(found.forks) == 4


class Shop:
    """The price is wrong the first time, or else the model's sum is."""

    def __init__(self, wb, wrong, url=None):
        self.ran = []
        self.plan = wb.effect("plan", kind="llm")(lambda: "tea")
        self.total = wb.effect("total", kind="llm")(lambda usd: usd * self.factor("total", wrong))

        @wb.effect("price")
        def price(item):
            if url:
                httpx2.post(url, trust_env=False)
            return 9 * self.factor("price", wrong)

        self.price = price
        self.refund = wb.effect("refund")(lambda usd: self.factor("refund", wrong) * usd)

    def factor(self, name, wrong):
        self.ran.append(name)
        return 10 if name == wrong and self.ran.count(name) == 1 else 1

    def quote(self):
        return self.total(self.price(self.plan()))

    def pay(self):
        return self.refund(self.quote())


@pytest.mark.parametrize("tools", ["serve", ["price"]])
async def test_a_fork_that_needs_a_forbidden_tool_counts_for_neither_side(wb, tools):
    run, _ = record(wb, (shop := Shop(wb, "total")).pay)
    found = await wb.blame(run, shop.pay, passed=lambda usd: usd == 9, max_forks=8, tools=tools)
    assert shop.ran.count("refund") == 1
    assert found.span_id is None
    assert {fork.passed for fork in found.forks if fork.span_id} == {None}
    assert "  needed the tool 'refund', which may not run" in repr(found)


@pytest.mark.parametrize("tools", ["run", None, ["price"]])
async def test_a_tool_that_may_run_does_so_only_from_the_fork_on_and_is_blamed(wb, server, tools):
    run, ids = record(wb, (shop := Shop(wb, "price", f"{server.url}/price")).quote, http=True)
    found = await wb.blame(run, shop.quote, passed=lambda usd: usd == 9, tools=tools)
    assert found.span_id == ids[1]
    assert len(server.others) == 1 + sum(fork.span_id in ids[:2] for fork in found.forks)


@pytest.mark.parametrize("tools", ["run", ["clock"]])
async def test_a_tool_with_no_recorded_result_has_to_be_let_run(wb, tools):
    clock, think = wb.trace("clock", kind="tool")(lambda: 12), chain(wb, 1, 3)
    run, ids = record(wb, task := lambda: clock() and think())
    with pytest.raises(ReplayError, match="no recorded result for the tool 'clock'"):
        await wb.blame(run, task, passed=is_good)
    assert (await wb.blame(run, task, passed=is_good, tools=tools)).span_id == ids[1]


@pytest.mark.parametrize("is_block", [False, True])
async def test_a_traced_tool_that_only_forks_call_is_held_back_or_ends_the_search(wb, is_block):
    paid, think = [], chain(wb, 0, 1)

    def block():
        with wb.span("refund", kind="tool"):
            paid.append(1)

    refund = block if is_block else wb.trace("refund", kind="tool")(lambda: paid.append(1))
    run, _ = record(wb, task := lambda: is_good(think()) and not refund())
    found = await wb.blame(run, task, passed=bool, max_forks=6)
    assert paid == [1] * is_block
    assert ("a fork ran 'refund'" if is_block else "needed the tool 'refund'") in repr(found)


async def test_an_abort_ends_the_search_and_a_tool_that_nothing_called_is_named(wb):
    run, _ = record(wb, task := chain(wb, 1))
    with wb.breakpoint(handler=lambda pause: pause.abort()):
        found = await wb.blame(run, task, passed=is_good, tools=["no_such_tool"])
    assert (len(found.forks), found.stopped) == (2, "It stopped, because a fork was aborted.")
    assert "tools= names 'no_such_tool'" in repr(found)


async def test_a_bad_result_that_is_served_again_is_not_put_on_a_model(wb):
    run, _ = record(wb, (shop := Shop(wb, "price")).quote)
    found = await wb.blame(run, shop.quote, passed=lambda usd: usd == 9)
    assert found.span_id is None
    assert "If a tool gave a bad result (price), name it" in found.verdict


async def test_a_run_of_tools_alone_says_how_to_go_on(wb):
    run, _ = record(wb, task := wb.effect("roll")(lambda: 1))
    found = await wb.blame(run, task, passed=lambda roll: roll == 6)
    assert "Pass tools='run'" in repr(found)
    assert found.plot().layout.annotations[0].text == "No fork was made."


async def test_a_call_inside_another_and_beside_others_is_blamed(wb):
    slips = ["bad"]

    @wb.effect(kind="llm")
    async def think(step):
        await asyncio.sleep(0)
        return slips.pop() if step == 2 and slips else "good"

    @wb.effect(kind="agent")
    async def team():
        return await asyncio.gather(*map(think, range(4)))

    with wb.record("team") as run:
        await team()
    found = await wb.blame(run, team, passed=is_good)
    assert [call.span_id for call in found.suspects] == list(wb.effects(run).span_id[1:])
    assert found.span_id == found.suspects[2].span_id


async def test_the_runs_own_error_fails_a_fork_and_another_counts_for_neither_side(wb):
    outages = [ConnectionError("The provider is down")]

    def afresh(step):
        if outages:
            raise outages.pop()
        return "good"

    think = chain(wb, 2, afresh=afresh)

    def task():
        if "bad" in think():
            raise KeyError("bad")

    with suppress(KeyError), wb.record("job") as run:
        task()
    found = await wb.blame(run, task, passed=lambda _: True)
    assert found.span_id == wb.effects(run).span_id[2]
    assert "1  ConnectionError: The provider is down" in repr(found)


async def test_a_check_that_raises_on_a_fork_is_reported(wb):
    run, _ = record(wb, task := chain(wb, 2))
    found = await wb.blame(run, task, passed=lambda said: said.index("bad") < 0, max_forks=6)
    assert "the check raised ValueError" in repr(found)


async def test_what_cannot_work_is_refused_before_any_live_call(wb):
    live = []
    run, _ = record(wb, task := chain(wb, 2, afresh=live.append))
    for error, message, options in [
        (TypeError, "task is a function", {"task": "answer"}),
        (TypeError, "passed is a function", {"passed": True}),
        (ValueError, "max_forks", {"max_forks": 0}),
        (ValueError, "max_cost_usd", {"max_cost_usd": float("nan")}),
        (ValueError, "tools is", {"tools": "all"}),
        (ReplayError, "made 0 of 6 recorded calls and raised Zero", {"task": lambda: 1 / 0}),
        (ReplayMiss, "'think'", {"task": lambda: task() + task(), "max_cost_usd": 1}),
        (ZeroDivisionError, "zero", {"passed": lambda said: 1 / 0}),
    ]:
        with pytest.raises(error, match=message):
            await wb.blame(run, **{"task": task, "passed": is_good} | options)
    with pytest.raises(ReplayError, match="inside a replay"), wb.replay(run):
        await wb.blame(run, task, passed=is_good)
    assert live == []


async def test_cancelling_it_stops_a_task_that_never_awaits(wb):
    run, _ = record(wb, task := chain(wb, 2))
    blaming = asyncio.create_task(wb.blame(run, task, passed=is_good, max_cost_usd=1))
    await asyncio.sleep(0)
    blaming.cancel()
    with pytest.raises(asyncio.CancelledError):
        await blaming
    assert [each.status for each in wb.runs() if "blame" in each.name] == ["finished"] * 3
