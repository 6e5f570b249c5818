"""The bytes of files, in a folder or at an fsspec URL.

Each write gets a key of its own and is never changed. So no two writers meet, and an object that
the database does not name is read by nobody.
"""

import hashlib
import io
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from workbench.execution.errors import ExecutionConfigError, cause, failed
from workbench.util.extras import needs
from workbench.util.permissions import open_private
from workbench.util.syncing import make_folder, sync

T = TypeVar("T")
R = TypeVar("R")

_CHUNK = 1024 * 1024


class StoredObject(NamedTuple):
    key: str
    checksum: str
    size: int


class Objects:
    """An `area` holds the objects of one conversation."""

    def __init__(self, root: str) -> None:
        self._root = f"{root.rstrip('/')}/areas"

    def _open(self, path: str, mode: str) -> IO[bytes]:
        if mode == "wb":
            make_folder(Path(path).parent)
            return open_private(Path(path))
        return Path(path).open(mode)

    def _settle(self, file: IO[bytes]) -> None:
        file.flush()
        os.fsync(file.fileno())
        sync(Path(file.name).parent)

    def _list(self, path: str) -> list[str]:
        return [each.name for each in Path(path).iterdir()]

    def _remove(self, path: str, *, tree: bool) -> None:
        shutil.rmtree(path) if tree else Path(path).unlink()

    def check(self) -> None:
        try:
            stored = self.put("checks", io.BytesIO(b"check"))
            self.get("checks", stored)
            self.discard("checks", [stored.key])
        except Exception as error:
            raise ExecutionConfigError(f"The file root can't be used: {cause(error)}") from None

    def put(self, area: str, source: IO[bytes]) -> StoredObject:
        key, digest, size = f"{int(time.time())}-{secrets.token_hex(12)}", hashlib.sha256(), 0
        with self._open(f"{self._root}/{area}/{key}", "wb") as file:
            while chunk := source.read(_CHUNK):
                digest.update(chunk)
                size += len(chunk)
                file.write(chunk)
            self._settle(file)
        return StoredObject(key, digest.hexdigest(), size)

    def copy_to(self, area: str, stored: StoredObject, write: Callable[[bytes], object]) -> None:
        digest = hashlib.sha256()
        try:
            file = self._open(f"{self._root}/{area}/{stored.key}", "rb")
        except FileNotFoundError:
            raise failed(
                "A file's bytes are missing from the object store. "
                "Do the agents and all workers use the same root?"
            ) from None
        with file:
            while chunk := file.read(_CHUNK):
                digest.update(chunk)
                write(chunk)
        if digest.hexdigest() != stored.checksum:
            raise failed("A file's bytes in the object store don't match its checksum")

    def get(self, area: str, stored: StoredObject) -> bytes:
        chunks: list[bytes] = []
        self.copy_to(area, stored, chunks.append)
        return b"".join(chunks)

    def keys(self, area: str) -> list[str]:
        try:
            return self._list(f"{self._root}/{area}")
        except FileNotFoundError:
            return []

    def discard(self, area: str, keys: Iterable[str]) -> None:
        for key in keys:
            with suppress(FileNotFoundError):
                self._remove(f"{self._root}/{area}/{key}", tree=False)

    def discard_area(self, area: str) -> None:
        with suppress(FileNotFoundError):
            self._remove(f"{self._root}/{area}", tree=True)


class FsspecObjects(Objects):
    def __init__(self, url: str, options: dict[str, Any]) -> None:
        with needs("postgres", "A file root at a URL"):
            import fsspec
        try:
            # Other processes write too, so a cached listing would be wrong.
            self._files, root = fsspec.url_to_fs(url, **{"use_listings_cache": False, **options})
        except (ImportError, ValueError, TypeError) as error:
            known = isinstance(error, ImportError) or "Protocol not known" in str(error)
            problem = error if known else cause(error)
            raise ExecutionConfigError(f"The file root can't be opened: {problem}") from None
        super().__init__(root)

    def _open(self, path: str, mode: str) -> IO[bytes]:
        try:
            file: IO[bytes] = self._files.open(path, mode)
        except FileNotFoundError:
            if mode != "wb":
                raise
            self._files.makedirs(path.rpartition("/")[0], exist_ok=True)
            file = self._files.open(path, mode)
        return file

    def _settle(self, file: IO[bytes]) -> None:
        """Closing the file does."""

    def _list(self, path: str) -> list[str]:
        return [each.rstrip("/").rpartition("/")[2] for each in self._files.ls(path, detail=False)]

    def _remove(self, path: str, *, tree: bool) -> None:
        self._files.rm(path, recursive=tree)


def open_objects(root: str, options: dict[str, Any]) -> Objects:
    # fsspec would neither sync local files nor keep them private.
    if root.startswith("file://"):
        return Objects(str(Path(root.removeprefix("file://")).expanduser().absolute()))
    return FsspecObjects(root, options) if "://" in root else Objects(root)


def written_at(key: str) -> float:
    """Infinite for a name that is no key, so that it never looks old."""
    stamp = key.partition("-")[0]
    return int(stamp) if stamp.isdecimal() else float("inf")


def for_each(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Many objects move at once, since each waits for a disk or a network."""
    if len(items) < 8:
        return [work(item) for item in items]
    with ThreadPoolExecutor(8, "workbench-objects") as pool:
        return list(pool.map(work, items))
