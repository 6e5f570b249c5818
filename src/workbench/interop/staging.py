"""Imports a file into a store that is opened, or made, only once all of the file has been read."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from workbench.interop.bundle.reading import store_annotated
from workbench.interop.load import load
from workbench.interop.progress import Progress
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.batch import Batch, RunHeader
from workbench.journal.journal import Journal
from workbench.journal.reader import Reader
from workbench.journal.stores.base import Store
from workbench.journal.stores.ram import RamStore
from workbench.values.limits import DEFAULT_LIMITS, Limits
from workbench.values.redaction import DEFAULT_REDACTOR, Redactor


class _Staging(RamStore):
    def __init__(self) -> None:
        super().__init__()
        self.batches: list[Batch] = []

    def append(self, batches: Sequence[Batch]) -> None:
        self.batches += batches


def load_into(
    open_target: Callable[[], Store],
    file: Path,
    progress: Progress,
    redactor: Redactor = DEFAULT_REDACTOR,
    limits: Limits = DEFAULT_LIMITS,
) -> RunHeader:
    staging = _Staging()
    with closing(Journal(staging, redactor=redactor, limits=limits)) as journal:
        run_id = load(journal, file, progress=progress)
    store_annotated(Reader(open_target()), staging.batches, AnnotationStore(journal).of(run_id))
    return staging.batches[0].run
