import asyncio
import gc
import json
import weakref
from datetime import UTC, datetime

import pytest

import workbench
from tests.support.packed import all_in
from tests.support.waiting import wait_until
from workbench import (
    AgentEvent,
    EventBus,
    LocalMemoryStore,
    MemoryEntry,
    RunNotFoundError,
    Workbench,
    Workspace,
)
from workbench.journal.records import MemoryRecalled


@pytest.fixture(params=["ram", "folder"])
def wb(request, tmp_path):
    with Workbench(store=tmp_path if request.param == "folder" else None) as wb:
        yield wb


def test_a_star_import_and_help_need_no_extra():
    assert dir(workbench) == sorted(workbench.__all__)
    assert all(getattr(workbench, name) is not None for name in workbench.__all__)


def test_given_parts_are_kept_as_they_are():
    parts = {
        "memory": LocalMemoryStore(":memory:"),
        "event_bus": EventBus(),
        "workspace": Workspace(),
        "ui_registry": object(),
    }
    wb = Workbench(**parts)
    assert all(getattr(wb, name) is part for name, part in parts.items())


async def test_reset_starts_a_new_run_and_keeps_memory_subscriptions_and_old_runs(wb):
    got = []
    wb.event_bus.subscribe_all(got.append)
    await wb.memory.store(MemoryEntry(content="stays"))
    with wb.span("old"):
        wb.emit("old")
    old = wb.run
    wb.reset()
    assert wb.snapshot() == {"trace": [], "events": []}
    wb.emit("new")
    assert (len(got), await wb.memory.count()) == (2, 1)
    assert wb.runs() == [wb.run, old]
    assert (old.status, list(old.spans().name), len(wb.run.spans())) == ("finished", ["old"], 0)


async def test_a_snapshot_is_strict_json_for_any_data(wb):
    cycle = []
    cycle.append(cycle)
    data = {"t": datetime.now(UTC), "s": {1}, "b": b"\xff", "n": float("nan"), "c": cycle}
    data |= {"o": object(), "k": {(1, 2): 3}, 7: "\ud83d"}
    with wb.span("step", attributes=data):
        await wb.event_bus.emit(AgentEvent("odd", "me", data=data))
    snapshot = json.loads(json.dumps(wb.snapshot(), allow_nan=False, ensure_ascii=False).encode())
    (span,), (event,) = snapshot["trace"], snapshot["events"]
    assert list(event) == ["event_type", "agent_name", "timestamp", "data", "span_id", "trace_id"]
    assert datetime.fromisoformat(event["timestamp"]).tzinfo == UTC
    assert span["attributes"] == event["data"]
    assert len(event["data"]) == len(data)


def test_a_snapshot_and_the_live_objects_do_not_share_anything(wb):
    items = [1]
    with wb.span("step", attributes={"items": items}):
        wb.emit("a", items=items)
        snapshot = wb.snapshot()
        snapshot["trace"][0]["attributes"]["items"].append("changed")
        items.append(2)
    assert snapshot["events"][0]["data"] == {"items": [1]}
    assert items == [1, 2]


async def test_a_secret_is_in_no_record_frame_snapshot_or_page(tmp_path):
    address = "Server=db;Password=hunter2;Timeout=3"
    with Workbench(store=tmp_path, redact=["hunter2"]) as wb:
        attributes = {"dsn": address, "input_tokens": 12, "note": "input_tokens=12"}
        with pytest.raises(OSError, match="hunter2"), wb.span("connect", attributes=attributes):  # noqa: PT012
            wb.emit("connecting", to=[address])
            raise OSError(f"can't reach {address}")
        shown = [wb.snapshot(), wb.run.spans().to_dict(), wb.run.events().to_dict()]
        assert "hunter2" not in repr([*shown, wb.run._repr_html_()])
        assert wb.run.spans().attributes[0] == attributes | {
            "dsn": "Server=db;Password=[REDACTED];Timeout=3"
        }
    assert not any(b"hunter2" in all_in(path) for path in tmp_path.rglob("*") if path.is_file())


def test_a_recorded_block_is_a_run_of_its_own(wb):
    with wb.span("outside"), wb.record("trial") as first:
        assert (wb.run, first.status) == (first, "running")
        with wb.span("inside") as inside:
            pass
    with pytest.raises(KeyError), wb.record("trial") as second:
        raise KeyError
    assert inside.parent_span_id is None
    assert (first.status, second.status) == ("finished", "finished")
    assert (list(first.spans().name), list(wb.run.spans().name)) == (["inside"], ["outside"])
    assert (wb.get_run("trial"), wb.get_run(first.id)) == (second, first)
    assert repr(wb.runs()[:1]) == "[<Run 'trial' finished>]"
    with pytest.raises(RunNotFoundError):
        wb.get_run("other")
    with pytest.raises(ValueError, match="needs a name"):
        wb.record("")


async def test_a_task_that_outlives_its_block_ends_its_span_there(wb):
    async def slow():
        with wb.span("slow"):
            await asyncio.sleep(0.01)
        wb.emit("afterwards")

    with wb.record("short") as run:
        task = asyncio.create_task(slow())
        await asyncio.sleep(0)
    await task
    assert list(run.spans().status) == ["ok"]
    assert list(wb.run.events().event_type) == ["afterwards"]


async def test_a_store_keeps_runs_memory_and_artifacts(tmp_path):
    async with Workbench(store=tmp_path) as wb:
        with wb.record("first"), wb.span("step"):
            await wb.memory.store(MemoryEntry(content="remembered"))
            wb.workspace.write("report.md", "text")
    async with Workbench(store=tmp_path) as wb:
        wb.emit("again")
        start = next(wb.journal.read(wb.run.id))
        assert (len(start.memory), start.artifacts[0].name) == (1, "report.md")
        assert list(wb.get_run("first").spans().name) == ["step"]
        assert [entry.content for entry in await wb.memory.recall("")] == ["remembered"]
        assert wb.workspace.read("report.md") == "text"


async def test_closing_detaches_from_the_bus_and_leaves_a_shared_store_usable():
    memory, bus = LocalMemoryStore(":memory:"), EventBus()
    async with Workbench(memory=memory, event_bus=bus) as wb:
        await wb.memory.store(MemoryEntry(content="shared"))
    wb.close()
    await bus.emit(AgentEvent("late", "me"))
    assert not wb.recent_events
    assert await memory.count() == 1


async def test_a_workbench_per_request_records_only_its_own_request():
    memory = LocalMemoryStore(":memory:")
    both_open = asyncio.Barrier(2)

    async def request(query):
        async with Workbench(memory=memory) as wb:
            await both_open.wait()
            await wb.memory.recall(query)
            await both_open.wait()
        return [r.query for r in wb.journal.read(wb.run.id) if isinstance(r, MemoryRecalled)]

    assert await asyncio.gather(request("a"), request("b")) == [["a"], ["b"]]


async def test_a_workbench_in_ram_that_is_dropped_is_freed():
    memory = LocalMemoryStore(":memory:")
    wb = Workbench(memory=memory)
    with wb.span("step"):
        wb.workspace.write("a", "b")
    journal = weakref.ref(wb.journal)
    del wb
    wait_until(lambda: gc.collect() >= 0 and journal() is None, "its release")
