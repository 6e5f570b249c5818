"""The history of artifacts in a SQLite file, or in RAM."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from workbench.db.sqlite import connect
from workbench.journal.forking import between_forks
from workbench.journal.stores.sqlite_schema import Migration, migrate
from workbench.workspace.history import Tables

HISTORY_FILE = "history.db"

_BUSY_SECONDS = 60

MIGRATIONS = (
    Migration(
        "artifacts",
        (
            """
            CREATE TABLE artifacts (
                id INTEGER PRIMARY KEY AUTOINCREMENT,
                name TEXT NOT NULL UNIQUE,
                file_key TEXT NOT NULL UNIQUE,
                latest INTEGER NOT NULL
            )
            """,
            """
            CREATE TABLE versions (
                artifact INTEGER NOT NULL REFERENCES artifacts,
                version INTEGER NOT NULL,
                artifact_type TEXT NOT NULL,
                created_at TEXT NOT NULL,
                hash TEXT NOT NULL,
                size INTEGER NOT NULL,
                origin TEXT NOT NULL,
                PRIMARY KEY (artifact, version)
            ) WITHOUT ROWID
            """,
            "CREATE INDEX versions_by_hash ON versions (hash)",
            "CREATE TABLE contents (hash TEXT PRIMARY KEY, data BLOB NOT NULL)",
        ),
    ),
    Migration(
        "binary content and screenings",
        (
            "ALTER TABLE versions ADD COLUMN binary INTEGER NOT NULL DEFAULT 0",
            """
            CREATE TABLE screenings (
                hash TEXT NOT NULL,
                rules TEXT NOT NULL,
                shown TEXT NOT NULL,
                PRIMARY KEY (hash, rules)
            ) WITHOUT ROWID
            """,
        ),
    ),
)


class SqliteHistory:
    """A history file, or one in RAM if `path` is None. It is created by the first write.

    A file is open only during a transaction, and uses a rollback journal. So at rest the history
    is one plain file that can be copied, and a workspace needs no closing.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._in_ram: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    @property
    def exists(self) -> bool:
        return self._in_ram is not None if self._path is None else self._path.exists()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Tables]:
        with between_forks(), self._lock, self._connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield Tables(lambda sql, parameters: connection.execute(sql, parameters).fetchall())

    def compact(self) -> None:
        """What is deleted is overwritten at once."""

    def close(self) -> None:
        """Nothing is open."""

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if self._path is None:
            if self._in_ram is None:
                connection = connect(None)
                migrate(connection, MIGRATIONS, what="The artifact history")
                self._in_ram = connection
            yield self._in_ram
            return
        with closing(connect(self._path, busy_seconds=_BUSY_SECONDS)) as file:
            migrate(file, MIGRATIONS, what=f"The artifact history {self._path}")
            file.execute("PRAGMA synchronous = EXTRA")
            file.execute("PRAGMA secure_delete = ON")
            yield file
