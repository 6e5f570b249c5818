"""What can go wrong with a store."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from workbench.errors import WorkbenchError

T = TypeVar("T")

BUSY_SECONDS = 10.0
"""How long another process may hold a store before that counts as a failure."""


class StoreError(WorkbenchError):
    """A store can't be opened, read or written."""


class NoStoreError(StoreError):
    """The place holds none."""


class NewerFormatError(StoreError):
    """It was written by a newer Workbench, and was left untouched."""


class StoreBusyError(StoreError):
    """Another process is writing. Trying again may work."""


class ServerAwayError(StoreError):
    """No connection could be made, or it broke. A commit that was under way may have happened."""


class RunNotFoundError(WorkbenchError, LookupError):
    """No run has that name or id."""


def is_busy(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


@contextmanager
def store_errors(action: str) -> Iterator[None]:
    """Turn a failure of SQLite or the disk into a `StoreError`: "Can't <action>: <cause>"."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise (StoreBusyError if is_busy(error) else StoreError)(
            f"Can't {action}: {cause}"
        ) from error


def retry_while_busy(attempt: Callable[[], T]) -> T:
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            return attempt()
        except StoreBusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)
