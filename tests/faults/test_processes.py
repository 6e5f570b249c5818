"""Stores shared with processes that exit, die and fork."""

import json
import subprocess
import sys

import pytest

from tests.faults.agent import assert_nothing_lost, problems
from tests.support.needs import ROOT
from tests.support.processes import run_python, running_python
from tests.support.waiting import wait_until
from workbench import Workbench

OPEN = "import sys, time; from workbench import Workbench; wb = Workbench(store=sys.argv[1])\n"


@pytest.fixture
def wb(tmp_path):
    with Workbench(store=tmp_path) as wb:
        yield wb


@pytest.mark.parametrize("busy", ["time.sleep(600)", "while True: pass"])
def test_a_killed_run_is_interrupted_with_its_open_spans(wb, tmp_path, busy):
    script = f"""{OPEN}
with wb.record("doomed"), wb.span("root"):
    with wb.span("done"): pass
    with wb.span("open"):
        wb.emit("last words")
        {busy}
"""
    with running_python(script, tmp_path) as process:
        # Nothing flushes, so only the background writer can have stored this.
        run = wait_until(lambda: next((r for r in wb.runs() if r.last_seq == 5), None), "the run")
        assert run.status == "running"
        assert list(run.spans().status) == ["running", "ok", "running"]
        process.kill()
        process.wait()
    assert run.status == "interrupted"
    assert list(run.spans().status) == ["interrupted", "ok", "interrupted"]
    assert list(run.events().event_type) == ["last words"]


@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize("scoring", ["wb.score('fit', 1)", "wb.run.score('fit', 1)"])
def test_a_score_outlives_a_kill_with_its_run_and_span(tmp_path, scoring, locked):
    script = f"""{OPEN}
import os, sqlite3
from workbench.journal import writer
writer._GATHER_SECONDS = 600  # So the background writer stores nothing.
if {locked}:
    (db := sqlite3.connect(sys.argv[1] + "/journal.db")).execute("BEGIN IMMEDIATE")
with wb.span("judged"):
    {scoring}
    os._exit(0)
"""
    run_python(script, tmp_path)
    with Workbench(store=tmp_path) as wb:
        assert list(wb.annotations().name) == ["fit"]
        [run] = wb.runs()
        assert list(run.spans().name) == ["judged"]


def test_a_kill_in_a_burst_keeps_all_that_was_flushed_with_no_gap(wb, tmp_path):
    script = f"""{OPEN}
for n in range(10**9):
    wb.emit("tick", n=n)
    if n % 5000 == 0:
        wb.flush()
        print(n)
"""
    with running_python(script, tmp_path) as process:
        flushed = [int(process.stdout.readline()) for _ in range(4)][-1]
        process.kill()
    numbers = [record.data["n"] for record in wb.journal.read(wb.runs()[0].id, 0)]
    assert len(numbers) > flushed
    assert numbers == list(range(len(numbers)))
    assert problems(tmp_path) == []


def test_a_script_that_never_closes_flushes_and_exits(wb, tmp_path):
    run_python(
        f"""{OPEN}
import asyncio
from workbench import MemoryEntry
asyncio.run(wb.memory.store(MemoryEntry(content="kept")))
wb.emit("bye")
""",
        tmp_path,
    )
    (run,) = wb.runs()
    assert (run.status, list(run.events().event_type)) == ("finished", ["bye"])


def test_nothing_acknowledged_is_lost_to_kills_at_random_points():
    printed = run_python("from tests.faults.kills import main; main()", "--kills=16", cwd=ROOT)
    assert int(printed.split()[2]) > 0


def scenario(name, folder):
    source = f"import sys; from tests.faults.forks import {name}; {name}(sys.argv[1])"
    return json.loads(run_python(source, folder, cwd=ROOT))


def test_eight_processes_create_and_share_one_store(tmp_path):
    acknowledged = scenario("eight_at_once", tmp_path)
    assert len(acknowledged) == 8 * 5 * 4
    assert_nothing_lost(tmp_path, acknowledged)
    with Workbench(store=tmp_path) as wb:
        assert [(run.status, len(run.spans())) for run in wb.runs()] == [("finished", 15)] * 8


def test_a_child_that_outlives_its_parents_workbench_loses_nothing(tmp_path):
    acknowledged = scenario("outlive_the_parent", tmp_path)
    assert len(acknowledged) == 3 * 4
    assert_nothing_lost(tmp_path, acknowledged)


def test_children_forked_while_threads_are_writing_neither_hang_nor_lose_anything(tmp_path):
    assert_nothing_lost(tmp_path, scenario("fork_beside_threads", tmp_path))


def test_the_workers_of_a_pool_keep_what_they_flushed_when_it_terminates_them(tmp_path):
    acknowledged = scenario("work_in_a_pool", tmp_path)
    assert len(acknowledged) == 7 * 4
    assert_nothing_lost(tmp_path, acknowledged)


def test_a_forked_child_writes_a_run_of_its_own(wb, tmp_path):
    run_python(
        f"""{OPEN}
import multiprocessing
wb.emit("before")
wb.flush()
wb.emit("unflushed")
child = multiprocessing.get_context("fork").Process(target=wb.emit, args=["child"])
child.start()
child.join()
from workbench.journal.stores.open import open_store
assert open_store(sys.argv[1]).info(wb.run.id).status == "running"
wb.emit("after")
""",
        tmp_path,
    )
    found = [(run.status, list(run.events().event_type)) for run in wb.runs()]
    assert found == [("finished", ["child"]), ("finished", ["before", "unflushed", "after"])]


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_child_that_uses_a_module_level_workbench_stores_its_run(wb, tmp_path, method):
    script = tmp_path / "script.py"
    script.write_text(f"""{OPEN}
import multiprocessing
def work():
    wb.emit("child")
if __name__ == "__main__":
    child = multiprocessing.get_context({method!r}).Process(target=work)
    child.start()
    child.join()
""")
    subprocess.run([sys.executable, script, tmp_path], check=True, timeout=120)
    assert [(run.status, list(run.events().event_type)) for run in wb.runs()] == [
        ("finished", ["child"])
    ]
