"""A large run arrives in parts, and ends up the same as if it had come whole."""

import pytest

from tests.analysis.building import end, start, tokens
from workbench import Workbench, set_price
from workbench.journal.records import EventEmitted, Failure, SpanUpdated
from workbench.views import loading as opening
from workbench.views.feed import Feed
from workbench.views.outline import outline
from workbench.views.protocol.frames import Totals
from workbench.views.protocol.replies import Refusal
from workbench.views.protocol.requests import EventRequest, Request
from workbench.views.run_list import RunLister
from workbench.widgets.cockpit import Cockpit
from workbench.widgets.stream import Stream

CALLS = 60


@pytest.fixture(autouse=True)
def small_parts(monkeypatch, tmp_path):
    monkeypatch.setattr(opening, "RECORDS_AT_ONCE", 50)
    monkeypatch.setattr(opening, "_SMALLEST_PART", 7)
    monkeypatch.setenv("WORKBENCH_PRICES", str(tmp_path / "prices.jsonl"))


@pytest.fixture
def wb(tmp_path):
    with Workbench(store=tmp_path / "store") as wb:
        yield wb


@pytest.fixture
def large(wb):
    records = [start("agent", None, tokens(5, model="gpt-4o-mini"))]
    for n in range(CALLS):
        records += [
            start(f"call {n}", "agent", at=n),
            SpanUpdated(tokens(1_000, model="gpt-4o-mini"), time=1, span=f"call {n}"),
            EventEmitted("tick", data={"n": n}, time=1, span=f"call {n}"),
            end(f"call {n}", tokens(2_000), at=n, error=Failure("E", "") if n == 30 else None),
        ]
    return wb.journal.ingest("large", [*records, end("agent", tokens(9), at=CALLS)])


def frames(feed):
    return list(iter(feed.poll, None))


def test_the_parts_add_up_to_the_whole(wb, large):
    feed, whole = Feed(wb.journal, large, gradual=True), Feed(wb.journal, large).poll()
    *early, last = parts = frames(feed)
    assert len(early[0].spans["id"]) == 3
    assert {(f.head.loading.records, f.head.run.status) for f in early} == {
        (whole.head.last_seq, "finished")
    }
    assert (whole.head.loading, last.head) == (None, whole.head)
    assert [seq for f in parts for seq in f.events.get("seq", [])] == whole.events["seq"]

    def rows(frame):
        columns = [values for values in frame.spans.values() if values]
        return sorted(zip(*columns, strict=True))

    assert rows(feed.keyframe()) == rows(whole)
    assert {detail.id for detail in last.details} == {detail.id for detail in whole.details}


def test_a_small_run_comes_at_once(wb):
    with wb.record("small") as run, wb.span("only"):
        pass
    [frame] = frames(Feed(wb.journal, run.id, gradual=True))
    assert (frame.head.loading, frame.spans["name"]) == (None, ["only"])


@pytest.mark.parametrize("read_by", ["a view", "a listing"])
def test_the_totals_of_a_run_read_before_come_first_until_a_price_changes(wb, large, read_by):
    def first_totals():
        return Feed(wb.journal, large, gradual=True).poll().head.loading.whole

    assert first_totals() is None
    if read_by == "a view":
        frames(Feed(wb.journal, large, gradual=True))
    else:
        RunLister(wb.journal.store).rows()
    whole = first_totals()
    assert (whole.spans, whole.errors) == (CALLS + 1, 1)
    assert whole.totals == Totals(2_000 * CALLS, 0, pytest.approx(2_000 * CALLS * 0.15e-6), 0)
    set_price("gpt-4o-mini", input=1, output=1)
    assert first_totals() is None


def test_a_run_that_grows_as_fast_as_it_is_read_still_ends_loading(wb):
    feed = Feed(wb.journal, gradual=True)
    loading = []
    for _ in range(12):
        for _ in range(100):
            wb.emit("tick")
        loading.append(feed.poll().head.loading is not None)
    assert (loading[0], loading[-1], feed.head.events) == (True, False, 1_200)
    assert wb.journal.store.summaries() == []


def test_a_failing_read_goes_on_where_it_was(wb, large, monkeypatch):
    def failing(*_, **__):
        raise OSError("the disk is gone")

    feed = Feed(wb.journal, large, gradual=True)
    feed.poll()
    with monkeypatch.context() as patch:
        patch.setattr(wb.journal, "read", failing)
        assert "the disk is gone" in feed.poll().head.problem
    head = frames(feed)[-1].head
    assert (head.problem, head.loading, head.events) == (None, None, CALLS)


def test_a_static_copy_says_that_it_is_partial(wb, large):
    feed = Feed(wb.journal, large, gradual=True)
    feed.poll()
    early = outline(feed.run, 5)
    assert "still loading" in early.problem
    assert early.spans[0].status == "running"
    frames(feed)
    assert outline(feed.run, 5).problem is None


def test_events_are_not_held_but_fetched(wb, large):
    feed = Feed(wb.journal, large)
    seqs = feed.poll().events["seq"]
    assert feed.run.state.events.records == []
    answers = [feed.answer(Request("", EventRequest(seqs[3] + n))).answer for n in (0, 1)]
    assert (answers[0].data, type(answers[1])) == ({"n": 3}, Refusal)


def test_a_feed_follows_the_run_that_it_is_told_to(wb, large):
    other = wb.journal.ingest("other", [start("a")])
    told = [large]
    feed = Feed(wb.journal, latest=lambda: told[0])
    assert feed.poll().head.run.name == "large"
    told[0] = other
    assert feed.poll().head.run.name == "other"


def test_a_cockpit_is_displayed_at_once_and_frozen_whole(wb, large, monkeypatch):
    monkeypatch.setattr(Stream, "_run", lambda _: None)
    cockpit = Cockpit(wb.journal, large)
    assert "still loading" in cockpit._repr_mimebundle_()[0]["text/plain"]
    assert f"{CALLS + 1} spans" in cockpit.freeze().text
    assert "still loading" not in repr(cockpit)
    cockpit.close()
