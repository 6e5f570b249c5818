import json
from base64 import b64decode

import msgspec
import pytest

from tests.support.packed import all_in
from tests.support.waiting import wait_until
from workbench import LocalMemoryStore, MemoryEntry, Workbench
from workbench.journal.batch import Batch, RunHeader
from workbench.journal.payload import content_hash
from workbench.journal.records import EventEmitted
from workbench.journal.spool import spool
from workbench.views.feed import Feed

TEXT = 'Zoë\'s "quokka" diagnosis:\n北京 xylophonitis\\2'
PIECES = (b"quokka", b"xylophon", "北京".encode(), b"u5317", b"wombat")
SECRET = "sk-ant-api03-" + "a1B2c3D4" * 8


def leaks(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [(f.name, piece) for f in files for piece in PIECES if piece in all_in(f)]


def all_records(wb):
    return b"".join(msgspec.json.encode(list(wb.journal.read(run.id))) for run in wb.journal.runs())


async def echo_everywhere(wb):
    @wb.effect
    def ask(prompt):
        return {"answer": f"You said {prompt}"}

    await wb.memory.store(MemoryEntry(id="kept", content="a diagnosis of the mesh"))
    await wb.memory.store(MemoryEntry(id="x", content=TEXT, metadata={"pet": "wombat"}))
    with wb.record("echo") as run, wb.span("step") as span:
        [entry] = await wb.memory.recall(TEXT, k=1)
        await wb.memory.recall("diagnosis", k=1)
        span.attributes.update(
            plain=f"Known: {TEXT}.",
            json=json.dumps([TEXT]),
            twice=json.dumps(json.dumps(TEXT, ensure_ascii=False)),
            printed=str([TEXT]),
            entry=entry,
            as_bytes=TEXT.encode(),
            large="." * 470 + TEXT + "." * 40_000,
        )
        wb.emit("noted", by_text={TEXT: 1})
        ask(TEXT)
        with pytest.raises(KeyError), wb.span("failing"):
            raise KeyError(TEXT)
    wb.flush()
    return run


async def test_no_byte_of_the_text_is_left_and_the_runs_still_open(wb, tmp_path):
    run = await echo_everywhere(wb)
    last_seq = run.last_seq
    assert {piece for _, piece in leaks(tmp_path)} == set(PIECES)
    report = await wb.memory.purge("x")
    assert leaks(tmp_path) == []
    assert (report.entries, set(report.runs), report.quoted_by) == (1, {run.id, wb.run.id}, [])

    with Workbench(store=tmp_path / "store") as reopened:
        run = reopened.get_run("echo")
        attributes = run.spans().set_index("name").attributes["step"]
        assert run.last_seq == last_seq
        assert (attributes["plain"], attributes["json"]) == ("Known: [purged].", '["[purged]"]')
        assert attributes["large"] == "." * 470 + "[purged]" + "." * 40_000
        assert b64decode(attributes["as_bytes"]["base64"]) == b"[purged]"
        assert [e.content for e in run.at(0).memories()] == ["a diagnosis of the mesh", "[purged]"]
        assert [entry.id for entry in await reopened.memory.recall("diagnosis")] == ["kept"]
        assert len(reopened.load(run.export(tmp_path / "run.wbrun")).spans()) == len(run.spans())
    store = wb.journal.store
    assert all(content_hash(store.blob(digest)) == digest for digest in store.footprint().blobs)


async def test_in_ram_too():
    wb = Workbench()
    run = await echo_everywhere(wb)
    await wb.memory.purge("x")
    assert not [piece for piece in PIECES if piece in all_records(wb)]
    assert "[purged]" in run.spans().set_index("name").attributes["step"]["large"]
    assert [entry.id for entry in wb.run.at().memories()] == ["kept"]
    assert wb.journal.store.rewrites(run.id) == 1


async def test_earlier_texts_and_redacted_echoes_of_a_forgotten_entry_go_too(wb, tmp_path):
    await wb.memory.store(MemoryEntry(id="x", content=f"quokka has {SECRET}"))
    wb.emit("said", text=f"quokka has {SECRET}")
    await wb.memory.edit("x", content="the wombat")
    wb.emit("said", text="the wombat")
    await wb.memory.forget("x")
    assert (await wb.memory.purge("x", "unknown")).entries == 1
    assert leaks(tmp_path) == []


async def test_a_deleted_run_and_a_live_writers_spool_keep_nothing(wb, tmp_path):
    run = await echo_everywhere(wb)
    store = wb.journal.store
    store.delete(run.id)
    store.claim("f" * 32)
    data = msgspec.json.encode(EventEmitted("said", data={"text": TEXT}, seq=1, time=1))
    waiting = spool(Batch(RunHeader("f" * 32, "", "", 1), 1, 1, 1, data, {}), store.spool_folder)
    await wb.memory.purge("x")
    assert leaks(tmp_path) == []
    assert b'"text":"[purged]"' in waiting.path.read_bytes()


async def test_the_runs_beside_the_file_are_purged_without_a_workbench(wb, tmp_path):
    await echo_everywhere(wb)
    await LocalMemoryStore(tmp_path / "store" / "memory.db").purge("x")
    assert leaks(tmp_path) == []
    assert await wb.memory.recall("quokka") == []


async def test_purging_a_scope_takes_all_that_it_ever_held(wb, tmp_path):
    ana = wb.memory.scope("ana")
    await ana.forget(await ana.store(MemoryEntry(content="the quokka")))
    await ana.store(MemoryEntry(content="the wombat"))
    await wb.memory.scope("bo").store(MemoryEntry(content="the emu"))
    assert (await wb.memory.purge_scope("ana")).entries == 2
    assert (leaks(tmp_path), await wb.memory.count()) == ([], 1)
    assert b"the emu" in all_records(wb)


async def test_an_entry_that_quotes_the_text_stays_and_is_named(wb):
    await wb.memory.store(MemoryEntry(id="x", content="likes the quokka"))
    await wb.memory.store(MemoryEntry(id="summary", content="Ana likes the quokka a lot"))
    assert (await wb.memory.purge("x")).quoted_by == ["summary"]
    assert (await wb.memory.get("summary")).content == "Ana likes the quokka a lot"


@pytest.mark.parametrize("text", ["ok", "e", "purged", "semantic", "content", ""])
async def test_a_short_text_breaks_neither_other_words_nor_the_format(wb, text):
    await wb.memory.store_many([MemoryEntry(id="x", content=text), MemoryEntry(content="token")])
    with wb.record("run") as run, wb.span("step", attributes={"note": f"token {text}"}):
        await wb.memory.recall("token")
    await wb.memory.purge("x")
    [span] = run.spans().query("name == 'step'").itertuples()
    assert (span.status, span.attributes["note"]) == ("ok", f"token {text and '[purged]'}")
    kept = run.at(0).memories()[1]
    assert (kept.content, kept.memory_type) == ("token", "semantic")


async def test_a_live_view_drops_the_text(wb):
    await wb.memory.store(MemoryEntry(id="x", content="the quokka"))
    wb.emit("said", text="the quokka")
    feed = Feed(wb.journal)
    assert b"quokka" in msgspec.json.encode(feed.poll())
    await wb.memory.purge("x")
    frame = wait_until(lambda: (new := feed.poll()) and new.after == 0 and new, "a keyframe")
    assert b"quokka" not in msgspec.json.encode(frame)


async def test_a_note_that_quotes_the_text_loses_it(tmp_path):
    with Workbench(store=tmp_path) as wb:
        await wb.memory.store(MemoryEntry(id="x", content=TEXT))
        wb.note(f"It recalled {TEXT}, wrongly")
        await wb.memory.purge("x")
        assert len(wb.annotations()) == 1
        assert leaks(tmp_path) == []
