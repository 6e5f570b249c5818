"""Making what was written outlast a power cut."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workbench.permissions import make_private_folder


def sync(path: Path) -> None:
    """A file's content, or a folder's listing. Windows has no call for the latter."""
    posix = os.name == "posix"
    if posix or not path.is_dir():
        descriptor = os.open(path, os.O_RDONLY if posix else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def sync_together(*paths: Path) -> None:
    """A file system commits the calls that wait at the same time as one."""
    with ThreadPoolExecutor(len(paths), "workbench-sync") as pool:
        try:
            synced = pool.map(sync, paths)
        except RuntimeError:  # A pool takes no work while the interpreter exits.
            synced = map(sync, paths)
        list(synced)


def make_folder(folder: Path) -> None:
    """A private one, with those above it."""
    if not folder.is_dir():
        make_folder(folder.parent)
        make_private_folder(folder)
        sync(folder.parent)
