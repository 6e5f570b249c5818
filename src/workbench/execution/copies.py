"""A worker's warm copies, in a temporary folder that it holds a lock on."""

import os
import secrets
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from workbench.db.locks import ProcessLock
from workbench.execution.working_copy import WorkingCopy, remove

PREFIX = "workbench-warm-"
_LOCK = "lock"
_SECONDS_TO_LOCK = 60


class WarmCopies:
    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._root = Path(tempfile.mkdtemp(prefix=PREFIX))
        self._held = ProcessLock(self._root / _LOCK)
        self._held.acquire()
        self._idle: dict[str, WorkingCopy] = {}
        self._lock = threading.Lock()

    def take(self, workspace: str, sandbox: str) -> WorkingCopy:
        with self._lock:
            warm = self._idle.pop(workspace, None)
        # Docker may have given the files to a user whom another sandbox does not run as.
        if warm and warm.sandbox == sandbox and warm.folder.is_dir():
            return warm
        if warm:
            warm.remove()
        return WorkingCopy(self._root / secrets.token_hex(8), sandbox)

    def give_back(self, workspace: str, copy: WorkingCopy) -> None:
        with self._lock:
            kept = self._idle_seconds and self._idle.setdefault(workspace, copy) is copy
        if not kept:
            copy.remove()

    def evict(self, exists: Callable[[str], bool]) -> int:
        """Remove those that have been idle too long, or whose workspace is gone."""
        before, count = time.monotonic() - self._idle_seconds, 0
        for workspace, copy in self._idle.copy().items():
            if copy.last_used < before or not exists(workspace):
                with self._lock:
                    taken = self._idle.pop(workspace, None)
                if taken:
                    taken.remove()
                    count += 1
        return count

    def remove_abandoned(self) -> int:
        """The folders of this user's workers that died."""
        count = 0
        for folder in self._root.parent.glob(PREFIX + "*"):
            with suppress(OSError):
                info = folder.lstat()
                old = info.st_mtime < time.time() - _SECONDS_TO_LOCK
                is_own = info.st_uid == os.geteuid() and not folder.is_symlink()
                if old and is_own and not ProcessLock(folder / _LOCK).is_held:
                    remove(folder)
                    count += 1
        return count

    def close(self) -> None:
        remove(self._root)
        self._held.disown()
