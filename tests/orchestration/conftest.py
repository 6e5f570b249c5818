import pytest

from workbench import Workbench


@pytest.fixture
def wb():
    with Workbench() as workbench:
        yield workbench
