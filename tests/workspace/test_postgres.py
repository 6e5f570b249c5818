"""What is particular to artifacts on PostgreSQL. The other modules run on it too."""

import subprocess
import sys
import traceback

import psycopg
import pytest

from tests.support.waiting import TIMEOUT
from workbench import Workspace, WorkspaceError
from workbench.db.errors import NewerFormatError
from workbench.workspace.copying import copy_artifacts

WRITER = """
import sys
from workbench import Workspace
workspace = Workspace(sys.argv[1])
print(flush=True), input()
for n in range(15):
    print(workspace.write("log", f"{sys.argv[2]} {n}").current_version, sys.argv[2], n)
"""


def everything(location):
    workspace = Workspace(location)
    return [(name, workspace.version_history(name)) for name in workspace.list()]


def test_processes_get_distinct_versions_and_lose_none(postgres_url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, postgres_url, name], **pipes)
        for name in "abcd"
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    told = [line for w in writers for line in w.communicate(timeout=TIMEOUT)[0].splitlines()]
    [(_, versions)] = everything(postgres_url)
    assert [each.version for each in versions] == list(range(1, 61))
    assert {f"{each.version} {each.content}" for each in versions} == set(told)


def test_nothing_shows_the_password_and_a_newer_format_is_refused(postgres, postgres_url):
    workspace = Workspace(postgres_url)
    workspace.write("a", "x")
    with pytest.raises(WorkspaceError, match="does not exist") as caught:
        Workspace(f"{postgres_url}_missing")
    shown = [*traceback.format_exception(caught.value), repr(workspace)]
    assert postgres.password not in "".join(shown)
    assert workspace.base_dir is None
    with psycopg.connect(postgres_url) as connection:
        connection.execute("INSERT INTO workbench_artifacts.migrations VALUES (99, 'later')")
    with pytest.raises(NewerFormatError, match="format 99"):
        Workspace(postgres_url)


def test_a_copy_there_and_back_is_exact(on_disk, base, postgres_url, tmp_path):
    def fail(done, total):
        if done == 2:
            raise KeyboardInterrupt

    assert copy_artifacts(base, postgres_url) == copy_artifacts(postgres_url, base) == 0
    on_disk.write("z/notes.md", "one\0\r\n", "markdown")
    on_disk.write("a.bin", bytes(range(256)))
    on_disk.write("z/notes.md", "two", "code")
    on_disk.revert_to_version("z/notes.md", 1)
    (base / "z/notes.md").write_text("by hand")
    with pytest.raises(KeyboardInterrupt):
        copy_artifacts(base, postgres_url, fail)
    assert everything(postgres_url) == []
    assert copy_artifacts(base, postgres_url) == copy_artifacts(base, postgres_url) == 5

    (back := tmp_path / "back").mkdir()
    (back / "a.bin").write_text("someone's own")
    with pytest.raises(WorkspaceError, match="in the way"):
        copy_artifacts(postgres_url, back)
    assert (everything(back), (back / "z").exists()) == ([], False)
    (back / "a.bin").unlink()
    assert copy_artifacts(postgres_url, back) == 5
    assert everything(back) == everything(postgres_url) == everything(base)
    assert (back / "z/notes.md").read_text() == "by hand"
    on_disk.write("more", "")
    with pytest.raises(WorkspaceError, match="already has other artifacts"):
        copy_artifacts(base, postgres_url)
