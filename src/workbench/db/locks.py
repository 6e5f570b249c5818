"""The one lock between processes.

It is an empty SQLite file in an exclusive transaction. SQLite locks the same way on every platform
and between the threads of one process, and a forked child does not inherit the lock.
"""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from workbench.db.errors import is_busy
from workbench.db.sqlite import connect
from workbench.util.forking import between_forks
from workbench.util.permissions import make_private_folder


class ProcessLock:
    """The OS frees it when its holder dies."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None

    def acquire(self) -> None:
        """Again, if its file was deleted."""
        if self._connection and self.path.exists():
            return
        self.disown()
        make_private_folder(self.path.parent)
        with between_forks():
            lock = connect(self.path)
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
                self._connection = lock
            except BaseException:
                # After a kernel interrupt too, or it would be locked against its own holder.
                lock.close()
                raise

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *error: object) -> None:
        """The file stays, since another process may be waiting for its lock."""
        self.disown()

    def release(self) -> None:
        self.disown()
        # A leftover file does no harm: only its lock has a meaning.
        with suppress(OSError):
            self.path.unlink()

    def disown(self) -> None:
        with between_forks():
            connection, self._connection = self._connection, None
            if connection:
                connection.close()

    @property
    def is_held(self) -> bool:
        """By any process. One that has no descriptor left to find out takes nobody for dead."""
        if not os.access(self.path, os.R_OK):
            return False
        try:
            with between_forks(), closing(connect(self.path, "read", busy_seconds=0)) as probe:
                probe.execute("PRAGMA user_version")
        except sqlite3.Error as error:
            unopened = error.sqlite_errorcode == sqlite3.SQLITE_CANTOPEN
            return is_busy(error) or (unopened and self.path.exists())
        return False
