import shutil

import pytest

from tests.faults.agent import Agent
from workbench import MemoryEntry, Workbench
from workbench.util.awaiting import run_sync


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    with Workbench(store=folder) as wb:
        for n in range(3):
            Agent(wb, "agent", id).step(n)
        run_sync(wb.memory.store(MemoryEntry(id="tea", content="tea", embedding=[1.0, 2.0])))
    return folder


@pytest.fixture
def store(original, tmp_path):
    return shutil.copytree(original, tmp_path / "store")
