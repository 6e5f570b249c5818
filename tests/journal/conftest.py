import pytest

from workbench.journal.journal import Journal
from workbench.journal.stores.open import open_store
from workbench.journal.stores.ram import RamStore


@pytest.fixture(params=["ram", "folder", "postgres"])
def store(request, tmp_path):
    if request.param == "postgres":
        store = open_store(request.getfixturevalue("postgres_url"))
    else:
        store = RamStore() if request.param == "ram" else open_store(tmp_path / "store")
    yield store
    store.close()


@pytest.fixture
def journal(store):
    journal = Journal(store)
    yield journal
    journal.close()
