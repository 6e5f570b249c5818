import subprocess
import sys
import threading
from contextlib import closing

import pytest

from tests.support.waiting import wait_until
from workbench import Workbench
from workbench.journal.commands import CommandServer, PendingCommand
from workbench.journal.journal import Journal
from workbench.journal.reader import Reader
from workbench.journal.records import EventEmitted
from workbench.journal.stores.mailboxes import Mailbox
from workbench.journal.stores.open import open_store

OWNER = """
import itertools, os, sys
from workbench.journal.commands import CommandServer
from workbench.journal.journal import Journal
from workbench.journal.stores.open import open_store

journal, count = Journal(open_store(sys.argv[1])), itertools.count(1)
desk = CommandServer(journal, lambda order: os._exit(1) if order.command == "die" else next(count))
log = journal.new_log("finished")
log.begin()
log.finish()
journal.flush()
print(log.id, flush=True)
while True:
    pass
"""


def outcome(reader, run_id, command, stand_in=None):
    return wait_until(PendingCommand(reader, run_id, command, stand_in).poll, "an outcome")


def test_a_busy_process_does_each_command_once_for_its_finished_run_until_it_dies(tmp_path):
    command = [sys.executable, "-c", OWNER, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as owner:
        try:
            run_id = owner.stdout.readline().strip()
            with closing(open_store(tmp_path)) as store:
                reader = Reader(store)
                wait_until(lambda: any(m.owns(run_id) for m in Mailbox.every(tmp_path)), "an owner")
                tickets = [PendingCommand(reader, run_id, "count") for _ in range(8)]
                early = [ticket.poll() for ticket in tickets]
                counts = [outcome(reader, run_id, "count").result for _ in range(2)]
                for ticket, answered in zip(tickets, early, strict=True):
                    counts.append((answered or wait_until(ticket.poll, "an outcome")).result)
                assert sorted(counts) == list(range(1, 11))
                assert "may have been carried out" in outcome(reader, run_id, "die").message
                assert outcome(reader, run_id, "count").state == "unowned"
        finally:
            owner.kill()

    with Workbench(store=tmp_path) as wb:
        wait_until(lambda: any(m.owns(wb.run.id) for m in Mailbox.every(tmp_path)), "a mailbox")
    assert Mailbox.every(tmp_path) == []


def test_in_ram_a_command_needs_no_thread_until_it_comes_and_a_failure_is_redacted():
    def perform(order):
        if order.command == "fail":
            raise ValueError("bad key sk-" + "a1B2" * 10)
        return [order.run, order.command]

    before = set(threading.enumerate())
    journal = Journal()
    desk = CommandServer(journal, perform)
    journal.log().append(EventEmitted("tick", time=1))
    run_id = journal.current.id
    assert set(threading.enumerate()) <= before

    assert outcome(journal, run_id, {"n": 1}).result == [run_id, {"n": 1}]
    failure = outcome(journal, run_id, "fail")
    assert failure.state == "failed"
    assert failure.message.startswith("ValueError: bad key")
    assert "a1B2" not in failure.message

    imported = journal.ingest("imported", [EventEmitted("tick", time=1)])
    assert outcome(journal, imported, "go").state == "unowned"
    assert outcome(journal, imported, "go", stand_in=run_id).result == [imported, "go"]
    journal.close()
    desk.close()
    assert outcome(journal, run_id, "go").state == "unowned"


@pytest.mark.parametrize("command", [{"type": "exec", "code": "1"}, "print(1)", {"type": "resend"}])
def test_a_workbench_refuses_what_is_not_a_known_command(command):
    with Workbench() as wb:
        refused = outcome(wb.journal, wb.run.id, command)
    assert refused.state == "failed"
    assert refused.message.startswith("ValidationError")
