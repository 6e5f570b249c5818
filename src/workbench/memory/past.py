"""A memory as a run had it: a copy in RAM, which is filled only when it is first used."""

import threading
from collections.abc import Callable, Iterable

from workbench.analysis.state import RunState
from workbench.journal.reader import Reader
from workbench.journal.records import Content, MemoryItem, MemoryStored
from workbench.journal.runlog import RunLog
from workbench.journal.subscribers import Subscribers
from workbench.memory.config import MemoryConfig
from workbench.memory.local import LocalMemoryStore
from workbench.memory.restoring import MemoryChange, restore


def memory_of(reader: Reader, state: RunState) -> dict[str, MemoryItem]:
    exact = state.memory.entries(reader.blob, exact=True)
    return {**state.memory.entries(reader.blob), **exact}


class MemoryCopy:
    def __init__(self, start: Callable[[], Iterable[MemoryItem]], subscribers: Subscribers) -> None:
        self._start = start
        self._subscribers = subscribers
        self._store: LocalMemoryStore | None = None
        self._waiting: list[MemoryChange] = []
        self._lock = threading.Lock()

    def apply(self, change: MemoryChange) -> None:
        """Make a change as it was recorded, without recording it."""
        with self._lock:
            self._waiting.append(change)

    def store(self, real: object = None) -> LocalMemoryStore:
        """It has no embedder, which might need the network."""
        with self._lock:
            if self._store is None:
                self._store = LocalMemoryStore(":memory:")
                self._store.subscribers = self._store.outbox.subscribers = self._subscribers
                self._waiting[:0] = [MemoryStored(item, time=0) for item in self._start()]
            if isinstance(config := getattr(real, "config", None), MemoryConfig):
                self._store.config = config
            if self._waiting:
                waiting, self._waiting = self._waiting, []
                restore(self._store, waiting)
            return self._store

    async def for_search(self, real: object) -> LocalMemoryStore:
        """The store, ranking as the real one does. Runs keep no vectors, so they are fetched."""
        store = self.store(real)
        if isinstance(real, LocalMemoryStore):
            await store.rank_like(real)
        return store

    def keep(self, log: RunLog) -> list[Content]:
        return self.store().pages.keep(log)
