import asyncio
import dataclasses

import pytest

from workbench import (
    AgentEvent,
    EventBus,
    HealingConfig,
    LoopDetector,
    RegressionDetector,
    StallDetector,
)


def listening(watchdog):
    bus = EventBus()
    watchdog.subscribe(bus)
    watchdog.subscribe(bus)

    async def tell(event_type, **data):
        await bus.emit(AgentEvent(event_type, "agent", data=data))
        return await watchdog.signal()

    return tell


def test_the_configuration_is_frozen_and_has_these_defaults():
    config = HealingConfig()
    assert dataclasses.astuple(config) == (60.0, 3, 10, 5, 0.2, 1.0, (), True, True, False)
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.enable_loop = False


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("stall_timeout_s", 0),
        ("stall_timeout_s", float("nan")),
        ("loop_threshold_k", 0),
        ("loop_window_n", 3),
        ("regression_window_n", 1),
        ("regression_drop_threshold", 1.1),
        ("regression_drop_threshold", -0.1),
        ("poll_interval_s", "1"),
        ("fallback_models", "openai:gpt-4o"),
    ],
)
def test_a_bad_value_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        HealingConfig(**{name: value})


async def test_a_stall_fires_once_per_open_call():
    watchdog = StallDetector(timeout_s=0.01)
    bus = EventBus()
    watchdog.subscribe(bus)
    for call_id in "ab":
        bus.emit_nowait(AgentEvent("tool.before", "", data={"tool_name": "t", "call_id": call_id}))
    await asyncio.sleep(0.02)
    first, second, third = [await watchdog.signal() for _ in range(3)]
    assert (first.detector, third) == ("stall", None)
    assert [each.payload["call_id"] for each in (first, second)] == ["a", "b"]
    assert first.payload["elapsed_s"] > 0.01
    assert first.payload["started_at"] < first.detected_at.isoformat()


@pytest.mark.parametrize("ending", ["tool.after", "tool.error"])
@pytest.mark.parametrize("told_by", ["id", "args", "task"])
async def test_concurrent_calls_of_one_tool_are_told_apart(ending, told_by):
    watchdog = StallDetector()
    tell = listening(watchdog)
    await tell("tool.before", tool_name="t", args=1, call_id="slow")

    async def quick():
        await tell("tool.before", tool_name="t", args=2, call_id="quick")
        which = {"id": {"call_id": "quick"}, "args": {"args": 2}, "task": {}}[told_by]
        await tell(ending, tool_name="t", **which)

    await (asyncio.create_task(quick()) if told_by == "task" else quick())
    watchdog.timeout_s = 0
    assert (await watchdog.signal()).payload["call_id"] == "slow"
    assert await watchdog.signal() is None


@pytest.mark.parametrize(
    ("calls", "fires_at"),
    [
        ("aaaaaa", [3]),
        ("aaaabaaa", [3, 5]),
        ("abababa", [6]),
        ("aaabcdefghiaaa", []),
    ],
)
async def test_a_loop_is_more_than_k_of_the_last_n_and_another_call_rearms_it(calls, fires_at):
    tell = listening(LoopDetector())
    found = [await tell("tool.before", tool_name="t", args={"q": call}) for call in calls]
    assert [at for at, detection in enumerate(found) if detection] == fires_at
    for at in fires_at[:1]:
        assert found[at].detector == "loop"
        assert found[at].payload.pop("args_hash")
        assert found[at].payload == {"tool_name": "t", "count": 4, "window_size": at + 1}


async def test_a_loop_compares_the_tool_and_all_of_its_arguments_in_any_order():
    tell, long = listening(LoopDetector(1, 10)), "x" * 100_000
    assert not await tell("tool.before", tool_name="t", args={"a": long + "1", "b": 1})
    assert not await tell("tool.before", tool_name="t", args={"a": long + "2", "b": 1})
    assert not await tell("tool.before", tool_name="u", args={"a": long + "2", "b": 1})
    assert await tell("tool.before", tool_name="t", args={"b": 1, "a": long + "1"})


@pytest.mark.parametrize(
    ("scores", "fires_at"),
    [
        ([0.9, 0.9, 0.1, 0.1], []),
        ([0.7, 0.7, 0.0, 0.5, 0.5], [4]),
        ([0.7, 0.7, 0.0, 0.6, 0.6], []),
        ([0.9, 0.9, 0.9, 0.1, 0.1, 0.1, 0.9, 0.9, 0.9, 0.1, 0.1], [4, 10]),
        ([0.9, None, "low", 7, 0.9, 0.9, 0.1, 0.1], [7]),
    ],
)
async def test_a_regression_needs_a_full_window_and_recovery_rearms_it(scores, fires_at):
    tell = listening(RegressionDetector())
    found = [await tell("metacognition.confidence", confidence=score) for score in scores]
    assert [at for at, detection in enumerate(found) if detection] == fires_at
    if scores[2] == 0 and fires_at:
        assert found[4].payload == {"head_mean": 0.7, "tail_mean": 0.5, "scores": scores}
