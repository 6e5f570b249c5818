"""Two ways to hold a SQLite file, which threads take in turn and which never cross a fork."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from workbench.db.errors import store_errors
from workbench.db.migrations import Migration, format_version, migrate
from workbench.db.sql import Sql, SqliteSql
from workbench.db.sqlite import connect
from workbench.util.forking import between_forks, disconnect_at_fork

FileIdentity = tuple[int, int]


def identity(path: Path) -> FileIdentity | None:
    """No other file gets that of one which is still open. None if there is no file."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


def remove_stray_logs(path: Path) -> None:
    """Those of a file that was deleted without them, which its successor would take for its own."""
    # Listed first, so that none belongs to a file that another process has just made.
    logs = [log for kind in ("wal", "shm") if (log := Path(f"{path}-{kind}")).exists()]
    if not path.exists():
        for log in logs:
            log.unlink(missing_ok=True)


def is_sealed(path: Path) -> bool:
    """Whether this user can't write the database, and nobody has it open.

    SQLite reads such a file only as `immutable`, since it can't make the log files beside it.
    """
    if not path.exists():  # First, or a file that another makes meanwhile would seem unwritable.
        return False
    writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    return not writable and not Path(f"{path}-wal").exists()


class SharedConnection:
    """Opens an existing file on first use. After `close`, each use opens and closes it again."""

    def __init__(self, path: Path, *, action: str, busy_seconds: float) -> None:
        self._path = path
        self._action = action
        self._busy_seconds = busy_seconds
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._file: FileIdentity | None = None
        self._closed = False
        disconnect_at_fork(self)

    @contextmanager
    def use(self, *, follow: bool = True) -> Iterator[sqlite3.Connection]:
        """`follow` turns to a new file that has taken the place of the open one."""
        with between_forks(), self._lock, store_errors(self._action):
            if follow and self._connection and identity(self._path) not in (self._file, None):
                self.disconnect()
            sealed = self._connection is None and is_sealed(self._path)
            if self._connection is None:
                self._file = identity(self._path)
                self._connection = connect(
                    self._path, "immutable" if sealed else "write", busy_seconds=self._busy_seconds
                )
            try:
                yield self._connection
            finally:
                # An immutable connection would miss what the file's owner writes later.
                if self._closed or sealed:
                    self.disconnect()

    @property
    def was_deleted(self) -> bool:
        """Whether there is no file, or another than the open one."""
        there = identity(self._path)
        return there is None or (self._connection is not None and there != self._file)

    def detach(self) -> sqlite3.Connection | None:
        """Hand over the open connection. The next use connects again."""
        with between_forks(), self._lock:
            connection, self._connection = self._connection, None
        return connection

    def close(self) -> None:
        with between_forks(), self._lock:
            self._closed = True
            self.disconnect()

    def disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


class SqliteFile:
    """A file that is open only during a transaction, or a database in RAM if `path` is None.

    It uses a rollback journal, so at rest it is one plain file that can be copied.
    """

    def __init__(
        self, path: Path | None, migrations: Sequence[Migration], what: str, busy_seconds: float
    ) -> None:
        self._path, self._migrations, self._what = path, migrations, what
        self._busy_seconds = busy_seconds
        self._in_ram: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    def exists(self) -> bool:
        return self._path.exists() if self._path else self._in_ram is not None

    def is_set_up(self) -> bool:
        """Unlike a transaction, this writes nothing."""
        if not self.exists():
            return False
        with self._open() as sql:
            return format_version(sql, self._migrations, what=self._what) > 0

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Sql]:
        with self._open() as sql:
            migrate(sql, self._migrations, what=self._what)
            if write:
                sql.connection.executescript(
                    "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON"
                )
            with sql.transaction(write=write):
                yield sql

    def compact(self, tables: str) -> None:
        """What is deleted is overwritten at once."""

    def close(self) -> None:
        """Nothing is open."""

    @contextmanager
    def _open(self) -> Iterator[SqliteSql]:
        with between_forks(), nullcontext() if self._path else self._lock:
            if self._path is None:
                self._in_ram = self._in_ram or connect(None)
                yield SqliteSql(self._in_ram)
                return
            with closing(connect(self._path, busy_seconds=self._busy_seconds)) as connection:
                yield SqliteSql(connection)
