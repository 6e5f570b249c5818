"""The one way to open a SQLite database.

A write-ahead log needs memory that all of a file's users share, so it is for local disks alone.
Elsewhere a file has a rollback journal, which needs only the file system's locks.
"""

import json
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from typing import Literal

from workbench.db.errors import is_busy
from workbench.db.filesystems import is_local
from workbench.util.permissions import restrict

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
    if path is None:
        return _open(None, access, busy_seconds)
    if access == "create":
        # Not by `open`: closing a descriptor drops the locks that other threads hold on the file.
        with suppress(OSError, AttributeError):
            os.mknod(path, 0o600)
    connection = _open(path, access, busy_seconds)
    try:
        if access == "read":
            return connection
        if not path.stat().st_size:
            # SQLite gives the files beside it the same mode.
            restrict(path)
        elif is_local(path):
            pass
        elif access != "immutable":
            _leave_wal(path, busy_seconds)
        elif _can_be_read_with_locks(path, busy_seconds):
            # No log beside it tells that its owner is writing.
            connection.close()
            return _open(path, "read", busy_seconds)
    except FileNotFoundError:
        pass  # Deleted since it was opened, as it may be at any time.
    except BaseException:
        connection.close()
        raise
    return connection


def prefer_wal(connection: sqlite3.Connection) -> None:
    """For a file that is read while it is written. Call it before the first migration.

    A file in use never goes back to a log: this disk may be another machine's network drive.
    """
    [(file,), *_] = connection.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list")
    [(version,)] = connection.execute("PRAGMA user_version")
    if file and not version and is_local(Path(os.fsdecode(file))):
        [(patience,)] = connection.execute("PRAGMA busy_timeout")
        _retry(lambda: connection.execute("PRAGMA journal_mode = WAL").fetchall(), patience / 1000)


def _open(path: Path | None, access: Access, busy_seconds: float) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?{_PARAMETERS[access]}" if path else ":memory:",
        uri=True,
        timeout=busy_seconds,
        isolation_level=None,
        check_same_thread=False,
        factory=sqlite3.Connection if path else _RamConnection,
    )
    # For `SqliteSql`.
    connection.create_function("unquoted", 1, lambda item: json.loads(item)[0], deterministic=True)
    connection.create_function("now", 0, time.time)
    return connection


def _leave_wal(path: Path, busy_seconds: float) -> None:
    """Fold in the log of a file that was moved here, or that an earlier release made."""

    def attempt() -> None:
        with closing(_open(path, "write", 0)) as alone:
            # In this mode, SQLite reads the log without shared memory.
            alone.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE")

    try:
        _retry(attempt, busy_seconds)
    except sqlite3.OperationalError as error:
        if is_busy(error) and Path(f"{path}-wal").exists():
            error.args = (
                f"another process has {path.name} open with a write-ahead log, which is unsafe on "
                "a network file system. Close that process, and the file will be converted.",
            )
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_READONLY:
            raise


def _can_be_read_with_locks(path: Path, busy_seconds: float) -> bool:
    try:
        with closing(_open(path, "read", busy_seconds)) as probe:
            probe.execute("PRAGMA user_version")
    except sqlite3.OperationalError as error:
        return is_busy(error)
    return True


def _retry(attempt: Callable[[], object], seconds: float) -> None:
    """SQLite doesn't wait its turn when two processes switch a file's journal at once."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            attempt()
            return
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(Random().uniform(0.002, 0.02))
