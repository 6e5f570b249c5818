import pytest

from workbench import Workbench


@pytest.fixture
def wb(tmp_path):
    with Workbench(store=tmp_path / "store") as wb:
        yield wb
