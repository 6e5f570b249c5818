"""The embedded queue: one SQLite file, shared by the processes of one machine."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from workbench.db.sqlite import connect, prefer_wal
from workbench.execution.bells import Bells
from workbench.execution.database import Database, Row, Transaction
from workbench.execution.schema import migrations
from workbench.journal.stores.sqlite_schema import format_version, migrate
from workbench.syncing import make_folder

FILE = "queue.db"
_BUSY_SECONDS = 30
_MIGRATIONS = migrations("INTEGER PRIMARY KEY AUTOINCREMENT")


class _Transaction(Transaction):
    for_update = ""  # A writer holds the whole file.

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__()
        self._connection = connection

    def rows(self, query: str, *values: object) -> list[Row]:
        return self._connection.execute(query.replace("{now}", "now()"), values).fetchall()

    def many(self, query: str, values: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(query.replace("{now}", "now()"), values)

    def enqueue(self, command: str, workspace: str) -> None:
        """The table of commands is the queue."""

    def dequeue(self, sandboxes: Sequence[str]) -> str | None:
        found: str | None = self.value(
            "SELECT id AS value FROM commands WHERE number IN (SELECT min(number) FROM commands"
            " INDEXED BY commands_open WHERE outcome IS NULL GROUP BY workspace)"
            f" AND status = 'queued' AND sandbox IN ({', '.join('?' * len(sandboxes))})"
            " ORDER BY number LIMIT 1",
            *sandboxes,
        )
        return found

    def release(self, job: int | None, *, again: bool = False) -> None:
        """The command's own row has told."""


class SqliteDatabase(Database):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        make_folder(folder)
        self._lock = threading.Lock()
        self._connection = connection = connect(folder / FILE, busy_seconds=_BUSY_SECONDS)
        try:
            connection.row_factory = sqlite3.Row
            connection.create_function("now", 0, time.time)
            format_version(connection, _MIGRATIONS, what=str(folder / FILE))
            prefer_wal(connection)
            # A commit that a power cut undid could run a command twice, or lose a saved file.
            for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
                connection.execute(f"PRAGMA {pragma}")
            migrate(connection, _MIGRATIONS, what=str(folder / FILE))
        except BaseException:
            connection.close()
            raise
        self._bells = Bells(folder / "bells", self._wake)

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Transaction]:
        tx = _Transaction(self._connection)
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield tx
        if tx.topics:
            self._wake(tx.topics)
            self._bells.ring(tx.topics)

    def compact(self) -> None:
        """Leave none of the bytes of changed rows in its files."""
        with self._lock:
            self._connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._bells.close()
        with self._lock:
            self._connection.close()
