"""Batches that wait in local files while their store is locked, slow or failing."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import msgspec
from msgspec.structs import replace

from workbench.journal.batch import Batch, decode_records
from workbench.journal.errors import StoreError
from workbench.journal.payload import content_hash
from workbench.journal.stores.base import Rewriter, Store
from workbench.journal.stores.connection import store_errors
from workbench.permissions import make_private_folder, write_private

logger = logging.getLogger(__name__)

# The number is the format's version: a `Batch` as MessagePack.
_SUFFIX = ".batch1"


@dataclass(frozen=True)
class Spooled:
    """What stays in RAM of a spooled batch."""

    path: Path
    last_seq: int
    finishes: bool
    blobs: frozenset[str]

    def load(self) -> Batch:
        return _load(self.path)


def spool(batch: Batch, folder: Path) -> Spooled:
    make_private_folder(folder)
    path = folder / _file_name(batch)
    partial = path.with_suffix(".partial")
    try:
        write_private(partial, msgspec.msgpack.encode(batch))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return Spooled(path, batch.last_seq, batch.finishes, frozenset(batch.blobs))


def sync_spool(folder: Path, run_id: str) -> None:
    """For a writer that leaves its files behind, so that they outlast a power cut."""
    for path in folder.glob(f"{run_id}.*{_SUFFIX}"):
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def orphans(store: Store) -> Iterator[Path]:
    """What writers that are now gone had spooled, each run's files in order."""
    paths = sorted(store.spool_folder.glob(f"*{_SUFFIX}")) if store.spool_folder else []
    for run_id, files in groupby(paths, _run_of):
        if not store.is_spool_claimed(run_id):
            yield from files


def adopt_orphans(store: Store) -> None:
    """What can't be stored stays for later. A damaged file holds back only the rest of its run."""
    for _, files in groupby(orphans(store), _run_of):
        for path in files:
            batch = None
            try:
                batch = load_orphan(path)
                store.append([batch])
                path.unlink(missing_ok=True)
            except (StoreError, OSError) as error:
                # If it is gone, another process has just adopted it.
                if path.exists():
                    logger.warning("Spooled records are still waiting: %s", error)
                    if batch is None:
                        break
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
            blobs = dict(rewriter.blob(*blob) for blob in batch.blobs.items())
            run = replace(batch.run, name=rewriter.text(batch.run.name))
            rewritten = replace(batch, run=run, data=rewriter.records(batch.data), blobs=blobs)
            if rewritten != batch:
                spool(rewritten, folder)


def _file_name(batch: Batch) -> str:
    return f"{batch.run.id}.{batch.first_seq:015}.{int(not batch.finishes)}{_SUFFIX}"


def _run_of(path: Path) -> str:
    return path.name.partition(".")[0]


def _load(path: Path) -> Batch:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=Batch)
    except (OSError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise StoreError(f"Can't read the spooled records in {path}: {error}") from error
