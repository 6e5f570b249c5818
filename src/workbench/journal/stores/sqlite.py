"""A store in a folder, which several kernels, scripts and servers can share."""

import json
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from workbench.db.errors import (
    BUSY_SECONDS,
    NoStoreError,
    StoreBusyError,
    StoreError,
    retry_while_busy,
    store_errors,
)
from workbench.db.locks import ProcessLock
from workbench.db.migrations import format_version, is_readable, migrate, read_migrations
from workbench.db.sql import Sql, SqliteSql
from workbench.db.sqlite import connect, prefer_wal
from workbench.db.sqlite_files import SharedConnection, is_sealed, remove_stray_logs
from workbench.journal.batch import Batch, size_of
from workbench.journal.listings import uses_of
from workbench.journal.parts import in_parts
from workbench.journal.spool import discard_orphans
from workbench.journal.stores.annotation_table import AnnotationTable
from workbench.journal.stores.base import (
    Changes,
    Cursor,
)
from workbench.journal.stores.mailboxes import Mailbox
from workbench.journal.stores.packing import packed
from workbench.journal.stores.run_locks import RunLocks
from workbench.journal.stores.sql_store import PAUSE_SECONDS, SqlStore
from workbench.journal.stores.sqlite_rescue import batches_of
from workbench.util.forking import between_forks
from workbench.util.permissions import make_private_folder, write_private

logger = logging.getLogger(__name__)

JOURNAL_FILE = "journal.db"
MIGRATIONS = read_migrations(__file__, "journal.sql")

# Short, so that a writer that is locked out soon turns to its spool.
_WRITE_SECONDS = 0.05
_ROWS_PER_STATEMENT = 100
_PAGES_PER_STEP = 512
_RESCUE_BYTES = 4 * 1024 * 1024

_CURSOR = """
    SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'segments'), 0),
           coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'edits'), 0)
"""
_CHANGED_RUNS = """
    SELECT run FROM segments NOT INDEXED WHERE position > :first AND position <= :last
    UNION SELECT run FROM edits WHERE position > :first_edit AND position <= :last_edit
"""
_NEW_BLOBS = """
    SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM blob_uses WHERE hash = value)
        AND NOT EXISTS (SELECT 1 FROM blobs WHERE hash = value)
"""
_MEMBERS = """
    INSERT OR IGNORE INTO blob_uses SELECT listing.key, member.value
    FROM json_each(?1) AS listing, json_each(listing.value) AS member
    WHERE ?2 NOT IN deleted_runs AND (
        EXISTS (SELECT 1 FROM blobs WHERE hash = member.value)
        OR member.value IN (SELECT value FROM json_each(?3))
    )
"""
_FINISH = "UPDATE runs SET finished_at = column2 FROM (VALUES {}) WHERE id = column1"
_HEARTBEAT = """
    UPDATE segments SET time = column3 FROM (VALUES {})
    WHERE run = column1 AND last_seq = column2 AND time < column3
"""
_NOT_DELETED = "column1 NOT IN deleted_runs"

Statement = tuple[str, Sequence[Any]]


class SqliteStore(SqlStore):
    _order = "rowid"

    def __init__(self, folder: Path, *, create: bool) -> None:
        self.folder = self.location = self.local_folder = folder
        self.shown = str(folder)
        self.annotations = AnnotationTable(folder)
        self.spool_folder = folder / "spool"
        path = folder / JOURNAL_FILE
        _prepare(path, create=create)
        self._reader = SharedConnection(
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

    def _claimed(self, run_ids: Collection[str]) -> set[str]:
        with store_errors(f"read the store {self.folder}"):
            return set(filter(self._locks.is_claimed, run_ids))

    claim_spool, is_spool_claimed = claim, SqlStore.is_claimed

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
        return self._hold(run_id, digests)

    def _statements(self, batches: Sequence[Batch]) -> Iterator[Statement]:
        new_runs = {b.run.id: b.run for b in batches if b.run.id not in self._created_runs}
        yield from _inserts(
            "runs (id, name, origin, started_at)",
            [(run.id, run.name, run.origin, run.started_at) for run in new_runs.values()],
        )
        uses = [(b.run.id, uses_of(b.blobs)) for b in batches if b.blobs]
        yield from _inserts("blob_uses", list({(run, h) for run, each in uses for h in each.own}))
        if listings := [(run, each.members) for run, each in uses if each.members]:
            brought = json.dumps(list({digest for b in batches for digest in b.blobs}))
            for run_id, members in listings:
                yield _MEMBERS, (json.dumps(members, default=list), run_id, brought)
        yield from _inserts(
            "segments (run, first_seq, last_seq, time, records)",
            [(b.run.id, b.first_seq, b.last_seq, b.time, packed(b)) for b in batches if b.data],
        )
        yield from _with_rows(_FINISH, [(b.run.id, b.time) for b in batches if b.finishes])
        beats = [(b.run.id, b.last_seq, b.time) for b in batches if b.is_heartbeat]
        yield from _with_rows(_HEARTBEAT, beats)

    @contextmanager
    def _reading(self) -> Iterator[Sql]:
        with self._reader.use() as db:
            yield SqliteSql(db)

    @contextmanager
    def _changing(self, action: str, *, alone: bool) -> Iterator[Sql]:
        with self._writing.use() as db, (sql := SqliteSql(db)).transaction():
            yield sql

    def _announce(self, sql: Sql, run_ids: list[str]) -> None:
        """Triggers do."""

    def _compact(self) -> None:
        self._maintain("VACUUM")
        retry_while_busy(self._empty_log)

    def _maintain(self, script: str) -> None:
        def attempt() -> None:
            with self._writing.use() as db:
                db.executescript(script)

        retry_while_busy(attempt)

    def _empty_log(self) -> None:
        with self._writing.use() as db:
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StoreBusyError("Another process is using the write-ahead log.")

    def _sizes(self, sql: Sql, content: int) -> tuple[int, int]:
        pages, free, size = (
            sql.value(f"PRAGMA {n}") for n in ("page_count", "freelist_count", "page_size")
        )
        # The schema, the pointer map, and each table and index take a page even when empty.
        trees = sql.value("SELECT count(*) FROM sqlite_master WHERE rootpage")
        return (pages - free) * size, (2 + trees) * size

    def changes(self, since: Cursor | None = None) -> Changes:
        [(last, last_edit)] = self._query(_CURSOR)
        if since is None or since == (last, last_edit):
            return Changes((last, last_edit), [])
        bounds = {"first": since[0], "first_edit": since[1], "last": last, "last_edit": last_edit}
        return Changes((last, last_edit), [run for (run,) in self._query(_CHANGED_RUNS, **bounds)])

    def watch(self, wake: Callable[[], None]) -> bool:
        return False

    def delete(self, run_id: str) -> None:
        super().delete(run_id)
        with store_errors(self._write_action):
            discard_orphans(self, run_id)
            self._locks.sweep()
            Mailbox.sweep(self.folder)
            # The first release locked a file for each run.
            if not (lock := ProcessLock(self.folder / "locks" / run_id)).is_held:
                lock.release()

    def disk_bytes(self) -> int:
        total = 0
        for name in (JOURNAL_FILE, f"{JOURNAL_FILE}-wal"):
            with suppress(FileNotFoundError):
                total += (self.folder / name).stat().st_size
        return total

    def shrink(self) -> Iterator[float]:
        yield from (0.0 for _ in super().shrink())
        [(free_pages,)] = self._query("PRAGMA freelist_count")
        for done in range(0, free_pages, _PAGES_PER_STEP):
            yield done / free_pages
            self._maintain(f"PRAGMA incremental_vacuum({_PAGES_PER_STEP})")
            time.sleep(PAUSE_SECONDS)
        # If a reader never lets go, the files shrink at a later checkpoint.
        with suppress(StoreBusyError):
            retry_while_busy(self._empty_log)

    def close(self) -> None:
        self._reader.close()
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
        if format_version(SqliteSql(db), MIGRATIONS, what=what) == 0:
            if not create:
                raise NoStoreError(f"There is no store at {path.parent}.")
            db.executescript("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")
            prefer_wal(db)
        if create or not is_readable(SqliteSql(db), MIGRATIONS):
            migrate(SqliteSql(db), MIGRATIONS, what=what)
