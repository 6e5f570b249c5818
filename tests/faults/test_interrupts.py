"""A kernel interrupt, wherever it lands while records are being stored."""

import gc
import inspect
import itertools
import sys
import threading
from contextlib import suppress
from contextvars import copy_context
from functools import partial

import pytest

from tests.faults.agent import Agent, assert_nothing_lost
from tests.support.waiting import wait_until
from workbench import Workbench
from workbench.journal.interrupts import leave_abandoned_blocks


def interrupted(action, at):
    """Interrupt the `at`-th point at which Python looks for signals. False if there are fewer."""
    points = itertools.count()

    def profile(frame, event, _):
        resumes_generator = frame.f_code.co_flags & inspect.CO_GENERATOR and event == "call"
        if event in ("call", "c_return") and not resumes_generator and next(points) == at:
            raise KeyboardInterrupt

    # Or the interrupt could land in the finalizer of an earlier test's garbage, which ignores it.
    gc.disable()
    sys.setprofile(profile)
    try:
        action()
    except KeyboardInterrupt as error:
        return error  # Which holds its frames, as a kernel does.
    finally:
        sys.setprofile(None)
        gc.enable()
    return False


@pytest.mark.parametrize("on_disk", [False, True])
def test_an_interrupted_flush_loses_and_repeats_nothing(tmp_path, on_disk):
    with Workbench(store=tmp_path if on_disk else None) as wb:
        for point in itertools.count():
            with wb.record("run") as run:
                wb.emit("first")
                wb.emit("second")
                was_interrupted = interrupted(wb.flush, point)
                wb.emit("third")
            wb.flush()
            records = list(wb.journal.read(run.id))
            assert [record.seq for record in records] == [0, 1, 2, 3], point
            assert [record.event_type for record in records[1:]] == ["first", "second", "third"]
            assert wb.journal.store.info(run.id).status == "finished"
            if not was_interrupted:
                break
    assert point > 20


def enter_and_leave(block):
    with block:
        pass


def enter_and_leave_async(block):
    async def body():
        async with block:
            pass

    with suppress(StopIteration):
        body().send(None)


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize("use", [enter_and_leave, enter_and_leave_async])
@pytest.mark.parametrize("kind", ["record", "replay"])
def test_a_run_that_is_interrupted_anywhere_gets_nothing_afterwards(tmp_path, kind, use):
    with Workbench(store=tmp_path) as wb, wb.span("outer") as outer:
        enter_and_leave(wb.record("source"))
        enter_and_leave(wb.replay("source"))
        ambient = wb.run.id
        for point in itertools.count():
            block = wb.record("run") if kind == "record" else wb.replay("source")
            was_interrupted = interrupted(partial(use, block), point)
            with wb.span("later") as later:
                assert (wb.run.id, later.parent_span_id) == (ambient, outer.span_id), point
            if not was_interrupted:
                break
        wb.flush()
        assert [run.id for run in wb.journal.store.runs() if run.status != "finished"] == [ambient]
    assert point > 100


def test_once_its_cell_has_ended_an_interrupted_span_is_no_later_ones_parent():
    with Workbench() as wb:
        for point in itertools.count():
            errors = []

            def cell(errors=errors):
                try:
                    enter_and_leave(wb.span("interrupted"))
                except KeyboardInterrupt as error:
                    errors.append(error)
                    raise

            if not interrupted(cell, point):
                break
            leave_abandoned_blocks(next(iter(errors), None))
            with wb.span("later") as later:
                assert later.parent_span_id is None, point
    assert point > 20


def test_a_writer_that_could_not_start_is_started_by_the_next_record(tmp_path, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    with Workbench(store=tmp_path) as wb:
        with monkeypatch.context() as patch:
            patch.setattr(threading.Thread, "start", refuse)
            wb.emit("first")
        wb.emit("second")
        stored = wb.journal.store.info
        wait_until(lambda: (info := stored(wb.run.id)) and info.last_seq == 2, "both records")


def test_the_writer_takes_over_from_an_interrupted_flush(tmp_path, monkeypatch):
    with Workbench(store=tmp_path) as wb:
        store = wb.journal.store

        def interrupt(batches):
            del store.append
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            # As if the thread had found nothing waiting, and had ended.
            patch.setattr(wb.journal.writer, "_running", True)
            wb.emit("kept")
        store.append = interrupt
        with pytest.raises(KeyboardInterrupt):
            wb.flush()
        wait_until(lambda: (info := store.info(wb.run.id)) and info.last_seq == 1, "the record")


@pytest.mark.parametrize("call", ["think", "write"])
def test_an_agent_that_is_interrupted_anywhere_can_go_on(tmp_path, call):
    acknowledged = []
    with Workbench(store=tmp_path) as wb:
        Agent(wb, "first", acknowledged.append).step(0)
        for point in itertools.count(0, 1):
            agent = Agent(wb, f"agent{point}", acknowledged.append)
            if not copy_context().run(interrupted, partial(getattr(agent, call), 0), point):
                break
            assert agent.refusals == []
        Agent(wb, "last", acknowledged.append).step(0)
    assert point > 100
    assert_nothing_lost(tmp_path, acknowledged)
