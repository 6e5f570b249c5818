"""What is stored once is still whole in each place that it gets to, and can still be removed."""

import base64
import json
import random
import sqlite3
import zipfile
from contextlib import closing
from hashlib import sha256

import pytest

from tests.support.packed import all_in, with_frames
from workbench import Limits, MemoryEntry, Workbench, WorkbenchError
from workbench.journal.batch import Batch, RunHeader
from workbench.journal.reader import Reader
from workbench.journal.records import UnknownRecord
from workbench.journal.stores.open import open_store
from workbench.values.redaction import Redactor

KEY = "sk-ant-api03-" + "a1B2c3D4" * 8
FACT = 'The quokka {"lives": "on"} Rottnest'


def said(number):
    return random.Random(number).randbytes(750).hex()


def converse(wb, turns, first="Hello", history=None):
    ask = wb.effect("ask", kind="llm")(lambda messages: said(-len(messages)))
    history = history or [{"role": "user", "content": first}]
    for _ in range(turns):
        history.append({"role": "assistant", "content": ask(history)})
        history.append({"role": "user", "content": said(len(history))})
    return history


def leaks(folder, word):
    return [path.name for path in folder.rglob("*") if path.is_file() and word in all_in(path)]


def test_the_store_and_the_exports_grow_with_the_text_and_it_replays(tmp_path):
    with Workbench(store=tmp_path / "store") as wb:
        with wb.record("chat") as run:
            history = converse(wb, 100)
        wb.flush()
        text = len(json.dumps(history))
        assert wb.journal.store.footprint().total < 5 * text
        bundle = run.export(tmp_path / "run.wbrun")
        assert bundle.stat().st_size < 3 * text
    other = Workbench()
    copy = other.load(bundle)
    assert copy.spans().input.iloc[-1] == {"messages": history[:-2]}
    assert other.journal.store.footprint().total < 6 * text
    with other.replay(copy) as again:
        assert converse(other, 100) == history
    assert again.report().matched
    assert len(other.spans(copy, text=said(190))) == 5


def test_deleting_a_run_keeps_what_another_shares_and_frees_the_rest(tmp_path):
    with Workbench(store=tmp_path) as wb:
        with wb.record("long") as long:
            converse(wb, 20)
        with wb.record("short") as short:
            history = converse(wb, 10)
        wb.flush()
        wb.journal.store.delete(long.id)
    with Workbench(store=tmp_path) as wb:
        assert wb.get_run(short.id).spans().input.iloc[-1] == {"messages": history[:-2]}
        wb.journal.store.delete(short.id)
        assert wb.journal.store.footprint().blobs == {}


@pytest.mark.parametrize("place", ["ram", "folder", "postgres"])
@pytest.mark.parametrize("before", [0, 1100], ids=["in a piece", "across two"])
async def test_a_purge_reaches_every_call_and_the_chat_goes_on(tmp_path, request, place, before):
    store = request.getfixturevalue("postgres_url") if place == "postgres" else tmp_path
    with Workbench(store=None if place == "ram" else store) as wb:
        with wb.record("other") as other:
            unrelated = converse(wb, 20)
        with wb.record("chat") as run:
            await wb.memory.store(MemoryEntry(id="x", content=FACT))
            history = converse(wb, 25, "x" * before + " " + FACT)
            wb.flush()
            assert bool(leaks(tmp_path, b"Rottnest")) == (place == "folder")
            await wb.memory.purge("x")
            history[0]["content"] = "x" * before + " [purged]"
            converse(wb, 1, history=history)
        inputs = [each["messages"] for each in run.spans(name="ask").input[20:]]
        assert inputs == [history[: 41 + 2 * turn] for turn in range(6)]
        assert other.spans().input.iloc[-1] == {"messages": unrelated[:-2]}
        assert wb.sql("SELECT spans FROM runs ORDER BY started_at").spans.tolist() == [20, 26]
        wb.flush()
        footprint = wb.journal.store.footprint()
        assert {h for used in footprint.uses.values() for h in used} == footprint.blobs.keys()
        everything = b"".join(with_frames(wb.journal.blob(digest)) for digest in footprint.blobs)
    assert [word for word in (b"Rottnest", b"quokka") if word in everything] == []
    assert leaks(tmp_path, b"Rottnest") == leaks(tmp_path, b"quokka") == []


def test_a_secret_stays_out_of_each_call_that_repeats_it(tmp_path):
    with Workbench(store=tmp_path) as wb, wb.record("chat") as run:
        converse(wb, 20, f"My key is {KEY} and I am Ada")
    assert leaks(tmp_path, b"I am Ada") == ["journal.db"]
    assert leaks(tmp_path, b"a1B2c3D4") == []
    assert run.spans().input.iloc[-1]["messages"][0]["content"].count("[REDACTED]") == 1


def test_an_export_and_an_import_redact_by_rules_that_came_later(tmp_path):
    with Workbench(store=tmp_path / "store") as wb, wb.record("chat") as run:
        converse(wb, 20, "Order 77-1234")
    strict = Workbench(store=tmp_path / "store", redact=r"77-\d{4}")
    for each, count in ((run, True), (strict.get_run("chat"), False)):
        with zipfile.ZipFile(each.export(tmp_path / f"{count}.wbrun")) as bundle:
            members = [with_frames(bundle.read(name)) for name in bundle.namelist()]
        assert any(b"77-1234" in member for member in members) == count
    with Workbench(store=tmp_path / "other", redact=r"77-\d{4}") as other:
        last = other.load(tmp_path / "True.wbrun").spans().input.iloc[-1]["messages"]
    assert (last[0]["content"], len(last)) == ("Order [REDACTED]", 39)
    assert leaks(tmp_path / "other", b"77-1234") == []
    strict.close()


def test_a_bundle_whose_value_is_over_the_limit_is_refused(tmp_path):
    wb = Workbench()
    with wb.record("large") as run, wb.span("step", attributes={"text": "ha" * 500_000}):
        pass
    with pytest.raises((WorkbenchError, ValueError), match="import_bytes"):
        Workbench(limits=Limits(import_bytes=500_000)).load(run.export(tmp_path / "run.wbrun"))


def test_a_message_is_searched_again_once_the_environment_has_a_new_secret(monkeypatch):
    redactor, secret = Redactor(), "plum-Tree-4471-kettle"
    history = [{"content": f"{secret} {said(number)}"} for number in range(8)]
    assert redactor.value(history) == history
    monkeypatch.setenv("SHOP_PASSWORD", secret)
    assert secret not in str(redactor.value(history))


def test_an_image_stays_whole_and_the_secrets_around_it_go():
    picture = b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(6000)
    image, redactor = base64.b64encode(picture).decode(), Redactor()
    messages = [{"role": "user", "content": text} for text in (f"{image} {KEY}", KEY, "Hi")]
    text = json.dumps(messages)
    assert redactor.text(text) == redactor.text(text) == text.replace(KEY, "[REDACTED]")


def test_a_record_of_a_later_release_is_passed_over_and_kept(tmp_path):
    later = {"type": "mood", "seq": 2, "time": 2, "note": "calm", "detail": {"why": KEY}}
    lines = [
        {"type": "start", "time": 1},
        {"type": "span.start", "seq": 1, "time": 1, "span": "a1", "trace": "b2", "name": "step"},
        later,
        {"type": "span.end", "seq": 3, "time": 3, "span": "a1"},
    ]
    wb, header = Workbench(), RunHeader("c3" * 16, "later", "", 1)
    data = b"\n".join(json.dumps(line).encode() for line in lines)
    wb.journal.store.append([Batch(header, 0, 3, 3, data, {}, finishes=True)])
    copy = wb.load(wb.get_run("later").export(tmp_path / "first.wbrun"))
    assert list(copy.spans().status) == ["ok"]
    assert isinstance(list(wb.journal.read(copy.id))[2], UnknownRecord)
    with wb.replay(copy), wb.span("step"):
        pass
    copy.export(tmp_path / "page.html")
    with zipfile.ZipFile(copy.export(tmp_path / "second.wbrun")) as bundle:
        kept = json.loads(bundle.read("records.jsonl").splitlines()[2])
    assert kept == later | {"detail": {"why": "[REDACTED]"}}


async def test_a_store_of_format_1_is_read_as_it_is_and_its_whole_values_are_purged(tmp_path):
    def version(new=None):
        with closing(sqlite3.connect(tmp_path / "journal.db")) as db:
            return db.execute("PRAGMA user_version" + (f" = {new}" if new else "")).fetchall()

    whole = json.dumps(f"{FACT} " + "x" * 40_000).encode()
    marker = {"$wb": "blob", "hash": sha256(whole).hexdigest(), "size": len(whole), "preview": ""}
    line = {"type": "event", "seq": 1, "time": 1, "event_type": "said", "data": {"text": marker}}
    header = RunHeader("c3" * 16, "old", "", 1)
    with closing(open_store(tmp_path)) as store:
        store.append([Batch(header, 1, 1, 1, json.dumps(line).encode(), {marker["hash"]: whole})])
    version(1)
    with closing(open_store(tmp_path, create=False)) as store:
        assert Reader(store).resolve(marker) == json.loads(whole)
    assert version() == [(1,)]
    with Workbench(store=tmp_path) as wb:
        await wb.memory.store(MemoryEntry(id="x", content=FACT))
        await wb.memory.purge("x")
        assert wb.get_run("old").events().data[0] == {"text": "[purged] " + "x" * 40_000}
    assert (version(), leaks(tmp_path, b"quokka")) == ([(2,)], [])
