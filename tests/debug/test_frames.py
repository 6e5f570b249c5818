"""The variables of a failure, in a view and in the debugger."""

import gc
import io
import weakref
from contextlib import suppress

import msgspec
import pytest

from tests.support.waiting import wait_until
from workbench import Workbench
from workbench.errors import WorkbenchError
from workbench.journal import commands, unstored
from workbench.journal.commands import PendingCommand
from workbench.journal.stores.mailboxes import Mailbox
from workbench.tracing.failed_frames import MOST_SPANS


class Thing:
    pass


@pytest.fixture
def wb():
    with Workbench() as wb:
        yield wb


def fail(wb, function, *arguments, name="step"):
    with suppress(Exception):
        wb.trace(name, capture=False)(function)(*arguments)


def refuse(held):
    raise ValueError


def ask(wb, index=0):
    span = wb.run.spans().span_id[index]
    pending = PendingCommand(wb.journal, wb.run.id, {"type": "locals", "span": span})
    return wait_until(pending.poll, "the outcome")


def test_a_view_gets_them_redacted_and_bounded(wb):
    class Broken:
        def __repr__(self):
            raise RuntimeError

    def refund(order, password, notes, rows, broken):
        raise ValueError

    key = "sk-proj-" + "a1B2" * 10
    notes = f"{'word ' * 396}{key}{' word' * 99}"  # The cut falls within the key.
    fail(wb, refund, {"id": 7}, "hunter2!x", notes, [*range(10**5)], Broken())
    found = ask(wb).result["variables"]
    assert (found["order"], found["password"]) == ({"id": 7}, "[REDACTED]")
    assert "raised RuntimeError" in found["broken"]
    assert "sk-proj" not in str(found)
    assert len(str(found)) < 20_000


def test_they_are_those_of_the_moment_though_the_frame_goes_on(wb):
    for attempt in range(3):
        with suppress(ValueError), wb.span("try"):
            raise ValueError(attempt)
    assert [ask(wb, n).result["variables"]["attempt"] for n in range(3)] == [0, 1, 2]


def test_they_reach_another_process_without_touching_the_store(tmp_path, monkeypatch):
    written, write = [], Mailbox._write
    monkeypatch.setattr(Mailbox, "_write", lambda *given: written.append(given[2]) or write(*given))
    with Workbench(store=tmp_path) as wb:
        fail(wb, refuse, "only in RAM")
        monkeypatch.setattr(commands, "_servers", [])  # As in another process.
        wait_until(lambda: Mailbox.of_owner(tmp_path, wb.run.id), "the mailbox")
        assert ask(wb).result == {"variables": {"held": "only in RAM"}, "more": 0}
    assert len(written) == 2
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"only in RAM" in data for data in written + stored)


def test_a_ticket_is_good_only_with_its_token_on_its_machine():
    ticket = unstored.offer(b"result")
    assert unstored.redeem(msgspec.structs.replace(ticket, token="0" * 32)) is None
    assert unstored.redeem(msgspec.structs.replace(ticket, machine="another")) is None
    assert unstored.redeem(ticket) == b"result"


def test_few_are_kept_and_none_after_closing(wb):
    things = weakref.WeakSet()
    for _ in range(MOST_SPANS + 5):
        things.add(thing := Thing())
        fail(wb, refuse, thing)
    del thing
    gc.collect()
    assert len(things) == MOST_SPANS
    assert "not kept" in ask(wb).message
    wb.close()
    assert not things


def test_keeping_them_holds_no_file_stream_or_caller(wb, tmp_path):
    def work():
        file = (tmp_path / "notes").open("w")
        file.write("flushed")
        next(stream := wb.trace("stream")(lambda: (yield))())
        try:
            refuse(None)
        except ValueError as error:
            raise KeyError(stream.__name__) from error

    def caller():
        thing = Thing()
        fail(wb, work)
        return weakref.ref(thing)

    assert caller()() is None
    assert (tmp_path / "notes").read_text() == "flushed"
    assert list(wb.run.spans().status) == ["error", "ok"]
    assert ask(wb).result["variables"]["file"] == "<TextIOWrapper, not kept>"


def test_a_frame_that_goes_on_can_still_drop_a_file(wb, tmp_path):
    file = (tmp_path / "notes").open("w")
    with suppress(ValueError), wb.span("write"):
        raise ValueError(file.write("flushed"))
    del file
    assert (tmp_path / "notes").read_text() == "flushed"


def test_a_workbench_among_them_is_still_released():
    def program():
        wb = Workbench()
        fail(wb, refuse, wb)
        return wb.run

    run = program()
    wait_until(lambda: gc.collect() >= 0 and run.status == "finished", "the release")


def test_the_debugger_in_a_script(wb, monkeypatch, capsys):
    def outer(total):
        refuse(total * 2)

    fail(wb, outer, 21)
    monkeypatch.setattr("sys.stdin", io.StringIO("p held + 1\nll\nup\np -total\ncontinue"))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    wb.run.debug()
    said = capsys.readouterr().out
    for text in ("refuse()\n-> raise ValueError", "43", "def refuse(held)", "outer()", "-21"):
        assert text in said


def test_the_debugger_says_why_it_cannot_open(wb):
    with wb.span("fine"):
        pass
    for span, why in {None: "No span", "fine": "did not fail", "other": "no span with"}.items():
        with pytest.raises(WorkbenchError, match=why):
            wb.run.debug(span)
    fail(wb, refuse, 1)
    wb.close()
    with pytest.raises(WorkbenchError, match="not kept"):
        wb.run.debug("step")
