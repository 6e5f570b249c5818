"""Runs, spans and scores as SQL tables, which each query first brings up to date."""

import logging
import math
import os
import secrets
import sqlite3
import threading
import time
import weakref
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from datetime import UTC, date, datetime
from functools import cache
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from workbench.analysis.answers import AnswerFold
from workbench.analysis.bulk import collector_paused
from workbench.analysis.index_rows import Row, redacted_rows, run_row, score_rows, span_rows
from workbench.analysis.prices import prices_revision, versions
from workbench.analysis.state import RunState
from workbench.db.errors import StoreError, is_busy, store_errors
from workbench.db.sqlite import connect
from workbench.errors import WorkbenchError
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.index_file import delete_rows, drop_index, index_path
from workbench.journal.reader import Reader
from workbench.journal.stores.base import Cursor, RunInfo
from workbench.values.redaction import Redactor

Parameters = Sequence[Any] | Mapping[str, Any]

logger = logging.getLogger(__name__)

_SCHEMA = Path(__file__).with_name("index.sql").read_text("utf-8")
_LAYOUT = zlib.crc32(_SCHEMA.encode()) >> 1
_STEPS_BETWEEN_INTERRUPTS = _ROWS_PER_COMMIT = 100_000
_STEPS_BETWEEN_LOOKS_AT_THE_CLOCK = 1_000
# Under `QueryLimits`, so that neither one row nor all of them can fill the memory.
_CAPS = {sqlite3.SQLITE_LIMIT_LENGTH: 2_000_000, sqlite3.SQLITE_LIMIT_COLUMN: 100}
_INSERT_ANSWER = "INSERT INTO _answers VALUES (?, ?, ?, ?, ?, ?, ?)"
_BUSY_SECONDS = 30
"""After that, the process that holds the file may be suspended."""
_MOST_CHARACTERS = 20_000_000
_NOT_READING = frozenset(
    {sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH}
    | {sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT}
)


class QueryError(WorkbenchError):
    """A query is not valid, or would write. It has the database's reason."""


class Table(NamedTuple):
    columns: list[str]
    rows: list[Row]


class QueryLimits(NamedTuple):
    seconds: float
    """Of the query itself, once the tables are up to date. Past it, it is an error."""
    rows: int
    """The most that are fetched."""


class Index:
    """In a file beside the journal. Where there can be none, a temporary one of this process.

    With a `redactor` it is always temporary, and its rows are redacted before a query sees them.
    """

    def __init__(self, redactor: Redactor | None = None) -> None:
        self._redactor = redactor
        self._temporary: sqlite3.Connection | None = None
        self._lock = threading.Lock()
        self._cursor: Cursor | None = None
        self._left_at: object = None
        """The file's generation and the prices, as this process last had them."""
        self._due: set[str] = set()
        """The runs whose rows may be out of date."""

    def query(
        self,
        reader: Reader,
        query: str,
        parameters: Parameters = (),
        *,
        runs: Iterable[RunInfo] | None = None,
        limits: QueryLimits | None = None,
    ) -> Table:
        """`runs` are the only ones that it needs."""
        only = None if runs is None else {run.id for run in runs}

        def ask(db: sqlite3.Connection) -> Table:
            self._update(db, reader, only, with_scores="scores" in query.lower())
            return _read(db, query, parameters, limits)

        with self._lock, store_errors("index the runs"):
            path = None if self._redactor else index_path(reader.store)
            give_up_at = time.monotonic() + _BUSY_SECONDS
            while path and self._temporary is None and time.monotonic() < give_up_at:
                try:
                    with closing(connect(path)) as db:
                        return ask(_set_up(db))
                except sqlite3.DatabaseError as error:
                    if is_busy(error):
                        continue  # Another process is indexing, and this one gains by it.
                    # Damaged, full or read-only. The next process starts anew.
                    logger.debug("The index file can't be used", exc_info=True)
                    with suppress(StoreError):
                        drop_index(reader.store)
                    break
            if self._temporary is None:
                self._temporary = connect(None)
                self._temporary.execute("PRAGMA temp_store = FILE")
                self._temporary.executescript(_SCHEMA.replace("CREATE TABLE", "CREATE TEMP TABLE"))
                self._temporary.execute("PRAGMA temp.secure_delete = ON")
                self._left_at = None
            return ask(self._temporary)

    def _update(
        self, db: sqlite3.Connection, reader: Reader, only: set[str] | None, *, with_scores: bool
    ) -> None:
        db.execute("PRAGMA query_only = OFF")
        changes, prices = reader.store.changes(self._cursor), prices_revision()
        if (_generation(db), prices) != self._left_at:
            known = db.execute("SELECT run_id FROM _sources")
            self._due = {run.id for run in reader.runs()}.union(run_id for (run_id,) in known)
            self._left_at = _generation(db), prices
        self._due.update(changes.runs, (run.id for run in reader.unstored()))
        self._cursor = changes.cursor
        due = sorted(self._due if only is None else self._due & only)
        revisions = reader.store.annotations.revisions() if with_scores else None
        rescored = [] if revisions is None else _rescored(db, revisions)
        while due or rescored:
            done, changes_before = [], db.total_changes
            with db:
                db.execute("BEGIN IMMEDIATE")
                is_ours = (_generation(db), prices) == self._left_at
                while due and db.total_changes - changes_before < _ROWS_PER_COMMIT:
                    if _index_run(db, reader, run_id := due.pop(), prices, self._redactor):
                        done.append(run_id)
                while revisions is not None and rescored and not due:
                    run_id = rescored.pop()
                    _index_scores(db, reader, run_id, revisions.get(run_id), self._redactor)
                if db.total_changes > changes_before:
                    db.execute(f"PRAGMA user_version = {secrets.randbits(31)}")
                left_at = (_generation(db), prices) if is_ours else None
            self._left_at = left_at
            self._due.difference_update(done)


def _set_up(db: sqlite3.Connection) -> sqlite3.Connection:
    db.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL")
    if db.execute("PRAGMA application_id").fetchone() != (_LAYOUT,):
        with db:
            db.execute("BEGIN IMMEDIATE")
            tables = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
            for statement in (*(f'DROP TABLE "{name}"' for (name,) in tables), *_SCHEMA.split(";")):
                db.execute(statement)
            db.execute(f"PRAGMA application_id = {_LAYOUT}")
            db.execute(f"PRAGMA user_version = {secrets.randbits(31)}")
    return db


def _generation(db: sqlite3.Connection) -> object:
    return db.execute("PRAGMA user_version").fetchone()


def _index_run(
    db: sqlite3.Connection, reader: Reader, run_id: str, prices: object, redactor: Redactor | None
) -> bool:
    """Returns whether its rows hold until the store says that it has changed."""
    if (run := reader.info(run_id)) is None:
        delete_rows(db, run_id, "runs", "spans", "scores", "_answers", "_sources")
        return True
    # A hash, since a query can read it, and the run's name is not redacted here.
    made_from = ascii((run, reader.store.rewrites(run_id), prices, versions()))
    source = sha256(made_from.encode()).hexdigest()
    is_same = "SELECT 1 FROM _sources WHERE run_id = ? AND records = ?"
    if not db.execute(is_same, (run_id, source)).fetchone():
        delete_rows(db, run_id, "runs", "spans", "_answers")
        with collector_paused():
            state, answers = RunState(keeps_events=False), AnswerFold()
            for spans in state.stream(answers.noting(reader.read(run_id)), run):
                if not redactor:
                    db.executemany(_INSERT_ANSWER, answers.rows(run_id, spans))
                _insert(db, "spans", span_rows(run, state, spans, reader.resolve), redactor)
            _insert(db, "runs", [run_row(run, state, reader.resolve)], redactor)
            state.spans.dismantle()
        # Open spans get longer without a record.
        is_growing = run.status == "running" and state.totals.open
        _note_source(db, run_id, "records", None if is_growing else source)
    return run.status != "running"


def _rescored(db: sqlite3.Connection, revisions: dict[str, str]) -> list[str]:
    known = db.execute("SELECT run_id, scores FROM _sources WHERE scores NOT NULL").fetchall()
    return list({run_id for run_id, _ in revisions.items() ^ set(known)})


def _index_scores(
    db: sqlite3.Connection,
    reader: Reader,
    run_id: str,
    source: str | None,
    redactor: Redactor | None,
) -> None:
    delete_rows(db, run_id, "scores")
    if run := reader.info(run_id):
        _insert(db, "scores", score_rows(run, AnnotationStore(reader).of(run_id)), redactor)
        _note_source(db, run_id, "scores", source)


def _note_source(db: sqlite3.Connection, run_id: str, column: str, source: str | None) -> None:
    upsert = f"ON CONFLICT DO UPDATE SET {column} = excluded.{column}"
    db.execute(f"INSERT INTO _sources (run_id, {column}) VALUES (?, ?) {upsert}", (run_id, source))


def _insert(
    db: sqlite3.Connection, table: str, rows: Iterable[Row], redactor: Redactor | None
) -> None:
    columns = table_columns()[table]
    rows = redacted_rows(rows, columns, redactor) if redactor else rows
    db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)


@cache
def table_columns() -> dict[str, list[str]]:
    with closing(connect(None)) as db:
        db.executescript(_SCHEMA)
        return {
            table: [column[0] for column in db.execute(f"SELECT * FROM {table}").description]
            for table in ("runs", "spans", "scores")
        }


def _read(
    db: sqlite3.Connection, query: str, parameters: Parameters, limits: QueryLimits | None
) -> Table:
    db.execute("PRAGMA query_only = ON")
    db.set_authorizer(_only_reading)
    deadline = time.monotonic() + (limits.seconds if limits else math.inf)
    steps = _STEPS_BETWEEN_LOOKS_AT_THE_CLOCK if limits else _STEPS_BETWEEN_INTERRUPTS
    # Also without a limit, as Python looks for a KeyboardInterrupt only while it runs Python.
    db.set_progress_handler(lambda: time.monotonic() > deadline, steps)
    usual = {kind: db.setlimit(kind, cap) for kind, cap in _CAPS.items() if limits}
    try:
        with closing(db.execute(query, _bound(parameters))) as cursor:
            columns = [column[0] for column in cursor.description or ()]
            return Table(columns, _first(cursor, limits.rows) if limits else cursor.fetchall())
    except (sqlite3.Error, ValueError, OverflowError) as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_INTERRUPT and limits and time.monotonic() > deadline:
            raise QueryError(f"The query was stopped after {limits.seconds:g} seconds.") from None
        if code == sqlite3.SQLITE_INTERRUPT:
            raise KeyboardInterrupt from None
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CORRUPT):
            raise
        raise QueryError(f"The query failed: {error}") from None
    finally:
        db.set_authorizer(None)
        db.set_progress_handler(None, 0)
        for kind, limit in usual.items():
            db.setlimit(kind, limit)


def _bound(parameters: Parameters) -> Parameters:
    if isinstance(parameters, Mapping):
        return {name: _cell(value) for name, value in parameters.items()}
    return [_cell(value) for value in parameters]


def _cell(value: Any) -> Any:
    """As the tables would hold it. SQLite takes NumPy's values for bytes, which match nothing."""
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        kind = value.dtype.kind
        value = (value.astype(f"{kind}8[us]") if kind in "Mm" else value).tolist()
    if isinstance(value, datetime):
        in_utc = value.astimezone(UTC) if value.tzinfo else value
        return in_utc.replace(tzinfo=None).isoformat(" ", "microseconds")
    return value.isoformat() if isinstance(value, date) else value


def _first(cursor: sqlite3.Cursor, count: int) -> list[Row]:
    rows, characters = [], 0
    for row in islice(cursor, count):
        characters += sum(len(cell) for cell in row if isinstance(cell, str | bytes))
        if characters > _MOST_CHARACTERS:
            raise QueryError(f"The result has more than {_MOST_CHARACTERS:,} characters.")
        rows.append(row)
    return rows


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
