"""What waits on this machine for a server: one that is away, or one that was never there."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec
from platformdirs import user_data_path

from workbench.db.errors import store_errors
from workbench.journal.spool import adopting, orphans_in
from workbench.journal.stores.annotation_table import StoredAnnotation
from workbench.journal.stores.base import Store
from workbench.journal.stores.run_locks import RunLocks

logger = logging.getLogger(__name__)

# The number is the format's version: a list of `StoredAnnotation` as MessagePack.
ANNOTATIONS_SUFFIX = ".annotations1"
ADDRESS_FILE = "address"


def local_folders() -> Path:
    return user_data_path("workbench") / "stores"


def waiting_files(folder: Path) -> Iterator[Path]:
    """The spooled batches in one of those, less any whose writer is still there."""
    return orphans_in(folder / "spool", RunLocks(folder / "locks").is_claimed)


def bring_in(folder: Path, store: Store) -> None:
    for _ in adopting(store, waiting_files(folder)):
        pass
    deliver_annotations(folder, store.annotations.insert)


def deliver_annotations(folder: Path, insert: Callable[[Sequence[StoredAnnotation]], None]) -> None:
    for path in sorted(folder.glob(f"annotations/*{ANNOTATIONS_SUFFIX}")):
        try:
            rows = msgspec.msgpack.decode(path.read_bytes(), type=list[StoredAnnotation])
        except FileNotFoundError:
            continue
        except (OSError, ValueError) as error:
            logger.warning("Workbench: the scores in %s can't be read: %s", path, error)
            continue
        insert(rows)
        with store_errors(f"remove {path}"):
            path.unlink(missing_ok=True)
