"""`workbench check`, on sound stores and on damaged ones."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from random import Random

import pytest

from tests.cli.stores import workbench
from tests.faults.agent import HISTORY, SHARED_ARTIFACT, Agent, contents, problems
from tests.support.processes import running_python
from workbench import StoreError, Workbench
from workbench.journal.store_check import check_store
from workbench.util.awaiting import run_sync

FILES = ["journal.db", "memory.db", "annotations.db", HISTORY]


def alter(file, sql):
    with closing(sqlite3.connect(file)) as db:
        db.executescript(sql)


def test_the_command_counts_what_it_read_and_names_the_damaged_part(store):
    before = contents(store)
    done = workbench(store, "check")
    assert (done.returncode, done.stderr) == (0, "")
    assert "✓ memory      4 memories\n✓ workspace   1 artifact, 3 versions\n" in done.stdout
    assert contents(store) == before

    (store / "journal.db").write_bytes(b"not a database" * 100)
    done = workbench(store, "check", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (1, False)
    assert "journal.db: file is not a database" in report["parts"]["journal"]["problems"][0]
    assert report["parts"]["blobs"]["skipped"]
    assert report["parts"]["memory"]["counts"] == {"memories": 4}


def test_a_folder_without_a_store_is_an_error_and_stays_empty(tmp_path):
    with pytest.raises(StoreError, match="no store at"):
        check_store(str(tmp_path))
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(
    ("file", "sql", "cause"),
    [
        ("journal.db", "DELETE FROM segments WHERE first_seq = 1", "stands where 1 should"),
        ("journal.db", "DELETE FROM segments WHERE first_seq = 0", "stands where 0 should"),
        ("journal.db", "UPDATE segments SET records = x'7b' WHERE first_seq = 1", "damaged record"),
        ("journal.db", "UPDATE segments SET last_seq = last_seq + 1000", "on are missing"),
        ("journal.db", "UPDATE blobs SET data = x'00'", "does not match its hash"),
        ("journal.db", "DELETE FROM blobs", "it is missing"),
        ("journal.db", "PRAGMA user_version = 999", "has format 999"),
        ("annotations.db", "UPDATE annotations SET data = x'7b'", "damaged score or note"),
        ("memory.db", "UPDATE entries SET metadata = '{'", "Entry 'agent-0'"),
        ("memory.db", "UPDATE vectors SET vector = x'00'", "wrong length"),
        ("memory.db", "INSERT INTO entries_fts (entries_fts) VALUES ('delete-all')", "word index"),
        (HISTORY, "UPDATE contents SET data = x'00'", "damaged at version 1"),
        (HISTORY, "DELETE FROM versions WHERE version = 2", "lacks a version"),
    ],
)
def test_damage_to_rows_is_reported_and_left_untouched(store, file, sql, cause):
    alter(store / file, sql)
    before = contents(store)
    assert cause in problems(store)[0]
    assert contents(store) == before


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("damage", ["cut", "overwritten"])
def test_damage_to_a_file_is_reported_and_left_untouched(store, file, damage):
    data = (store / file).read_bytes()
    half = len(data) // 2
    (store / file).write_bytes(data[:half] + (b"" if damage == "cut" else b"\xab" * half))
    before = contents(store)
    assert str(store / file) in problems(store)[0]
    assert contents(store) == before


@pytest.mark.parametrize("file", FILES)
def test_no_changed_byte_crashes_the_check(store, file):
    random, data = Random(0), (store / file).read_bytes()
    used = [at for at, byte in enumerate(data) if byte]
    for _ in range(15):
        changed = bytearray(data)
        changed[random.choice(used)] ^= 1 << random.randrange(8)
        (store / file).write_bytes(changed)
        problems(store)
        assert (store / file).read_bytes() == changed


def test_an_edited_file_is_no_damage(store):
    (store / "artifacts" / SHARED_ARTIFACT).write_text("mine")
    workspace = check_store(str(store))["workspace"]
    assert not workspace.problems
    assert "has been edited" in workspace.notes[0]


def test_a_write_that_was_cut_short_is_left_for_the_next_use(store):
    script = """
        import sqlite3, sys, time
        db = sqlite3.connect(sys.argv[1])
        db.execute("PRAGMA cache_size = 1")
        db.execute("UPDATE contents SET data = zeroblob(100000)")
        print("written")
        time.sleep(600)
    """
    with running_python(script, store / HISTORY) as process:
        process.stdout.readline()
    before = contents(store)
    assert "cut short" in check_store(str(store))["workspace"].notes[0]
    assert contents(store) == before
    Workbench(store=store).close()
    assert check_store(str(store))["workspace"].counts["versions"] == 3


def test_a_store_stays_sound_while_it_is_written_purged_and_pruned(store):
    def use(wb):
        for n in range(4):
            with wb.record("brief") as run:
                Agent(wb, "other", id).step(n)
            run_sync(wb.memory.purge(f"other-{n}"))
            wb.workspace.delete(SHARED_ARTIFACT)
            wb.journal.store.delete(run.id)

    with Workbench(store=store) as wb, ThreadPoolExecutor(1) as pool:
        using = pool.submit(use, wb)
        while not using.done():
            assert problems(store) == []
            wait([using], timeout=0.03)
        using.result()
    assert problems(store) == []
