"""Tells a live writer's runs from a dead one's, by one OS lock however many runs it has.

A lock is an empty SQLite file in an exclusive transaction. SQLite locks the same way on every
platform and between the threads of one process, and a forked child does not inherit the lock.
"""

import os
import secrets
import shutil
import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

from workbench.db.sqlite import connect, is_busy
from workbench.journal.errors import StoreBusyError
from workbench.journal.forking import between_forks, freed_in_child
from workbench.permissions import make_private_folder, write_private

_RUNS = ".runs"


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


class RunLocks:
    """Beside a writer's lock is a folder, with an empty file for each run that it has claimed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._guard = freed_in_child(threading.RLock())
        self._start_over()

    def _start_over(self) -> None:
        self.claimed: set[str] = set()
        self._lock = ProcessLock(self._folder / f"writer-{secrets.token_hex(8)}")
        self._runs = _runs_of(self._lock)
        self._locked = False

    def claim(self, run_id: str) -> None:
        """Raises `StoreBusyError` if another writer has it."""
        if run_id in self.claimed:
            return
        with self._guard:
            if not self._locked:
                self._take_lock()
            try:
                # Marked before the look, so of two that come at once, at most one gets it.
                write_private(self._runs / run_id, b"")
                if self._claimed_by_another(run_id):
                    raise StoreBusyError(f"Another process is writing the run {run_id}.")
                self.claimed.add(run_id)
            except BaseException:
                self._unmark(run_id)
                raise

    def _take_lock(self) -> None:
        # The lock first, so that a folder without one is always a dead writer's.
        self._lock.acquire()
        make_private_folder(self._runs)
        self.sweep()
        self._locked = True

    @property
    def were_deleted(self) -> bool:
        return self._locked and not self._runs.exists()

    def restore(self) -> None:
        """Make the claims again, if their files were deleted."""
        with self._guard:
            if self._locked:
                self._take_lock()
                for run_id in self.claimed:
                    write_private(self._runs / run_id, b"")

    def release(self, run_id: str) -> None:
        if run_id in self.claimed:
            with self._guard:
                self._unmark(run_id)

    def _unmark(self, run_id: str) -> None:
        self.claimed.discard(run_id)
        with suppress(OSError):
            (self._runs / run_id).unlink()

    def release_all(self) -> None:
        with self._guard:
            if self._locked:
                _remove(self._lock)
            self.disown()

    def disown(self) -> None:
        """In a forked child: the lock is the parent's."""
        self._lock.disown()
        self._start_over()

    def sweep(self) -> None:
        """Remove what dead writers have left."""
        for lock in self._others():
            if not lock.is_held:
                _remove(lock)

    def is_claimed(self, run_id: str) -> bool:
        return run_id in self.claimed or self._claimed_by_another(run_id)

    def _claimed_by_another(self, run_id: str) -> bool:
        marked = [lock for lock in self._others() if (_runs_of(lock) / run_id).exists()]
        # A writer of the first release, which may share the store, locks a file for each run.
        return any(lock.is_held for lock in (*marked, ProcessLock(self._folder / run_id)))

    def _others(self) -> list[ProcessLock]:
        try:
            folders = [path for path in self._folder.iterdir() if path.suffix == _RUNS]
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return []
        return [ProcessLock(path.with_suffix("")) for path in folders if path != self._runs]


def _runs_of(lock: ProcessLock) -> Path:
    return lock.path.with_suffix(_RUNS)


def _remove(lock: ProcessLock) -> None:
    shutil.rmtree(_runs_of(lock), ignore_errors=True)
    lock.release()
