"""A memory in a SQLite file, or in RAM."""

import json
import logging
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.db.sql import SqliteSql
from workbench.db.sqlite import connect, prefer_wal
from workbench.db.sqlite_files import identity, remove_stray_logs
from workbench.memory.backend import MemorySession
from workbench.memory.errors import MemoryStoreError
from workbench.memory.schema import prepare
from workbench.util.forking import between_forks, disconnect_at_fork
from workbench.util.permissions import make_private_folder

logger = logging.getLogger(__name__)

_BUSY_SECONDS = 60
_HOLDERS_BY_INDEX = """
    SELECT (SELECT group_concat(rowid) FROM entries_fts WHERE entries_fts MATCH '"' || value || '"')
    FROM json_each(?) ORDER BY key
"""
_HOLDERS_BY_SCAN = """
    SELECT (
        SELECT group_concat(seq) FROM entries WHERE instr(' ' || terms || ' ', ' ' || value || ' ')
    )
    FROM json_each(?) ORDER BY key
"""


class SqliteSession(MemorySession):
    def __init__(self, path: Path | None, what: str) -> None:
        if path is not None:
            make_private_folder(path.parent)
        self.connection = connection = connect(path, busy_seconds=_BUSY_SECONDS)
        weakref.finalize(self, connection.close).atexit = False
        try:
            prefer_wal(connection)
            self._has_word_index = prepare(connection, what=what)
        except BaseException:
            connection.close()
            raise
        self.sql = SqliteSql(connection)
        self._durable: bool | None = None
        self.file = identity(path) if path else None

    def set_durable(self, durable: bool | None) -> None:
        if durable not in (None, self._durable):
            self.connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._durable = durable

    def holders(self, words: list[str]) -> list[str | None]:
        sql = _HOLDERS_BY_INDEX if self._has_word_index else _HOLDERS_BY_SCAN
        return [seqs for (seqs,) in self.connection.execute(sql, (json.dumps(words),)).fetchall()]

    def resume_numbering(self) -> None:
        """SQLite does that by itself."""

    def compact(self) -> None:
        """Deleted words stay in the index, and deleted rows in the write-ahead log."""
        execute = self.connection.execute
        if self._has_word_index:
            execute("INSERT INTO entries_fts (entries_fts) VALUES ('rebuild')")
        # One that another SQLite made can be neither rebuilt nor dropped here.
        elif execute("SELECT 1 FROM sqlite_master WHERE name = 'entries_fts'").fetchall():
            raise MemoryStoreError(
                "The memory's word index may still hold the words. Purge again with a Python whose "
                "SQLite has FTS5."
            )
        execute("VACUUM")
        [(busy, _, _)] = execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            raise MemoryStoreError(
                "The text may still be in the memory's log, which another process is reading. "
                "Purge again."
            )


class SqliteBackend:
    def __init__(self, path: Path | None) -> None:
        self.location = path
        self.shown = str(path or ":memory:")
        self._what = f"The memory {path}" if path else "The memory"
        self._session: SqliteSession | None = None
        if path:
            disconnect_at_fork(self)

    def exists(self) -> bool:
        return self.location is not None and self.location.exists()

    @contextmanager
    def session(self, *, durable: bool | None) -> Iterator[MemorySession]:
        try:
            with between_forks():
                self._leave_deleted_file()
                if self._session is None:
                    self._session = SqliteSession(self.location, self._what)
                self._session.set_durable(durable)
                yield self._session
        except (sqlite3.Error, OSError, OverflowError) as cause:
            raise MemoryStoreError(f"{self._what} can't be used: {cause}") from cause

    def _leave_deleted_file(self) -> None:
        """Writes to it would succeed, and be lost."""
        if self._session and self.location and identity(self.location) != self._session.file:
            logger.warning("Workbench: %s was deleted. A new memory begins there.", self.shown)
            self.disconnect()
            remove_stray_logs(self.location)

    def disconnect(self) -> None:
        if session := self._session:
            self._session = None
            session.connection.close()

    def close(self) -> None:
        """One in RAM lives in its connection, which therefore stays."""
        if self.location:
            with between_forks():
                self.disconnect()
