"""One user's or one project's part of a memory."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from workbench.memory.errors import MemoryStoreError, no_such_entry
from workbench.memory.finder import checked_filter
from workbench.memory.matches import MemoryExplanation, MemoryMatch
from workbench.memory.models import MemoryEntry, MemoryFilter, MemoryType
from workbench.memory.purging import PurgeReport
from workbench.memory.rows import check_is_entry

if TYPE_CHECKING:
    from workbench.memory.local import LocalMemoryStore


class ScopedMemory:
    """A `MemoryStore` that sees and changes only the entries of one scope.

    Its methods are those of `LocalMemoryStore`. To it, another scope's id is an unknown id.
    """

    def __init__(self, whole: LocalMemoryStore, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"A scope's name must be a str, not {type(name).__name__}")
        self.whole = whole
        self._name = name

    @property
    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"{self.whole!r}.scope({self.name!r})"

    async def store(self, entry: MemoryEntry) -> str:
        return await self.whole.store(self._inside(entry))

    async def store_many(self, entries: Iterable[MemoryEntry]) -> list[str]:
        return await self.whole.store_many([self._inside(entry) for entry in entries])

    async def recall(
        self, query: str, *, k: int = 5, filters: MemoryFilter | None = None
    ) -> list[MemoryEntry]:
        return await self.whole.recall(query, k=k, filters=self._narrowed(filters))

    async def search(
        self, query: str, *, k: int = 5, filters: MemoryFilter | None = None
    ) -> list[MemoryMatch]:
        return await self.whole.search(query, k=k, filters=self._narrowed(filters))

    async def explain(
        self, entry_id: str, query: str, *, k: int = 5, filters: MemoryFilter | None = None
    ) -> MemoryExplanation:
        if not await self.get(entry_id):
            raise no_such_entry(entry_id)
        return await self.whole.explain(entry_id, query, k=k, filters=self._narrowed(filters))

    async def get(self, entry_id: str) -> MemoryEntry | None:
        entry = await self.whole.get(entry_id)
        return entry if entry and entry.scope == self.name else None

    async def edit(self, entry_id: str, **fields: Any) -> MemoryEntry:
        if not await self.get(entry_id):
            raise no_such_entry(entry_id)
        return await self.whole.edit(entry_id, **fields)

    async def forget(self, entry_id: str) -> None:
        if await self.get(entry_id):
            await self.whole.forget(entry_id)

    async def forget_where(self, filters: MemoryFilter) -> int:
        return await self.whole.forget_where(self._narrowed(filters))

    async def purge(self, *entry_ids: str) -> PurgeReport:
        report = await self.whole.purge(*entry_ids, scope=self.name)
        return replace(report, quoted_by=await self._own(report.quoted_by))

    async def export_file(
        self, path: str | PathLike[str], *, filters: MemoryFilter | None = None, redact: bool = True
    ) -> int:
        return await self.whole.export_file(path, filters=self._narrowed(filters), redact=redact)

    async def import_file(self, path: str | PathLike[str]) -> int:
        return await self.whole.import_file(path, scope=self.name)

    async def update_reliability(self, entry_id: str, *, success: bool) -> None:
        if await self.get(entry_id):
            await self.whole.update_reliability(entry_id, success=success)

    async def count(self, *, filters: MemoryFilter | None = None) -> int:
        return await self.whole.count(filters=self._narrowed(filters))

    async def list_recent(
        self,
        *,
        memory_type: MemoryType | None = None,
        limit: int = 50,
        filters: MemoryFilter | None = None,
    ) -> list[MemoryEntry]:
        narrowed = self._narrowed(filters)
        return await self.whole.list_recent(memory_type=memory_type, limit=limit, filters=narrowed)

    async def _own(self, entry_ids: Iterable[str]) -> list[str]:
        return [entry_id for entry_id in entry_ids if await self.get(entry_id)]

    def _inside(self, entry: MemoryEntry) -> MemoryEntry:
        check_is_entry(entry)
        self._check_is_own(entry.scope or None)
        return entry.model_copy(update={"scope": self.name})

    def _narrowed(self, filters: MemoryFilter | None) -> MemoryFilter:
        narrowed = checked_filter(filters)
        self._check_is_own(narrowed.scope)
        narrowed.scope = self.name
        return narrowed

    def _check_is_own(self, scope: str | None) -> None:
        if scope not in (None, self.name):
            raise MemoryStoreError(f"The scope {self.name!r} can't reach the scope {scope!r}.")
