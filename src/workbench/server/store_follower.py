"""Keeps open whichever store a target has now, and says when that is another."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from workbench.db.errors import NoStoreError
from workbench.errors import WorkbenchError
from workbench.journal.kernel_notes import Announcement
from workbench.journal.stores.base import Store
from workbench.journal.stores.open import open_store
from workbench.server.locating import Location, Locator
from workbench.server.messages import Source
from workbench.server.target import Target

_SECONDS_BETWEEN_CHECKS = 1.0


class StoreFollower(ABC):
    pause = 0.0
    wake: Callable[[], None] | None = None

    def __init__(self, target: Target) -> None:
        self.target = target
        self.announcement: Announcement | None = None
        self._locator = Locator(target)
        self._stamp: object = None
        self._check_at = 0.0
        self._source = Source()
        self._told: Source | None = None
        self._store: Store | None = None
        self._identity: object = None
        self._watched = False
        self._notified = False

    @abstractmethod
    def begin(self, store: Store) -> None:
        """Start afresh, as the panel does on each `Source`."""

    @abstractmethod
    def news(self, store: Store, *, thorough: bool) -> Iterator[object]:
        """`thorough` asks to look for what leaves no trace in the store, like a writer's death."""

    def hear_of_change(self) -> None:
        """Called from any thread, by a store that can tell."""
        self._notified = True

    def may_have_changed(self) -> bool:
        """Since the last call. Only a store that notifies can be left alone."""
        if self._watched and not self._notified:
            return False
        self._notified = False
        return True

    def poll(self) -> Iterator[bytes]:
        return map(msgspec.json.encode, self._poll())

    def close(self) -> None:
        if self._store:
            self._store.close()
        self._store = self._identity = None

    def _poll(self) -> Iterator[object]:
        stamp, now = self._locator.stamp(), time.monotonic()
        thorough = stamp != self._stamp or now >= self._check_at
        self.pause = 0.1
        try:
            if thorough:
                self._stamp, self._check_at = stamp, now + _SECONDS_BETWEEN_CHECKS
                self._move_to(self._locator.locate())
            # Only once it has proved readable, or a damaged store would flicker at each retry.
            for message in self.news(self._store, thorough=thorough) if self._store else ():
                yield from self._tell_source()
                yield message
        except (WorkbenchError, OSError) as error:
            self.close()
            self._source = Source(problem=str(error))
        yield from self._tell_source()

    def _tell_source(self) -> Iterator[Source]:
        if self._told != self._source:
            self._told = self._source
            yield self._source

    def _move_to(self, location: Location) -> None:
        said = self.announcement = location.announcement
        identity = location.identity()
        moved = identity != self._identity
        if moved:
            if self._store:
                self._told = None
            self.close()
            if identity:
                with suppress(NoStoreError):
                    self._store, self._identity = open_store(location.store, create=False), identity
                    self._watched = self._store.watch(self.hear_of_change)
        shown, root = self._store.shown if self._store else None, self.target.root
        if shown and isinstance(location.store, Path) and location.store.is_relative_to(root):
            shown = str(location.store.relative_to(root))
        source = Source(
            store=shown,
            announced=bool(said and said.store),
            in_ram=bool(said and said.in_ram),
        )
        if moved or source != self._source:
            self._source = source
            if self._store:
                self._notified = True
                self.begin(self._store)
