"""A SQLite connection that threads take in turn, and that never crosses a fork."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.db.sqlite import connect, is_busy
from workbench.journal.errors import StoreBusyError, StoreError
from workbench.journal.forking import between_forks, disconnect_at_fork
from workbench.journal.stores.sqlite_rescue import FileIdentity, identity


@contextmanager
def store_errors(action: str) -> Iterator[None]:
    """Turn a failure of SQLite or the disk into a `StoreError`: "Can't <action>: <cause>"."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise (StoreBusyError if is_busy(error) else StoreError)(
            f"Can't {action}: {cause}"
        ) from error


def is_sealed(path: Path) -> bool:
    """Whether this user can't write the database, and nobody has it open.

    SQLite reads such a file only as `immutable`, since it can't make the log files beside it.
    """
    writable = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    return not writable and path.exists() and not Path(f"{path}-wal").exists()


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
