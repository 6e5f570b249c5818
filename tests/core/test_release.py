"""What nothing refers to or shows is let go."""

import gc
import threading
import weakref

from tests.support.waiting import wait_until
from workbench import EventBus, MemoryEntry, Workbench


def threads(before):
    return [t.name for t in threading.enumerate() if "workbench" in t.name and t not in before]


def test_a_workbench_that_is_replaced_finishes_its_run_and_ends_its_threads(tmp_path):
    before, journals = threading.enumerate(), []
    gc.disable()  # A long-lived kernel seldom collects.
    try:
        for n in range(10):
            wb = Workbench(store=tmp_path)
            wb.instrument()
            with wb.span("step"):
                wb.emit("tick", n=n)
            journals.append(weakref.ref(wb.journal))
        statuses = ["running"] + ["finished"] * 9
        wait_until(lambda: [run.status for run in wb.runs()] == statuses, "the runs to finish")
        wait_until(lambda: len(threads(before)) <= 2, "the threads to end")
    finally:
        gc.enable()
    assert [len(run.spans()) for run in wb.runs()] == [1] * 10
    wait_until(lambda: gc.collect() >= 0 and not any(j() for j in journals[:-1]), "the journals")
    wb.close()


def test_it_stops_recording_what_it_shared_with_others():
    bus = EventBus()
    dropped = Workbench(event_bus=bus)
    dropped.emit("early")
    run = dropped.run
    del dropped
    wait_until(lambda: run.status == "finished", "the release")
    with Workbench(event_bus=bus) as wb:
        wb.emit("late")
    assert [info.id for info in run.reader.runs()] == [run.id]
    assert list(run.events().event_type) == ["early"]


async def test_what_outlives_its_workbench_loses_nothing(tmp_path):
    before = threading.enumerate()
    memory = Workbench(store=tmp_path).memory
    wait_until(lambda: not threads(before), "the release")
    await memory.store(MemoryEntry(content="kept"))
    double = Workbench(store=tmp_path).effect("double")(lambda n: 2 * n)
    assert [double(1), double(2)] == [2, 4]
    with Workbench(store=tmp_path) as wb:
        assert await wb.memory.count() == 1
        wait_until(lambda: [len(run.spans()) for run in wb.runs()] == [2, 0], "both runs")


def test_cockpits_and_runners_that_nobody_holds_are_collected():
    before = threading.enumerate()
    with Workbench() as wb:
        made = [weakref.ref(wb.show()) for _ in range(20)]
        for _ in range(50):
            with wb.with_healing() as runner:
                made.append(weakref.ref(runner))
        del runner
        wait_until(lambda: gc.collect() >= 0 and not any(each() for each in made), "collection")
        wait_until(lambda: not threads(before), "their threads to end")


COUNT = """
import threading, time
def cockpits():
    return sum(thread.name == "workbench-cockpit" for thread in threading.enumerate())
deadline = time.monotonic() + 60
while cockpits() > 2 and time.monotonic() < deadline:
    time.sleep(0.05)
wb.flush()
print(cockpits(), sum(run.status == "running" for run in wb.runs()))
"""


def test_running_a_cell_again_releases_what_it_showed_and_nothing_else(kernel):
    source = "from workbench import Workbench\nwb = Workbench(store='s')\nwb.emit('hi')\nwb.show()"
    kernel.run(source, cell_id="another")
    for _ in range(10):
        kernel.run(source, cell_id="rerun")
    wait_until(lambda: kernel.run(COUNT).stdout == "2 2\n", "the release")
