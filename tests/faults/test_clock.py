"""A clock that steps back, as the test's own process sees it."""

import itertools
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.faults.agent import Agent, assert_nothing_lost
from workbench import MemoryEntry, Workbench

HOUR = 3600 * 10**9


@pytest.fixture
def step_back(monkeypatch):
    """Each reading of the clock is an hour before the last."""
    real, hours = time.time_ns, itertools.count(1)
    return lambda: monkeypatch.setattr(time, "time_ns", lambda: real() - next(hours) * HOUR)


def test_records_keep_their_order_and_no_duration_is_negative(tmp_path, step_back):
    acknowledged = []
    with Workbench(store=tmp_path / "store") as wb:
        with wb.record("run") as run, wb.span("across") as span:
            agent = Agent(wb, "agent", acknowledged.append)
            agent.step(0)
            step_back()
            agent.step(1)
            agent.step(2)
        assert span.duration_ms == 0
        assert [data["n"] for data in run.events().data] == [0, 1, 2]
        assert run.at().artifacts()["notes/shared.txt"].startswith("agent 2")
        for suffix in (".wbrun", ".otlp.json"):
            again = Workbench().load(run.export(tmp_path / f"run{suffix}"))
            assert again.summary().spans == run.summary().spans
            assert again.summary().duration_ms >= 0
            assert again.spans().duration_ms.min() == 0
    assert_nothing_lost(tmp_path / "store", acknowledged)


def test_a_replay_serves_equal_calls_in_the_order_they_were_made(step_back):
    with Workbench() as wb:
        draw = wb.effect("draw")(itertools.count().__next__)
        step_back()
        with wb.record("run") as run:
            drawn = [draw() for _ in range(3)]
        with wb.replay(run):
            assert [draw() for _ in range(3)] == drawn


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_name_still_finds_the_run_that_was_recorded_last(tmp_path, step_back, on_disk):
    with Workbench(store=tmp_path if on_disk else None) as wb:
        with wb.record("run") as first:
            wb.emit("tick")
        step_back()
        with wb.record("run") as second:
            wb.emit("tick")
        wb.flush()
        assert [run.id for run in wb.runs()] == [second.id, first.id]
        assert wb.get_run("run").id == second.id


async def test_a_memory_from_before_the_step_is_still_recalled(tmp_path):
    then = datetime.now(UTC) + timedelta(days=365)
    with Workbench(store=tmp_path) as wb:
        await wb.memory.store(
            MemoryEntry(id="a", content="tea", created_at=then, last_accessed=then)
        )
        await wb.memory.store(MemoryEntry(id="b", content="green tea"))
        assert {entry.id for entry in await wb.memory.recall("tea")} == {"a", "b"}
    assert_nothing_lost(tmp_path, [])
