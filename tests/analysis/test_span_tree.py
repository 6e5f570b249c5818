from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.analysis.building import NEW_YEAR, SECOND, end, fold, start, tokens
from workbench.analysis.state import RunState
from workbench.journal.journal import Journal
from workbench.journal.records import EventEmitted, Failure, SpanEvent, SpanUpdated


def ids(spans):
    return [span.id for span in spans]


def test_open_spans_are_nested_running_and_growing():
    state = fold(start("root"), start("a", "root"), end("a", at=1), start("b", "root", at=1))
    root = state.spans.roots["root"]
    assert [(span.id, span.status()) for span in root.subtree()] == [
        ("root", "running"),
        ("a", "ok"),
        ("b", "running"),
    ]
    assert [span.duration_ms(NEW_YEAR + 5 * SECOND) for span in root.subtree()] == [5e3, 1e3, 4e3]
    assert root.status(live=False) == "interrupted"


def test_a_child_waits_as_a_root_until_its_parent_arrives():
    state = fold(start("a"), start("c", "b"))
    child = state.spans.by_id["c"]
    assert list(state.spans.roots) == ["a", "c"]
    assert child.lacks_parent
    seen = state.seq
    fold(start("b", "a"), state=state)
    assert list(state.spans.roots) == ["a"]
    assert ids(state.spans.roots["a"].subtree()) == ["a", "b", "c"]
    assert not child.lacks_parent
    assert child in state.spans.changed_since(seen)


def test_updates_merge_and_leave_the_records_alone():
    first = start("a", attributes={"x": 1, "y": 1})
    note = SpanEvent("note", 1)
    failure = Failure("ValueError", "no")
    update = SpanUpdated({"y": 2}, [note], "renamed", time=1, span="a")
    state = fold(first, update, end("a", {"z": 3}, error=failure), end("a"), end("unknown"))
    span = state.spans.by_id["a"]
    assert (span.name, span.attributes, span.events) == (
        "renamed",
        {"x": 1, "y": 2, "z": 3},
        [note],
    )
    assert (span.start_seq, span.end_seq, span.error) == (1, 3, failure)
    assert (state.totals.open, state.totals.errors) == (0, 1)
    assert first.attributes == {"x": 1, "y": 1}


def test_a_follower_learns_only_what_changed():
    state = fold(start("a"), start("b"), start("c"))
    seen = state.seq
    assert state.spans.changed_since(seen) == []
    event = EventEmitted("ping", time=1, span="a")
    fold(end("b"), event, state=state)
    assert ids(state.spans.changed_since(seen)) == ["b", "a"]
    assert state.links.of("a").events == state.events.since(seen) == state.events.records
    assert len(state.events) == 1
    assert state.events.since(state.seq) == []


@pytest.mark.parametrize("parents", [{"a": "a"}, {"a": "b", "b": "c", "c": "a"}])
def test_a_cycle_of_parents_becomes_one_tree(parents):
    for order in permutations(parents):
        state = fold(*(start(name, parents[name], tokens(5)) for name in order))
        (root,) = state.spans.roots.values()
        assert sorted(ids(root.subtree())) == sorted(parents)
        assert state.totals.input_tokens == 5


def test_a_very_deep_tree_in_an_awkward_order():
    swapped_pairs = (number ^ 1 for number in range(30_000))
    state = fold(*(start(str(n), str(n - 1), tokens(1)) for n in swapped_pairs))
    assert len(list(state.spans.roots["0"].subtree())) == 30_000
    assert state.totals.input_tokens == 1


def test_usage_that_an_agent_repeats_counts_once_in_any_order():
    spans = [
        start("agent", None, tokens(150)),
        start("step", "agent"),
        start("one", "step", tokens(100)),
        start("two", "step", tokens(50)),
    ]
    assert {fold(*order).totals.input_tokens for order in permutations(spans)} == {150}


@settings(max_examples=150)
@given(st.data())
def test_totals_equal_a_count_from_scratch_after_every_record(data):
    names = st.sampled_from("abcdefg")
    steps = st.lists(st.tuples(names, st.none() | names, st.integers(0, 3)), max_size=25)
    state = RunState()
    for name, parent, sent in data.draw(steps):
        usage = tokens(sent, model="gpt-4o-mini")
        known = name in state.spans.by_id
        before, seen = {span: span.counted_usage for span in state.spans}, state.seq
        fold(
            SpanUpdated(usage, time=1, span=name) if known else start(name, parent, usage),
            state=state,
        )
        reporting = [span for span in state.spans if span.facts.usage]
        lowest = [s for s in reporting if sum(below in reporting for below in s.subtree()) == 1]
        expected = sum(span.facts.usage.input_tokens for span in lowest)
        assert state.totals.input_tokens == expected
        assert (state.totals.cost().usd or 0) == pytest.approx(expected * 0.15e-6)
        recounted = {span for span, old in before.items() if span.counted_usage != old}
        assert recounted <= set(state.spans.changed_since(seen))


def described(state):
    totals = state.totals
    spans = [
        (s.id, s.parent and s.parent.id, ids(s.children), s.facts, s.counted_usage, s.status())
        for s in state.spans
    ]
    counts = totals.open, totals.errors, totals.input_tokens, totals.started_at, totals.ended_at
    return spans, ids(state.spans.roots.values()), counts, totals.cost(), state.seq, state.time


@settings(max_examples=150)
@given(st.data())
def test_records_give_the_same_state_however_they_are_grouped(data):
    names, times = st.sampled_from("abcde"), st.integers(0, 9)
    usage = st.integers(0, 2).map(lambda sent: tokens(sent, model="gpt-4o-mini"))
    one = (
        st.builds(start, names, st.none() | names, usage, at=times)
        | st.builds(SpanUpdated, usage, time=times, span=names)
        | st.builds(end, names, usage, at=times, error=st.sampled_from([None, Failure("E", "")]))
    )
    singly, grouped = RunState(), data.draw(st.sampled_from([RunState, RunState.for_totals]))()
    for group in data.draw(st.lists(st.lists(one, max_size=10), max_size=4)):
        seen = grouped.seq
        before = {s: (s.facts, s.counted_usage, s.status(), s.parent) for s in grouped.spans}
        grouped.apply_all(replace(r, seq=seq) for seq, r in enumerate(group, max(seen, 0) + 1))
        fold(*group, state=singly)
        assert described(grouped) == described(singly)
        for span in grouped.spans:
            if before.get(span) != (span.facts, span.counted_usage, span.status(), span.parent):
                assert span in grouped.spans.changed_since(seen)


def test_a_fold_for_totals_keeps_no_values_and_no_events():
    given = tokens(7, model="gpt-4o-mini") | {"workbench.served": True}
    records = start("a", None, given | {"input": "long"}), EventEmitted("e", time=1, span="a")
    state = fold(*records, end("a", {"output": "long"}), state=RunState.for_totals())
    assert state.spans.by_id["a"].attributes == given
    assert (len(state.events), state.events.records, state.links.of("a").events) == (1, [], [])
    assert (state.totals.input_tokens, state.totals.cost().usd) == (7, 0)


def test_records_before_a_failed_read_are_counted():
    def records():
        yield replace(start("a", None, tokens(7)), seq=1)
        raise OSError("gone")

    state = RunState()
    with pytest.raises(OSError, match="gone"):
        state.apply_all(records())
    assert (state.seq, state.totals.open, state.totals.input_tokens) == (1, 1, 7)


def test_reading_until_a_record_gives_the_run_as_it_then_was():
    journal = Journal()
    run = journal.ingest("run", [start("a"), end("a", tokens(7)), start("b")])
    state = RunState.read(journal, run, until=1)
    assert [(span.id, span.status()) for span in state.spans] == [("a", "running")]
    assert state.totals.input_tokens == 0
    assert state.catch_up(journal, run)
    assert (len(state.spans), state.totals.input_tokens) == (2, 7)
    assert not state.catch_up(journal, run)
