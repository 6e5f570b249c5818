"""What the Experiments view is answered, and what its commands do."""

import asyncio
import gc
import weakref

import pytest

from tests.support.waiting import wait_until
from workbench import MemoryEntry, Workbench
from workbench.journal.origins import role_of
from workbench.journal.reader import Reader
from workbench.notebook.rerun import CellRerun
from workbench.replay.errors import ReplayError
from workbench.replay.tape import Tape
from workbench.views.feed import Feed
from workbench.views.protocol.experiments import (
    CaseRequest,
    CostsRequest,
    ExperimentsRequest,
    LabelRequest,
)
from workbench.views.protocol.replies import Refusal
from workbench.views.protocol.requests import CommandRequest, Request, RunsRequest

CASES = [{"id": f"n{n}", "input": n, "expected": abs(n)} for n in range(-9, 3)]


def exact(output, expected):
    return output == expected


def almost_abs(n):
    return 1 / 0 if n == 2 else abs(n)


def feed_of(reader, run=None):
    feed = Feed(reader, run)
    feed.poll()
    return feed


def asked(feed, ask):
    return feed.answer(Request("", ask)).answer


def soon(probe):
    return asyncio.to_thread(wait_until, probe, "it")


def rerun(feed, column, trial):
    command = {"type": "debug.trial", "experiment": column.id, "trial": trial}
    feed.answer(Request("rerun", CommandRequest(column.run, command)))
    return wait_until(lambda: (frame := feed.poll()) and frame.outcomes.get("rerun"), "an outcome")


async def test_a_store_alone_gives_the_table_with_regressions_first(wb):
    old = await wb.evaluate(lambda n: n, CASES, [exact], name="v1")
    await wb.evaluate(abs, [{"input": 0}], name="other")
    new = await wb.evaluate(almost_abs, CASES, [exact], name="v2", repeats=2)
    feed = feed_of(Reader(wb.journal.store))

    table = asked(feed, ExperimentsRequest(limit=3))
    assert (feed.head.run.name, feed.head.run.role) == ("v2", "experiment")
    assert feed.head.has_experiments
    assert [run.name for run in asked(feed, RunsRequest()).runs] == ["v2", "other", "v1"]
    assert (table.experiment, table.others, table.count) == (new.id, [old.id], 12)
    changes = [(row.id, row.change) for row in table.rows]
    assert changes == [("n2", "worse"), ("n-9", "better"), ("n-8", "better")]
    cell = table.rows[0].cells[1]
    assert (cell.score, cell.failed, cell.text[:17]) == ("0/2", True, "ZeroDivisionError")
    (score,), change = table.columns[1].scores, new.compare(old).scores["exact"]
    assert (score.change.verdict, score.change.delta.low) == (change.verdict, change.low)
    assert score.mean.high == new.summary().loc["exact", "high"]
    assert [row.id for row in asked(feed, ExperimentsRequest(words="zerodiv")).rows] == ["n2"]
    sides = asked(feed, CaseRequest("n-9", [old.id, new.id, "pruned"])).sides
    assert [[each.output for each in side.trials] for side in sides.values()] == [[-9], [9, 9]]

    first = asked(feed_of(wb.journal, wb.get_run("v1").id), ExperimentsRequest(others=["pruned"]))
    assert (first.experiment, first.others) == (old.id, [])
    assert "exact: 0.917 (+0.67). It is better" in repr(wb.show("experiments").freeze())


async def test_it_fills_in_while_the_experiment_runs(wb):
    gate, feed = asyncio.Event(), feed_of(wb.journal)
    assert asked(feed, ExperimentsRequest()).experiment is None

    async def task(n):
        return await gate.wait() if n == 2 else abs(n)

    running = asyncio.create_task(wb.evaluate(task, CASES, [exact]))
    await soon(lambda: asked(feed, ExperimentsRequest()).count == 11)
    assert asked(feed, ExperimentsRequest()).columns[0].is_running
    gate.set()
    await running
    table = asked(feed, ExperimentsRequest())
    assert (table.count, table.rows[0].id, table.columns[0].is_running) == (12, "n2", False)


async def test_labels_give_the_agreement_and_change_no_mean(wb):
    experiment = await wb.evaluate(abs, CASES[:3], [exact])
    feed, runs = feed_of(wb.journal), list(experiment.results().run_id)
    for run, label in zip(runs, (True, False, False), strict=True):
        asked(feed, LabelRequest(run, "exact", label))
    assert asked(feed, ExperimentsRequest()).columns[0].scores[0].agreement.labels == 3
    asked(feed, LabelRequest(runs[2], "exact", None))

    (score,) = asked(feed, ExperimentsRequest()).columns[0].scores
    assert (score.mean.value, score.agreement.labels, score.agreement.share.value) == (1, 2, 0.5)
    assert experiment.agreement("exact").share == 0.5
    assert isinstance(asked(feed, LabelRequest("pruned", "exact", True)), Refusal)


async def test_costs_are_without_the_cache_and_a_run_shows_what_it_saved(wb, ask):
    paid = await wb.evaluate(ask, CASES[:2], [exact], name="paid", cache=True)
    served = await wb.evaluate(ask, CASES[:2], [exact], name="served", cache=True)
    await wb.evaluate(abs, CASES[:2], name="unscored")

    costs, each = asked(feed_of(wb.journal), CostsRequest("exact")), paid.results().cost_usd.mean()
    assert [point.cost_usd for point in costs.points] == pytest.approx([each, each])
    assert costs.left_out == 1
    trial = served.runs()[0]
    assert feed_of(wb.journal, trial.id).head.saved_usd == trial.summary().saved_usd > 0
    with wb.replay(paid.runs()[0]) as replay:
        ask(-9)
    assert feed_of(wb.journal, replay.id).head.saved_usd == 0


async def test_a_rerun_is_one_case_paused_on_its_own_loop_and_changes_no_result(wb):
    calls, loop = [], asyncio.get_running_loop()

    @wb.effect
    async def look_up(n):
        calls.append((n, asyncio.get_running_loop()))
        return abs(n)

    experiment = await wb.evaluate(look_up, CASES[:3], [exact], name="v1")
    before, feed = experiment.results(), feed_of(wb.journal)
    (column,) = asked(feed, ExperimentsRequest()).columns
    calls.clear()

    outcome = await asyncio.to_thread(rerun, feed, column, before.run_id[1])
    (pause,) = await soon(wb.pauses)
    assert (pause.run_id, pause.arguments, calls) == (outcome.result, {"n": -8}, [])
    assert await look_up(5) == 5  # No other run is held.
    pause.resume()
    await soon(lambda: wb.get_run(outcome.result).status == "finished")
    assert calls == [(5, loop), (-8, loop)]
    assert experiment.results().equals(before)
    with pytest.raises(ReplayError, match="whole experiment"):
        CellRerun(wb.journal, Tape(wb.journal, before.run_id[1]), "")


async def test_only_the_newest_tasks_are_kept(wb):
    oldest, *_ = [await wb.evaluate(abs, CASES[:1], name=f"v{n}") for n in range(9)]
    gc.collect()
    feed = feed_of(wb.journal)
    (column,) = asked(feed, ExperimentsRequest(oldest.id)).columns
    outcome = await asyncio.to_thread(rerun, feed, column, oldest.runs()[0].id)
    assert "no longer has the task" in outcome.message


async def test_a_purged_text_leaves_the_table_and_the_table_keeps_no_reader(tmp_path):
    with Workbench(store=tmp_path) as wb:
        await wb.memory.store(entry := MemoryEntry(content="The fish of the day is swordfish."))
        await wb.evaluate(len, [{"input": entry.content}])
        feed = feed_of(Reader(wb.journal.store))
        assert "swordfish" in asked(feed, ExperimentsRequest()).rows[0].input
        await wb.memory.purge(entry.id)
        assert "swordfish" not in repr(asked(feed, ExperimentsRequest()))
        reader = weakref.ref(feed.reader)
        del feed
        gc.collect()
        assert reader() is None


def test_a_script_named_like_an_experiment_is_none():
    assert role_of("experiment 2.py") is None
