"""Connects a memory store to a journal."""

from collections.abc import Callable
from functools import partial

from workbench.journal.journal import Journal
from workbench.journal.subscribers import tap
from workbench.memory.foreign import Witness
from workbench.memory.local import LocalMemoryStore
from workbench.memory.pages import Pages
from workbench.memory.protocol import MemoryStore
from workbench.memory.scopes import ScopedMemory


def record_memory(store: MemoryStore, journal: Journal) -> Callable[[], None]:
    """Record each change and recall, and give runs their starting memory.

    Returns what undoes this.
    """
    detach: Callable[[], None]
    if isinstance(store, LocalMemoryStore):
        on_disk = store.database.backend.location and journal.store.spool_folder
        stored = journal.store.blob if on_disk else None
        journal.sources.memory = partial(store.pages.keep, stored=stored)
        store.subscribers.attach(journal)
        detach = partial(store.subscribers.detach, journal)
    elif isinstance(store, ScopedMemory):
        journal.sources.memory = Pages(store.whole.database, store.name).keep
        detach = store.whole.outbox.listen(store.name, journal)
    else:
        witness = Witness.of(store)
        journal.sources.memory = witness.keep
        detach = tap(store, journal, witness.wrappers())

    def undo() -> None:
        detach()
        journal.sources.memory = None

    return undo
