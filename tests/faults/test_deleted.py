"""A store that is deleted under a running agent."""

import shutil

import pytest

from tests.faults.agent import problems
from workbench import MemoryEntry, Workbench

pytestmark = pytest.mark.usefixtures("no_mailbox")

DELETIONS = {
    "folder": shutil.rmtree,
    "journal": lambda folder: (folder / "journal.db").unlink(),
    "locks": lambda folder: shutil.rmtree(folder / "locks"),
    "replaced": lambda folder: (shutil.rmtree(folder), Workbench(store=folder).close()),
}


@pytest.mark.parametrize("what", DELETIONS)
def test_the_open_run_goes_whole_to_a_new_store(tmp_path, caplog, what):
    folder = tmp_path / "store"
    with Workbench(store=folder) as wb, wb.record("run"), wb.span("outer"):
        with wb.span("before", attributes={"large": "x" * 50_000}):
            pass
        wb.flush()
        DELETIONS[what](folder)
        with wb.span("after"):
            pass
        wb.flush()
        with Workbench(store=folder) as other:
            run = other.get_run("run")
            assert run.status == "running"
            assert list(run.spans().name) == ["outer", "before", "after"]
    assert caplog.text.count("was deleted") == 1
    assert problems(folder) == []


async def test_memories_artifacts_and_scores_go_there_too(tmp_path):
    folder = tmp_path / "store"
    with Workbench(store=folder) as wb, wb.record("run") as run:
        await wb.memory.store(MemoryEntry(content="before"))
        wb.workspace.write("before.md", "before")
        wb.flush()
        shutil.rmtree(folder)
        await wb.memory.store(MemoryEntry(id="kept", content="after"))
        wb.workspace.write("after.md", "after")
        run.score("good", 1)
    with Workbench(store=folder) as wb:
        assert (await wb.memory.get("kept")).content == "after"
        assert wb.workspace.read("after.md") == "after"
        assert list(wb.get_run("run").annotations().name) == ["good"]
    assert problems(folder) == []
