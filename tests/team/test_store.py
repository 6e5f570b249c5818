import os
import threading
import traceback
from contextlib import closing

import psycopg
import pytest

from tests.cli.stores import workbench
from tests.journal.test_commands import OWNER, outcome
from tests.journal.test_store_conformance import batch
from tests.support.processes import running_python
from tests.support.standalone import Standalone, span
from tests.support.waiting import TIMEOUT, wait_until
from workbench import MemoryEntry, Workbench
from workbench.db.errors import NewerFormatError, StoreBusyError, StoreError
from workbench.journal.postgres.mailboxes import PostgresMailbox
from workbench.journal.reader import Reader
from workbench.journal.stores.open import open_store
from workbench.server.run_follower import RunFollower
from workbench.server.target import Target


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def everything_in(url):
    """Each value of each table, as bytes."""
    tables = "SELECT schemaname, tablename FROM pg_tables WHERE schemaname LIKE 'workbench%'"
    rows = [row for table in sql(url, tables) for row in sql(url, "TABLE {}.{}".format(*table))]
    return b"\n".join(v if isinstance(v, bytes) else str(v).encode() for row in rows for v in row)


def test_a_follower_is_woken_by_another_connection_and_a_claim_is_exclusive(postgres_url):
    with closing(open_store(postgres_url)) as writer, closing(open_store(postgres_url)) as follower:
        woken, cursor = threading.Event(), follower.changes().cursor
        assert follower.watch(woken.set)
        woken.clear()
        writer.claim("a")
        assert not woken.is_set()
        writer.append([batch(1, 1)])
        assert woken.wait(TIMEOUT)
        assert follower.changes(cursor).runs == ["a"]
        assert follower.info("a").status == "running"
        with pytest.raises(StoreBusyError):
            follower.claim("a")


def test_a_panel_is_woken_by_a_commit_and_asks_nothing_in_between(postgres_url, monkeypatch):
    monkeypatch.setattr("workbench.server.store_follower._SECONDS_BETWEEN_CHECKS", 3600)
    panel, woken = RunFollower(Target.of_store(postgres_url), None, may_command=False), []
    with Workbench(store=postgres_url) as wb, closing(panel):
        assert postgres_url.rpartition("@")[2].encode() in b"".join(panel.poll())
        list(panel.poll())
        with monkeypatch.context() as idle:
            idle.setattr(panel._store, "_query", None)
            assert list(panel.poll()) == []
        panel.wake = lambda: woken.append(True)
        wait_until(lambda: wb.emit("unheard of") or woken, "a notification")
        wb.flush()
        wait_until(lambda: b"unheard of" in b"".join(panel.poll()), "the event")


def test_a_batch_too_large_for_one_statement_is_stored_whole(postgres_url, monkeypatch):
    monkeypatch.setattr("workbench.journal.postgres.appending._STATEMENT_BYTES", 4)
    with closing(open_store(postgres_url)) as store:
        store.append([batch(n, n, blobs={f"h{n}": b"\0" * 9}) for n in range(5)])
        assert len(list(store.segments("a", -1, None))) == len(store.footprint().uses["a"]) == 5


def test_commands_reach_a_busy_process_once_until_it_dies(postgres_url):
    with running_python(OWNER, postgres_url) as owner, closing(open_store(postgres_url)) as store:
        run_id, reader = owner.stdout.readline().strip(), Reader(store)
        wait_until(lambda: PostgresMailbox.of_owner(store, run_id), "an owner")
        assert [outcome(reader, run_id, "count").result for _ in range(3)] == [1, 2, 3]
        assert "may have been carried out" in outcome(reader, run_id, "die").message
        assert outcome(reader, run_id, "count").state == "unowned"


def test_a_forked_child_has_runs_of_its_own_and_leaves_its_parent_its_claims(postgres_url):
    with Workbench(store=postgres_url) as wb, closing(open_store(postgres_url)) as other:
        wb.emit("parent")
        wb.flush()
        if (child := os.fork()) == 0:
            try:
                wb.emit("child")
                wb.close()
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        assert [run.status for run in other.runs()] == ["finished", "running"]


async def test_a_purge_leaves_the_text_in_no_table(postgres_url):
    text = "Ana keeps a quokka at home"
    with Workbench(store=postgres_url) as wb:
        with wb.record("told") as run:
            await wb.memory.store(MemoryEntry(id="x", content=text))
            wb.workspace.write("notes.md", f"Note: {text}")
            wb.emit("said", short=text, long=f"{text} " * 3000)
            wb.note(f"It said: {text}")
        wb.flush()
        assert b"quokka" in everything_in(postgres_url)
        report = await wb.memory.purge("x")
        assert (run.id in report.runs, report.artifacts, report.left_in) == (True, ["notes.md"], [])
        assert len(run.annotations()) == len(run.events()) == 1
    assert b"quokka" not in everything_in(postgres_url)


async def test_the_commands_take_a_url_and_nothing_shows_its_password(
    postgres, postgres_url, tmp_path
):
    shown = [workbench(postgres_url, "runs").stderr]
    assert "There is no store at postgresql://workbench@127.0.0.1" in shown[0]
    with Workbench(store=postgres_url) as wb:
        with wb.record("old") as run, wb.span("connect", attributes={"to": postgres_url}):
            await wb.memory.store(MemoryEntry(content="likes tables"))
            wb.workspace.write("report.md", "# Report")
            wb.score("graded", True)
        run.export(tmp_path / "run.html")
        parts = wb, wb.memory, wb.workspace, wb.journal.store, wb.runs(), run, wb.snapshot()
        shown += [*map(repr, parts), wb.show().freeze(), (tmp_path / "run.html").read_text()]
    with Workbench(store=postgres_url) as later, later.record("later") as run:
        later.emit("tick")
        assert len(run.at(0).memories()) == len(run.at(0).artifacts()) == 1
    assert postgres.password.encode() not in everything_in(postgres_url)

    done = [workbench(postgres_url, *words) for words in (["check"], ["prune", "--max-size", "1B"])]
    assert [each.returncode for each in done] == [0, 0]
    assert "✓ annotations 1 annotation" in done[0].stdout
    assert "Deleted 2 runs" in done[1].stdout
    for table in ("runs", "segments", "blobs", "annotations"):
        assert sql(postgres_url, f"TABLE workbench_journal.{table}") == []
    shown += [each.stdout + each.stderr for each in done]
    assert postgres.password not in "".join(map(str, shown))


def test_the_standalone_server_receives_into_it_and_acts_on_it(postgres_url):
    with Standalone(postgres_url) as served:
        served.send(span(2, 1))
        [run] = served.runs()
        assert run.status == "running"
        served.send(span(1), span(2, 1))
        assert served.http.patch(f"/runs/{run.id}", json={"name": "named"}).status_code == 200
        assert (run.name, run.status, run.summary().spans) == ("named", "finished", 2)


def test_a_refusal_is_no_outage_and_a_newer_format_is_left_alone(postgres, postgres_url, tmp_path):
    def refusal(store, match):
        with pytest.raises(StoreError, match=match) as caught:
            Workbench(store=store)
        assert postgres.password not in "".join(traceback.format_exception(caught.value))
        return caught.type

    refusal(postgres_url.replace("@", "x@"), "authentication failed")
    refusal(postgres_url + "x", "does not exist")
    refusal(type(tmp_path)(postgres_url), "as text")
    open_store(postgres_url).close()
    sql(postgres_url, "INSERT INTO workbench_journal.migrations VALUES (99, 'later')")
    assert refusal(postgres_url, "format 99") is NewerFormatError


async def test_members_with_logins_of_their_own_share_a_store_through_a_role(
    postgres, postgres_url
):
    database = postgres_url.rpartition("/")[2]
    sql(postgres_url, f"CREATE ROLE {database}; ALTER DATABASE {database} OWNER TO {database}")
    for version, member in enumerate((f"ana_{database}", f"bo_{database}"), 1):
        sql(postgres_url, f"CREATE ROLE {member} LOGIN PASSWORD 'pw' IN ROLE {database}")
        sql(postgres_url, f"ALTER ROLE {member} SET role = {database}")
        url = postgres_url.replace(f"workbench:{postgres.password}", f"{member}:pw")
        with Workbench(store=url) as wb:
            await wb.memory.store(MemoryEntry(content=member))
            assert wb.workspace.write("plan.md", member).current_version == version
            assert await wb.memory.count() == len(wb.runs()) == version
