"""Tells a live writer's runs from a dead one's, by one OS lock however many runs it has."""

import secrets
import shutil
import threading
from contextlib import suppress
from pathlib import Path

from workbench.db.errors import StoreBusyError
from workbench.db.locks import ProcessLock
from workbench.util.forking import freed_in_child
from workbench.util.permissions import make_private_folder, write_private

_RUNS = ".runs"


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
