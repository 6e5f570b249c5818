"""What is particular to a memory on PostgreSQL. The other modules run on it too."""

import random
import traceback
from contextlib import closing

import psycopg
import pytest

from workbench import (
    LocalMemoryStore,
    MemoryEntry,
    MemoryFilter,
    MemoryStoreError,
    Workbench,
    Workspace,
)
from workbench.db.errors import NewerFormatError
from workbench.memory import copying
from workbench.memory.copying import copy_memory

WORDS = "runs running ran generously generous dying die skies sky C++17 北京 café getUserName"
QUERIES = ["run sky", "generous dies", "C++ 北京", "user cafe", "skies", "nothing"]


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def embed(text):
    chance = random.Random(text)
    return [chance.uniform(-1, 1) for _ in range(8)]


embed.model_id = "dice"


def entries():
    chance = random.Random(0)
    return [
        MemoryEntry(
            id=str(chance.randrange(50)),
            content=" ".join(chance.sample(WORDS.split(), 3)),
            source_agent=chance.choice("ab"),
            confidence=chance.random(),
            embedding=chance.choice([None, [0.1, 1e-300]]),
            metadata={"n": chance.choice([1, 1.0, True, "1", [1, {"a": 2.0}]])},
        )
        for _ in range(60)
    ]


async def rankings(store):
    filters = [{}, {"source_agent": "a"}, *({"metadata": {"n": n}} for n in (1, [1.0, {"a": 2}]))]
    return [
        [(m.entry, round(m.score, 4), m.parts.matched, m.parts.nearby) for m in matches]
        for query in QUERIES
        for each in filters
        for matches in [await store.search(query, k=20, filters=MemoryFilter(**each))]
    ]


@pytest.mark.parametrize("embedder", [None, embed])
async def test_it_ranks_as_sqlite_does(memory_url, embedder):
    stores = [LocalMemoryStore(at, embedder=embedder) for at in (":memory:", memory_url)]
    same = entries()
    for store in stores:
        await store.store_many(same)
    expected = await rankings(stores[0])
    assert sum(map(len, expected)) > 100
    assert await rankings(stores[1]) == expected


async def test_pgvector_compares_where_the_user_may_have_it_and_else_the_process(postgres_url):
    name = postgres_url.rpartition("/")[2]
    sql(postgres_url, f"CREATE ROLE {name} LOGIN PASSWORD 'plain'")
    sql(postgres_url, f"GRANT CREATE ON DATABASE {name} TO {name}")
    available = sql(postgres_url, "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'")
    plain = LocalMemoryStore(f"{postgres_url}?user={name}&password=plain", embedder=embed)
    owner = LocalMemoryStore(postgres_url, embedder=embed)
    await plain.store_many(entries())
    assert await rankings(plain) == await rankings(owner)
    await plain.store(MemoryEntry(content="written by one that came before the extension"))
    assert await rankings(plain) == await rankings(owner)
    in_ram = [await s.database.run(lambda db: db.catalog._vectors.pages) for s in (plain, owner)]
    assert [bool(pages) for pages in in_ram] == [True, not available]


async def test_any_text_is_kept_exactly_and_found(store):
    odd = "a\0b\ufdd0\ufdd1 100% :name"
    long_word = "".join(random.Random(0).choices("bcdfg", k=9000))
    fields = {"id": odd, "scope": odd, "source_agent": odd, "metadata": {odd: odd}}
    entry = MemoryEntry(content=f"{odd} {long_word}", memory_type="tool", **fields)
    await store.store_many([entry, MemoryEntry(id="a", content="other")])
    for query, only in [(long_word, {"metadata": {odd: odd}}), ("A\0B", {"memory_type": "tool"})]:
        assert [m.entry for m in await store.scope(odd).search(query, filters=only)] == [entry]
    await store.purge(odd)
    assert [each.id for each in await store.list_recent()] == ["a"]


async def test_a_purge_leaves_nothing_in_the_databases_files(postgres_url):
    def files_with(text):
        sql(postgres_url, "CHECKPOINT")
        return sql(
            postgres_url,
            f"""
            SELECT name FROM pg_database, pg_ls_dir('base/' || oid) AS name
            WHERE datname = current_database() AND position(
                '{text}' IN pg_read_binary_file('base/' || oid || '/' || name, 0, 1 << 26, true)
            ) > 0
            """,
        )

    memory = LocalMemoryStore(postgres_url)
    with Workbench(memory=memory, workspace=Workspace(postgres_url)) as wb:
        entry = MemoryEntry(id="x", content="a quokka diagnosis", metadata={"pet": "quokka two"})
        await memory.store_many([entry, MemoryEntry(content="kept"), MemoryEntry(content="too")])
        wb.workspace.write("report.md", "On a quokka diagnosis")
        wb.workspace.write("deleted.md", "Also a quokka diagnosis")
        sql(postgres_url, "ANALYZE workbench_memory.entries, workbench_artifacts.contents")
        wb.workspace.delete("deleted.md")
        assert files_with("quokka")
        report = await memory.purge("x")
        assert (report.entries, report.artifacts, report.left_in) == (1, ["report.md"], [])
        assert (wb.workspace.read("report.md"), await memory.count()) == ("On [purged]", 2)
    assert files_with("quokka") == []


async def test_it_says_that_the_server_is_away_and_goes_on_after(postgres, memory_url, monkeypatch):
    monkeypatch.setattr("workbench.db.outages.RESTART_SECONDS", 0.2)
    store = LocalMemoryStore(memory_url)
    await store.store(MemoryEntry(content="before"))
    postgres.stop()
    try:
        with pytest.raises(MemoryStoreError, match=f"127.0.0.1:{postgres.port}") as caught:
            await store.store(MemoryEntry(content="during"))
    finally:
        postgres.start()
    shown = [*traceback.format_exception(caught.value), repr(store), repr(store.scope("a"))]
    assert postgres.password not in "".join(shown)
    await store.store(MemoryEntry(content="after"))
    assert len(await store.recall("before during after")) == 2


async def test_a_newer_format_is_refused(postgres_url):
    await LocalMemoryStore(postgres_url).count()
    sql(postgres_url, "INSERT INTO workbench_memory.migrations VALUES (99, 'later')")
    with pytest.raises(NewerFormatError, match="format 99"):
        await LocalMemoryStore(postgres_url).store(MemoryEntry(content="x"))
    assert sql(postgres_url, "SELECT * FROM workbench_memory.entries") == []


async def test_a_copy_there_and_back_is_exact(path, postgres_url, tmp_path, monkeypatch):
    def tables(file):
        with closing(copying.backend_at(file)) as backend, backend.session(durable=None) as db:
            return [list(map(tuple, db.rows(f"SELECT * FROM {t}"))) for t in ("entries", "vectors")]

    def fail(done, total):
        raise KeyboardInterrupt

    monkeypatch.setattr(copying, "_ENTRIES_PER_STEP", 16)
    assert (copy_memory(path, postgres_url), copy_memory(postgres_url, path)) == (0, 0)
    assert not path.exists()
    source, there = (LocalMemoryStore(at, embedder=embed) for at in (path, postgres_url))
    await source.store_many(entries())
    await source.forget((await source.recall("sky"))[0].id)
    count, back, steps = await source.count(), tmp_path / "back.db", []
    with pytest.raises(KeyboardInterrupt):
        copy_memory(path, postgres_url, fail)
    assert await there.count() == 0

    assert copy_memory(path, postgres_url, lambda *step: steps.append(step)) == count
    assert steps[-1] == (count, count)
    assert copy_memory(path, postgres_url) == copy_memory(postgres_url, back) == count
    assert list(map(sorted, tables(back))) == list(map(sorted, tables(path)))
    later = MemoryEntry(content="the sky, later", source_agent="a")
    for store in (source, there):
        await store.store(later)
    assert await rankings(there) == await rankings(source)
    with pytest.raises(MemoryStoreError, match="already has other entries"):
        copy_memory(back, postgres_url)
