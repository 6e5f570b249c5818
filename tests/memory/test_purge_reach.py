"""How far a purge goes: into metadata's echoes and artifacts, but not into other scopes."""

import json
import re
from base64 import b64encode
from pathlib import Path

import pytest

from tests.memory.test_purge import all_records, leaks
from tests.support.needs import program
from tests.support.packed import all_in
from workbench import KnowledgeStore, LocalMemoryStore, MemoryEntry, Workbench, Workspace
from workbench.journal.records import SpanUpdated


def attributes(run, name):
    return run.spans().set_index("name").attributes[name]


@pytest.mark.parametrize("forgotten", [False, True])
async def test_echoes_of_metadata_and_structured_content_go(wb, tmp_path, forgotten):
    metadata = {"pet": "wombat", "age": 41, "account": 90817263, "role": "user"}
    structured = {"notes": [{"diagnosis": "quokka syndrome, in 北京"}]}
    await wb.memory.store(
        MemoryEntry(id="x", content="a patient", metadata=metadata, structured_content=structured)
    )
    with wb.record("echo") as run, wb.span("step") as span:
        [hit] = await wb.memory.recall("patient")
        span.attributes.update(
            printed=repr(hit),
            as_json=hit.model_dump_json(),
            indented=json.dumps(hit.structured_content, indent=2),
            whole=f"Facts: {hit.metadata}",
            copy=hit.metadata,
            prose=f"The user has a {hit.metadata['pet']}",
            number=hit.metadata["account"],
            large="wombat " + "." * 40_000,
        )
    with wb.record("later"):
        wb.emit("looked", text=repr(await wb.memory.get("x")))
    if forgotten:
        await wb.memory.forget("x")
    await wb.memory.purge("x")
    assert leaks(tmp_path) == []
    assert b"90817263" not in all_records(wb)
    left = attributes(run, "step")
    assert (left["whole"], left["copy"]) == ("Facts: {}", {})
    assert left["prose"] == "The user has a [purged]"
    assert json.loads(left["as_json"])["metadata"] == {}


async def test_labels_in_metadata_stay_where_they_say_nothing_about_the_entry(wb):
    own = {"source": "chat", "model": "gpt-4o-mini", "topic": "gardening"}
    call = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o-mini"}
    with wb.record("unrelated") as other, wb.span("talk", attributes={"text": "a chat"}):
        pass
    with wb.record("own") as run, wb.span("chat", attributes={**call, "text": "gardening"}):
        await wb.memory.store(MemoryEntry(id="x", content="the quokka", metadata=own))
        await wb.memory.store(MemoryEntry(content="a chat", metadata={"topic": "gardening"}))
    assert (await wb.memory.purge("x")).quoted_by == []
    assert attributes(other, "talk") == {"text": "a chat"}
    assert attributes(run, "chat") == {**call, "text": "gardening"}
    assert [entry.content for entry in run.at().memories()] == ["[purged]", "a chat"]


async def test_a_scope_purges_what_it_forgot_and_nothing_that_another_did(wb, tmp_path):
    ana, bo = wb.memory.scope("ana"), wb.memory.scope("bo")
    await ana.forget(await ana.store(MemoryEntry(id="x", content="the quokka")))
    assert (await bo.purge("x")).entries == 0
    assert leaks(tmp_path)
    assert (await ana.purge("x")).entries == 1
    assert leaks(tmp_path) == []


@pytest.mark.parametrize("how", ["scope", "purge_scope", "last holder"])
async def test_another_scopes_entry_with_the_same_id_keeps_its_history(wb, tmp_path, how):
    memory = wb.memory
    for scope, text in [("bo", "is vegan"), ("ana", "is a quokka"), ("", "is live")]:
        await memory.forget("diet")
        if scope or how != "last holder":
            await memory.store(MemoryEntry(id="diet", scope=scope, content=text))
        with wb.record(scope or "last"), wb.span("step") as span:
            span.attributes["hits"] = await memory.recall("")
    purge = {
        "scope": lambda: memory.scope("ana").purge("diet"),
        "purge_scope": lambda: memory.purge_scope("ana"),
        "last holder": lambda: memory.purge("diet"),
    }
    before = [list(wb.journal.read(wb.get_run(name).id)) for name in ("bo", "last")]
    assert (await purge[how]()).entries == 1
    assert leaks(tmp_path) == []
    assert [list(wb.journal.read(wb.get_run(name).id)) for name in ("bo", "last")] == before
    assert [entry.content for entry in wb.get_run("bo").at(0).memories()] == ["is vegan"]
    assert await memory.count() == (how != "last holder")


@pytest.mark.parametrize("theirs", ["Likes tea", "Likes tea with milk"])
async def test_another_scopes_entry_with_the_same_text_keeps_its_history(wb, theirs):
    with wb.record("both") as run:
        for name, text in {"ana": "Likes tea", "bo": theirs}.items():
            with wb.span(name):
                await wb.memory.scope(name).store(MemoryEntry(id=name, content=text))
                [hit] = await wb.memory.scope(name).recall("tea")
                with wb.span(f"tell {name}", attributes={"prompt": f"Known: {hit.content}."}):
                    pass
    with wb.record("next") as following:
        await wb.memory.recall("tea")
    assert (await wb.memory.purge("ana")).quoted_by == ["bo"]
    assert attributes(run, "tell ana") == {"prompt": "Known: [purged]."}
    assert attributes(run, "tell bo") == {"prompt": f"Known: {theirs}."}
    for moment in (run.at(), following.at(0)):
        assert [entry.content for entry in moment.memories()] == ["[purged]", theirs]
    [recall] = [each for each in wb.journal.read(following.id) if hasattr(each, "hits")]
    assert {hit.id: hit.content for hit in recall.hits} == {"ana": "[purged]", "bo": theirs}


async def test_artifacts_lose_the_text_in_every_version_file_and_index(tmp_path):
    workspace = Workspace(tmp_path / "out", knowledge_store=KnowledgeStore())
    with Workbench(store=tmp_path / "store", workspace=workspace) as wb:
        await wb.memory.store(MemoryEntry(id="x", content='the "quokka"'))
        workspace.write("old.md", 'About the "quokka".')
        workspace.write("old.md", "clean")
        workspace.write("now.json", json.dumps(['the "quokka"']))
        workspace.write("edited.txt", "clean")
        workspace.write("other.txt", "clean")
        (tmp_path / "out" / "edited.txt").write_text('By hand: the "quokka"')
        report = await wb.memory.purge("x")
        assert (report.artifacts, report.left_in) == (["old.md", "now.json", "edited.txt"], [])
        assert leaks(tmp_path) == []
        assert workspace.knowledge_store.search("quokka") == []
        assert wb.run.at().artifacts() == {name: workspace.read(name) for name in workspace.list()}
    history = Workspace(tmp_path / "out").version_history
    assert [each.content for each in history("old.md")] == ["About [purged].", "clean"]
    assert [each.content for each in history("now.json")] == ['["[purged]"]']
    assert (tmp_path / "out" / "edited.txt").read_text() == "By hand: [purged]"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
async def test_utf_16_loses_the_text_and_keeps_its_encoding(wb, tmp_path, encoding):
    await wb.memory.store(MemoryEntry(id="x", content="the quokka"))
    wide = "\ufeffMüller\tthe quokka\r\n".encode(encoding)
    wb.workspace.write("wide.csv", wide)
    wb.emit("read", content=wide)
    report = await wb.memory.purge("x")
    assert (report.artifacts, report.left_in) == (["wide.csv"], [])
    left = "\ufeffMüller\t[purged]\r\n".encode(encoding)
    assert wb.workspace.read("wide.csv") == wb.run.at().artifacts()["wide.csv"] == left
    stored = [all_in(path) for path in tmp_path.rglob("*") if path.is_file()]
    assert not any("quokka".encode(encoding) in data or b64encode(wide) in data for data in stored)


async def test_the_report_names_the_artifacts_that_still_hold_something(wb, tmp_path):
    entry = MemoryEntry(id="x", content="the quokka", metadata={"street": "wombat street"})
    await wb.memory.store_many([entry, MemoryEntry(id="y", content="ok")])
    kept = {"a.bin": b"\0the quokka", "b.md": "wombat street", "c.py": "ok = 1", "the quokka": ""}
    kept["wide.bin"] = "a\0the quokka".encode("utf-16")
    for name, content in {**kept, "clean.md": "token"}.items():
        wb.workspace.write(name, content)
    report = await wb.memory.purge("x", "y")
    assert (report.artifacts, report.left_in) == ([], list(kept))
    assert {name: wb.workspace.read(name) for name in kept} == kept

    alone = LocalMemoryStore(tmp_path / "store" / "memory.db")
    assert (await alone.purge("x")).left_in == [str(tmp_path / "store" / "artifacts")]


SAID = "the quokka lives in Rottnest"


def pieces_left(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if re.search(b"quokka|Rottnest", all_in(path))]


@pytest.mark.parametrize("padding", [0, 5000])
async def test_a_text_that_was_streamed_word_by_word_goes(wb, tmp_path, padding):
    words = [f"{word} " for word in f"Well, {SAID} now.".split()] + ["more "] * padding
    events = [f"data: {json.dumps({'delta': {'content': word}})}\n\n" for word in words]
    await wb.memory.store(MemoryEntry(id="x", content=SAID))
    with wb.record("run") as run, wb.span("answer") as span:
        for decorate in (wb.effect, wb.trace):
            for items in (words, events, [{"text": word} for word in words]):
                list(decorate("stream")(lambda: (yield from items))())  # noqa: B023
        for word in words[:8]:
            wb.emit("token", text=word)
            span.add_event("stdout", {"text": word})
            wb.journal.log().append(SpanUpdated(text=word, time=1, span=span.span_id))
    assert (await wb.memory.purge("x")).left_in == []
    assert pieces_left(tmp_path) == []
    assert "".join(data["text"] for data in run.events().data) == "Well, [purged] now. " + (
        "more " if padding else ""
    )


async def test_so_does_one_in_a_command_its_output_and_its_files(wb, tmp_path):
    program("bwrap")
    await wb.memory.store(MemoryEntry(id="x", content=SAID))
    async with wb.execution("chat") as ws:
        slowly = 'for word in $(cat said.txt); do printf "$word "; sleep 0.15; done'
        assert SAID in (await ws.exec(f"echo '{SAID}' > said.txt; {slowly}")).stdout_preview
        assert (await wb.memory.purge("x")).left_in == []
        assert pieces_left(tmp_path) == []
        assert (await ws.exec("cat said.txt")).stdout_preview == "[purged]\n"
        await ws.exec("printf '\\0the quok''ka lives in Rott''nest' > said.bin")
    await wb.memory.store(MemoryEntry(id="x", content=SAID))
    [left] = (await wb.memory.purge("x")).left_in
    assert Path(left).read_bytes() == f"\0{SAID}".encode()
