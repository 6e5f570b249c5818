"""Copies runs from one store to another, as they are, with their scores and notes."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from workbench.db.errors import ServerAwayError, StoreError, retry_while_busy
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.batch import Batch, RunHeader, decode_records, size_of
from workbench.journal.checking import Progress
from workbench.journal.parts import in_parts
from workbench.journal.reader import Reader
from workbench.journal.spool import adopt_orphans
from workbench.journal.stores.base import RunInfo, Store
from workbench.util.registry import Registry
from workbench.values.limits import MIB

_COMMIT_BYTES = 4 * MIB

Fate = Literal["copied", "present", "running", "deleted"]
"""`running` is in either store, and `deleted` in the target."""


class Copier(NamedTuple):
    copy: Callable[[Path | str, Path | str, Callable[[int, int], object]], int]
    """From one place to another, with progress. Returns how many items both now have."""
    place: Callable[[Path | str], Path | str]
    sentence: str


copiers = Registry[str, Copier]("copying")
"""Of the other parts of a store, by what they count."""


@dataclass
class CopiedRuns:
    runs: Counter[Fate] = field(default_factory=Counter)
    annotations: int = 0
    problems: list[str] = field(default_factory=list)


def copy_runs(source: Store, target: Store, progress: Progress) -> CopiedRuns:
    """A run that can't be copied does not stop the others. A repeat adds only what is missing."""
    adopt_orphans(source)
    # In this order, so that the blobs of all that is listed are known.
    runs, footprint = source.runs(), source.footprint()
    theirs, ours = (AnnotationStore(Reader(store)) for store in (source, target))
    copied = CopiedRuns()
    for run in progress(runs[::-1], "Copying runs"):
        try:
            fate = _copy_run(source, target, run, footprint.needed_by(run.id))
            copied.runs[fate] += 1
            if fate in ("copied", "present") and (annotations := theirs.of(run.id)):
                copied.annotations += ours.merge(run.id, annotations)
        except ServerAwayError:
            raise
        except StoreError as error:
            copied.problems.append(f"Run {run.id}: {error}")
    return copied


def _copy_run(source: Store, target: Store, run: RunInfo, digests: list[str]) -> Fate:
    there = target.info(run.id)
    if run.status == "running" or (there and there.status == "running"):
        return "running"
    if there and there.status == "finished" and there.last_seq >= run.last_seq:
        return "present"
    if there:
        both = (store.segments(run.id, -1, run.last_seq) for store in (source, target))
        if any(theirs != ours for theirs, ours in zip(*both, strict=False)):
            raise StoreError("the target has other records under its id.")
        if run.status == "interrupted" and there.last_seq >= max(run.last_seq, 1):
            return "present"
    target.claim(run.id)
    try:
        held = retry_while_busy(lambda: target.hold(run.id, digests)) if digests else set()
        missing = [digest for digest in digests if digest not in held]
        for batches in in_parts(_batches(source, run, missing), size_of, _COMMIT_BYTES):
            retry_while_busy(lambda: target.append(batches))  # noqa: B023
            if target.info(run.id) is None:
                return "deleted"
    finally:
        target.release(run.id)
    return "copied"


def _batches(source: Store, run: RunInfo, digests: list[str]) -> Iterator[Batch]:
    """Blobs first and the finish last, so that a copy that is cut short is an interrupted run."""
    header = RunHeader(run.id, run.name, run.origin, run.started_at)
    for digest in digests:
        if (blob := source.blob(digest)) is None:
            raise StoreError(f"its large value {digest} is missing.")
        yield Batch(header, 1, 0, run.started_at, b"", {digest: blob})
    last_seq = 0
    for data in source.segments(run.id, -1, run.last_seq):
        records = decode_records(data)
        last_seq = records[-1].seq
        yield Batch(header, records[0].seq, last_seq, records[-1].time, data, {})
    if last_seq < run.last_seq:
        raise StoreError(f"its records after {last_seq} are missing.")
    yield Batch(header, last_seq + 1, last_seq, run.alive_at, b"", {})
    if run.status == "finished":
        yield Batch(header, last_seq + 1, last_seq, run.updated_at, b"", {}, finishes=True)
