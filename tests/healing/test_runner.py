import asyncio
import contextlib
import threading
import time
from types import SimpleNamespace

import pytest
from opentelemetry import trace

from tests.support.waiting import TIMEOUT
from workbench import (
    Abort,
    AbortRun,
    Continue,
    Detection,
    EscalateToUser,
    EventBus,
    HealingConfig,
    HealingRunner,
    HookAbortError,
    Skip,
    ToolStalledError,
)
from workbench.healing.stalls import run_cancellable

IMPATIENT = HealingConfig(stall_timeout_s=0.02, poll_interval_s=0.005)
LOOPS_ONLY = HealingConfig(enable_stall=False)


def repeat(wb, times):
    for _ in range(times):
        wb.emit("tool.before", tool_name="search", args={"q": "x"})
        wb.emit("tool.after", tool_name="search")


async def until(condition):
    async with asyncio.timeout(TIMEOUT):
        while not condition():
            await asyncio.sleep(0.002)


class Once:
    """It waits between finding and remembering, as one that asks a model would."""

    name, fired = "once", False

    def subscribe(self, bus):
        pass

    async def signal(self):
        if self.fired:
            return None
        await asyncio.sleep(0.01)
        self.fired = True
        return Detection("once", summary="Something is off")


def test_the_configuration_picks_the_watchdogs_unless_some_are_given():
    def names(config, **options):
        return [each.name for each in HealingRunner(config, bus=EventBus(), **options).watchdogs]

    assert names(HealingConfig()) == ["stall", "loop"]
    assert names(HealingConfig(enable_stall=False, enable_regression=True)) == [
        "loop",
        "regression",
    ]
    assert names(HealingConfig(), watchdogs=[Once()]) == ["once"]
    assert HealingRunner(HealingConfig(), bus=EventBus()).model is None


async def test_watchdogs_listen_only_between_entry_and_exit(wb, heard):
    runner = wb.with_healing(LOOPS_ONLY)
    repeat(wb, 4)
    async with runner:
        repeat(wb, 3)
        assert await runner.hook.before_tool("search", {}, None) == Continue()
    repeat(wb, 4)
    assert [await each.signal() for each in runner.watchdogs] == [None]
    assert heard("detection") == []

    await runner.start()
    await runner.start()
    repeat(wb, 4)
    decision = await runner.hook.before_tool("search", {}, None)
    await runner.stop()
    await runner.stop()
    assert decision == Abort("search was called 4 times with the same arguments")
    assert asyncio.all_tasks() == {asyncio.current_task()}


@pytest.mark.parametrize("first", ["poller", "hook", "both"])
async def test_a_detection_is_one_event_and_one_action_whoever_sees_it(wb, heard, first):
    config = HealingConfig(poll_interval_s=60 if first == "hook" else 0.001)
    async with wb.with_healing(config, watchdogs=[Once()]) as runner:
        await until(lambda: first != "poller" or heard("action"))
        hooks = [runner.hook.before_tool("t", {}, None) for _ in range(3 if first == "both" else 1)]
        decisions = [*await asyncio.gather(*hooks), await runner.hook.before_tool("t", {}, None)]
    assert [each for each in decisions if each != Continue()] == [Abort("Something is off")]
    (detected,), (acted,) = heard("detection"), heard("action")
    assert detected["detection"]["severity"] == 0.5
    assert acted["detection"] == detected["detection"]
    assert acted["action"] == {"kind": "abort", "reason": "Something is off"}


async def test_a_watchdog_that_crashes_is_logged_and_skipped(wb, caplog):
    class Broken(Once):
        name = "broken"

        async def signal(self):
            raise OSError("bang")

    async with wb.with_healing(watchdogs=[Broken(), Once()]) as runner:
        assert await runner.hook.before_tool("t", {}, None) == Abort("Something is off")
    assert "'broken' crashed" in caplog.text


async def escalate(_):
    return EscalateToUser("Go on?")


@pytest.mark.parametrize(
    ("policy", "decision", "kind"),
    [
        (lambda _: AbortRun("mine"), Abort("mine"), "abort"),
        (escalate, Skip("Go on?", {"escalation_question": "Go on?"}), "escalate"),
        (lambda _: None, Continue(), "continue"),
        (lambda _: 1 / 0, Abort("Something is off"), "abort"),
    ],
)
async def test_a_policy_decides(wb, heard, policy, decision, kind):
    async with wb.with_healing(watchdogs=[Once()], policy=policy) as runner:
        assert await runner.hook.before_tool("t", {}, None) == decision
    assert [each["action"]["kind"] for each in heard("action")] == [kind]


async def test_an_escalation_that_nobody_can_answer_skips_the_call(wb, caplog):
    runner = wb.with_healing(watchdogs=[Once()], policy=lambda _: EscalateToUser("Go?", wait=True))
    async with runner:
        decision = await runner.hook.before_tool("t", {}, None)
    assert decision.stub_result == {"escalation_question": "Go?"}
    assert "Nobody can answer" in caplog.text


async def test_a_regression_stops_the_next_tool_and_is_recorded_where_it_happened(wb):
    @wb.effect
    def tool():
        return "ran"

    async with wb.with_healing(HealingConfig(enable_regression=True)):
        with wb.record("inner") as run, wb.span("think") as span:
            for confidence in (0.9, 0.9, 0.5, 0.2, 0.2):
                wb.emit("metacognition.confidence", confidence=confidence)
            with pytest.raises(HookAbortError, match=r"Confidence fell from 0\.90 to 0\.20"):
                tool()
        assert tool() == "ran"
    assert list(run.events().query("event_type == 'healing.action'").span_id) == [span.span_id]


async def test_a_stall_cancels_only_the_stalled_call_and_the_next_one_is_refused(wb, heard):
    runner, cancelled = wb.with_healing(), []
    stall = runner.watchdogs[0]

    @runner.protect
    async def fetch(url):
        try:
            return await (asyncio.Event().wait() if url == "slow" else asyncio.sleep(0, url))
        except asyncio.CancelledError:
            cancelled.append(url)
            raise

    async with runner:
        slow = asyncio.create_task(fetch("slow"))
        assert await fetch("quick") == "quick"
        stall.timeout_s = 0
        with pytest.raises(HookAbortError, match="fetch ran for more than"):
            await fetch("next")
        with pytest.raises(ToolStalledError):
            await slow
    assert cancelled == ["slow"]
    assert [each["cancelled"] for each in heard("action")] == [True]


async def test_a_stalled_call_is_cancelled_before_it_is_closed_on_a_busy_loop():
    call, heard = SimpleNamespace(notice="It stalled"), []

    async def tool():
        try:
            await asyncio.Event().wait()
        except BaseException as error:
            heard.append(type(error))
            raise

    running = asyncio.create_task(run_cancellable(call, tool()))
    await asyncio.sleep(0)
    call.cancel()
    asyncio.get_running_loop().call_soon(time.sleep, 0.05)
    with pytest.raises(ToolStalledError):
        await running
    assert heard == [asyncio.CancelledError]


async def test_a_policy_can_let_a_slow_call_finish(wb, heard):
    @wb.effect
    async def slow():
        await until(lambda: heard("action"))
        await asyncio.sleep(0.01)
        return "done"

    async with wb.with_healing(IMPATIENT, policy=lambda _: None):
        assert await slow() == "done"


async def test_what_a_tool_calls_is_no_loop_of_the_agent(wb, heard):
    @wb.effect
    def status():
        return "busy"

    @wb.effect
    async def wait_for_job():
        return [status() for _ in range(6)]

    async with wb.with_healing():
        assert await wait_for_job() == ["busy"] * 6
    assert heard("detection") == []


@pytest.mark.parametrize("reported", ["before", "inside", "in a span"])
async def test_a_call_that_is_seen_several_ways_counts_once(wb, reported):
    ran = []

    @wb.effect
    def search(q):
        if reported == "inside":
            wb.emit("tool.before", tool_name="search", args=f"q={q}")
            wb.emit("tool.after", tool_name="search")
        ran.append(q)

    def call():
        if reported == "inside":
            return search("x")
        with wb.span("search", kind="tool" if reported == "in a span" else "step"):
            wb.emit("tool.before", tool_name="search", args={"q": "x"})
            search("x")
            wb.emit("tool.after", tool_name="search")

    async with wb.with_healing(LOOPS_ONLY):
        for _ in range(3):
            call()
        with pytest.raises(HookAbortError, match="4 times"):
            call()
    assert len(ran) == 3


@pytest.mark.parametrize("traced_by", ["workbench", "opentelemetry", "opentelemetry, late"])
async def test_tool_spans_feed_the_watchdogs_but_never_raise(wb, traced_by):
    wb.instrument()
    described = {"openinference.span.kind": "TOOL", "tool.name": "search", "input.value": "x"}

    def foreign(_):
        early = None if traced_by.endswith("late") else described
        with trace.get_tracer("theirs").start_as_current_span("run", attributes=early) as span:
            span.set_attributes(described)

    search = wb.trace("search", kind="tool")(str) if traced_by == "workbench" else foreign
    async with wb.with_healing(LOOPS_ONLY) as runner:
        for _ in range(6):
            search("x")
        assert "search was called 4 times" in (await runner.hook.before_tool("t", {}, None)).reason
    marked = wb.run.events().query("event_type == 'healing.detection'").span_id
    assert list(marked) == [wb.run.spans().span_id[3]]


async def test_tool_spans_without_arguments_are_no_loop_but_can_stall(wb, heard):
    async with wb.with_healing(IMPATIENT):
        async with wb.span("fetch", kind="tool"):
            await until(lambda: heard("action"))
        for _ in range(5):
            with wb.span("fetch", kind="tool"):
                pass
    assert {(e["detection"]["detector"], e["cancelled"]) for e in heard("action")} == {
        ("stall", False)
    }


def test_a_sync_program_is_healed_too_and_its_tool_keeps_its_thread(wb, heard):
    noticed = threading.Event()
    wb.event_bus.subscribe("healing.action", lambda _: noticed.set())

    @wb.effect
    def blocking():
        return noticed.wait(TIMEOUT), threading.current_thread()

    with wb.with_healing(IMPATIENT):
        assert blocking() == (True, threading.current_thread())
        with pytest.raises(HookAbortError, match="blocking ran for more than"):
            blocking()
    assert blocking()[0]


@pytest.mark.parametrize("seen_as", ["effect", "error", "span", "event"])
async def test_a_repeat_counts_only_while_its_result_stays_the_same(wb, heard, seen_as):
    failures = iter([5, 4, 3, 2, 1, 1, 1])

    def run_tests():
        result = f"{next(failures, 1)} failed"
        if seen_as == "error":
            raise ValueError(result)
        return result

    def reported():
        wb.emit("tool.before", tool_name="run_tests", args={})
        wb.emit("tool.after", tool_name="run_tests", result=run_tests())

    traced = wb.trace("run_tests", kind="tool")(run_tests)
    test = {"span": traced, "event": reported}.get(seen_as) or wb.effect("run_tests")(run_tests)
    edit = wb.effect("edit")(lambda: "ok")
    async with wb.with_healing(LOOPS_ONLY, policy=lambda _: None):
        for _ in range(7):
            edit()
            with contextlib.suppress(ValueError):
                test()
        assert heard("detection") == []
        edit()
        with contextlib.suppress(ValueError):
            test()
    assert [each["detection"]["payload"]["tool_name"] for each in heard("detection")] == [
        "run_tests"
    ]


async def test_a_tool_that_ignores_its_cancellation_is_given_up(wb):
    @wb.effect
    async def stubborn():
        while True:
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.Future()

    async with wb.with_healing(IMPATIENT):
        with pytest.raises(ToolStalledError, match="may still take effect"):
            await stubborn()
