"""Deleting a run, with what is kept beside its records."""

from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.index_file import forget_run
from workbench.journal.reader import Reader
from workbench.journal.stores.base import Store


def delete_run(store: Store, run_id: str) -> None:
    store.delete(run_id)
    AnnotationStore(Reader(store)).forget(run_id)
    forget_run(store, run_id)
