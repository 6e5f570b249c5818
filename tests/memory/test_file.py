import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from workbench import LocalMemoryStore, MemoryConfig, MemoryEntry, MemoryStoreError, PerKindConfig
from workbench.db.errors import NewerFormatError
from workbench.memory import schema


def run_sql(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql).fetchall()


def check_index(path):
    run_sql(path, "INSERT INTO entries_fts (entries_fts, rank) VALUES ('integrity-check', 1)")


async def test_the_file_and_its_folders_appear_on_first_use(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    store = LocalMemoryStore()
    await store.close()
    assert list(tmp_path.iterdir()) == []
    assert await store.count() == 0
    assert (tmp_path / ".workbench/memory.db").is_file()


async def test_a_relative_path_stays_put_when_the_directory_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = LocalMemoryStore(config=MemoryConfig(local_db_path="odd ?#% name.db"))
    monkeypatch.chdir(tmp_path.parent)
    await store.count()
    assert (tmp_path / "odd ?#% name.db").is_file()


async def test_stores_in_ram_are_separate():
    await LocalMemoryStore(":memory:").store(MemoryEntry(content="x"))
    assert await LocalMemoryStore(":memory:").count() == 0


async def test_removed_text_is_gone_from_a_sound_index_also_after_reopening(path):
    config = MemoryConfig(episodic=PerKindConfig(ttl_days=1))
    store = LocalMemoryStore(path, config=config)
    long_ago = datetime(2020, 1, 1, tzinfo=UTC)
    for entry in [
        MemoryEntry(id="a", content="forgotten"),
        MemoryEntry(id="b", content="replaced"),
        MemoryEntry(id="b", content="current"),
        MemoryEntry(id="c", content="decayed", reliability_score=0.1),
        MemoryEntry(content="expired", memory_type="episodic", created_at=long_ago),
    ]:
        await store.store(entry)
    await store.forget("a")
    await store.update_reliability("c", success=False)
    await store.prune_expired()
    for each in (store, LocalMemoryStore(path)):
        assert await each.recall("forgotten replaced decayed expired") == []
        assert [entry.id for entry in await each.recall("current")] == ["b"]
        check_index(path)
        await each.close()


async def test_the_index_catches_up_with_writes_made_without_fts5(path, monkeypatch):
    store = LocalMemoryStore(path)
    await store.store(MemoryEntry(id="a", content="first"))
    await store.close()
    with monkeypatch.context() as patch:
        patch.setattr(schema, "has_fts5", lambda _: False)
        await store.store(MemoryEntry(id="a", content="second"))
        await store.close()
    assert (len(await store.recall("first")), len(await store.recall("second"))) == (0, 1)
    check_index(path)


@pytest.mark.parametrize("fts5", [True, False])
async def test_a_file_of_the_first_format_gets_the_terms_of_today(path, monkeypatch, fts5):
    store = LocalMemoryStore(path)
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:1])
        await store.store(MemoryEntry(id="a", content="uses C++17", embedding=[0.1]))
        before = await store.get("a")
        await store.close()
    run_sql(path, "UPDATE entries SET terms = 'uses c 17'")
    monkeypatch.setattr(schema, "has_fts5", lambda _: fts5)
    assert [match.entry for match in await store.search("C++")] == [before]
    assert await store.search("c") == []
    assert run_sql(path, "PRAGMA user_version") == [(len(schema.MIGRATIONS),)]
    if fts5:
        check_index(path)


async def test_storing_raises_when_the_file_cannot_be_made(tmp_path):
    (tmp_path / "plain").write_text("a file, not a folder")
    store = LocalMemoryStore(tmp_path / "plain" / "memory.db")
    with pytest.raises(MemoryStoreError, match="plain"):
        await store.store(MemoryEntry(content="x"))
    (tmp_path / "plain").unlink()
    assert await store.count() == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda store: store.store(MemoryEntry(content="x")),
        lambda store: store.recall("x"),
        lambda store: store.forget("x"),
        lambda store: store.update_reliability("x", success=False),
        lambda store: store.count(),
        lambda store: store.list_recent(),
        lambda store: store.prune_expired(),
    ],
)
async def test_a_damaged_file_raises_instead_of_looking_empty(path, call):
    path.write_text("not a database, " * 100)
    with pytest.raises(MemoryStoreError, match="not a database"):
        await call(LocalMemoryStore(path))
    assert path.read_text() == "not a database, " * 100


async def test_a_failed_transaction_changes_nothing_and_the_store_goes_on(path):
    expiring = PerKindConfig(ttl_days=0)
    store = LocalMemoryStore(path, config=MemoryConfig(semantic=expiring, tool=expiring))
    for kind in ("semantic", "tool"):
        await store.store(MemoryEntry(content="x", memory_type=kind))
    run_sql(
        path,
        "CREATE TRIGGER fail BEFORE DELETE ON entries WHEN old.memory_type = 'tool' "
        "BEGIN SELECT raise(ABORT, 'disk trouble'); END",
    )
    with pytest.raises(MemoryStoreError, match="disk trouble"):
        await store.prune_expired()
    assert await store.count() == 2
    run_sql(path, "DROP TRIGGER fail")
    assert await store.prune_expired() == 2


async def test_a_newer_format_is_refused_untouched(path):
    run_sql(path, "PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(NewerFormatError, match="format 99"):
        await LocalMemoryStore(path).store(MemoryEntry(content="x"))
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
