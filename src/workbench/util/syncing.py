"""Writing files whole, and making them outlast a power cut."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from workbench.util.permissions import make_private_folder, open_private


@contextmanager
def atomic_write(
    path: Path,
    *,
    draft: Path | None = None,
    private: bool = True,
    durable: bool = False,
    after: Sequence[Path] = (),
) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all: if `durable`, only once it and `after` are on disk."""
    draft = draft or path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with open_private(draft) if private else draft.open("xb") as file:
            yield file
            if durable and not after:
                file.flush()
                os.fsync(file.fileno())
        if after:
            sync_together(draft, *after)
        draft.replace(path)
    finally:
        if os.path.lexists(draft):
            draft.unlink()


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
