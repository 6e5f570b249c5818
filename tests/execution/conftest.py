import pytest

from tests.support.needs import program
from workbench import Workbench


@pytest.fixture
def wb(tmp_path):
    program("bwrap")
    with Workbench(store=tmp_path / "store") as wb:
        yield wb


@pytest.fixture
async def ws(wb):
    async with wb.execution("chat") as ws:
        yield ws
