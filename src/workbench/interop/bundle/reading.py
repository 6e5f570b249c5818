"""Imports a bundle as a new run, which keeps its name, status, times and record numbers."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from workbench.db.errors import StoreError, retry_while_busy
from workbench.interop.bundle.archive import Archive, open_archive
from workbench.interop.bundle.intake import BundleImport
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import Annotation
from workbench.journal.batch import BATCH_RECORDS, Batch, RunHeader, encode_records
from workbench.journal.ids import new_run_id
from workbench.journal.journal import Journal
from workbench.journal.reader import Reader
from workbench.journal.records import Record
from workbench.values.snapshot import valid_text
from workbench.workspace.errors import WorkspaceError


def load_bundle(journal: Journal, file: Path) -> str:
    """Returns the new run's id. Raises `ValueError`, naming the cause, with nothing stored."""
    with open_archive(file, journal.limits.import_bytes) as archive:
        batches = list(_batches(archive, journal, valid_text(file.name)))
    store_annotated(journal, batches, archive.manifest.annotations)
    return batches[0].run.id


def store_annotated(into: Reader, batches: list[Batch], annotations: Sequence[Annotation]) -> None:
    run_id, beside = batches[0].run.id, AnnotationStore(into)
    # First, so that the run is never there without them.
    beside.add(run_id, *annotations)
    try:
        retry_while_busy(lambda: into.store.append(batches))
    except StoreError:
        beside.forget(run_id)
        raise


def _batches(archive: Archive, journal: Journal, origin: str) -> Iterator[Batch]:
    manifest, redactor = archive.manifest, journal.redactor
    name, origin = redactor.text(manifest.name), redactor.text(origin)
    run = RunHeader(new_run_id(), name, origin, manifest.started_at)
    intake = BundleImport(archive.blobs, set(manifest.purged), redactor, journal.limits)
    records = _records(archive, intake)
    first_seq = 0
    # The starting state is a batch of its own, as in a live run.
    while chunk := list(islice(records, BATCH_RECORDS if first_seq else 1)):
        blobs, intake.kept = intake.kept, {}
        data = encode_records(chunk, first_seq, redactor, blobs)
        yield Batch(run, first_seq, chunk[-1].seq, chunk[-1].time, data, blobs)
        first_seq += len(chunk)
    yield Batch(run, first_seq, first_seq - 1, manifest.alive_at, b"", {})
    if manifest.status == "finished":
        yield Batch(run, first_seq, first_seq - 1, manifest.updated_at, b"", {}, finishes=True)


def _records(archive: Archive, intake: BundleImport) -> Iterator[Record]:
    seq, last_seq = -1, archive.manifest.last_seq
    for seq, line in enumerate(archive.record_lines()):
        try:
            record = intake.take(line, seq)
        except (ValueError, WorkspaceError) as error:
            raise ValueError(f"record {seq:,} is not valid: {str(error)[:400]}.") from None
        yield record
    if seq != last_seq:
        raise ValueError(f"it holds {seq + 1:,} records, and its manifest says {last_seq + 1:,}.")
