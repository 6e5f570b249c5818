import psycopg
import pytest

from workbench import LocalMemoryStore, MemoryEntry, Workbench
from workbench.util.awaiting import run_sync


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture(scope="session")
def _memory_database(postgres):
    """One for all tests, since emptying it is far quicker than making another."""
    store = LocalMemoryStore(url := postgres.new_database())
    run_sync(store.count())
    run_sync(store.close())
    return url


@pytest.fixture
def memory_url(_memory_database):
    with psycopg.connect(_memory_database) as connection:
        connection.execute("DELETE FROM workbench_memory.entries")
    return _memory_database


@pytest.fixture(params=["in RAM", "on PostgreSQL"])
def location(request):
    return ":memory:" if request.param == "in RAM" else request.getfixturevalue("memory_url")


@pytest.fixture(params=["in RAM", "on disk", "on PostgreSQL"])
def any_location(request, path):
    if request.param == "on PostgreSQL":
        return request.getfixturevalue("memory_url")
    return ":memory:" if request.param == "in RAM" else path


@pytest.fixture
async def store(any_location):
    store = LocalMemoryStore(any_location)
    yield store
    await store.close()


@pytest.fixture
def remember(store):
    async def remember(*contents, **fields):
        return [await store.store(MemoryEntry(content=text, **fields)) for text in contents]

    return remember


@pytest.fixture
def found(store):
    async def found(query, k=5, **filters):
        return [entry.content for entry in await store.recall(query, k=k, filters=filters)]

    return found


@pytest.fixture
def wb(tmp_path):
    workbench = Workbench(store=tmp_path / "store")
    yield workbench
    workbench.close()
