"""A store in a folder, which several kernels, scripts and servers can share."""

import json
import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from workbench.db.sqlite import connect, prefer_wal
from workbench.journal.batch import Batch, size_of
from workbench.journal.errors import BUSY_SECONDS, NoStoreError, StoreError, retry_while_busy
from workbench.journal.forking import between_forks
from workbench.journal.parts import in_parts
from workbench.journal.spool import discard_orphans
from workbench.journal.stores import sqlite_rewriting, sqlite_upkeep
from workbench.journal.stores.base import (
    CachedSummary,
    Changes,
    Cursor,
    Footprint,
    Rewriter,
    RunInfo,
    RunStatus,
)
from workbench.journal.stores.connection import SharedConnection, is_sealed, store_errors
from workbench.journal.stores.editing import check_deletable, checked_name, no_such_run
from workbench.journal.stores.migrations import MIGRATIONS
from workbench.journal.stores.run_locks import ProcessLock, RunLocks
from workbench.journal.stores.sqlite_annotations import SqliteAnnotations
from workbench.journal.stores.sqlite_rescue import batches_of, remove_stray_logs
from workbench.journal.stores.sqlite_schema import format_version, migrate
from workbench.permissions import make_private_folder, write_private

logger = logging.getLogger(__name__)

JOURNAL_FILE = "journal.db"

# Short, so that a writer that is locked out soon turns to its spool.
_WRITE_SECONDS = 0.05
_ROWS_PER_STATEMENT = 100
_SEGMENTS_PER_READ = 64
_RESCUE_BYTES = 4 * 1024 * 1024

_RUNS = """
    SELECT id, name, origin, started_at, finished_at, last.time, last.last_seq FROM runs
    LEFT JOIN segments AS last ON last.position =
        (SELECT position FROM segments WHERE run = runs.id ORDER BY last_seq DESC LIMIT 1)
"""

_CURSOR = """
    SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'segments'), 0),
           coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'edits'), 0)
"""
_CHANGED_RUNS = """
    SELECT run FROM segments NOT INDEXED WHERE position > ?1 AND position <= ?3
    UNION SELECT run FROM edits WHERE position > ?2 AND position <= ?4
"""
_NEW_BLOBS = """
    SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM blob_uses WHERE hash = value)
        AND NOT EXISTS (SELECT 1 FROM blobs WHERE hash = value)
"""
_FINISH = "UPDATE runs SET finished_at = column2 FROM (VALUES {}) WHERE id = column1"
_HEARTBEAT = """
    UPDATE segments SET time = column3 FROM (VALUES {})
    WHERE run = column1 AND last_seq = column2 AND time < column3
"""
_NOT_DELETED = "column1 NOT IN deleted_runs"

Statement = tuple[str, Sequence[Any]]


class SqliteStore:
    def __init__(self, folder: Path, *, create: bool) -> None:
        self.folder = self.location = self.local_folder = folder
        self.shown = str(folder)
        self.annotations = SqliteAnnotations(folder)
        self.spool_folder = folder / "spool"
        path = folder / JOURNAL_FILE
        _prepare(path, create=create)
        self._reading = SharedConnection(
            path, action=f"read the store {folder}", busy_seconds=BUSY_SECONDS
        )
        self._write_action = f"write to the store {folder}"
        self._writing = SharedConnection(
            path, action=self._write_action, busy_seconds=_WRITE_SECONDS
        )
        self._locks = RunLocks(folder / "locks")
        self._created_runs: set[str] = set()
        """The claimed runs that have their row, in the file of `_connection`."""
        self._connection: sqlite3.Connection | None = None
        self._appending = threading.RLock()
        self._deleted_journal: sqlite3.Connection | None = None
        self._ignored_by_git = (folder / ".gitignore").exists()

    def claim(self, run_id: str) -> None:
        with store_errors(self._write_action):
            try:
                self._locks.claim(run_id)
            except (FileNotFoundError, sqlite3.OperationalError):
                if not self._recreate_if_deleted(()):
                    raise
                self._locks.claim(run_id)

    def release(self, run_id: str) -> None:
        self._created_runs.discard(run_id)
        self._locks.release(run_id)

    def is_claimed(self, run_id: str) -> bool:
        with store_errors(f"read the store {self.folder}"):
            return self._locks.is_claimed(run_id)

    claim_spool, is_spool_claimed = claim, is_claimed

    def disown(self) -> None:
        self._locks.disown()

    def append(self, batches: Sequence[Batch]) -> None:
        with between_forks(), self._appending, store_errors(self._write_action):
            try:
                self._append(batches)
            except StoreError:
                if not self._was_deleted():
                    raise
            else:
                # Asked afterwards, since a write to a deleted file succeeds.
                if not self._was_deleted():
                    return
            # It does not come back for a heartbeat or a finish alone.
            if written := {batch.run.id for batch in batches if batch.data}:
                self._recreate_if_deleted(written)
                self._append(batches)

    def _was_deleted(self) -> bool:
        return bool(self._deleted_journal) or self._writing.was_deleted or self._locks.were_deleted

    def _recreate_if_deleted(self, run_ids: Collection[str]) -> bool:
        """With these runs and the claimed, from their beginning, so that they are whole."""
        with between_forks(), self._appending:
            if not self._was_deleted():
                return False
            if self._writing.was_deleted and (deleted := self._writing.detach()):
                self._forget_deleted()
                self._deleted_journal = deleted
            remove_stray_logs(self.folder / JOURNAL_FILE)
            _prepare(self.folder / JOURNAL_FILE, create=True)
            if self._ignored_by_git and not (self.folder / ".gitignore").exists():
                write_private(self.folder / ".gitignore", b"*\n")
            self._locks.restore()
            if deleted := self._deleted_journal:
                for run_id in {*run_ids, *self._locks.claimed}:
                    for part in in_parts(batches_of(deleted, run_id), size_of, _RESCUE_BYTES):
                        self._append(part)
            self._forget_deleted()
        logger.warning(
            "Workbench: the store %s was deleted, or a part of it. Open and later runs go to a new "
            "store there.",
            self.folder,
        )
        return True

    def _forget_deleted(self) -> None:
        deleted, self._deleted_journal = self._deleted_journal, None
        if deleted:
            deleted.close()

    def _append(self, batches: Sequence[Batch]) -> None:
        with self._writing.use(follow=False) as db:
            if db is not self._connection:
                self._connection, self._created_runs = db, set()
            self._commit(db, batches)
        self._created_runs |= self._locks.claimed & {batch.run.id for batch in batches}

    def _commit(self, db: sqlite3.Connection, batches: Sequence[Batch]) -> None:
        statements = list(self._statements(batches))
        blobs = {digest: data for batch in batches for digest, data in batch.blobs.items()}
        # One statement is a transaction by itself, and that is the usual commit.
        several = len(statements) > 1 or bool(blobs)
        with db if several else nullcontext():
            if several:
                db.execute("BEGIN IMMEDIATE")
            for sql, parameters in statements:
                db.execute(sql, parameters)
            if blobs:
                # Each run brings all pages of the memory, and SQLite would copy even the known.
                new = db.execute(_NEW_BLOBS, (json.dumps(list(blobs)),)).fetchall()
                for sql, parameters in _inserts("blobs", [(h, blobs[h]) for (h,) in new], "1"):
                    db.execute(sql, parameters)

    def hold(self, run_id: str, digests: Collection[str]) -> set[str]:
        # The run may not exist yet. Its claim tells `shrink` that it still can.
        self.claim(run_id)
        with store_errors(self._write_action):
            self._recreate_if_deleted(())
        with self._writing.use() as db, db:
            db.execute("BEGIN IMMEDIATE")
            uses = [(run_id, digest) for digest in digests]
            there = f"{_NOT_DELETED} AND EXISTS (SELECT 1 FROM blobs WHERE hash = column2)"
            for sql, parameters in _inserts("blob_uses", uses, where=there):
                db.execute(sql, parameters)
            held = db.execute("SELECT hash FROM blob_uses WHERE run = ?", (run_id,))
            return {digest for (digest,) in held}.intersection(digests)

    def _statements(self, batches: Sequence[Batch]) -> Iterator[Statement]:
        new_runs = {b.run.id: b.run for b in batches if b.run.id not in self._created_runs}
        yield from _inserts(
            "runs (id, name, origin, started_at)",
            [(run.id, run.name, run.origin, run.started_at) for run in new_runs.values()],
        )
        yield from _inserts("blob_uses", [(b.run.id, hash) for b in batches for hash in b.blobs])
        yield from _inserts(
            "segments (run, first_seq, last_seq, time, records)",
            [(b.run.id, b.first_seq, b.last_seq, b.time, b.data) for b in batches if b.data],
        )
        yield from _with_rows(_FINISH, [(b.run.id, b.time) for b in batches if b.finishes])
        beats = [(b.run.id, b.last_seq, b.time) for b in batches if b.is_heartbeat]
        yield from _with_rows(_HEARTBEAT, beats)

    def _query(self, sql: str, *parameters: object) -> list[Any]:
        with self._reading.use() as db:
            return db.execute(sql, parameters).fetchall()

    def runs(self) -> list[RunInfo]:
        rows = self._query(f"{_RUNS} ORDER BY started_at DESC, runs.rowid DESC")
        return [self._info(row) for row in rows]

    def info(self, run_id: str) -> RunInfo | None:
        rows = self._query(f"{_RUNS} WHERE id = ?", run_id)
        return self._info(rows[0]) if rows else None

    def _info(self, row: Sequence[Any]) -> RunInfo:
        run_id, finished_at = row[0], row[4]
        status: RunStatus = "finished" if finished_at else "running"
        if not finished_at and not self.is_claimed(run_id):
            # Its writer may have finished it and let go since the row was read.
            (row,) = self._query(f"{_RUNS} WHERE id = ?", run_id) or [row]
            status = "finished" if row[4] else "interrupted"
        run_id, name, origin, started_at, finished_at, last_time, last_seq = row
        alive_at = last_time or started_at
        return RunInfo(
            run_id,
            name,
            origin,
            started_at,
            finished_at or alive_at,
            status,
            last_seq or 0,
            alive_at,
        )

    def segments(self, run_id: str, after: int, until: int | None) -> Iterator[bytes]:
        while True:
            rows = self._query(
                "SELECT last_seq, records FROM segments"
                " WHERE run = ?1 AND last_seq > ?2 AND (?3 IS NULL OR last_seq <= coalesce("
                "   (SELECT min(last_seq) FROM segments WHERE run = ?1 AND last_seq >= ?3), ?3))"
                " ORDER BY last_seq LIMIT ?4",
                *(run_id, after, until, _SEGMENTS_PER_READ),
            )
            yield from (records for _, records in rows)
            if len(rows) < _SEGMENTS_PER_READ:
                return
            after = rows[-1][0]

    def blob(self, digest: str) -> bytes | None:
        rows = self._query("SELECT data FROM blobs WHERE hash = ?", digest)
        return rows[0][0] if rows else None

    def changes(self, since: Cursor | None = None) -> Changes:
        (cursor,) = self._query(_CURSOR)
        if since is None or since == cursor:
            return Changes(cursor, [])
        return Changes(cursor, [run for (run,) in self._query(_CHANGED_RUNS, *since, *cursor)])

    def watch(self, wake: Callable[[], None]) -> bool:
        return False

    def rename(self, run_id: str, name: str) -> None:
        def attempt() -> int:
            with self._writing.use() as db:
                return db.execute("UPDATE runs SET name = ? WHERE id = ?", (name, run_id)).rowcount

        name = checked_name(name)
        if not retry_while_busy(attempt):
            raise no_such_run(run_id)

    def delete(self, run_id: str) -> None:
        check_deletable(run_id, self.info(run_id))
        sqlite_upkeep.delete_run(self._writing, run_id)
        with store_errors(self._write_action):
            discard_orphans(self, run_id)
            self._locks.sweep()
            # The first release locked a file for each run.
            if not (lock := ProcessLock(self.folder / "locks" / run_id)).is_held:
                lock.release()

    def rewrite(self, rewriter: Rewriter) -> list[str]:
        return sqlite_rewriting.rewrite(self._writing, rewriter)

    def rewrites(self, run_id: str) -> int:
        rows = self._query("SELECT rewrites FROM runs WHERE id = ?", run_id)
        return int(rows[0][0]) if rows else 0

    def summaries(self) -> list[CachedSummary]:
        rows = self._query("SELECT run, last_seq, status, data FROM summaries")
        return [CachedSummary(*row) for row in rows]

    def keep_summaries(self, summaries: Sequence[CachedSummary]) -> None:
        with suppress(StoreError), self._writing.use() as db, db:
            db.execute("BEGIN IMMEDIATE")
            db.executemany(
                "INSERT OR REPLACE INTO summaries SELECT id, ?2, ?3, ?4 FROM runs WHERE id = ?1",
                [(s.run_id, s.last_seq, s.status, s.data) for s in summaries],
            )

    def footprint(self) -> Footprint:
        with self._reading.use() as db:
            return sqlite_upkeep.measure(db)

    def disk_bytes(self) -> int:
        total = 0
        for name in (JOURNAL_FILE, f"{JOURNAL_FILE}-wal"):
            with suppress(FileNotFoundError):
                total += (self.folder / name).stat().st_size
        return total

    def shrink(self) -> Iterator[float]:
        for (run_id,) in self._query("SELECT run FROM blob_uses EXCEPT SELECT id FROM runs"):
            # It held blobs, and its writer left before it began.
            if not self.is_claimed(run_id) and self.info(run_id) is None:
                sqlite_upkeep.release_blobs(self._writing, run_id)
        return sqlite_upkeep.shrink(self._writing)

    def close(self) -> None:
        self._reading.close()
        self._writing.close()
        self._locks.release_all()
        with between_forks(), self._appending:
            self._forget_deleted()


def _inserts(
    table: str, rows: Sequence[Sequence[Any]], where: str = _NOT_DELETED
) -> Iterator[Statement]:
    sql = f"INSERT OR IGNORE INTO {table} SELECT * FROM (VALUES {{}}) WHERE {where}"
    return _with_rows(sql, rows)


def _with_rows(sql: str, rows: Sequence[Sequence[Any]]) -> Iterator[Statement]:
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        chunk = rows[start : start + _ROWS_PER_STATEMENT]
        placeholders = ", ".join([f"({', '.join('?' * len(chunk[0]))})"] * len(chunk))
        yield sql.format(placeholders), [*chain(*chunk)]


def _prepare(path: Path, *, create: bool) -> None:
    """Bring the folder to the current format, or raise before anything has changed."""
    folder = path.parent
    action = f"open the store {folder}"
    with store_errors(action):
        if not create and not path.is_file():
            raise NoStoreError(f"There is no store at {folder}.")
        if folder.exists() and not folder.is_dir():
            raise StoreError(f"Can't {action}: it is a file, and a store is a folder.")
        if create and any(p.exists() and not os.access(p, os.W_OK) for p in (folder, path)):
            raise StoreError(f"Can't {action}: it is not writable.")
        make_private_folder(folder, inherit=False)
        # Not in a folder with the user's own files, which this would hide from git.
        ignore = folder / ".gitignore"
        # A full disk may have left it empty.
        if all(each == ignore and not each.stat().st_size for each in folder.iterdir()):
            write_private(ignore, b"*\n")
    # SQLite doesn't wait when two processes switch a new file to WAL at once.
    retry_while_busy(lambda: _upgrade(path, action, create=create))


def _upgrade(path: Path, action: str, *, create: bool) -> None:
    what = f"The store {path.parent}"
    with (
        between_forks(),
        store_errors(action),
        closing(connect(path, "immutable" if is_sealed(path) else "create")) as db,
    ):
        if format_version(db, MIGRATIONS, what=what) == 0:
            if not create:
                raise NoStoreError(f"There is no store at {path.parent}.")
            db.executescript("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")
            prefer_wal(db)
        migrate(db, MIGRATIONS, what=what)
