"""The rows of scores and notes in `annotations.db` in a store's folder, or in RAM."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from workbench.db.sqlite import connect
from workbench.journal.errors import BUSY_SECONDS
from workbench.journal.forking import between_forks
from workbench.journal.stores.base import AnnotationRow
from workbench.journal.stores.connection import store_errors
from workbench.journal.stores.sqlite_schema import Migration, format_version, migrate
from workbench.permissions import make_private_folder

ANNOTATIONS_FILE = "annotations.db"

MIGRATIONS = (
    Migration(
        "annotations",
        (
            """CREATE TABLE annotations (
                position INTEGER PRIMARY KEY AUTOINCREMENT,
                run TEXT NOT NULL,
                id TEXT NOT NULL,
                slot BLOB NOT NULL,
                data BLOB NOT NULL,
                UNIQUE (run, id),
                UNIQUE (run, slot)
            )""",
        ),
    ),
)

_INSERT = "INSERT OR REPLACE INTO annotations (run, id, slot, data) VALUES (?, ?, ?, ?)"


class SqliteAnnotations:
    """The first write makes the database."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / ANNOTATIONS_FILE if folder else None
        self._in_ram: sqlite3.Connection | None = None
        self._ram_lock = threading.RLock()

    def insert(self, rows: Sequence[AnnotationRow]) -> None:
        with self._writing() as db:
            db.executemany(_INSERT, rows)

    def data(self, run_id: str) -> list[bytes]:
        rows = self._query("SELECT data FROM annotations WHERE run = ? ORDER BY position", run_id)
        return [data for (data,) in rows]

    def revision(self, run_id: str) -> str:
        rows = self._query(
            "SELECT count(*) || '.' || max(position) FROM annotations WHERE run = ? GROUP BY run",
            run_id,
        )
        return str(rows[0][0]) if rows else ""

    def remove(self, run_id: str, annotation_id: str | None) -> bool:
        with self._writing() as db:
            sql = "DELETE FROM annotations WHERE run = ? AND id = coalesce(?, id)"
            return db.execute(sql, (run_id, annotation_id)).rowcount > 0

    def rewrite(self, change: Callable[[str, bytes], AnnotationRow | None]) -> None:
        if not self._query("SELECT 1 FROM annotations LIMIT 1"):
            return
        with self._writing() as db:
            rows = db.execute("SELECT run, data FROM annotations ORDER BY position").fetchall()
            db.executemany(_INSERT, filter(None, [change(*row) for row in rows]))

    def _query(self, sql: str, *parameters: str) -> list[tuple[bytes]]:
        if not (self._path.exists() if self._path else self._in_ram):
            return []
        with self._connection("read") as db:
            ready = format_version(db, MIGRATIONS, what=f"The file {self._path}")
            return db.execute(sql, parameters).fetchall() if ready else []

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        if self._path:
            # The store may have been deleted since it was opened.
            with store_errors(f"save the scores and notes in {self._path}"):
                make_private_folder(self._path.parent, inherit=False)
        with self._connection("save") as db:
            migrate(db, MIGRATIONS, what=f"The file {self._path}")
            db.execute("PRAGMA secure_delete = ON")
            with db:
                db.execute("BEGIN IMMEDIATE")
                yield db

    @contextmanager
    def _connection(self, verb: str) -> Iterator[sqlite3.Connection]:
        if self._path:
            with (
                between_forks(),
                store_errors(f"{verb} the scores and notes in {self._path}"),
                closing(connect(self._path, busy_seconds=BUSY_SECONDS)) as db,
            ):
                yield db
            return
        with between_forks(), self._ram_lock:
            self._in_ram = self._in_ram or connect(None)
            yield self._in_ram
