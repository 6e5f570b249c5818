"""Runs, spans and scores as SQL tables, which each query first brings up to date."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from workbench.analysis.bulk import collector_paused
from workbench.analysis.index_rows import Row, run_row, score_rows, span_rows
from workbench.analysis.prices import prices_revision
from workbench.analysis.state import RunState
from workbench.db.errors import store_errors
from workbench.db.sqlite import connect
from workbench.errors import WorkbenchError
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo

Parameters = Sequence[Any] | Mapping[str, Any]

_STEPS_BETWEEN_INTERRUPTS = 100_000
_NOT_READING = frozenset(
    {sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH}
    | {sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT}
)


class QueryError(WorkbenchError):
    """A query is not valid, or would write. It has the database's reason."""


class Table(NamedTuple):
    columns: list[str]
    rows: list[Row]


class Index:
    """A temporary database of this process, so that no purge or prune has another copy to reach."""

    def __init__(self) -> None:
        self._db = connect(None)
        self._db.execute("PRAGMA temp_store = FILE")
        self._db.executescript(Path(__file__).with_name("index.sql").read_text("utf-8"))
        self._db.execute("PRAGMA temp.secure_delete = ON")
        # Python looks for a KeyboardInterrupt only while it runs Python.
        self._db.set_progress_handler(lambda: None, _STEPS_BETWEEN_INTERRUPTS)
        self._lock = threading.Lock()
        self._stamps: dict[str, dict[str, object]] = {}
        """By run and table: what its rows were made from."""

    def query(
        self,
        reader: Reader,
        query: str,
        parameters: Parameters = (),
        *,
        runs: Iterable[RunInfo] | None = None,
    ) -> Table:
        """`runs` are the only ones that it needs."""
        with self._lock:
            with store_errors("index the runs"):
                self._update(reader, runs)
            db = self._db
            db.execute("PRAGMA query_only = ON")
            db.set_authorizer(_only_reading)
            try:
                cursor = db.execute(query, parameters)
                return Table([column[0] for column in cursor.description or ()], cursor.fetchall())
            except (sqlite3.Error, ValueError, OverflowError) as error:
                if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
                    raise KeyboardInterrupt from None
                raise QueryError(f"The query failed: {error}") from None
            finally:
                db.set_authorizer(None)

    def _update(self, reader: Reader, runs: Iterable[RunInfo] | None) -> None:
        self._db.execute("PRAGMA query_only = OFF")
        if runs is None:
            runs = reader.runs()
            for gone in self._stamps.keys() - {run.id for run in runs}:
                self._replace(gone, runs=(), spans=(), scores=())
                del self._stamps[gone]
        prices, annotations = prices_revision(), AnnotationStore(reader)
        for run in runs:
            stamps = self._stamps.setdefault(run.id, {})
            rewrites = reader.store.rewrites(run.id)
            if stamps.get("spans") != (stamp := (run, rewrites, prices)):
                with collector_paused():
                    (state := RunState(keeps_events=False)).catch_up(reader, run.id)
                    told = run, state, reader.resolve
                    self._replace(run.id, runs=[run_row(*told)], spans=span_rows(*told))
                # Open spans get longer without a record.
                stamps["spans"] = None if run.status == "running" and state.totals.open else stamp
                state.spans.dismantle()
            if stamps.get("scores") != (revision := annotations.revision(run.id)):
                self._replace(run.id, scores=score_rows(run, annotations.of(run.id)))
                stamps["scores"] = revision

    def _replace(self, run_id: str, **tables: Iterable[Row]) -> None:
        with self._db as db:
            db.execute("BEGIN")
            for table, rows in tables.items():
                db.execute(f"DELETE FROM {table} WHERE run_id = ?", (run_id,))
                count = len(db.execute(f"SELECT * FROM {table} LIMIT 0").description)
                db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * count)})", rows)


def _only_reading(action: int, name: str | None, *_: object) -> int:
    """`query_only` refuses writes. This refuses what could undo that, or reach another file."""
    is_setting = action == sqlite3.SQLITE_PRAGMA and name != "table_info"
    return sqlite3.SQLITE_DENY if is_setting or action in _NOT_READING else sqlite3.SQLITE_OK


_indexes = weakref.WeakKeyDictionary[Reader, tuple[int, Index]]()


def index_of(reader: Reader) -> Index:
    """A forked child makes its own."""
    pid, index = _indexes.get(reader, (None, None))
    if index is None or pid != os.getpid():
        _indexes[reader] = os.getpid(), (index := Index())
    return index
