import base64
import json
import random
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

import msgspec
import pytest

from workbench import MemoryEntry, Workbench
from workbench.journal.reader import Reader
from workbench.journal.records import SpanStarted
from workbench.journal.stores.open import open_store
from workbench.views.feed import Feed
from workbench.views.protocol.replies import Done, Refusal
from workbench.views.protocol.requests import (
    DetailRequest,
    EventRequest,
    FileRequest,
    OpenRequest,
    Request,
    RunsRequest,
    TextRequest,
    ValueRequest,
)
from workbench.views.pushing import DELTA_BYTES


def rows(columns):
    return [
        {name: values[index] if values else None for name, values in columns.items()}
        for index in range(len(columns.get("seq", ())))
    ]


def names(frame):
    return sorted(frame.spans.get("name", ()))


def ask(feed, request):
    return feed.answer(Request("1", request)).answer


def strict_json(message):
    return json.loads(msgspec.json.encode(message).decode(), parse_constant=pytest.fail)


def test_open_spans_are_rows_and_a_delta_holds_only_what_changed(wb):
    feed = Feed(wb.journal)
    with wb.span("root") as root:
        with wb.span("done"):
            pass
        with wb.span("busy"):
            first = feed.poll()
            assert feed.poll() is None
        second = feed.poll()
    by_name = {row["name"]: row for row in rows(first.spans)}
    assert {name: (row["seq"], row["end_seq"]) for name, row in by_name.items()} == {
        "root": (1, None),
        "done": (2, 3),
        "busy": (4, None),
    }
    assert by_name["busy"]["parent"] == root.span_id
    assert (first.after, second.after, second.number) == (0, first.number, first.number + 1)
    assert names(second) == ["busy"]
    assert [detail.changed_seq for detail in second.details] == [5]


def test_a_catch_up_covers_all_since_the_keyframe(wb):
    feed = Feed(wb.journal)
    wb.emit("before")
    keyframe = feed.poll()
    for name in "ab":
        with wb.span(name):
            wb.emit(name)
        last = feed.poll()
    catch_up = feed.catch_up()
    assert (catch_up.after, catch_up.number) == (keyframe.number, last.number)
    assert (names(catch_up), catch_up.events["event_type"]) == (["a", "b"], ["a", "b"])
    assert len(catch_up.details) == 2
    assert feed.keyframe().events["event_type"] == ["before", "a", "b"]


def test_a_burst_arrives_whole_in_bounded_frames(wb):
    feed = Feed(wb.journal)
    feed.poll()
    for number in range(25_000):
        wb.emit("tick", n=number)
    frames = list(iter(feed.poll, None))
    assert len(frames) == 2
    assert [data["n"] for f in frames for data in f.events["data"]] == list(range(25_000))


def test_details_keep_to_their_budget_and_the_rest_can_be_asked_for(wb):
    feed = Feed(wb.journal)
    feed.poll()
    with wb.span("open") as root:
        for _ in range(500):
            with wb.span("step", attributes={"input": "some words " * 1_000}):
                pass
        frame = feed.poll()
    pushed = {detail.id for detail in frame.details}
    assert root.span_id in pushed
    assert len(msgspec.json.encode(frame.details)) < DELTA_BYTES * 1.1
    other = next(span for span in frame.spans["id"] if span not in pushed)
    assert ask(feed, DetailRequest(other, full=False)).cut
    whole = ask(feed, DetailRequest(other, full=True))
    assert (whole.input, whole.cut) == ("some words " * 1_000, False)


def test_it_follows_the_latest_run_until_one_is_picked(wb):
    feed = Feed(wb.journal)
    for name in ("one", "two"):
        with wb.record(name), wb.span(name):
            frame = feed.poll()
        assert (frame.after, frame.head.run.name, names(frame)) == (0, name, [name])
    first = ask(feed, RunsRequest()).runs[-1]
    assert ask(feed, OpenRequest(first.id)) == Done()
    frame = feed.poll()
    assert (names(frame), frame.head.following) == (["one"], False)
    assert "no longer exists" in ask(feed, OpenRequest("missing")).message


def test_a_plain_reader_follows_a_store(tmp_path):
    with Workbench(store=tmp_path) as wb, wb.span("elsewhere"):
        wb.flush()
        frame = Feed(Reader(open_store(tmp_path))).poll()
    assert (names(frame), frame.head.run.status) == (["elsewhere"], "running")


def test_a_span_keeps_the_id_of_a_parent_that_never_came(wb):
    lone = SpanStarted("t" * 32, "c", parent="b" * 16, time=1, span="c" * 16)
    frame = Feed(wb.journal, wb.journal.ingest("partial", [lone])).poll()
    assert (frame.spans["parent"], frame.head.run.status) == (["b" * 16], "finished")


async def test_memory_and_artifacts_begin_with_the_starting_state_and_name_their_spans(wb):
    await wb.memory.store(MemoryEntry(id="old", content="likes tea"))
    wb.workspace.write("a.txt", "one")
    with wb.record("later"), wb.span("work") as span:
        await wb.memory.recall("tea")
        await wb.memory.forget("old")
        wb.workspace.write("a.txt", "two")
        wb.workspace.delete("a.txt")
    frame = Feed(wb.journal).poll()
    assert [(r["seq"] > 0, r["entry"] is None) for r in rows(frame.memory)] == [
        (False, False),
        (True, True),
    ]
    assert frame.versions["version"] == [1, 2, None]
    assert frame.versions["span"] == [None, span.span_id, span.span_id]
    assert [hit.id for hit in frame.recalls["hits"][0]] == ["old"]
    assert {text.text for text in frame.texts} == {"one", "two"}


def test_a_model_call_is_a_conversation(wb):
    @wb.trace(kind="llm")
    def chat(messages):
        return "Hello"

    chat([{"role": "user", "content": "Hi"}])
    frame = Feed(wb.journal).poll()
    assert [(m.role, m.parts[0].content) for m in frame.messages] == [
        ("user", "Hi"),
        ("assistant", "Hello"),
    ]
    assert [(each.message, each.mark) for each in frame.turns[0].entries] == [
        (0, "prompt"),
        (1, "answer"),
    ]
    assert frame.details[0].messages == []


def test_a_large_image_is_a_short_preview_with_its_size(wb):
    image = base64.b64encode(random.Random(0).randbytes(3_750_000)).decode()
    with wb.span("look", attributes={"image": image, "input": {"nested": image}}) as span:
        pass
    feed = Feed(wb.journal)
    frame = feed.poll()
    assert len(msgspec.json.encode(frame)) < 5_000
    marker = frame.details[0].attributes["image"]
    assert (marker["preview"], marker["size"] // 1000) == (image[:64], 5_000)
    nested = ask(feed, DetailRequest(span.span_id, full=True)).input["nested"]
    assert (nested["preview"], nested["size"]) == (image[:64], 5_000_000)


def test_long_values_are_cut_visibly_and_given_on_request(wb):
    text = "many words " * 10_000
    wb.emit("big", blob=text, long=text[:2_000])
    wb.workspace.write("big.txt", text)
    feed = Feed(wb.journal)
    frame = feed.poll()
    [event], [start] = rows(frame.events), frame.texts
    assert event["cut"]
    assert start.cut
    assert ask(feed, EventRequest(event["seq"])).data["long"] == text[:2_000]
    assert ask(feed, ValueRequest(event["data"]["blob"]["hash"])).data == text
    assert ask(feed, TextRequest(start.hash)).text == text


async def test_a_secret_is_in_no_frame_and_cannot_be_asked_for(wb):
    secret = "postgresql://me:hunter2@db/app"
    await wb.memory.store(MemoryEntry(content=f"earlier {secret}"))
    attributes = {"dsn": secret, "input_tokens": 12}
    with wb.record("run"), suppress(OSError), wb.span("connect", attributes=attributes):
        await wb.memory.store(MemoryEntry(content=secret, metadata={"dsn": secret}))
        await wb.memory.recall("postgresql")
        wb.workspace.write("env", secret)
        wb.emit("failed", dsn=secret)
        raise OSError(f"cannot reach {secret}")
    feed = Feed(wb.journal)
    frame = feed.poll()
    assert b"hunter2" not in msgspec.json.encode(frame)
    assert frame.details[0].attributes["input_tokens"] == 12
    assert frame.texts[0].text.startswith("postgresql://me:")
    exact = sha256(secret.encode()).hexdigest()
    assert wb.journal.blob(exact)
    for request in (TextRequest(exact), ValueRequest(exact)):
        assert isinstance(ask(feed, request), Refusal)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_is_shown_as_text_without_its_secrets(wb, encoding):
    wb.workspace.write("a.csv", "\ufeffMüller\tpostgresql://me:hunter2@db".encode(encoding))
    [shown] = Feed(wb.journal).poll().texts
    assert shown.text.startswith("Müller\tpostgresql://me:")
    assert "hunter2" not in shown.text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", ["Zoë", "name;price\r\nPeña;3,50 €\r\n"])
def test_bytes_read_right_and_say_if_a_download_needs_the_original(wb, encoding, text):
    wb.workspace.write("a.csv", text.encode(encoding))
    feed = Feed(wb.journal)
    [shown] = feed.poll().texts
    assert (shown.text, shown.transcoded) == (text, encoding != "utf-8")
    assert ask(feed, FileRequest(shown.hash)).data == text.encode(encoding)


def test_awkward_values_are_strict_json_and_stay_distinct(wb):
    @dataclass
    class Scores:
        values: list

    odd = [float("nan"), float("inf"), float("-inf"), None]
    attributes = {"bare": odd, "nested": Scores(odd), "id": 2**60, "raw": b"\xff" * 900}
    with wb.span("half \ud83d pair", attributes=attributes):
        pass
    frame = strict_json(Feed(wb.journal).poll())
    shown = frame["details"][0]["attributes"]
    assert len({json.dumps(value) for value in shown["bare"]}) == 4
    assert shown["nested"]["values"] == shown["bare"]
    assert (shown["id"], shown["raw"]) == (str(2**60), {"$wb": "bytes", "size": 900})
    assert frame["spans"]["name"] == ["half \ufffd pair"]


def test_a_failing_read_is_shown_and_loses_no_row(wb, monkeypatch):
    feed = Feed(wb.journal)
    feed.poll()
    wb.emit("first")
    wb.emit("second")
    read = wb.journal.read

    def failing(*args, **kwargs):
        yield next(read(*args, **kwargs))
        raise OSError("the disk is gone")

    with monkeypatch.context() as patch:
        patch.setattr(wb.journal, "read", failing)
        assert "the disk is gone" in feed.poll().head.problem
    frame = feed.poll()
    assert (frame.head.problem, frame.events["event_type"]) == (None, ["first", "second"])


def test_a_failing_disk_reaches_the_front_end(wb, monkeypatch):
    feed = Feed(wb.journal)
    feed.poll()
    monkeypatch.setattr(type(wb.journal), "problem", "The disk is full.")
    assert feed.poll().head.problem == "The disk is full."
