"""Recording a user's own memory store, from what passes through its methods.

Such a store may be tied to its owner's event loop, so it is called only from within its owner's
calls. A run starts from the entries seen so far, and learns of others as they turn up.
"""

import functools
import inspect
import logging
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Literal
from weakref import WeakValueDictionary

from msgspec.structs import replace

from workbench.journal.records import Content, MemoryItem
from workbench.journal.runlog import RunLog
from workbench.journal.subscribers import Subscribers, Wrapper
from workbench.memory.activity import Discovered, EntryStored, Forgotten, Recalled, to_item
from workbench.memory.matches import MemoryMatch
from workbench.memory.models import MemoryEntry
from workbench.memory.pages import page_of
from workbench.memory.schema import PAGE_SIZE
from workbench.util.forking import freed_in_child

logger = logging.getLogger(__name__)

Arguments = dict[str, Any]
Observe = Callable[[Subscribers, Arguments, Any], Awaitable[None]]

_MOST_LISTED = 500


class Witness:
    """What is known of one store. All the journals that record the store share it."""

    _by_store: ClassVar["WeakValueDictionary[int, Witness]"] = WeakValueDictionary()

    @classmethod
    def of(cls, store: object) -> "Witness":
        return cls._by_store.setdefault(id(store), cls(store))

    def __init__(self, store: Any) -> None:
        self._store = store
        self._known: dict[str, MemoryItem] = {}
        self._listed = False
        self._lock = freed_in_child(threading.Lock())

    def keep(self, log: RunLog) -> list[Content]:
        items = list(self._known.copy().values())
        starts = range(0, len(items), PAGE_SIZE)
        pages = (page_of(items[start : start + PAGE_SIZE], log.redactor) for start in starts)
        return [log.keep(page) for page in pages if page is not None]

    def wrappers(self) -> dict[str, Wrapper]:
        observers: dict[str, Observe] = {
            "store": self._stored,
            "recall": self._recalled,
            "forget": self._forgot,
            "update_reliability": self._decayed,
            "prune_expired": self._pruned,
        }
        return {
            name: functools.partial(self._wrap, observe)
            for name, observe in observers.items()
            if self._has(name)
        }

    def _has(self, name: str) -> bool:
        method = getattr(self._store, name, None)
        return callable(method) and any(
            map(inspect.iscoroutinefunction, (method, inspect.unwrap(method)))
        )

    def _wrap(self, observe: Observe, original: Any, subscribers: Subscribers) -> Any:
        @functools.wraps(original)
        async def recorded(*args: Any, **kwargs: Any) -> Any:
            if not subscribers:
                return await original(*args, **kwargs)
            subscribers.before_change()
            if not self._listed:
                self._listed = True
                with _harmless():
                    for entry in reversed(await self._list() or []):
                        self._discover(subscribers, to_item(entry))
            result = await original(*args, **kwargs)
            with _harmless():
                await observe(subscribers, _named(original, args, kwargs), result)
            return result

        return recorded

    async def _stored(self, subscribers: Subscribers, arguments: Arguments, result: Any) -> None:
        entry: MemoryEntry = arguments["first"]
        if isinstance(result, str) and result != entry.id:  # The store chose the id.
            entry = entry.model_copy(update={"id": result})
        self._put(subscribers, EntryStored(entry))

    async def _recalled(self, subscribers: Subscribers, arguments: Arguments, result: Any) -> None:
        # Anything but a list might be used up by reading it.
        entries = result if isinstance(result, list | tuple) else []
        for item in map(to_item, entries):
            self._discover(subscribers, item)
        hits = [MemoryMatch(entry, rank, None, None) for rank, entry in enumerate(entries, 1)]
        k = arguments.get("k") or len(hits)
        Recalled(arguments["first"], k, arguments.get("filters"), hits).record(subscribers)

    async def _forgot(self, subscribers: Subscribers, arguments: Arguments, _: Any) -> None:
        self._drop(subscribers, Forgotten(arguments["first"]))

    async def _decayed(self, subscribers: Subscribers, arguments: Arguments, _: Any) -> None:
        entry_id = arguments["first"]
        listed = await self._list()
        for entry in listed or []:
            if entry.id == entry_id and to_item(entry) != self._known.get(entry_id):
                self._put(subscribers, EntryStored(entry, "reliability"))
        await self._drop_missing(
            subscribers, {entry_id} & self._known.keys(), listed, "reliability"
        )

    async def _pruned(self, subscribers: Subscribers, _: Arguments, __: Any) -> None:
        known = set(self._known)
        await self._drop_missing(subscribers, known, await self._list(), "expired")

    async def _drop_missing(
        self,
        subscribers: Subscribers,
        candidates: set[str],
        listed: list[MemoryEntry] | None,
        reason: Literal["reliability", "expired"],
    ) -> None:
        """Only a complete listing proves that an entry is gone."""
        if listed is not None and len(listed) == await self._store.count():
            for entry_id in sorted(candidates - {entry.id for entry in listed}):
                self._drop(subscribers, Forgotten(entry_id, reason))

    async def _list(self) -> list[MemoryEntry] | None:
        if not self._has("list_recent"):
            return None
        return list(await self._store.list_recent(limit=_MOST_LISTED))

    def _discover(self, subscribers: Subscribers, item: MemoryItem) -> None:
        with self._lock:
            known, self._known[item.id] = self._known.get(item.id), item
            # The record of the recall itself carries the access fields.
            access = {"access_count": item.access_count, "last_accessed": item.last_accessed}
            if known is None or replace(known, **access) != item:
                Discovered(item).record(subscribers)

    def _put(self, subscribers: Subscribers, stored: EntryStored) -> None:
        item = to_item(stored.entry)
        with self._lock:
            self._known[item.id] = item
            stored.record(subscribers)

    def _drop(self, subscribers: Subscribers, forgotten: Forgotten) -> None:
        with self._lock:
            self._known.pop(forgotten.entry_id, None)
            forgotten.record(subscribers)


def _named(method: Any, args: tuple[Any, ...], kwargs: Arguments) -> Arguments:
    """The arguments by name, with defaults, and the first as "first" whatever it is called."""
    bound = inspect.signature(method).bind(*args, **kwargs)
    bound.apply_defaults()
    first = next(iter((*bound.args, *kwargs.values())), None)
    return {**bound.arguments, **kwargs, "first": first}


@contextmanager
def _harmless() -> Iterator[None]:
    try:
        yield
    except Exception:
        logger.warning("A call on the memory store could not be recorded", exc_info=True)
