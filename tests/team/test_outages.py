import socket
import threading
from contextlib import closing

import pytest

from tests.support.processes import running_python
from tests.support.waiting import TIMEOUT, wait_until
from workbench import MemoryEntry, Run, Workbench
from workbench.db.errors import ServerAwayError, StoreError
from workbench.journal.reader import Reader
from workbench.journal.store_check import check_store
from workbench.journal.stores.open import open_store
from workbench.views.feed import Feed


def stored(url, name):
    """What another process sees of a run: its status, its numbered events and its scores."""
    with closing(open_store(url, create=False)) as store:
        reader = Reader(store)
        run = Run(reader, reader.find(name).id)
        numbers = [data["n"] for data in run.events().data]
        return run.status, numbers, list(run.annotations().value)


def spooled(store):
    return [path for path in store.spool_folder.glob("*") if path.suffix != ".partial"]


def problems(url):
    return [problem for part in check_store(url).values() for problem in part.problems]


async def test_a_restart_in_mid_run_changes_no_result_and_loses_nothing(
    postgres, postgres_url, caplog, monkeypatch
):
    monkeypatch.setattr("workbench.db.outages.RESTART_SECONDS", TIMEOUT)
    with Workbench(store=postgres_url) as wb, wb.record("agent") as run:
        store, cockpit = wb.journal.store, Feed(wb.journal)
        await wb.memory.store(MemoryEntry(content="before"))
        wb.workspace.write("report.md", "before")
        wb.flush()
        cockpit.poll()
        ticks, done = [], threading.Event()

        def tick():
            while not done.wait(0.002):
                wb.emit("tick", n=len(ticks))
                ticks.append(len(ticks))

        ticking = threading.Thread(target=wb.bind(tick))
        ticking.start()
        wait_until(lambda: store.info(run.id).last_seq > 20, "some commits")
        postgres.stop()
        restart = threading.Timer(0.3, postgres.start)
        try:
            wait_until(lambda: spooled(store), "the spool")
            wb.score("graded", 0.5)
            with pytest.raises(ServerAwayError):
                wb.flush()
            assert postgres.password not in cockpit.poll().head.problem
        finally:
            restart.start()
        try:
            # These can't be spooled, so they wait.
            assert wb.workspace.write("report.md", "after").current_version == 2
            assert len(await wb.memory.recall("before")) == 1
        finally:
            restart.join()
            done.set()
            ticking.join()
        wb.flush()
        wait_until(lambda: len(run.annotations()), "the score")
        assert stored(postgres_url, "agent") == ("running", ticks, [0.5])
        head = cockpit.poll().head
        assert (head.problem, head.last_seq) == (None, run.last_seq)
    assert stored(postgres_url, "agent") == ("finished", ticks, [0.5])
    assert spooled(store) == problems(postgres_url) == []
    assert caplog.text.count("The agent goes on") == 1
    assert postgres.password not in caplog.text


DOOMED = """
    import sys, time
    from workbench import Workbench
    wb = Workbench(store=sys.argv[1])
    with wb.record("killed"):
        for n in range(3):
            wb.emit("tick", n=n)
        try:
            wb.flush()
        except Exception as error:
            print(type(error).__name__)
        time.sleep(600)
"""


def test_what_began_and_ended_while_the_server_was_away_arrives_later(
    postgres, postgres_url, outage, caplog
):
    with outage():
        with running_python(DOOMED, postgres_url) as doomed:
            assert doomed.stdout.readline() == "ServerAwayError\n"
        with Workbench(store=postgres_url) as wb, wb.record("closed") as run:
            for n in range(600):
                wb.emit("tick", n=n)
            wb.score("graded", 1)
            assert len(run.events()) == 600
        with pytest.raises(ServerAwayError):
            open_store(postgres_url)
        lasting = Workbench(store=postgres_url)
    with lasting:
        store = lasting.journal.store
        assert f"records stay in {store.spool_folder}" in caplog.text
        wait_until(lambda: not list(store.local_folder.glob("[sa]*/*")), "all to be brought in")
    assert stored(postgres_url, "closed") == ("finished", list(range(600)), [1])
    assert stored(postgres_url, "killed") == ("interrupted", [0, 1, 2], [])
    assert problems(postgres_url) == []
    assert postgres.password not in caplog.text


def test_a_commit_whose_answer_was_lost_is_stored_once(postgres_url, monkeypatch):
    with Workbench(store=postgres_url) as wb, wb.record("agent"):
        store = wb.journal.store

        def append_unanswered(batches):
            monkeypatch.delattr(store, "append")
            store.append(batches)
            raise ServerAwayError("The connection broke")

        monkeypatch.setattr(store, "append", append_unanswered, raising=False)
        for n in range(3):
            wb.emit("tick", n=n)
        wait_until(lambda: "append" not in vars(store), "the commit")
    assert stored(postgres_url, "agent") == ("finished", [0, 1, 2], [])


def test_closing_raises_if_the_spool_cannot_be_written_either(postgres_url, outage):
    wb = Workbench(store=postgres_url)
    folder = wb.journal.store.local_folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.write_text("in the way")
    with outage():
        wb.emit("tick")
        with pytest.raises(StoreError):
            wb.close()


def test_a_server_that_takes_no_writes_yet_counts_as_away(postgres_url):
    as_a_standby = "options=-c%20default_transaction_read_only%3Don"
    with pytest.raises(ServerAwayError, match="read-only"):
        open_store(f"{postgres_url}?target_session_attrs=read-write&{as_a_standby}")


def test_a_server_that_does_not_answer_is_waited_for_only_once():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgresql://ana@127.0.0.1:{mute.getsockname()[1]}/team?connect_timeout=2"
        for _ in range(3):
            with pytest.raises(ServerAwayError, match="timeout"):
                open_store(url)
        mute.setblocking(False)
        mute.accept()[0].close()
        with pytest.raises(BlockingIOError):
            mute.accept()
