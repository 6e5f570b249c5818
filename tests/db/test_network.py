"""A local disk stands in for a network one, under another type in the mount table."""

import re
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import workbench
from tests.faults.agent import Agent, assert_nothing_lost
from workbench import Workbench
from workbench.db import filesystems
from workbench.db.errors import is_busy
from workbench.db.sqlite import connect
from workbench.execution.sqlite import SqliteQueue


@pytest.fixture
def mount(monkeypatch):
    table = []
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)

    def mount(folder, kind, options="rw"):
        table.append(SimpleNamespace(mountpoint=str(folder), fstype=kind, opts=options))
        monkeypatch.setattr(filesystems, "_known", {})

    mount("/", "ext4")
    return mount


def with_log(folder):
    """By the version in each file's header."""
    return {path.name for path in folder.rglob("*.db") if path.read_bytes()[18] == 2}


def use(store, name, acknowledged):
    with Workbench(store=store) as wb:
        agent = Agent(wb, name, acknowledged.append)
        for n in range(3):
            agent.step(n)
        assert agent.refusals == []
    SqliteQueue(store / "execution").close()


@pytest.mark.parametrize(
    "kind", ["nfs", "nfs4", "cifs", "smb3", "smbfs", "lustre", "ceph", "9p", "fuse.sshfs", "new"]
)
def test_only_a_disk_known_to_be_local_counts_as_one(tmp_path, mount, kind):
    for name in ("home", "home/scratch", "homely"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").touch()
    (tmp_path / "link").symlink_to(tmp_path / "home")
    mount(tmp_path / "home", "ext4")
    mount(tmp_path / "home/scratch", "xfs")
    mount(tmp_path / "home", kind)
    places = ("home", "link", "home/scratch", "homely")
    local = [name for name in places if filesystems.is_local(tmp_path / name / "file")]
    assert local == ["home/scratch", "homely"]


def test_a_new_store_has_no_write_ahead_log_and_takes_several_writers(tmp_path, mount):
    mount(tmp_path, "nfs4")
    acknowledged = []
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: use(tmp_path, name, acknowledged), "abc"))
    assert with_log(tmp_path) == set()
    assert_nothing_lost(tmp_path, acknowledged)


def test_a_store_with_logs_is_converted_whole_and_never_back(tmp_path, mount):
    local, moved, acknowledged = tmp_path / "local", tmp_path / "moved", []
    use(local, "first", acknowledged)
    with Workbench(store=local) as wb:
        Agent(wb, "killed", acknowledged.append).step(0)
        shutil.copytree(local, moved)
    assert (moved / "journal.db-wal").stat().st_size
    assert with_log(moved) == {"journal.db", "memory.db", "queue.db"}
    for name, kind in (("remote", "cifs"), ("server", "ext4")):
        mount(moved, kind)
        use(moved, name, acknowledged)
        assert with_log(moved) == set()
        assert list(moved.rglob("*-wal")) == []
    assert_nothing_lost(moved, acknowledged)


def test_a_file_that_another_has_open_with_its_log_is_refused(tmp_path, mount):
    mount(tmp_path, "nfs")
    with closing(sqlite3.connect(tmp_path / "a.db")) as other:
        other.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1")
        with pytest.raises(sqlite3.Error, match="unsafe on a network file system") as caught:
            connect(tmp_path / "a.db", busy_seconds=0.05)
        assert is_busy(caught.value)
    with closing(connect(tmp_path / "a.db")) as db:
        assert db.execute("SELECT * FROM t").fetchall() == [(1,)]


def test_one_who_may_only_read_waits_for_the_writer(tmp_path, mount):
    mount(tmp_path, "nfs")
    with closing(connect(tmp_path / "a.db")) as owner:
        owner.executescript("CREATE TABLE t AS SELECT 1; BEGIN EXCLUSIVE")
        with (
            closing(connect(tmp_path / "a.db", "immutable", busy_seconds=0)) as reader,
            pytest.raises(sqlite3.OperationalError, match="locked"),
        ):
            reader.execute("SELECT * FROM t")


def test_nothing_else_opens_sqlite_or_chooses_the_log():
    source = Path(workbench.__file__).parent
    bypass = re.compile(r"sqlite3\.(connect|Connection)\(|journal_mode *= *WAL", re.IGNORECASE)
    found = [path for path in source.rglob("*.py") if bypass.search(path.read_text())]
    assert found == [source / "db" / "sqlite.py"]
