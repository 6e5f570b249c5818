"""Runs share what they began with, and each still has all of it, whatever happens to the others."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.packed import all_in
from workbench import MemoryEntry, Workbench
from workbench.db.errors import StoreError
from workbench.interop.bundle.intake import BundleImport
from workbench.journal.batch import Batch, RunHeader, encode_records
from workbench.journal.copying import copy_runs
from workbench.journal.listings import listing_in
from workbench.journal.reader import Reader
from workbench.journal.records import StartingState
from workbench.journal.spool import adopt_orphans, spool
from workbench.journal.store_check import check_store
from workbench.journal.stores.open import open_store
from workbench.journal.stores.pruning import choose_runs
from workbench.journal.stores.ram import RamStore

KEY = "sk-ant-api03-" + "a1B2c3D4" * 8
FACT = "The quokka lives on Rottnest"


@pytest.fixture(params=["ram", "folder", "postgres"])
def wb(request, tmp_path):
    places = {"ram": None, "folder": tmp_path / "store"}
    place = places.get(request.param, ...)
    with Workbench(store=request.getfixturevalue("postgres_url") if place is ... else place) as wb:
        yield wb


def write(wb, files):
    with wb.record("write") as run:
        wb.emit("begun")
        for name, text in files.items():
            wb.workspace.write(name, text)
    wb.flush()
    return run


def notes(count=40):
    return {f"note-{number}": f"Note {number}" for number in range(count)}


def began_with(store, run_id):
    """Every version, by a reader that has nothing cached."""
    versions = {}
    for each in next(Reader(store).read(run_id)).artifacts:
        assert store.blob(each.content.shown) is not None
        versions.setdefault(each.name, []).append(store.blob(each.content.hash).decode())
    return versions


def latest(store, run_id):
    return {name: texts[-1] for name, texts in began_with(store, run_id).items()}


def rows(store):
    footprint = store.footprint()
    return sum(map(len, (*footprint.uses.values(), *footprint.members.values())))


@pytest.mark.parametrize("name", ["note-{}", "note"], ids=["artifacts", "versions"])
def test_a_run_adds_little_to_the_store_however_much_it_begins_with(wb, name):
    with wb.record("fill"):
        for number in range(150):
            wb.workspace.write(name.format(number), f"Note {number}")
    write(wb, {"first": "It brings the listings"})
    store = wb.journal.store
    before = rows(store)
    runs = [write(wb, {name.format(number): f"Again {number}"}) for number in range(10)]
    # Times decide where listings end. It is usually 400, and would be over 1,500 without them.
    assert rows(store) - before < 10 * 120
    assert len(next(store.segments(runs[-1].id, -1, 0))) < 6000
    assert sum(map(len, began_with(store, runs[-1].id).values())) == 160
    copy = RamStore()
    assert copy_runs(store, copy, lambda items, _: items).problems == []
    assert rows(copy) < 2 * rows(store)
    for run in runs[:-1]:
        copy.delete(run.id)
    assert began_with(copy, runs[-1].id) == began_with(store, runs[-1].id)


@pytest.mark.parametrize(
    ("wb", "seed"), [("ram", 0), ("ram", 1), ("folder", 2), ("postgres", 3)], indirect=["wb"]
)
async def test_any_writes_deletions_and_purges_leave_each_run_its_start_and_no_more(wb, seed):
    chance, store = random.Random(seed), wb.journal.store
    workspace, starts, fact = {}, {}, f"{FACT} 0."
    for step in range(30):
        with wb.record("step") as run:
            starts[run.id] = {name: texts.copy() for name, texts in workspace.items()}
            wb.emit("begun")
            for _ in range(chance.randrange(7)):
                name = f"note-{chance.randrange(12)}"
                text = chance.choice(
                    [f"{step}", f"{step} {name}", f"{step} {fact}", f"{step} {KEY}"]
                )
                wb.workspace.write(name, text := f"{text} {len(workspace.get(name, ()))}")
                workspace.setdefault(name, []).append(text)
            if workspace and chance.random() < 0.2:
                wb.workspace.delete(name := chance.choice(sorted(workspace)))
                del workspace[name]
        wb.flush()
        while len(starts) > 1 and chance.random() < 0.4:
            store.delete(gone := chance.choice(list(starts)))
            del starts[gone]
        if step % 10 == 9:
            with wb.record("purge") as run:
                starts[run.id] = {name: texts.copy() for name, texts in workspace.items()}
                await wb.memory.store(MemoryEntry(id="x", content=fact))
                await wb.memory.purge("x")
            wb.flush()
            for texts in (t for each in (workspace, *starts.values()) for t in each.values()):
                texts[:] = [text.replace(fact, "[purged]") for text in texts]
            assert not any(fact.encode() in store.blob(h) for h in store.footprint().blobs)
            fact = f"{FACT} {step}."
            list(store.shrink())
        if step % 5 == 4:
            assert {run_id: began_with(store, run_id) for run_id in starts} == starts
            footprint = store.footprint()
            assert footprint.blobs.keys() == {h for id in starts for h in footprint.needed_by(id)}
    assert footprint.members
    if store.location:
        assert [
            part.problems for part in check_store(str(store.location)).values() if part.problems
        ] == []
    for run_id in starts:
        store.delete(run_id)
    assert (store.footprint().blobs, rows(store)) == ({}, 0)


async def test_a_purge_reaches_the_names_and_the_memories_that_only_listings_have(wb):
    entries = [MemoryEntry(id=f"e{n}", content=f"Fact {n}") for n in range(17 * 256)]
    entries[0] = MemoryEntry(id="x", content=FACT)
    with wb.record("fill") as fill:
        await wb.memory.store_many(entries)
        for name, text in ({FACT: "Named"} | notes()).items():
            wb.workspace.write(name, text)
    run, store = write(wb, {}), wb.journal.store
    store.delete(fill.id)
    await wb.memory.purge("x")
    assert not any(b"quokka" in store.blob(digest) for digest in store.footprint().blobs)
    assert latest(store, run.id) == {"[purged]": "Named"} | notes()
    pages = next(Reader(store).read(run.id)).memory
    assert sum(store.blob(page.hash).count(b'"id"') for page in pages) == len(entries)


async def test_a_start_that_is_stored_after_a_purge_loses_nothing_else(tmp_path):
    with Workbench(store=tmp_path) as wb, Workbench(store=tmp_path) as other:
        first = write(wb, {"fact": FACT} | notes())
        write(wb, {})
        assert len(other.workspace) == 41
        other.journal.current.capture_start()
        await wb.memory.store(MemoryEntry(id="x", content=FACT))
        await wb.memory.purge("x")
        other.emit("begun")
        other.flush()
        wb.journal.store.delete(first.id)
        [_, *rest] = next(wb.journal.read(other.run.id)).artifacts
        assert {each.name: wb.journal.blob(each.content.hash).decode() for each in rest} == notes()
    assert not any(b"quokka" in all_in(path) for path in tmp_path.rglob("*") if path.is_file())


def test_a_spooled_start_arrives_whole_unless_its_run_was_deleted(store):
    source = Workbench()
    write(source, notes())
    run = write(source, {})
    start = next(source.journal.read(run.id))
    blobs = {each.content.hash: source.journal.blob(each.content.hash) for each in start.artifacts}
    data = encode_records([start], 0, source.journal.redactor, blobs)
    batch = Batch(RunHeader(run.id, "late", "", 1), 0, 0, 1, data, blobs)
    if store.spool_folder:
        store.spool_folder.parent.mkdir(parents=True, exist_ok=True)
        spool(batch, store.spool_folder)
        adopt_orphans(store)
    else:
        store.append([batch])
    assert latest(store, run.id) == notes()
    store.delete(run.id)
    store.append([batch])
    assert (store.footprint().blobs, rows(store)) == ({}, 0)


@pytest.mark.usefixtures("no_mailbox")
def test_an_open_run_takes_its_start_to_a_new_store(tmp_path):
    with Workbench(store=tmp_path / "store") as wb:
        write(wb, notes())
        write(wb, {})
        with wb.record("open") as run:
            wb.emit("begun")
            wb.flush()
            shutil.rmtree(tmp_path / "store")
            wb.emit("goes on")
    with closing(open_store(tmp_path / "store")) as store:
        assert latest(store, run.id) == notes()
        assert len(store.footprint().members) == len(listings_of(store))


def listings_of(store):
    return [digest for digest in store.footprint().blobs if listing_in(store.blob(digest))]


def test_a_bundle_has_the_whole_start_and_replays_from_it(wb, tmp_path):
    write(wb, notes())
    bundle = write(wb, {}).export(tmp_path / "run.wbrun", everything=True)
    other = Workbench()
    copy = other.load(bundle)
    assert listings_of(other.journal.store)
    with other.replay(copy) as again:
        assert other.workspace.read("note-3") == "Note 3"
    other.flush()
    other.journal.store.delete(copy.id)
    assert latest(other.journal.store, again.id) == notes()


def test_a_bundle_may_not_name_listings():
    journal = Workbench().journal
    intake = BundleImport({}, {"a" * 64}, journal.redactor, journal.limits)
    line = b'{"type":"start","time":1,"listings":[{"hash":"%s","size":1}]}' % (b"a" * 64)
    with pytest.raises(ValueError, match="only a store has"):
        intake.take(line, 0)


def test_pruning_counts_content_for_the_last_run_that_lists_it():
    wb = Workbench()
    write(wb, {name: text.ljust(10_000) for name, text in notes().items()})
    write(wb, {})
    write(wb, {})
    store = wb.journal.store
    chosen = choose_runs(store.runs(), store.footprint(), before=None, max_bytes=0)
    assert [each.frees > 350_000 for each in chosen] == [False, False, True]


def test_a_lost_listing_is_damage(tmp_path):
    with Workbench(store=tmp_path) as wb:
        write(wb, notes())
        run = write(wb, {})
        lost = listings_of(wb.journal.store)[0]
    with closing(sqlite3.connect(tmp_path / "journal.db")) as db, db:
        db.execute("DELETE FROM blobs WHERE hash = ?", (lost,))
    assert lost in check_store(str(tmp_path))["journal"].problems[0]
    with closing(open_store(tmp_path)) as store, pytest.raises(StoreError, match=lost):
        began_with(store, run.id)


def test_a_start_that_is_deleted_while_it_is_read_is_just_gone():
    wb = Workbench()
    write(wb, notes())
    run, store = write(wb, {}), wb.journal.store
    records = Reader(store).read(run.id, until=0)
    store.delete(run.id)
    assert not any(isinstance(record, StartingState) for record in records)
