"""What the memory and artifact views ask of the workbench, sent as a view sends it."""

import msgspec
import pytest

from tests.support.waiting import wait_until
from workbench import KnowledgeStore, MemoryEntry, MemoryFilter, Workbench, Workspace
from workbench.journal.commands import PendingCommand
from workbench.memory.view_commands import (
    Editable,
    EditMemory,
    ExplainMemory,
    ForgetMemory,
    ReadMemory,
    SearchMemory,
)
from workbench.values.redaction import REDACTED
from workbench.views.feed import Feed
from workbench.views.protocol.replies import Refusal
from workbench.views.protocol.requests import FileRequest, Request, TextRequest
from workbench.workspace.view_commands import RevertArtifact, SearchArtifacts

SECRET = "sk-ant-api03-" + "a1B2c3D4" * 8


def send(wb, command, run=None):
    ticket = PendingCommand(wb.journal, (run or wb.run).id, command, stand_in=wb.run.id)
    outcomes = []
    wait_until(lambda: outcomes.append(ticket.poll()) or outcomes[-1], "the outcome")
    return outcomes[-1]


def result(wb, command, run=None):
    outcome = send(wb, command, run)
    assert outcome.state == "done", outcome.message
    return outcome.result


def search(query, scope=None, at=None):
    return SearchMemory(query, 5, scope, at)


def hashes(wb):
    return Feed(wb.journal).poll().versions["hash"]


async def remember(wb, content, **fields):
    return await wb.memory.store(MemoryEntry(content=content, **fields))


async def test_a_query_counts_no_access_and_honours_scope_and_moment(wb):
    ada = await remember(wb, f"tea {SECRET}", scope="ada")
    then = wb.run.last_seq
    alan = await remember(wb, "tea", scope="alan")
    hits = result(wb, search("tea"))
    assert {hit["content"] for hit in hits} == {"tea", f"tea {REDACTED}"}
    assert all(hit["score"] == pytest.approx(sum(hit["parts"].values())) for hit in hits)
    assert [hit["id"] for hit in result(wb, search("tea", scope="alan"))] == [alan]
    assert [hit["id"] for hit in result(wb, search("tea", at=then))] == [ada]
    assert ((await wb.memory.get(ada)).access_count, wb.run.last_seq) == (0, then + 1)


async def test_why_not_is_answered_for_the_memory_as_the_recall_met_it(wb):
    ids = {
        "returned": await remember(wb, "green tea", scope="ada"),
        "outranked": await remember(wb, "tea on long afternoons", scope="ada"),
        "filtered": await remember(wb, "green tea", scope="alan"),
        "no_match": await remember(wb, "coffee", scope="ada", source_agent="other"),
    }
    await wb.memory.recall("green tea", k=1, filters=MemoryFilter(scope="ada"))
    [near_misses], [seq] = map(Feed(wb.journal).poll().recalls.get, ("near_misses", "seq"))
    assert [(miss.id, miss.matched) for miss in near_misses] == [(ids["outranked"], ["tea"])]
    ids["absent"] = await remember(wb, "green tea", scope="ada")
    await wb.memory.forget(ids["returned"])
    for verdict, entry_id in ids.items():
        assert result(wb, ExplainMemory(entry_id, seq))["verdict"] == verdict
    assert result(wb, ExplainMemory(ids["absent"], search("tea")))["verdict"] == "returned"


async def test_a_stored_run_is_searched_and_shown_as_it_was_redacted(tmp_path):
    with Workbench(store=tmp_path, redact=["hunter2"]) as earlier:
        entry_id = await remember(earlier, "tea hunter2")
    with Workbench(store=tmp_path) as wb:
        await wb.memory.forget(entry_id)
        [hit] = result(wb, search("tea"), earlier.run)
    assert hit["content"] == f"tea {REDACTED}"


async def test_an_edit_starts_from_the_whole_text_and_changes_only_what_was_edited(wb):
    entry_id = await remember(wb, "long " * 2_000)
    before = Editable(**result(wb, ReadMemory(entry_id)))
    await wb.memory.edit(entry_id, confidence=0.5)
    result(wb, EditMemory(entry_id, before, Editable(before.content + "end", 1, 1)))
    entry = await wb.memory.get(entry_id)
    assert (entry.content, entry.confidence) == ("long " * 2_000 + "end", 0.5)


@pytest.mark.parametrize("seen", [None, f"key {REDACTED}", "key sk-", "an earlier text"])
async def test_text_that_was_hidden_cut_or_stale_never_replaces_an_entry(wb, seen):
    entry_id = await remember(wb, f"key {SECRET}")
    assert result(wb, ReadMemory(entry_id))["content"] is None
    before = Editable(seen, 1, 1)
    assert (
        "Nothing was saved" in send(wb, EditMemory(entry_id, before, Editable("x", 1, 1))).message
    )
    result(wb, EditMemory(entry_id, before, Editable(seen, 1, 0.5)))
    entry = await wb.memory.get(entry_id)
    assert (entry.content, entry.reliability_score) == (f"key {SECRET}", 0.5)


def test_a_revert_restores_the_exact_content_of_the_version_shown_and_no_other(wb):
    for text in (SECRET, "second"):
        wb.workspace.write("a", text)
    revert = RevertArtifact("a", 1, hashes(wb)[0])
    assert (result(wb, revert), wb.workspace.read("a")) == (3, SECRET)
    wb.workspace.delete("a")
    wb.workspace.write("a", "another artifact")
    assert "no longer has this version" in send(wb, revert).message
    assert wb.workspace.get("a").version_count == 1


async def test_the_view_of_a_replay_changes_nothing_real(wb):
    entry_id = await remember(wb, "tea")
    wb.workspace.write("a", "first")
    commands = [ForgetMemory(entry_id), RevertArtifact("a", 1, hashes(wb)[0])]
    with wb.record("original") as run:
        wb.emit("begun")
    with wb.replay(run) as replay:
        wb.emit("begun")
    for command in commands:
        assert "is a replay" in send(wb, command, replay).message
    assert (await wb.memory.count(), wb.workspace.get("a").version_count) == (1, 1)


@pytest.mark.parametrize("indexed", [True, False])
def test_a_passage_holds_no_piece_of_a_secret(indexed):
    with Workbench(
        workspace=Workspace(knowledge_store=KnowledgeStore() if indexed else None)
    ) as wb:
        wb.workspace.write("keys", f"{'x ' * 212}{SECRET} {'y ' * 30}walrus")
        then = wb.run.last_seq
        wb.workspace.write("notes", "a walrus")
        wb.workspace.write("picture", b"walrus")
        passages = result(wb, SearchArtifacts("walrus", None))
        assert {passage["name"] for passage in passages} == {"keys", "notes"}
        assert "a1B2" not in str(passages)
        assert [each["name"] for each in result(wb, SearchArtifacts("walrus", then))] == ["keys"]


def test_pictures_and_downloads_are_whole_and_only_of_what_rows_name(wb):
    picture = b"\x89PNG\r\n\x1a\n" + bytes(100_000)
    wb.workspace.write("a.png", picture)
    wb.workspace.write("env", f"key {SECRET}")
    feed = Feed(wb.journal)
    frame = feed.poll()
    drawn, hidden = frame.versions["hash"]
    exact = feed.run.state.artifacts.versions["env"][0].revision.content.hash

    def ask(request):
        return feed.answer(Request("1", request)).answer

    assert len(msgspec.json.encode(frame)) < 10_000
    assert ask(TextRequest(drawn)).picture.startswith("data:image/png;base64,iVBOR")
    assert ask(FileRequest(drawn)).data == picture
    assert ask(FileRequest(hidden)).data == f"key {REDACTED}".encode()
    assert isinstance(ask(FileRequest(exact)), Refusal)
