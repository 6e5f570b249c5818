"""What happens to journals when they are dropped, and when their process exits or forks."""

from __future__ import annotations

import atexit
import logging
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary, finalize

from workbench.db.errors import StoreError

logger = logging.getLogger(__name__)

_journals: WeakValueDictionary[int, Any] = WeakValueDictionary()
_to_close: set[Any] = set()
"""Those on disk that have a run to finish."""


class _ExitOfChild:
    """A child of multiprocessing skips `atexit`, but runs the finalizers that it registered."""

    _finalizer: Any = None
    _renews = False

    def watch(self) -> None:
        if not (util := sys.modules.get("multiprocessing.util")):
            return
        if not (self._finalizer and self._finalizer.still_active()):
            self._finalizer = util.Finalize(None, _close_all, exitpriority=0)
        if not self._renews:
            # A child drops its finalizers after importing the main module, and then calls this.
            util.register_after_fork(self, _ExitOfChild.watch)
            self._renews = True


_exit_of_child = _ExitOfChild()


def register(journal: Any) -> None:
    _journals[id(journal)] = journal


def open_journals() -> list[Any]:
    """Oldest first."""
    return [each for ref in _journals.valuerefs() if (each := ref()) and not each.closed]


def when_dropped(owner: object, release: Callable[[], object]) -> finalize[Any, Any]:
    """On a thread, since the collector may run while any lock is held."""

    def start() -> None:
        with suppress(RuntimeError):  # The interpreter is exiting.
            threading.Thread(target=release, name="workbench-release", daemon=False).start()

    finalizer = finalize(owner, start)
    finalizer.atexit = False
    return finalizer


def close_at_exit(journal: Any) -> None:
    _to_close.add(journal)
    _exit_of_child.watch()


def forget_at_exit(journal: Any) -> None:
    _to_close.discard(journal)


@atexit.register
def _close_all() -> None:
    for journal in open_journals():
        try:
            if journal.store.location:
                journal.close()
        except StoreError as error:
            logger.error("Workbench: %s", error)


def _after_fork_in_child() -> None:
    for journal in open_journals():
        if journal.store.location:
            journal.restart_in_child()
            _exit_of_child.watch()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork_in_child)
