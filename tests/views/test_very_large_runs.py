"""With the thresholds lowered: a run by pages or by groups is the same as the run whole."""

import gc
import json
import random
from contextlib import suppress
from contextvars import copy_context

import pandas as pd
import pytest

from tests.support.long_chat import ask
from workbench import MemoryEntry, Workbench
from workbench.analysis import state
from workbench.analysis.span import SpanState
from workbench.analysis.summary import summary_of
from workbench.calls.usage import UNKNOWN, USAGE_ATTRIBUTE
from workbench.views import conversation, pages
from workbench.views.feed import Feed
from workbench.views.protocol.requests import (
    MessageRequest,
    MoreTurnsRequest,
    PageRequest,
    Request,
    SearchRequest,
)

CALL = {"gen_ai.request.model": "gpt-4o-mini", "gen_ai.usage.input_tokens": 1000}


@pytest.fixture
def wb(tmp_path):
    with Workbench(store=tmp_path / "store") as wb:
        yield wb


def work(wb, count):
    for number in range(count):
        with wb.span("task", kind="agent", attributes={"user.id": f"u{number}"}):
            with wb.span("chat", kind="llm", attributes=CALL | {"input": f"Question {number}."}):
                pass
            with wb.span("tool", kind="tool") as span:
                span.status = "error" if number == 7 else "ok"


@pytest.fixture
async def large(wb):
    with wb.record("large", tags={"a": 1}) as run:
        await wb.memory.store(MemoryEntry(content="Tea, no sugar."))
        with wb.span("root"), wb.span("all"):
            work(wb, 40)
        work(wb, 10)
    wb.flush()
    return run


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(pages, "MOST_RECORDS", 100)
    monkeypatch.setattr(pages, "PAGE_RECORDS", 50)


def ask_feed(feed, request):
    return feed.answer(Request("", request)).answer


def test_every_span_is_on_a_page_as_it_is_in_the_whole_with_its_ancestors(wb, large, small_pages):
    (whole := Feed(wb.journal, large.id)).poll()
    feed, seen = Feed(wb.journal, large.id, gradual=True), set()
    assert feed.poll().head.page.whole is None
    for record in (300, 120, 1, 51, 151, 201, 251, 10_000):
        ask_feed(feed, PageRequest(record))
        frame, rows = feed.poll(), feed.run.all.spans
        assert (frame.after, frame.head.run.status) == (0, "finished")
        assert all(row == whole.run.all.spans[span] for span, row in rows.items())
        assert len(rows) < 35
        assert {row.parent for row in rows.values()} <= {*rows, None}
        assert [row.entry.content for row in feed.run.all.memory] == ["Tea, no sugar."]
        seen |= rows.keys()
    assert seen == whole.run.all.spans.keys()
    list(iter(feed.poll, None))
    counted = feed.head.page.whole
    assert (counted.spans, counted.errors, counted.totals) == (152, 2, whole.head.totals)
    assert Feed(wb.journal, large.id, gradual=True).poll().head.page.whole == counted
    [match] = ask_feed(feed, SearchRequest("question 21.")).spans
    ask_feed(feed, PageRequest(match.seq))
    assert match.span in feed.poll().spans["id"]
    assert "one page" in large._repr_html_()


def test_a_run_that_outgrows_the_view_goes_on_on_its_last_page(wb, small_pages):
    feed = Feed(wb.journal, gradual=True)
    with wb.span("root") as root:
        for _ in range(60):
            work(wb, 1)
            list(iter(feed.poll, None))
            assert len(feed.run.all.spans) < 80
            assert feed.head.last_seq == wb.journal.latest.last_seq
    list(iter(feed.poll, None))
    assert feed.run.all.spans[root.span_id].end is not None
    assert (feed.head.page.last, feed.head.page.whole.spans) == (None, 181)


def test_queries_and_exports_that_let_go_of_spans_give_the_same(wb, large, monkeypatch, tmp_path):
    def results():
        (wb.store_path / "index.db").unlink(missing_ok=True)
        otlp = json.loads(large.export(tmp_path / "run.otlp.json").read_text())
        spans = [
            s
            for each in otlp["resourceSpans"]
            for scope in each["scopeSpans"]
            for s in scope["spans"]
        ]
        parquet = pd.read_parquet(large.export(tmp_path / "run.parquet"))
        frames = (
            large.spans(),
            large.spans(text="question 3", user="u31"),
            parquet.sort_values("span_id", ignore_index=True),
            wb.sql("SELECT * FROM spans ORDER BY span_id"),
            wb.sql("SELECT * FROM runs"),
        )
        return frames, (large.summary(), sorted(spans, key=lambda span: span["spanId"]))

    frames, rest = results()
    monkeypatch.setattr(state, "HELD_SPANS", 10)
    held = state.RunState.for_totals()
    held.catch_up(wb.journal, large.id)
    assert len(held.spans.by_id) < 30 < len(held.spans)
    streamed_frames, streamed_rest = results()
    assert streamed_rest == rest
    for streamed, frame in zip(streamed_frames, frames, strict=True):
        assert len(frame)
        pd.testing.assert_frame_equal(streamed, frame)


def test_calls_without_a_price_are_let_go_of_and_still_count(wb, monkeypatch):
    def spans_alive():
        gc.collect()
        return sum(type(each) is SpanState for each in gc.get_objects())

    with wb.record("local") as run:
        for number in range(200):
            call = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "my-own"}
            call |= {"gen_ai.usage.input_tokens": 5} if number % 2 else {USAGE_ATTRIBUTE: UNKNOWN}
            with wb.span(f"call {number}", kind="llm", attributes=call):
                pass
    whole = summary_of(state.RunState.read(wb.journal, run.id), live=False)
    assert (whole.unpriced_calls, whole.unmetered_calls) == (200, 100)
    monkeypatch.setattr(state, "HELD_SPANS", 10)
    before, held = spans_alive(), state.RunState.for_totals()
    held.catch_up(wb.journal, run.id)
    assert spans_alive() - before < 30
    assert summary_of(held, live=False) == whole
    assert held.totals.first_unpriced().name == "call 0"


def test_a_late_child_of_a_span_that_was_let_go_of_does_not_fail_the_run(wb, monkeypatch):
    def background():
        with suppress(ValueError), wb.span("background"):
            raise ValueError("late")

    with wb.record("spawns") as run:
        with wb.span("root"):
            with wb.span("spawn"):
                inside = copy_context()
            for _ in range(30):
                with wb.span("step"):
                    pass
        inside.run(background)
    whole = run.summary()
    monkeypatch.setattr(state, "HELD_SPANS", 10)
    assert run.summary() == whole
    assert wb.sql("SELECT failed, errors FROM runs").to_numpy().tolist() == [[0, 1]]


def test_in_parquet_a_span_that_never_ended_lasts_as_long_as_in_a_frame(wb, tmp_path):
    with wb.record("cut short") as run:
        left_open = wb.span("open")
        copy_context().run(left_open.__enter__)
    [duration] = run.spans().duration_ms
    assert duration > 0
    assert list(pd.read_parquet(run.export(tmp_path / "run.parquet")).duration_ms) == [duration]


def test_in_parquet_a_history_takes_little_more_room_than_its_text(wb, tmp_path):
    text = random.Random(0).randbytes(400_000).hex()
    with wb.record("chat") as run:
        for turn in range(8):
            with wb.span("chat", attributes={"input": f"{text} {turn}"}):
                pass
    assert run.export(tmp_path / "run.parquet").stat().st_size < 2 * len(text)


def test_turns_and_text_that_are_held_back_come_when_they_are_asked_for(wb, monkeypatch):
    monkeypatch.setattr(conversation, "TURNS", 2)
    monkeypatch.setattr(conversation, "_CALLS_PER_STEP", 1)
    long = "word " * 20_000 + "the end"
    with wb.record("chat") as run:
        for text in (long, "b", "c"):
            ask([{"role": "user", "content": text}], {"role": "assistant", "content": "ok"})
    feed = Feed(wb.journal, run.id, gradual=True)
    frame = feed.poll()
    assert (len(frame.turns), frame.head.more_turns, frame.messages[0].cut) == (2, True, True)
    assert ask_feed(feed, SearchRequest("THE END")).messages == [0]
    assert ask_feed(feed, MessageRequest(0, session=False)).parts[0].content == long
    ask_feed(feed, MoreTurnsRequest())
    frame = feed.poll()
    assert ([turn.number for turn in frame.turns], frame.head.more_turns) == ([3], False)
