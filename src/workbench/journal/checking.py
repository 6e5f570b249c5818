"""Reads every run and large value of a store, of any kind, and notes what is wrong with them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Protocol, TypeVar

from workbench.db.errors import StoreError
from workbench.errors import WorkbenchError
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.batch import decode_records
from workbench.journal.listings import with_members
from workbench.journal.payload import content_hash
from workbench.journal.reader import Reader
from workbench.journal.spool import load_orphan, orphans
from workbench.journal.stores.base import RunInfo, Store
from workbench.util.registry import Registry

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, items: Sequence[T], doing: str, /) -> Iterable[T]: ...


@dataclass
class Checked:
    """What a check found in one part of a store."""

    counts: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What is worth knowing, and is no damage."""
    skipped: bool = False

    def count(self, what: str, more: int = 1) -> None:
        self.counts[what] = self.counts.get(what, 0) + more

    @contextmanager
    def reading(self, what: str = "", unless: Callable[[], bool] = bool) -> Iterator[None]:
        """Note a failure as a problem, `unless` another process has just changed what was read."""
        try:
            yield
        # A damaged row can hold a value of any type in any column.
        except (WorkbenchError, ValueError, TypeError, OverflowError, AttributeError) as error:
            if not unless():
                self.problems.append(f"{what}: {error}" if what else str(error))


checks = Registry[str, Callable[[Path | str, Checked, Progress], None]]("checking")
"""Of the other parts of a store, by their names."""


def check_runs(store: Store, checked: Checked, progress: Progress) -> None:
    reader = Reader(store)
    for run in progress(store.runs(), "Reading runs"):
        _check_run(reader, run, checked)
    for path in orphans(store):
        with checked.reading(unless=lambda: not path.exists()):  # noqa: B023
            load_orphan(path)
            checked.count("spool files")


def _check_run(reader: Reader, run: RunInfo, checked: Checked) -> None:
    store = reader.store
    checked.count("runs")
    with checked.reading(f"Run {run.id}", unless=lambda: store.info(run.id) is None):
        # A writer that died may not have got to record 0.
        expected: tuple[int, ...] = (0,) if run.status == "finished" else (0, 1)
        segments = store.segments(run.id, -1, run.last_seq)
        for record in chain.from_iterable(map(decode_records, segments)):
            if record.seq not in expected:
                raise StoreError(f"record {record.seq} stands where {expected[-1]} should.")
            expected = (record.seq + 1,)
            checked.count("records")
        if expected[-1] <= run.last_seq:
            raise StoreError(f"the records from {expected[-1]} on are missing.")
        list(reader.read(run.id, until=0))  # With its listings.


def check_blobs(store: Store, checked: Checked, progress: Progress) -> None:
    users = _users(store)
    missing = []
    for digest in progress(list(users), "Reading large values"):
        with checked.reading(f"{digest}, of run {users[digest]}"):
            if (data := store.blob(digest)) is None:
                missing.append(digest)
            elif content_hash(data) != digest:
                raise StoreError("its content does not match its hash.")
            checked.count("blobs")
    # A prune or a purge may have taken some since.
    if missing:
        users = _users(store)
        checked.problems += [
            f"{h}, of run {users[h]}: it is missing." for h in missing if h in users
        ]


def _users(store: Store) -> dict[str, str]:
    """For each blob that is in use, one of the runs that use it."""
    footprint = store.footprint()
    users = {digest: run for run, digests in footprint.uses.items() for digest in digests}
    for listing in reversed(with_members(users, footprint.members)):
        users.update(dict.fromkeys(footprint.members.get(listing, ()), users[listing]))
    return users


def check_annotations(store: Store, checked: Checked) -> None:
    annotations = AnnotationStore(Reader(store))
    for run in store.runs():
        with checked.reading(f"Run {run.id}"):
            checked.count("annotations", len(annotations.of(run.id)))
