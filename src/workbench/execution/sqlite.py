"""The embedded queue: one SQLite file, shared by the processes of one machine."""

import errno
import os
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.execution.database import Database, Row, Transaction

FILE = "queue.db"
_BUSY_SECONDS = 30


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
    serial = "INTEGER PRIMARY KEY AUTOINCREMENT"

    def __init__(self, folder: Path) -> None:
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = threading.Lock()
        self._connection = connection = sqlite3.connect(
            folder / FILE, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            connection.row_factory = sqlite3.Row
            connection.create_function("now", 0, time.time)
            _use_wal(connection)
            for pragma in ("synchronous = NORMAL", "foreign_keys = ON", "secure_delete = ON"):
                connection.execute(f"PRAGMA {pragma}")
            with self.write() as tx:
                self._migrate(tx)
        except BaseException:
            connection.close()
            raise
        self._bells = _Bells(folder / "bells", self._wake)

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Transaction]:
        tx = _Transaction(self._connection)
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield tx
        if tx.topics:
            self._wake(tx.topics)
            self._bells.ring(tx.topics)

    def close(self) -> None:
        self._bells.close()
        with self._lock:
            self._connection.close()


def _use_wal(connection: sqlite3.Connection) -> None:
    # Two processes that switch a new file at once get "locked" without the usual wait.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


class _Bells:
    """SQLite has no notifications, so each process listens on a named pipe beside the file.

    Where pipes can't be made, or one is full, polling catches up.
    """

    def __init__(self, folder: Path, wake: Callable[[list[str]], None]) -> None:
        self._folder = folder
        self._own = folder / secrets.token_hex(8)
        self._pipe: int | None = None
        with suppress(OSError):
            folder.mkdir(exist_ok=True)
            # Renamed once it is open, since a pipe that nobody reads is taken for dead.
            os.mkfifo(new := self._own.with_suffix(".new"))
            reader = os.open(new, os.O_RDONLY | os.O_NONBLOCK)
            self._pipe = os.open(new, os.O_WRONLY)
            os.set_blocking(reader, True)
            new.rename(self._own)
            threading.Thread(
                target=self._listen, args=(reader, wake), name="workbench-bell", daemon=True
            ).start()

    @staticmethod
    def _listen(reader: int, wake: Callable[[list[str]], None]) -> None:
        with os.fdopen(reader, errors="replace") as lines:
            for line in lines:
                wake(line.split())

    def ring(self, topics: Iterable[str]) -> None:
        with suppress(OSError):
            for bell in self._folder.iterdir():
                if bell != self._own and not bell.suffix:
                    self._ring(bell, " ".join(topics).encode() + b"\n")

    @staticmethod
    def _ring(bell: Path, message: bytes) -> None:
        try:
            with os.fdopen(os.open(bell, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
                pipe.write(message)
        except OSError as error:
            if error.errno == errno.ENXIO:
                bell.unlink(missing_ok=True)

    def close(self) -> None:
        if self._pipe is not None:
            self._own.unlink(missing_ok=True)
            os.close(self._pipe)
            self._pipe = None
