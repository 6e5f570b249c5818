"""Batches that wait in local files while their store is locked, slow or failing."""

import errno
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import msgspec
from msgspec.structs import replace

from workbench.db.errors import StoreError, store_errors
from workbench.journal.batch import Batch, decode_records
from workbench.journal.payload import content_hash
from workbench.journal.stores.base import Rewriter, Store
from workbench.util.permissions import make_private_folder
from workbench.util.syncing import atomic_write

logger = logging.getLogger(__name__)

# The number is the format's version: a `Batch` as MessagePack.
_SUFFIX = ".batch1"
_FILES_PER_COMMIT = 100


@dataclass(frozen=True)
class Spooled:
    """What stays in RAM of a spooled batch."""

    path: Path
    first_seq: int
    last_seq: int
    finishes: bool
    blobs: frozenset[str]

    @property
    def key(self) -> tuple[int, int, bool]:
        return self.first_seq, self.last_seq, self.finishes


def loaded(batches: Iterable[Batch | Spooled]) -> list[Batch]:
    """Less those whose files are gone, as they are once another has stored them."""
    found = (_load_if_there(b.path) if isinstance(b, Spooled) else b for b in batches)
    return [batch for batch in found if batch is not None]


def spooled_batches(folder: Path, run_id: str | None = None) -> Iterator[Batch]:
    """Of one run or all, each run's in order. A damaged file is for `check` to report."""
    with store_errors(f"read the spool {folder}"):
        names = _file_names(folder, f"{run_id}." if run_id else "")
    for name in names:
        with suppress(StoreError):
            yield _load(folder / name)


def spool(batch: Batch, folder: Path) -> Spooled:
    make_private_folder(folder)
    path = folder / _file_name(batch)
    with atomic_write(path, draft=path.with_suffix(".partial")) as file:
        file.write(msgspec.msgpack.encode(batch))
    return Spooled(path, *batch.key, frozenset(batch.blobs))


def sync_spool(folder: Path) -> None:
    """For a writer that leaves its files behind, so that they outlast a power cut."""
    for name in _file_names(folder):
        with suppress(FileNotFoundError), (folder / name).open("r+b") as file:
            os.fsync(file.fileno())


def orphans(store: Store) -> Iterator[Path]:
    """The files that no writer has claimed, each run's in order."""
    folder = store.spool_folder
    return orphans_in(folder, store.is_spool_claimed) if folder else iter(())


def orphans_in(folder: Path, is_claimed: Callable[[str], bool]) -> Iterator[Path]:
    for run_id, files in groupby((folder / name for name in _file_names(folder)), _run_of):
        if not is_claimed(run_id):
            yield from files


def adopt_orphans(store: Store) -> None:
    """What can't be stored stays for later."""
    try:
        for _ in adopting(store):
            pass
    except StoreError as error:
        logger.warning("Spooled records are still waiting: %s", error)


def adopting(store: Store, paths: Iterable[Path] | None = None) -> Iterator[None]:
    """Store those files, or else its own orphans, a commit at each step."""
    ready: dict[Path, Batch] = {}

    def commit() -> None:
        store.append(list(ready.values()))
        for path in ready:
            path.unlink(missing_ok=True)
        ready.clear()

    with store_errors(f"bring in the spool {store.spool_folder}"):
        for _, files in groupby(paths or orphans(store), _run_of):
            for count, (path, batch) in enumerate(_until_damaged(files), 1):
                ready[path] = batch
                if count % _FILES_PER_COMMIT == 0:
                    commit()
            # Between runs, or a part of one would read as interrupted meanwhile.
            if len(ready) >= _FILES_PER_COMMIT:
                commit()
                yield
        if ready:
            commit()


def _until_damaged(files: Iterable[Path]) -> Iterator[tuple[Path, Batch]]:
    """A damaged file holds back only the rest of its run."""
    for path in files:
        try:
            yield path, load_orphan(path)
        except StoreError as error:
            # If it is gone, another process has just adopted it.
            if path.exists():
                if getattr(error.__cause__, "errno", None) in (errno.EMFILE, errno.ENFILE):
                    raise
                logger.warning("Spooled records are still waiting: %s", error)
                return


def load_orphan(path: Path) -> Batch:
    """Checked throughout, since it may have lain through a power cut."""
    batch = _load(path)
    try:
        numbers = [record.seq for record in decode_records(batch.data)]
    except StoreError:
        numbers = None
    if (
        path.name != _file_name(batch)
        or numbers != list(range(batch.first_seq, batch.first_seq + len(numbers or ())))
        or batch.last_seq != batch.first_seq + len(numbers) - 1
        or not all(0 <= n < 2**63 for n in (batch.time, batch.run.started_at, batch.last_seq))
        or any(content_hash(data) != digest for digest, data in batch.blobs.items())
    ):
        raise StoreError(f"The spooled records in {path} are damaged.")
    return batch


def discard_orphans(store: Store, run_id: str) -> None:
    """Remove what was spooled for a run, unless a live writer still counts on those files."""
    if store.spool_folder is None:
        return
    # Listed first: a writer that comes later makes files that are not in the list.
    paths = list(store.spool_folder.glob(f"{run_id}.*"))
    if paths and not store.is_spool_claimed(run_id):
        for path in paths:
            path.unlink(missing_ok=True)


def rewrite_spool(store: Store, rewriter: Rewriter) -> None:
    """Also the files of live writers, which read them only when they store them."""
    if (folder := store.spool_folder) is None:
        return
    with store_errors(f"rewrite the spool {folder}"):
        for path in folder.glob("*.partial"):
            if not store.is_spool_claimed(_run_of(path)):
                path.unlink(missing_ok=True)
        for path in sorted(folder.glob(f"*{_SUFFIX}")):
            try:
                batch = _load(path)
            except StoreError:
                if path.exists():
                    raise
                continue
            blobs = batch.blobs.copy()
            for old, replacements in rewriter.blobs(batch.blobs, batch.blobs.get):
                del blobs[old]
                blobs.update(replacements)
            run = replace(batch.run, name=rewriter.text(batch.run.name))
            rewritten = replace(batch, run=run, data=rewriter.records(batch.data), blobs=blobs)
            if rewritten != batch:
                spool(rewritten, folder)


def _file_name(batch: Batch) -> str:
    kind = 0 if batch.finishes else 2 if batch.is_heartbeat else 1
    return f"{batch.run.id}.{batch.first_seq:015}.{kind}{_SUFFIX}"


def _file_names(folder: Path, prefix: str = "") -> list[str]:
    """Names, since there may be very many and a `Path` takes several times the memory."""
    try:
        names = os.listdir(folder)  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(name for name in names if name.startswith(prefix) and name.endswith(_SUFFIX))


def _run_of(path: Path) -> str:
    return path.name.partition(".")[0]


def _load_if_there(path: Path) -> Batch | None:
    try:
        return _load(path)
    except StoreError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            return None
        raise


def _load(path: Path) -> Batch:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=Batch)
    except (OSError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StoreError(f"Can't read the spooled records in {path}: {error}") from error
