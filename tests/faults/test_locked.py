"""A store that is locked or stuck."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from tests.faults.agent import HISTORY, Agent, assert_nothing_lost, problems
from tests.support.processes import running_python
from tests.support.waiting import wait_until
from workbench import StoreError, Workbench
from workbench.db import errors
from workbench.journal import writer
from workbench.journal.batch import Batch, RunHeader, encode_records
from workbench.journal.reader import Reader
from workbench.journal.records import EventEmitted
from workbench.journal.spool import spool
from workbench.journal.stores.run_locks import RunLocks
from workbench.values.redaction import DEFAULT_REDACTOR


@contextmanager
def locked(folder, file="journal.db"):
    with closing(sqlite3.connect(folder / file, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


def numbers(reader, run_id):
    return [record.data["n"] for record in reader.read(run_id, 0)]


def spooled(folder):
    return list(folder.glob("spool/*.batch1"))


def test_while_the_store_is_locked_records_spool_and_then_arrive_in_order(tmp_path, caplog):
    with Workbench(store=tmp_path) as wb:
        with locked(tmp_path):
            for n in range(3):
                wb.emit("tick", n=n, large=str(n) * 50_000)
                wait_until(lambda n=n: len(spooled(tmp_path)) == n + 2, "the spool")
            assert numbers(wb.journal, wb.run.id) == [0, 1, 2]
            assert wb.run.events().data[2]["large"] == "2" * 50_000
        wb.flush()
        assert numbers(Reader(wb.journal.store), wb.run.id) == [0, 1, 2]
        assert spooled(tmp_path) == []


def test_a_lock_that_lasts_is_reported_once_and_flush_raises(tmp_path, caplog, monkeypatch):
    for module in (errors, writer):
        monkeypatch.setattr(module, "BUSY_SECONDS", 0.1)
    with Workbench(store=tmp_path) as wb:
        with locked(tmp_path):
            wb.emit("tick", n=0)
            assert "locked" in wait_until(lambda: wb.journal.problem, "the report")
            with pytest.raises(StoreError, match="locked"):
                wb.flush()
        wb.flush()
        assert wb.journal.problem is None
    assert caplog.text.count("The agent goes on") == 1


def test_what_a_dead_process_had_spooled_is_adopted(tmp_path):
    Workbench(store=tmp_path).close()
    script = """
        import sys, time
        from workbench import Workbench
        (wb := Workbench(store=sys.argv[1])).emit("tick", n=0)
        time.sleep(600)
    """
    with locked(tmp_path), running_python(script, tmp_path):
        wait_until(lambda: len(spooled(tmp_path)) == 2, "the spool")
    with Workbench(store=tmp_path) as wb:
        (run,) = wb.runs()
        assert (run.status, numbers(wb.journal, run.id)) == ("interrupted", [0])
    assert spooled(tmp_path) == []


def test_behind_a_stuck_writer_producers_spool_and_go_on(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "QUEUE_RECORDS", 100)
    with Workbench(store=tmp_path) as wb:
        stuck, freed, append = threading.Event(), threading.Event(), wb.journal.store.append

        def hang_once(batches):
            stuck.set()
            freed.wait()
            append(batches)

        monkeypatch.setattr(wb.journal.store, "append", hang_once)
        wb.emit("tick", n=0)
        stuck.wait()
        for n in range(1, 1000):
            wb.emit("tick", n=n)
        queued, files = len(wb.journal.current.queue), len(spooled(tmp_path))
        freed.set()
        wb.flush()
        assert queued <= 100
        assert files >= 9
        assert numbers(Reader(wb.journal.store), wb.run.id) == list(range(1000))
        assert spooled(tmp_path) == []


def test_a_workbench_opens_and_its_agent_goes_on_while_the_journal_is_locked(tmp_path):
    acknowledged = []
    with Workbench(store=tmp_path) as wb:
        Agent(wb, "earlier", acknowledged.append).step(0)
    with locked(tmp_path):
        wb = Workbench(store=tmp_path)
        agent = Agent(wb, "agent", acknowledged.append)
        assert agent.think(0) == 0
        agent.keep(0)
    agent.step(1)
    wb.close()
    assert agent.refusals == []
    assert_nothing_lost(tmp_path, acknowledged)


@pytest.mark.parametrize(
    ("file", "write", "patience"),
    [
        ("memory.db", "memory", "memory.sqlite._BUSY_SECONDS"),
        (HISTORY, "artifact", "workspace.history._BUSY_SECONDS"),
        ("annotations.db", "score", "journal.stores.annotation_table.BUSY_SECONDS"),
    ],
)
def test_another_locked_file_refuses_only_its_own_writes(store, monkeypatch, file, write, patience):
    monkeypatch.setattr(f"workbench.{patience}", 0.1)
    acknowledged = []
    with Workbench(store=store) as wb:
        agent = Agent(wb, "later", acknowledged.append)
        with locked(store, file):
            agent.step(0)
        agent.step(1)
    [(what, message)] = agent.refusals
    assert what == write
    assert "locked" in message
    assert_nothing_lost(store, acknowledged)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b'"seq":1', b'"seq":7'),
        lambda data: data.replace(b"tick", b"\0\0\0\0"),
        lambda data: data.replace(b"\0wbP", b"\0wbQ"),
    ],
    ids=["cut", "number", "record", "blob"],
)
def test_a_damaged_spool_file_is_reported_and_holds_back_no_other_run(tmp_path, caplog, damage):
    Workbench(store=tmp_path).close()
    for run_id in "ab":
        blobs, event = {}, EventEmitted("tick", data={"n": 0, "large": "x" * 50_000}, time=1)
        data = encode_records([event], 1, DEFAULT_REDACTOR, blobs)
        spool(Batch(RunHeader(run_id, "run", "", 1), 1, 1, 1, data, blobs), tmp_path / "spool")
    first = min(spooled(tmp_path))
    first.write_bytes(damaged := damage(first.read_bytes()))
    with Workbench(store=tmp_path) as wb:
        assert [run.id for run in wb.runs()] == ["b"]
    assert str(first) in caplog.text
    assert str(first) in problems(tmp_path)[0]
    assert first.read_bytes() == damaged


def test_the_writer_and_an_agent_that_spools_can_claim_a_run_at_once(tmp_path):
    locks, together = RunLocks(tmp_path), threading.Barrier(4)

    def claim(run_id):
        together.wait()
        locks.claim(run_id)

    with ThreadPoolExecutor(together.parties) as pool:
        for run_id in map(str, range(20)):
            list(pool.map(claim, [run_id] * together.parties))
            assert RunLocks(tmp_path).is_claimed(run_id)
    locks.release_all()
