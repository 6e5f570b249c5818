import json
import sqlite3
from contextlib import closing
from datetime import timedelta, timezone
from functools import partial

import numpy as np
import pandas as pd
import pytest

from tests.cli.stores import CALL, HOSTILE, workbench
from workbench import MemoryEntry, QueryError, Workbench
from workbench.analysis import index
from workbench.cli.sql import sql
from workbench.journal.deleting import delete_run


@pytest.fixture
def wb(tmp_path):
    with Workbench(store=tmp_path / "store") as wb:
        with (
            wb.record("first", tags={"prompt": "v2"}),
            wb.span("agent", kind="agent"),
            wb.span("chat", kind="llm", attributes=CALL),
        ):
            wb.score("good", True)
        wb.flush()
        yield wb


def rows(wb, query, parameters=()):
    return wb.sql(query, parameters).to_numpy().tolist()


def test_the_tables_agree_with_the_frames(wb):
    columns = ["span_id", "name", "kind", "status", "duration_ms", "total_cost_usd"]
    assert rows(wb, f"SELECT {', '.join(columns)} FROM spans") == (
        wb.spans()[columns].to_numpy().tolist()
    )
    query = """SELECT runs.name, spans.model, scores.value, runs.cost_usd, date(runs.started_at)
        FROM scores JOIN spans USING (run_id, span_id) JOIN runs USING (run_id),
        json_each(runs.tags) AS tag WHERE tag.atom = :prompt"""
    (run,) = wb.runs()
    assert rows(wb, query, {"prompt": "v2"}) == [
        ["first", "gpt-4o-mini", 1.0, run.summary().cost_usd, str(run.started_at.date())]
    ]


async def test_a_query_sees_each_change_also_of_another_workbench(wb):
    def seen():
        spans = rows(wb, "SELECT runs.name, spans.status FROM spans JOIN runs USING (run_id)")
        return sorted(spans), rows(wb, "SELECT label FROM scores WHERE label NOTNULL")

    seen()
    wb.journal.store.delete(wb.get_run("first").id)
    assert (seen(), rows(wb, "SELECT * FROM scores")) == (([], []), [])
    with Workbench(store=wb.store_path) as other:
        with other.record("second") as run, other.span("open"):
            other.flush()
            assert seen() == ([["second", "running"]], [])
        other.flush()
        run.score("topic", "quokka facts")
        other.journal.store.rename(run.id, "renamed")
        assert seen() == ([["renamed", "ok"]], [["quokka facts"]])
    with wb.record("third"), wb.span("about quokka facts"):
        await wb.memory.store(MemoryEntry(id="x", content="quokka facts"))
    assert len(rows(wb, "SELECT 1 FROM spans WHERE name LIKE '%quokka%'")) == 1
    await wb.memory.purge("x")
    assert rows(wb, "SELECT 1 FROM spans WHERE name LIKE '%quokka%'") == []
    assert seen()[1] == [["[purged]"]]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM spans",
        "WITH x AS (SELECT 1) UPDATE spans SET name = ''",
        "DROP TABLE spans",
        "CREATE TEMP VIEW spans AS SELECT 1",
        "PRAGMA query_only = OFF",
        "BEGIN",
        "ATTACH '{file}' AS other",
        "VACUUM INTO '{file}'",
        "SELECT 1; DELETE FROM spans",
    ],
)
def test_no_query_writes(wb, tmp_path, query):
    with pytest.raises(QueryError):
        wb.sql(query.format(file=tmp_path / "other.db"))
    assert rows(wb, "SELECT name FROM spans") == [["agent"], ["chat"]]
    assert not (tmp_path / "other.db").exists()


def test_a_bad_query_gets_the_reason(wb):
    with pytest.raises(QueryError, match="no such column: cots"):
        wb.sql("SELECT cots FROM spans")
    done = workbench(wb.store_path, "sql", "SELECT * FROM spams")
    assert (done.returncode, "no such table: spams" in done.stderr) == (1, True)


def test_a_parameter_is_what_the_tables_would_hold(wb):
    at = wb.get_run("first").started_at
    times = at, at.astimezone(timezone(timedelta(hours=2))), at.replace(tzinfo=None)
    query = "SELECT name FROM runs WHERE started_at = ? AND spans = ?"
    for time in (*times, pd.Timestamp(times[1]), np.datetime64(times[2], "ns")):
        assert rows(wb, query, [time, np.int64(2)]) == [["first"]]
    assert rows(wb, "SELECT :a, :b", {"a": np.float32(0.5), "b": np.True_}) == [[0.5, 1]]


def test_the_command_binds_a_number_as_one(wb, capsys):
    words = ["1", "0.50", "007", "12e45", '"1.10"']
    query = f"SELECT {', '.join(f'? AS c{at}' for at in range(len(words)))}"
    sql(query, words, as_json=True, store=str(wb.store_path))
    assert [*json.loads(capsys.readouterr().out)[0].values()] == [1, 0.5, "007", "12e45", "1.10"]


def test_the_command_prints_text_as_text(wb):
    query = "SELECT name, model, ? AS said FROM spans WHERE kind = 'llm'"
    as_json = json.loads(workbench(wb.store_path, "sql", query, HOSTILE, "--json").stdout)
    assert as_json == [{"name": "chat", "model": "gpt-4o-mini", "said": HOSTILE}]
    header, row = workbench(wb.store_path, "sql", query, HOSTILE).stdout.splitlines()
    assert header.split() == ["name", "model", "said"]
    assert (row.startswith("chat  gpt-4o-mini  [red]x[/red]"), "\x1b" in row) == (True, False)


def test_another_process_finds_the_runs_indexed_and_reads_only_those_that_match(wb, monkeypatch):
    with pytest.raises(KeyError), wb.record("second"), wb.span("broken"):
        raise KeyError
    wb.flush()
    count = rows(wb, "SELECT count(*) FROM spans")
    with Workbench(store=wb.store_path) as other:
        read, real = [], other.journal.store.segments
        monkeypatch.setattr(
            other.journal.store, "segments", lambda run, *rest: read.append(run) or real(run, *rest)
        )
        assert (rows(other, "SELECT count(*) FROM spans"), read) == (count, [])
        assert other.spans(failed=True).name.tolist() == ["broken"]
        assert set(read) == {other.get_run("second").id}


def test_a_query_does_not_wait_for_ever_for_a_locked_index(wb, monkeypatch):
    monkeypatch.setattr(index, "_BUSY_SECONDS", 0.05)
    monkeypatch.setattr(index, "connect", partial(index.connect, busy_seconds=0.01))
    with closing(sqlite3.connect(wb.store_path / "index.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert rows(wb, "SELECT name FROM runs WHERE name = 'first'") == [["first"]]


def test_a_damaged_index_is_made_again(wb):
    expected = rows(wb, "SELECT span_id FROM spans")
    for _ in range(2):
        (wb.store_path / "index.db").write_bytes(b"not a database" * 1000)
        with Workbench(store=wb.store_path) as other:
            assert rows(other, "SELECT span_id FROM spans") == expected


async def test_the_index_keeps_nothing_that_was_purged_or_deleted(wb):
    def holds(word):
        return any(word in path.read_bytes() for path in wb.store_path.glob("index.db*"))

    fact = "The quokka lives on Rottnest"
    with wb.record("wombat") as run:
        entry = await wb.memory.store(MemoryEntry(content=fact))
        with pytest.raises(KeyError), wb.span("lookup"):
            raise KeyError(fact)
    wb.flush()
    wb.sql("SELECT 1")
    assert holds(b"quokka")
    await wb.memory.purge(entry)
    assert not holds(b"quokka")
    wb.sql("SELECT 1")
    assert holds(b"wombat")
    delete_run(wb.journal.store, run.id)
    assert not holds(b"wombat")
