import errno
import os
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing

import pytest

from tests.support.waiting import TIMEOUT
from workbench import KnowledgeStore, Workspace, WorkspaceError
from workbench.db.errors import NewerFormatError
from workbench.values.limits import Limits
from workbench.workspace.folder import Folder

HISTORY = ".artifact-history/history.db"


def contents(workspace, name):
    return [version.content for version in workspace.version_history(name)]


def files(base):
    return sorted(path.relative_to(base).as_posix() for path in base.rglob("*") if path.is_file())


def start(script, base):
    prelude = "import os, sys; from workbench import Workspace; ws = Workspace(sys.argv[1])\n"
    return subprocess.Popen([sys.executable, "-c", prelude + script, str(base)])


def test_nothing_touches_the_disk_without_a_folder_or_before_a_write(tmp_path, base, monkeypatch):
    monkeypatch.chdir(tmp_path)
    in_ram, unused = Workspace(), Workspace(str(base))
    in_ram.write("a", "x")
    assert (in_ram.base_dir, in_ram.knowledge_store, unused.base_dir) == (None, None, base)
    assert (unused.list(), unused.delete("a"), list(tmp_path.iterdir())) == ([], False, [])


@pytest.mark.parametrize("text", ["a\r\nb\rc\n", "\ufeffBOM", "", "NUL\0 é e\u0301 😀"])
def test_content_is_an_ordinary_file_and_survives_reopening_unchanged(on_disk, base, text):
    on_disk.write("src/main.py", text)
    assert files(base) == [HISTORY, "src/main.py"]
    assert (base / "src/main.py").read_bytes() == text.encode()
    assert Workspace(base).read("src/main.py") == text


def test_reopening_restores_types_order_history_and_the_index(on_disk, base):
    on_disk.write("z.md", "walrus", "markdown")
    on_disk.write("a.csv", "1,2", "csv")
    on_disk.write("z.md", "penguin")
    reopened = Workspace(base, knowledge_store=KnowledgeStore())
    assert reopened.list() == ["z.md", "a.csv"]
    assert reopened.version_history("z.md") == on_disk.version_history("z.md")
    assert [hit.chunk.content for hit in reopened.knowledge_store.search("walrus penguin")] == [
        "penguin"
    ]
    third = reopened.write("z.md", "x")
    assert (third.current_version, third.artifact_type) == (3, "markdown")


def test_reopening_and_writing_do_not_load_the_history(base):
    workspace, size = Workspace(base), 200_000
    for number in range(40):
        workspace.write("a", str(number).ljust(size))
    tracemalloc.start()
    try:
        assert Workspace(base).write("a", "small").version_count == 41
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 5 * size


def test_a_late_version_takes_as_many_database_steps_as_an_early_one(base, monkeypatch):
    steps, connect = [], sqlite3.connect

    def counting(*args, **kwargs):
        connection = connect(*args, **kwargs)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    workspace, costs = Workspace(base), []
    for number in range(150):
        steps.clear()
        workspace.write("a", str(number))
        costs.append(len(steps))
    assert 0 < costs[-1] <= costs[9] * 1.1


def test_equal_content_is_stored_once(base):
    workspace = Workspace(base)
    for name in "aabb":
        workspace.write(name, "x" * 500_000)
    assert (base / HISTORY).stat().st_size < 600_000


def test_deleting_removes_only_that_artifacts_files_and_all_its_text(on_disk, base):
    for name in ("src/a.py", "src/a.py.bak", "lone/b.py"):
        on_disk.write(name, f"text of {name}!")
    (base / "src/notes").write_text("mine")
    on_disk.delete("src/a.py")
    on_disk.delete("lone/b.py")
    assert files(base) == [HISTORY, "src/a.py.bak", "src/notes"]
    assert b"text of src/a.py!" not in (base / HISTORY).read_bytes()


def test_a_write_keeps_the_files_permissions(on_disk, base):
    on_disk.write("run.sh", "one")
    (base / "run.sh").chmod(0o750)
    on_disk.write("run.sh", "two")
    assert (base / "run.sh").stat().st_mode & 0o777 == 0o750


CHANGES = ['ws.write("d/a", "new")', 'ws.write("new/b", "new")', 'ws.delete("d/a")']


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_change_that_fails_at_any_sync_leaves_all_as_it_was(tmp_path, monkeypatch, change, error):
    for failing in range(10):
        base, calls, notified = tmp_path / str(failing), [], []
        workspace = Workspace(base, knowledge_store=KnowledgeStore())
        workspace.write("d/a", "old")
        for event in ("write", "delete"):
            workspace.on(event, lambda *args, notified=notified, **_: notified.append(args))

        def fsync(_, calls=calls, failing=failing):
            calls.append(1)
            if len(calls) == failing + 1:
                raise error

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            try:
                eval(change, {"ws": workspace})
                break
            except (WorkspaceError, KeyboardInterrupt) as caught:
                raised = caught
        assert error in (raised, raised.__cause__)
        assert (files(base), (base / "d/a").read_text()) == ([HISTORY, "d/a"], "old")
        assert (workspace.list(), contents(workspace, "d/a")) == (["d/a"], ["old"])
        assert (notified, workspace.knowledge_store.search("new")) == ([], [])
    assert failing > 0
    assert len(notified) == 1


@pytest.mark.parametrize("change", CHANGES)
def test_a_process_killed_between_file_and_history_is_rolled_back(on_disk, base, change):
    on_disk.write("d/a", "old")
    script = f"""
from {Folder.__module__} import Folder
def then_die(method):
    return lambda *args: (method(*args), os.kill(os.getpid(), 9))
Folder.put, Folder.remove = then_die(Folder.put), then_die(Folder.remove)
{change}
"""
    assert start(script, base).wait(TIMEOUT) == -9
    reopened = Workspace(base)
    assert (reopened.list(), contents(reopened, "d/a")) == (["d/a"], ["old"])
    assert [name for name in files(base) if not name.startswith(HISTORY)] == ["d/a"]
    assert (base / "d/a").read_text() == "old"


def test_processes_that_share_a_folder_get_distinct_versions_and_lose_none(base):
    script = 'for n in range(20): ws.write("a", f"{os.getpid()} {n}")'
    processes = [start(script, base) for _ in range(3)]
    assert [process.wait(TIMEOUT) for process in processes] == [0] * 3
    history = contents(Workspace(base), "a")
    assert sorted(history) == sorted(
        f"{process.pid} {n}" for process in processes for n in range(20)
    )
    assert (base / "a").read_text() == history[-1]


def test_a_file_that_someone_else_put_or_edited_becomes_a_version(on_disk, base, caplog):
    base.mkdir(parents=True)
    (base / "a").write_bytes(b"\xef\xbb\xbftheirs\r\n")
    on_disk.write("a", "ours", "csv")
    (base / "a").write_text("edited")
    on_disk.revert_to_version("a", 2)
    assert contents(on_disk, "a") == ["\ufefftheirs\r\n", "ours", "edited", "ours"]
    assert {version.artifact_type for version in on_disk.version_history("a")} == {"csv"}
    assert "kept as version 3" in caplog.text


def test_a_file_that_cannot_become_a_version_is_not_overwritten(tmp_path):
    data = b"123456"
    (tmp_path / "a").write_bytes(data)
    workspace = Workspace(tmp_path, limits=Limits(artifact_bytes=5))
    with pytest.raises(WorkspaceError, match="size limit"):
        workspace.write("a", "x")
    assert ((tmp_path / "a").read_bytes(), len(workspace)) == (data, 0)


def test_deleting_leaves_a_file_that_someone_edited(on_disk, base, caplog):
    on_disk.write("a", "ours")
    (base / "a").write_text("edited")
    assert on_disk.delete("a")
    assert ((base / "a").read_text(), len(on_disk)) == ("edited", 0)
    assert "left in place" in caplog.text


def test_a_file_that_someone_removed_is_still_in_the_history(on_disk, base):
    on_disk.write("a", "ours")
    (base / "a").unlink()
    assert on_disk.read("a") == "ours"
    on_disk.revert_to_version("a", 1)
    assert (base / "a").read_text() == "ours"


def test_a_newer_format_is_refused_untouched(on_disk, base):
    on_disk.write("a", "x")
    with closing(sqlite3.connect(base / HISTORY)) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = (base / HISTORY).read_bytes()
    for attempt in (lambda: Workspace(base), lambda: on_disk.write("a", "y")):
        with pytest.raises(NewerFormatError, match="format 99"):
            attempt()
    assert ((base / HISTORY).read_bytes(), (base / "a").read_text()) == (before, "x")


def test_a_damaged_history_is_reported(on_disk, base):
    on_disk.write("a", "precious")
    history = base / HISTORY
    history.write_bytes(history.read_bytes().replace(b"precious", b"previous"))
    with pytest.raises(WorkspaceError, match="damaged at version 1"):
        on_disk.read("a")
    history.write_text("not a database, " * 100)
    with pytest.raises(WorkspaceError, match="not a database"):
        Workspace(base)


def test_a_file_is_refused_as_the_folder(tmp_path):
    (tmp_path / "plain").touch()
    with pytest.raises(WorkspaceError, match="not a folder"):
        Workspace(tmp_path / "plain")
