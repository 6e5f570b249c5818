"""The one way to open a SQLite database."""

import sqlite3
import time
from pathlib import Path
from typing import Literal

Access = Literal["create", "write", "read", "immutable"]

_PARAMETERS: dict[Access, str] = {
    "create": "mode=rwc",
    "write": "mode=rw",
    "read": "mode=ro",
    "immutable": "immutable=1",
}


class _RamConnection(sqlite3.Connection):
    """Holds its database, so nobody closes it while it can still be read."""

    def __del__(self) -> None:
        self.close()


def connect(
    path: Path | None, access: Access = "create", *, busy_seconds: float = 5.0
) -> sqlite3.Connection:
    """A file, or RAM if `path` is None. Any thread may use it, and transactions are explicit."""
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?{_PARAMETERS[access]}" if path else ":memory:",
        uri=True,
        timeout=busy_seconds,
        isolation_level=None,
        check_same_thread=False,
        factory=sqlite3.Connection if path else _RamConnection,
    )


def is_busy(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def prefer_wal(connection: sqlite3.Connection) -> None:
    """For a file that is read while it is written."""
    (patience,) = connection.execute("PRAGMA busy_timeout").fetchone()
    deadline = time.monotonic() + patience / 1000
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            # SQLite doesn't wait its turn when two processes switch a file at once.
            if not is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
