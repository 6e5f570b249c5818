import os
import stat
from contextlib import closing

import pytest

from tests.faults.agent import Agent
from tests.support.needs import program
from tests.support.waiting import wait_until
from workbench import LocalMemoryStore, MemoryEntry, Workbench, Workspace
from workbench.db.sqlite import connect
from workbench.execution.objects import open_objects
from workbench.toolbox.runtime.library import Library


@pytest.fixture(autouse=True)
def umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def modes_below(folder):
    """Less what its writer has removed meanwhile."""
    found = {}
    for path in folder.rglob("*"):
        if path.exists():
            found[str(path.relative_to(folder))] = mode(path) & 0o777
    return found


async def modes_in_use(store):
    """With every part in use, and records in the spool."""
    program("bwrap")
    with Workbench(store=store) as wb:
        Agent(wb, "agent", id).step(2)
        async with wb.execution("chat") as ws:
            await ws.exec("echo private > made.txt")
        wb.flush()
        found = modes_below(store)
        with closing(connect(store / "journal.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            wb.emit("waiting")
            wait_until(lambda: list(store.glob("spool/*.batch*")), "the spool")
            found |= modes_below(store)
    parts = {"journal.db-wal", "memory.db", "annotations.db", "execution/queue.db", "locks"}
    assert parts | {"artifacts/notes/shared.txt", "execution/areas"} <= set(found)
    return found


@pytest.mark.parametrize("around", [0o755, 0o2775], ids=oct)
async def test_a_new_store_is_its_owners_alone(tmp_path, around):
    tmp_path.chmod(around)
    os.umask(0)
    store = tmp_path / "new" / "store"
    assert set((await modes_in_use(store)).values()) == {0o600, 0o700}
    assert mode(store) & 0o777 == 0o700


async def test_a_groups_folder_gives_the_group_all_but_the_commands(tmp_path):
    tmp_path.chmod(0o2770)
    found = await modes_in_use(tmp_path)
    shared = {bits for name, bits in found.items() if "/owner-" not in name}
    assert shared == {0o660, 0o770}
    assert mode(tmp_path) == 0o2770


@pytest.mark.parametrize(
    ("folder", "file"),
    [
        *[(bits, 0o600) for bits in (0o755, 0o750, 0o775, 0o1777, 0o2755)],
        *[(bits, 0o660) for bits in (0o770, 0o2775)],
        (0o2750, 0o640),
    ],
    ids=oct,
)
def test_a_folder_keeps_its_mode_and_shares_only_on_purpose(tmp_path, folder, file):
    tmp_path.chmod(folder)
    with Workbench(store=tmp_path) as wb:
        wb.emit("tick")
    assert (mode(tmp_path), mode(tmp_path / "journal.db")) == (folder, file)
    (tmp_path / "journal.db").chmod(0o644)
    Workbench(store=tmp_path).close()
    assert mode(tmp_path / "journal.db") == 0o644


async def test_parts_that_are_kept_outside_a_store_are_private_too(tmp_path):
    tmp_path.chmod(0o755)
    memory = LocalMemoryStore(tmp_path / "memories" / "memory.db")
    await memory.store(MemoryEntry(content="tea"))
    Workspace(tmp_path / "files").write("a/b.txt", "text")
    Library(tmp_path / "tools" / "library.db")
    open_objects(f"file://{tmp_path}/root", {}).check()
    found = modes_below(tmp_path)
    await memory.close()
    assert {"memories/memory.db", "files/a/b.txt", "tools/library.db", "root/areas"} <= set(found)
    assert set(found.values()) == {0o600, 0o700}
