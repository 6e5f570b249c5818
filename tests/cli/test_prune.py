import sqlite3
from contextlib import closing

import pytest
import typer

from tests.cli.stores import WAITING_AGENT, add_run, as_json, printed, workbench
from tests.support.processes import running_python
from tests.support.waiting import wait_until
from workbench import MemoryEntry, Workbench
from workbench.cli.quantities import parse_bytes, parse_seconds
from workbench.journal.batch import Batch, RunHeader
from workbench.journal.reader import Reader
from workbench.journal.spool import spool
from workbench.journal.stores.open import open_store

MB = 1_000_000


def names(folder):
    with closing(open_store(folder)) as store:
        return [run.name for run in store.runs()]


def on_disk(folder):
    return sum(path.stat().st_size for path in folder.glob("journal.db*"))


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (parse_seconds, "30d", 2_592_000),
        (parse_seconds, " 1.5 Hours", 5400),
        (parse_bytes, "500MB", 500 * MB),
        (parse_bytes, "2 gib", 2**31),
    ],
)
def test_ages_and_sizes_are_read_as_people_type_them(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize("parse", [parse_seconds, parse_bytes])
@pytest.mark.parametrize("text", ["", "30", "-1d", "1,5GB", "1d12h", "1e3MB", "6 months"])
def test_an_unclear_quantity_is_refused(parse, text):
    with pytest.raises(typer.BadParameter):
        parse(text)


@pytest.mark.parametrize("options", [[], ["--older-than", "6m"]])
def test_nothing_goes_without_a_clear_criterion(tmp_path, options):
    add_run(tmp_path, "old", days_ago=999)
    done = workbench(tmp_path, "prune", *options)
    assert (done.returncode, names(tmp_path)) == (2, ["old"])
    assert "--older-than" in done.stderr


def test_old_runs_go_and_shared_content_stays(tmp_path):
    add_run(tmp_path, "old", days_ago=31, blobs={"own": b"1", "shared": b"2"})
    add_run(tmp_path, "recent", days_ago=29, blobs={"shared": b"2"})
    assert "Deleted 1 run:" in printed(tmp_path, "prune", "--older-than", "30d")
    with closing(open_store(tmp_path)) as store:
        assert (store.blob("own"), store.blob("shared")) == (None, b"2")
    assert names(tmp_path) == ["recent"]


def test_a_size_limit_takes_what_the_dry_run_listed_and_shrinks_the_file(tmp_path):
    for days in range(6):
        add_run(tmp_path, f"day{days}", days_ago=days, blobs={f"h{days}": bytes(3 * MB)})
    before = (tmp_path / "journal.db").read_bytes()
    plan = as_json(tmp_path, "prune", "--max-size", "8MB", "--dry-run")
    assert [run["name"] for run in plan["runs"]] == ["day5", "day4", "day3", "day2"]
    assert (tmp_path / "journal.db").read_bytes() == before

    with closing(open_store(tmp_path)) as open_elsewhere:
        open_elsewhere.runs()
        done = as_json(tmp_path, "prune", "--max-size", "8MB")
        assert 6 * MB < on_disk(tmp_path) < 7 * MB
    assert done["runs"] == plan["runs"]
    assert done["bytes_after"] == pytest.approx(plan["bytes_after"], rel=0.1)


async def test_running_runs_memories_and_artifacts_stay(tmp_path):
    wb = Workbench(store=tmp_path)
    wb.workspace.write("report.md", "mine")
    await wb.memory.store(MemoryEntry(content="a fact", memory_type="semantic", source_agent="me"))
    wb.close()

    def own_files():
        paths = [tmp_path / "memory.db", *(tmp_path / "artifacts").rglob("*")]
        return {path: path.read_bytes() for path in paths if path.is_file()}

    with running_python(WAITING_AGENT, tmp_path) as agent:
        agent.stdout.readline()
        before = own_files()
        done = workbench(tmp_path, "prune", "--max-size", "0B")
        assert own_files() == before
    assert names(tmp_path) == ["live"]
    assert "The rest is running runs" in done.stderr
    with closing(open_store(tmp_path)) as store:
        start = next(Reader(store).read(store.runs()[0].id))
        assert store.blob(start.artifacts[0].content.hash) == b"mine"
        assert b"a fact" in store.blob(start.memory[0].hash)


def test_a_killed_run_leaves_no_files_and_an_old_spool_file_does_not_revive_it(tmp_path):
    with running_python(WAITING_AGENT, tmp_path) as agent:
        agent.stdout.readline()
        wait_until(lambda: list(tmp_path.glob("commands-*/owner-*")), "its mailbox")
    [run] = as_json(tmp_path, "runs")
    record = b'{"type":"event","seq":2,"time":1,"event_type":"late"}'
    late = Batch(RunHeader(run["id"], "live", "", 1), 2, 2, 1, record, {})
    spool(late, tmp_path / "spool")
    printed(tmp_path, "prune", "--older-than", "0s")
    assert not [*(tmp_path / "spool").iterdir(), *(tmp_path / "locks").iterdir()]
    spool(late, tmp_path / "spool")
    Workbench(store=tmp_path).close()
    assert (names(tmp_path), list((tmp_path / "spool").iterdir())) == ([], [])


def test_a_deletion_that_was_cut_short_is_completed(tmp_path):
    add_run(tmp_path, "half", blobs={"h": bytes(MB)})
    with closing(sqlite3.connect(tmp_path / "journal.db")) as db:
        db.executescript("INSERT INTO deleted_runs VALUES ('half'); DELETE FROM runs")
    printed(tmp_path, "prune", "--older-than", "1d")
    assert on_disk(tmp_path) < MB / 2


def test_runs_that_start_during_prunes_keep_all_their_content(tmp_path):
    writer = """
        import pathlib, sys
        from workbench import Workbench
        wb = Workbench(store=sys.argv[1])
        value = "shared " * 10_000
        while not pathlib.Path(sys.argv[1], "stop").exists():
            with wb.record("run") as run:
                with wb.span("step", attributes={"value": value}):
                    pass
                wb.flush()
                _, start, _ = wb.journal.read(run.id)
                assert wb.journal.resolve(start.attributes["value"]) == value
            if len(wb.journal.written) == 2:
                print("writing")
        wb.close()
    """
    with running_python(writer, tmp_path) as process:
        process.stdout.readline()
        for _ in range(2):
            assert as_json(tmp_path, "prune", "--older-than", "0s")["runs"]
        (tmp_path / "stop").touch()
        assert process.wait(90) == 0
    with closing(sqlite3.connect(tmp_path / "journal.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not db.execute("SELECT hash FROM blob_uses EXCEPT SELECT hash FROM blobs").fetchall()
        assert not db.execute("SELECT run FROM segments EXCEPT SELECT id FROM runs").fetchall()
