import sqlite3
from contextlib import closing

import pytest

from tests.support.processes import run_python
from workbench import NewerFormatError, StoreError, Workbench
from workbench.db.migrations import Migration, migrate
from workbench.db.sql import SqliteSql
from workbench.journal.stores.open import open_store


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_new_store_hides_itself_from_git_but_never_the_users_files(tmp_path):
    open_store(tmp_path / "store")
    assert (tmp_path / "store" / ".gitignore").read_text() == "*\n"
    open_store(tmp_path)
    assert not (tmp_path / ".gitignore").exists()


def test_a_newer_format_is_refused_untouched(tmp_path):
    Workbench(store=tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "journal.db")) as db:
        db.execute("PRAGMA user_version = 999")
    before = contents(tmp_path)
    with pytest.raises(NewerFormatError, match=r"format 999.*Upgrade Workbench"):
        Workbench(store=tmp_path)
    assert contents(tmp_path) == before


def test_a_damaged_store_is_refused_untouched(tmp_path):
    (tmp_path / "journal.db").write_bytes(b"not a database" * 100)
    before = contents(tmp_path)
    with pytest.raises(StoreError, match=r"Can't open the store .*not a database"):
        Workbench(store=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("location", "cause"),
    [("file", "it is a file"), ("file/below", "Not a directory")],
)
def test_a_place_that_cannot_be_a_folder_is_refused(tmp_path, location, cause):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(StoreError, match=cause):
        Workbench(store=tmp_path / location)
    assert contents(tmp_path) == {tmp_path / "file": b"mine"}


def test_an_unwritable_store_is_refused(tmp_path_factory):
    output = run_python(
        """
        import os, tempfile, pathlib
        from workbench import StoreError, Workbench
        with tempfile.TemporaryDirectory() as folder:
            os.chmod(folder, 0o555)
            root = os.getuid() == 0
            if root:  # who may write anywhere
                os.setresuid(65534, 65534, 0)
            for place in folder, folder + "/new":
                try:
                    Workbench(store=place)
                except StoreError as error:
                    print(str(error).rpartition(": ")[2])
            print(os.listdir(folder))
            if root:
                os.setresuid(0, 0, 0)
        """
    )
    assert output.splitlines() == ["it is not writable.", "Permission denied", "[]"]


def test_reading_never_creates_a_store(tmp_path):
    with pytest.raises(StoreError, match="no store at"):
        open_store(tmp_path / "missing", create=False)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(
    ("address", "cause"),
    [("mysql://me:hunter2@localhost/db", "mysql://"), ("dbname=a password=hunter2", "its URL")],
)
def test_an_address_is_refused_without_showing_its_password(address, cause):
    with pytest.raises(StoreError, match=cause) as raised:
        Workbench(store=address)
    assert "hunter2" not in str(raised.value)


def test_migrations_apply_once_in_order_and_all_or_none():
    first = Migration("table", ["CREATE TABLE t (a)", "INSERT INTO t VALUES (1)"])
    second = Migration("column", ["ALTER TABLE t ADD b DEFAULT 2"])
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        migrate(SqliteSql(db), [first], what="It")
        with pytest.raises(sqlite3.OperationalError):
            migrate(SqliteSql(db), [first, second, Migration("broken", ["NONSENSE"])], what="It")
        assert db.execute("SELECT * FROM t").fetchall() == [(1,)]
        for _ in range(2):
            migrate(SqliteSql(db), [first, second], what="It")
        assert db.execute("SELECT * FROM t").fetchall() == [(1, 2)]
