"""One OS lock per run that is being written, which the OS frees when the writer dies.

Each lock is an empty SQLite file in an exclusive transaction. SQLite locks the same way on every
platform and between the threads of one process, and a forked child does not inherit the lock.
"""

import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

from workbench.db.sqlite import connect
from workbench.journal.forking import between_forks, freed_in_child
from workbench.permissions import make_private_folder


class RunLocks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[str, sqlite3.Connection] = {}
        self._guard = freed_in_child(threading.RLock())

    def claim(self, run_id: str) -> None:
        if run_id in self._held:
            return
        make_private_folder(self._folder)
        with self._guard, between_forks():
            # Another thread may have come first.
            if run_id not in self._held:
                self._lock(run_id)

    def _lock(self, run_id: str) -> None:
        lock = connect(self._folder / run_id)
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            self._held[run_id] = lock
        except BaseException:
            # After a kernel interrupt too, or the run would be locked against its own writer.
            lock.close()
            raise

    def release(self, run_id: str) -> None:
        with self._guard, between_forks():
            if lock := self._held.pop(run_id, None):
                lock.close()
                self.remove_file(run_id)

    def remove_file(self, run_id: str) -> None:
        # A leftover file does no harm: only its lock has a meaning.
        with suppress(OSError):
            (self._folder / run_id).unlink()

    def release_all(self) -> None:
        for run_id in list(self._held):
            self.release(run_id)

    def disown(self) -> None:
        """In a forked child: the locks are the parent's."""
        while self._held:
            self._held.popitem()[1].close()

    def is_claimed(self, run_id: str) -> bool:
        if run_id in self._held:
            return True
        path = self._folder / run_id
        try:
            with between_forks(), closing(connect(path, "read", busy_seconds=0)) as probe:
                probe.execute("PRAGMA user_version")
        except sqlite3.Error as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        return False
