"""What every store has to do."""

import pytest

from workbench.db.errors import RunNotFoundError
from workbench.journal.batch import Batch, RunHeader
from workbench.journal.stores.base import CachedSummary
from workbench.journal.stores.editing import RunInUseError, RunNameError


def batch(first, last, *, run="a", started_at=1, blobs=None, finishes=False):
    header = RunHeader(run, f"name of {run}", "origin", started_at)
    data = f"{first}-{last}".encode() if first <= last else b""
    return Batch(header, first, last, 100 + last, data, blobs or {}, finishes)


def test_an_empty_store_has_nothing(store):
    assert (store.runs(), store.info("a"), store.blob("x")) == ([], None, None)
    assert list(store.segments("a", -1, None)) == []


def test_segments_come_in_order_and_only_if_they_touch_the_range(store):
    store.append([batch(1, 3), batch(4, 6), batch(1, 9, run="b"), batch(7, 9)])
    store.append([batch(0, 0)])
    assert list(store.segments("a", -1, None)) == [b"0-0", b"1-3", b"4-6", b"7-9"]
    assert list(store.segments("a", 3, 6)) == [b"4-6"]
    assert list(store.segments("a", 2, 4)) == [b"1-3", b"4-6"]
    assert list(store.segments("a", 6, 99)) == [b"7-9"]
    assert list(store.segments("a", 9, None)) == []


def test_many_batches_go_in_and_come_out(store):
    store.append([batch(n, n) for n in range(500)])
    assert list(store.segments("a", -1, None)) == [f"{n}-{n}".encode() for n in range(500)]


def test_a_resent_batch_changes_nothing(store):
    for _ in range(2):
        store.append([batch(1, 3, blobs={"h": b"data"})])
    assert list(store.segments("a", 0, None)) == [b"1-3"]
    assert store.blob("h") == b"data"


def test_status_follows_the_claim_and_the_finish(store):
    store.claim("a")
    store.append([batch(1, 3)])
    assert store.info("a").status == "running"
    store.release("a")
    assert store.info("a").status == "interrupted"
    store.append([batch(4, 3, finishes=True)])
    info = store.info("a")
    assert (info.status, info.last_seq, info.name) == ("finished", 3, "name of a")


def test_runs_are_listed_newest_first(store):
    store.append(
        [batch(1, 1, run=run, started_at=at) for run, at in zip("abc", (2, 3, 1), strict=True)]
    )
    assert [info.id for info in store.runs()] == ["b", "a", "c"]


def test_a_closed_store_can_be_read_and_holds_no_claim(store):
    store.claim("a")
    store.append([batch(1, 1)])
    store.close()
    assert store.info("a").status == "interrupted"


def test_a_new_name_outlasts_later_batches(store):
    store.claim("a")
    store.append([batch(1, 1)])
    store.rename("a", "  better \ud800 ")
    store.append([batch(2, 2), batch(3, 2, finishes=True)])
    assert store.info("a").name.startswith("better ")


@pytest.mark.parametrize("name", ["", " \n", "x" * 201])
def test_an_empty_or_endless_name_is_refused(store, name):
    store.append([batch(1, 1)])
    with pytest.raises(RunNameError):
        store.rename("a", name)
    assert store.info("a").name == "name of a"


def test_an_unknown_run_can_be_neither_renamed_nor_deleted(store):
    with pytest.raises(RunNotFoundError):
        store.rename("a", "name")
    with pytest.raises(RunNotFoundError):
        store.delete("a")
    store.append([batch(1, 1)])
    assert store.info("a").last_seq == 1


def test_a_running_run_is_not_deleted(store):
    store.claim("a")
    store.append([batch(1, 1)])
    with pytest.raises(RunInUseError, match="still running"):
        store.delete("a")
    assert list(store.segments("a", 0, None)) == [b"1-1"]


def test_deleting_frees_only_the_blobs_that_no_other_run_uses(store):
    store.append([batch(n, n, blobs={f"own{n}": b"1", "shared": b"2"}) for n in range(600)])
    store.append([batch(1, 1, run="b", blobs={"shared": b"2"})])
    store.delete("a")
    assert [info.id for info in store.runs()] == ["b"]
    assert list(store.segments("a", -1, None)) == []
    assert store.footprint().blobs == {"shared": 1}
    store.delete("b")
    assert store.blob("shared") is None


def test_late_batches_bring_back_nothing_of_a_deleted_run(store):
    store.append([batch(1, 1, blobs={"h": b"1"})])
    store.delete("a")
    late = [batch(2, 2, blobs={"h": b"1", "late": b"2"}), batch(3, 2, finishes=True)]
    store.append([*late, batch(1, 1, run="b", blobs={"h": b"1"})])
    assert [info.id for info in store.runs()] == ["b"]
    assert list(store.segments("a", -1, None)) == []
    assert (store.blob("h"), store.blob("late")) == (b"1", None)


def test_a_follower_hears_of_each_kind_of_change_once(store):
    cursor = store.changes().cursor

    def changed():
        nonlocal cursor
        changes = store.changes(cursor)
        cursor = changes.cursor
        return sorted(changes.runs)

    assert changed() == []
    store.append([batch(1, 1), batch(1, 1, run="b"), batch(2, 2)])
    assert (changed(), changed()) == (["a", "b"], [])
    store.append([batch(3, 2, finishes=True)])
    assert changed() == ["a"]
    store.rename("b", "other")
    assert changed() == ["b"]
    store.delete("a")
    assert changed() == ["a"]
    store.append([batch(2, 2, run="b")])
    assert changed() == ["b"]
    store.keep_summaries([CachedSummary("b", 2, "interrupted", b"")])
    assert changed() == []


def test_the_newest_summary_of_each_existing_run_is_kept(store):
    store.append([batch(1, 1)])
    newest = CachedSummary("a", 2, "finished", b"new")
    store.keep_summaries([CachedSummary("a", 1, "interrupted", b"old")])
    store.keep_summaries([newest, CachedSummary("unknown", 1, "finished", b"")])
    assert store.summaries() == [newest]
    store.delete("a")
    assert store.summaries() == []


def test_the_footprint_falls_with_a_deletion(store):
    store.append([batch(1, 1, blobs={"h": bytes(1_000_000)}), batch(1, 1, run="b")])
    before = store.footprint()
    assert (before.records.keys(), before.uses) == ({"a", "b"}, {"a": ["h"]})
    store.delete("a")
    list(store.shrink())
    assert before.total - store.footprint().total > 950_000
