import json
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel

from tests.support.packed import with_frames
from workbench import ExportError, MemoryEntry, StoreError, Workbench

LONG = "long " * 10_000


@pytest.fixture(params=["ram", "disk"])
def wb(request, tmp_path):
    store = tmp_path / "store" if request.param == "disk" else None
    with Workbench(store=store, redact=r"hunter\d") as wb:
        yield wb


@pytest.fixture
def other(tmp_path):
    with Workbench(store=tmp_path / "other") as other:
        yield other


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.wbrun"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def unpacked(path):
    return b"\n".join(map(with_frames, members(path).values())).decode(errors="replace")


def test_a_run_arrives_whole(wb, other, path):
    with wb.record("研究") as run, wb.span("outer", attributes={"input": LONG}) as span:
        span.add_event("note", {"text": LONG + "!"})
        wb.emit("said", text=LONG + "?")
        for number in range(300):
            with wb.span("inner", attributes={"output": number}):
                pass
    copy = other.load(run.export(path).rename(path.with_name("no-suffix")))
    facts = [(r.name, r.status, r.started_at, r.last_seq, r.summary()) for r in (run, copy)]
    assert facts[0] == facts[1]
    assert list(other.journal.read(copy.id)) == list(wb.journal.read(run.id))
    pd.testing.assert_frame_equal(copy.spans(), run.spans())
    assert copy.spans().input[0] == LONG
    assert copy.events().data[0] == {"text": LONG + "?"}
    assert members(copy.export(path.with_name("again.wbrun"))) == members(
        path.with_name("no-suffix")
    )


def test_each_import_is_a_new_run_also_in_the_same_store(wb, path):
    wb.emit("x")
    wb.run.export(path)
    assert len({wb.run, wb.load(path), wb.load(path)}) == len(wb.runs()) == 3


def test_numpy_values_and_bytes_open_in_a_new_process(wb, path):
    attributes = {
        "array": np.arange(4).reshape(2, 2),
        "scalar": np.float32(1.5),
        "raw": b"\xff\xfe",
    }
    with wb.record("odd") as run, wb.span("outer"), wb.span("inner", attributes=attributes):
        pass
    run.export(path)
    script = (
        "import sys, workbench\n"
        "spans = workbench.Workbench().load(sys.argv[1]).spans()\n"
        "print(spans.to_json(date_unit='ns', date_format='iso'))"
    )
    spans = json.loads(subprocess.check_output([sys.executable, "-c", script, path]))
    assert spans == json.loads(run.spans().to_json(date_unit="ns", date_format="iso"))
    assert spans["parent_span_id"]["1"] == spans["span_id"]["0"]
    assert spans["attributes"]["1"] == {
        "array": [[0, 1], [2, 3]],
        "scalar": 1.5,
        "raw": {"$wb": "bytes", "size": 2, "base64": "//4="},
    }


async def test_nan_and_half_a_surrogate_pair_export_as_strict_json(wb, other, path):
    @dataclass
    class Plain:
        x: float

    class Model(BaseModel):
        x: float

    output = [float("nan"), Plain(float("inf")), Model(x=float("-inf")), None]
    with (
        wb.record("odd") as run,
        wb.span("s", attributes={"output": output, "input": "a \ud83d b"}),
    ):
        await wb.memory.store(MemoryEntry(content="c \ud83d d"))
        wb.workspace.write("a.txt", "e \ud83d f")
    for line in members(run.export(path))["records.jsonl"].decode().splitlines():
        json.loads(line, parse_constant=pytest.fail)
    moment = other.load(path).at()
    nan, plain, model, nothing = moment.spans().output[0]
    assert (nan["value"], plain["x"]["value"], model["x"]["value"], nothing) == (
        "nan",
        "inf",
        "-inf",
        None,
    )
    assert moment.spans().input[0] == "a \ufffd b"
    assert moment.memories()[0].content == "c \ufffd d"
    assert moment.artifacts() == {"a.txt": "e \ufffd f"}


async def leaky_run(wb, secret):
    await wb.memory.store(MemoryEntry(id="old", content=f"old {secret}", metadata={"k": secret}))
    wb.workspace.write("a.env", f"old {secret}")
    with wb.record("leaky") as run:
        attributes = {"dsn": secret, "input_tokens": 12, "input": LONG + secret}
        with pytest.raises(OSError, match="hunter"), wb.span("connect", attributes=attributes):
            raise OSError(f"refused: {secret}")
        await wb.memory.recall("old")
        await wb.memory.store(MemoryEntry(content=f"new {secret}"))
        wb.workspace.read("a.env")
        wb.workspace.write("a.env", f"new {secret}")
    return run


@pytest.mark.parametrize("everything", [False, True])
async def test_a_password_is_nowhere_in_the_bundle(wb, other, path, everything):
    secret = "host=db;password=hunter2"
    text = unpacked((await leaky_run(wb, secret)).export(path, everything=everything))
    assert "hunter" not in text
    assert sha256(f"new {secret}".encode()).hexdigest() not in text
    copy = other.load(path)
    assert copy.spans().attributes[0]["input_tokens"] == 12
    assert copy.at(0).artifacts() == {"a.env": "old host=db;password=[REDACTED]"}
    assert copy.at(0).memories()[0].content == "old host=db;password=[REDACTED]"
    assert wb.workspace.read("a.env") == f"new {secret}"


async def test_the_importers_own_patterns_apply_too(wb, other, path):
    assert "hunter2" in unpacked((await leaky_run(other, "hunter2")).export(path))
    copy = wb.load(path)
    assert copy.spans().input[0] == LONG + "[REDACTED]"
    assert "hunter" not in unpacked(copy.export(path))


async def test_only_what_the_run_touched_is_included(wb, other, path):
    for name in ("recalled", "forgotten", "personal"):
        await wb.memory.store(MemoryEntry(id=name, content=f"{name} note"))
        wb.workspace.write(f"{name}.txt", f"{name} text")
    with wb.record("mine") as run:
        with wb.record("theirs"):
            await wb.memory.store(MemoryEntry(content="personal too"))
            await wb.memory.store(MemoryEntry(id="recalled", content="recalled anew"))
            wb.workspace.write("personal.txt", "personal again")
            wb.workspace.delete("personal.txt")
        await wb.memory.recall("recalled")
        await wb.memory.forget("forgotten")
        wb.workspace.read("recalled.txt")
        wb.workspace.write("recalled.txt", "rewritten")
        wb.emit("last")

    assert "personal" not in unpacked(run.export(path))
    copy = other.load(path)
    assert list(copy.events().seq) == [run.last_seq] == [copy.last_seq]
    assert [entry.content for entry in copy.at(0).memories()] == ["recalled note", "forgotten note"]
    assert [entry.content for entry in copy.at().memories()] == ["recalled anew"]
    assert copy.at(0).artifacts() == {"recalled.txt": "recalled text"}
    assert await other.memory.count() == len(other.workspace) == 0

    whole = other.load(run.export(path, everything=True))
    assert whole.at(3).artifacts()["personal.txt"] == "personal again"
    assert whole.at().memories() == run.at().memories()


async def test_a_recall_does_not_give_away_what_it_nearly_returned(wb, path):
    await wb.memory.store(MemoryEntry(content="tea tea"))
    await wb.memory.store(MemoryEntry(content="a personal word on tea and much else"))
    with wb.record("asks") as run:
        await wb.memory.recall("tea", k=1)
    assert b"personal" in members(run.export(path, everything=True))["records.jsonl"]
    assert "personal" not in unpacked(run.export(path))


def test_a_run_replays_from_its_bundle_and_compares_as_the_same(wb, other, path):
    calls = []

    def agent(bench):
        @bench.effect("ask")
        def ask(question):
            calls.append(question)
            with bench.span("inside"):
                return LONG + question

        with bench.span("agent"):
            bench.workspace.write("answer.md", ask("why?"))

    with wb.record("asks") as run:
        agent(wb)
    with other.replay(other.load(run.export(path))) as replayed:
        agent(other)
    assert calls == ["why?"]
    assert replayed.at().artifacts() == {"answer.md": LONG + "why?"}
    assert run.diff(replayed).same


def test_an_imported_run_outlives_the_original_in_its_store(wb, path):
    with wb.record("first") as run, wb.span("s", attributes={"input": LONG}):
        wb.workspace.write("a.txt", "text")
    copy = wb.load(run.export(path))
    wb.flush()
    wb.journal.store.delete(run.id)
    assert (copy.spans().input[0], copy.at().artifacts()) == (LONG, {"a.txt": "text"})


def test_a_bundle_of_version_1_opens(other, path):
    digest = sha256(b"text").hexdigest()
    revision = {"name": "a.md", "version": 1, "artifact_type": "text"}
    revision |= {"created_at": "2026-01-01T00:00:00+00:00", "content": {"hash": digest, "size": 4}}
    records = [
        {"type": "start", "time": 5, "artifacts": [revision]},
        {
            "type": "span.start",
            "seq": 1,
            "time": 6,
            "span": "a" * 16,
            "trace": "b" * 32,
            "name": "s",
        },
        {"type": "span.update", "seq": 2, "time": 7},
        {"type": "span.end", "seq": 3, "time": 8, "span": "a" * 16, "attributes": {"output": 1}},
    ]
    manifest = {"format": "workbench-run", "version": 1, "written_by": "0.1.0", "name": "old"}
    manifest |= {"status": "finished", "started_at": 5, "updated_at": 9, "last_seq": 3}
    texts = {
        "manifest.json": json.dumps(manifest | {"everything": False, "purged": []}),
        "records.jsonl": "\n".join(map(json.dumps, records)),
        f"blobs/{digest}": "text",
    }
    sums = "".join(f"{sha256(text.encode()).hexdigest()}  {name}\n" for name, text in texts.items())
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in {**texts, "SHA256SUMS": sums}.items():
            archive.writestr(name, text)
    run = other.load(path)
    assert (run.name, run.status, list(run.spans().output)) == ("old", "finished", [1])
    assert run.at().artifacts() == {"a.md": "text"}


def test_a_running_run_arrives_as_interrupted(wb, other, path):
    with wb.record("busy") as run, wb.span("open"):
        with wb.span("ended"):
            pass
        copy = other.load(run.export(path))
    assert copy.status == "interrupted"
    assert list(copy.spans().status) == ["interrupted", "ok"]


def test_the_run_of_a_dead_process_exports(tmp_path, path):
    script = (
        "import os, workbench\nwb = workbench.Workbench(store='store')\n"
        "with wb.record('dies'), wb.span('open'):\n    wb.flush(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    with Workbench(store=tmp_path / "store") as wb, Workbench() as other:
        copy = other.load(wb.get_run("dies").export(path))
        assert (copy.status, list(copy.spans().status)) == ("interrupted", ["interrupted"])


def test_an_empty_run_exports(wb, other, path):
    assert other.load(wb.run.export(path)).last_seq == 0


def test_values_that_look_like_references_do_no_harm(wb, other, path):
    lookalikes = [{"$wb": "blob", "hash": name} for name in ("../x", "0" * 64, None)]
    wb.emit("odd", values=lookalikes)
    assert other.load(wb.run.export(path)).events().data[0] == wb.run.events().data[0]


def test_purged_content_is_said_to_be_so(other, path):
    with Workbench() as wb:
        with wb.record("purged") as run:
            wb.workspace.write("a.txt", "gone")
        wb.flush()
        wb.journal.store._blobs.clear()
        copy = other.load(run.export(path))
    with pytest.warns(UserWarning, match="'a.txt' has been purged"):
        assert copy.at().artifacts() == {}


def test_the_suffix_picks_the_format_in_any_case(wb, tmp_path):
    assert wb.run.export(tmp_path / "new" / "RUN.WBRUN").is_file()
    with pytest.raises(ExportError, match=r"suffix picks the format, and must be \.wbrun"):
        wb.run.export(tmp_path / "run.txt")
    (tmp_path / "folder.wbrun").mkdir()
    with pytest.raises(ExportError, match="Is a directory"):
        wb.run.export(tmp_path / "folder.wbrun")


def test_a_failed_export_leaves_the_earlier_file(path):
    path.write_bytes(b"earlier")
    with Workbench() as wb:
        wb.workspace.write("a.txt", "text")
        wb.flush()
        wb.journal.store._blobs[sha256(b"text").hexdigest()] = b"rot"
        with pytest.raises(StoreError, match="is damaged"):
            wb.run.export(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"earlier"]
