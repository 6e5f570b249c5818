"""A kernel interrupt, wherever it lands while records are being stored."""

import gc
import inspect
import itertools
import sys
import threading
from contextvars import copy_context
from functools import partial

import pytest

from tests.faults.agent import Agent, assert_nothing_lost
from tests.support.waiting import wait_until
from workbench import Workbench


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
    except KeyboardInterrupt:
        return True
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
            patch.setattr(wb.journal._writer, "_running", True)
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
