import asyncio
import inspect
import threading
import traceback
from concurrent.futures import Future
from unittest import mock

import pytest

from workbench import HealingConfig, ToolCall, ToolStalledError, Workbench
from workbench.calls import chain
from workbench.calls.kinds import ChatCall
from workbench.calls.messages import Message, TextPart


def intercepting(added):
    stages = chain._features.entries
    return mock.patch.dict(stages, healing=chain._Link(lambda _: True, added))


def plain(n):
    return [n, n + 1]


async def coroutine(n):
    return [n, n + 1]


def generator(n):
    yield from (n, n + 1)


async def async_generator(n):
    yield n
    yield n + 1


async def outcome(given):
    if inspect.isasyncgen(given):
        return [item async for item in given]
    return list(await given if inspect.isawaitable(given) else given)


each_form = pytest.mark.parametrize("function", [plain, coroutine, generator, async_generator])


@pytest.fixture
def wb():
    with Workbench() as workbench:
        yield workbench


@each_form
async def test_an_interceptor_changes_the_call_that_is_made_and_recorded(wb, function):
    async def change(call, proceed):
        call.change({"n": 7})
        return await proceed()

    with intercepting(change):
        assert await outcome(wb.effect(function)(1)) == [7, 8]
    assert list(wb.effects().arguments) == [{"n": 7}]


@each_form
async def test_an_interceptor_answers_it(wb, function):
    with intercepting(lambda call, _: call.answer([5])):
        assert await outcome(wb.effect(function)(1)) == [5]
    assert list(wb.run.spans().output) == [[5]]


@each_form
@pytest.mark.parametrize("on", ["a thread", "a loop"])
async def test_an_interceptor_waits(wb, function, on):
    async def hold(call, proceed):
        decided = Future()
        threading.Timer(0.01, decided.set_result, [3]).start()
        awaited = decided if on == "a thread" else asyncio.sleep(0.01, 3)
        call.change({"n": await call.wait(awaited)})
        return await proceed()

    with intercepting(hold):
        assert await outcome(wb.effect(function)(1)) == [3, 4]


@pytest.mark.parametrize("function", [generator, async_generator])
async def test_proceeding_lasts_until_a_streams_end(wb, function):
    async def around(call, proceed):
        await proceed()
        seen.append("end")

    seen = []
    with intercepting(around):
        stream = wb.effect(function)(1)
        seen.append(await anext(stream) if inspect.isasyncgen(stream) else next(stream))
        await outcome(stream)
    assert seen == [1, "end"]


async def test_a_bare_await_in_a_sync_call_is_an_error_and_no_hang(wb):
    async def careless(call, proceed):
        await asyncio.Future()

    with intercepting(careless), pytest.raises(RuntimeError, match=r"call\.wait"):
        wb.effect(plain)(1)


def test_a_stop_iteration_is_raised_and_replayed_as_it_is(wb):
    first = wb.effect("first")(lambda items: next(iter(items)))
    with wb.record("live") as run, pytest.raises(StopIteration):
        first([])
    with wb.replay(run), pytest.raises(StopIteration):
        first([])
    assert "StopIteration" in run.spans().error[0]


def test_the_chain_stays_out_of_the_stack_and_of_tracebacks(wb):
    @wb.effect
    def down(n):
        return down(n - 1) if n else 1 / 0

    with pytest.raises(ZeroDivisionError):
        down(200)
    with pytest.raises(ZeroDivisionError) as caught:
        down(0)
    names = [frame.name for frame in traceback.extract_tb(caught.tb)]
    assert {"observe", "_chain", "invoke"}.isdisjoint(names)


def test_a_prompt_is_read_into_the_same_messages_from_any_shape():
    for content in ("Hi", [{"type": "text", "text": "Hi"}], [{"text": "Hi"}]):
        call = ChatCall("any", {"messages": [{"role": "user", "content": content}]})
        assert call.messages == [Message("user", [TextPart("Hi")])]


@pytest.mark.parametrize("inside", ["an agent", "a question", "nothing"])
async def test_a_tool_has_not_stalled_while_it_runs_an_agent_or_asks(wb, inside, stall_clock):
    async def spend(seconds):
        stall_clock.now += seconds
        await asyncio.sleep(0.03)  # The poller looks meanwhile.
        return "done"

    async def work():
        if inside == "a question":
            question = ChatCall("person", {"messages": []})
            question.operation, question.waits_for_person = None, True
            return await question.arun(lambda: spend(5))
        for _ in range(10 if inside == "an agent" else 1000):
            if inside == "an agent":
                ChatCall("model", {"messages": []}).run(str)
            await spend(0.5)
        return "done"

    async with wb.with_healing(HealingConfig(stall_timeout_s=1, poll_interval_s=0.01)):
        try:
            result = await ToolCall("delegate", {}).arun(work)
        except ToolStalledError:
            result = "stalled"
    assert result == ("stalled" if inside == "nothing" else "done")
