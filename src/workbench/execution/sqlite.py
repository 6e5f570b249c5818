"""The embedded queue: one SQLite file, shared by the processes of one machine."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from workbench.db.migrations import format_version, migrate
from workbench.db.sql import SqliteSql
from workbench.db.sqlite import connect, prefer_wal
from workbench.execution.database import MIGRATIONS, QueueDatabase, Transaction
from workbench.execution.pipe_notifier import PipeNotifier
from workbench.util.syncing import make_folder

FILE = "queue.db"
_BUSY_SECONDS = 30


class _SqliteTransaction(Transaction):
    def enqueue(self, command: str, workspace: str) -> None:
        """The table of commands is the queue."""

    def dequeue(self, sandboxes: Sequence[str]) -> str | None:
        found: str | None = self.value(
            "SELECT id FROM commands WHERE number IN (SELECT min(number) FROM commands"
            " INDEXED BY commands_open WHERE outcome IS NULL GROUP BY workspace)"
            f" AND status = 'queued' AND sandbox IN ({', '.join('?' * len(sandboxes))})"
            " ORDER BY number LIMIT 1",
            *sandboxes,
        )
        return found

    def release(self, job: int | None, *, again: bool = False) -> None:
        """The command's own row has told."""


class SqliteQueue(QueueDatabase):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        make_folder(folder)
        self._lock = threading.Lock()
        self._connection = connection = connect(folder / FILE, busy_seconds=_BUSY_SECONDS)
        try:
            format_version(SqliteSql(connection), MIGRATIONS, what=str(folder / FILE))
            prefer_wal(connection)
            # A commit that a power cut undid could run a command twice, or lose a saved file.
            for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
                connection.execute(f"PRAGMA {pragma}")
            migrate(SqliteSql(connection), MIGRATIONS, what=str(folder / FILE))
        except BaseException:
            connection.close()
            raise
        self._notifier = PipeNotifier(folder / "bells", self._wake)

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Transaction]:
        tx = _SqliteTransaction(SqliteSql(self._connection))
        with self._lock, tx.sql.transaction(write=write):
            yield tx
        if tx.topics:
            self._wake(tx.topics)
            self._notifier.ring(tx.topics)

    def compact(self) -> None:
        """Leave none of the bytes of changed rows in its files."""
        with self._lock:
            self._connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._notifier.close()
        with self._lock:
            self._connection.close()
