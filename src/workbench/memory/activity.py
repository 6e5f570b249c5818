"""What a store did, and how each such thing becomes a journal record."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from workbench.journal.context import current_span_id
from workbench.journal.records import (
    MemoryForgotten,
    MemoryItem,
    MemoryRecalled,
    MemoryStored,
    RecallHit,
)
from workbench.journal.subscribers import Subscribers
from workbench.memory.matches import MemoryMatch
from workbench.memory.models import MemoryEntry, MemoryFilter
from workbench.memory.search import Ranking
from workbench.values.snapshot import snapshot_mapping, valid_text

ForgetReason = Literal["forget", "reliability", "expired", "purge"]


def to_item(entry: MemoryEntry) -> MemoryItem:
    structured = entry.structured_content
    return MemoryItem(
        id=valid_text(entry.id),
        content=valid_text(entry.content),
        memory_type=entry.memory_type,
        source_agent=valid_text(entry.source_agent),
        confidence=entry.confidence,
        reliability_score=entry.reliability_score,
        created_at=entry.created_at.isoformat(),
        last_accessed=entry.last_accessed.isoformat(),
        access_count=entry.access_count,
        structured_content=None if structured is None else snapshot_mapping(structured),
        metadata=snapshot_mapping(entry.metadata),
        scope=valid_text(entry.scope),
    )


@dataclass(frozen=True, kw_only=True)
class _Timed:
    time: int = field(default_factory=time.time_ns)


@dataclass(frozen=True)
class EntryStored(_Timed):
    entry: MemoryEntry
    reason: Literal["store", "reliability", "edit"] = "store"

    @property
    def scope(self) -> str:
        return self.entry.scope

    def record(self, subscribers: Subscribers) -> None:
        subscribers.record_change(
            lambda _: MemoryStored(
                time=self.time,
                span=current_span_id(),
                entry=to_item(self.entry),
                reason=self.reason,
            )
        )


@dataclass(frozen=True)
class Discovered(_Timed):
    """An entry that was there already, so no span stored it."""

    item: MemoryItem

    def record(self, subscribers: Subscribers) -> None:
        subscribers.record_change(
            lambda _: MemoryStored(time=self.time, entry=self.item, external=True)
        )


@dataclass(frozen=True)
class Forgotten(_Timed):
    entry_id: str
    reason: ForgetReason = "forget"
    scope: str = ""

    def record(self, subscribers: Subscribers) -> None:
        subscribers.record_change(
            lambda _: MemoryForgotten(
                time=self.time,
                span=current_span_id(),
                entry_id=valid_text(self.entry_id),
                reason=self.reason,
            )
        )


@dataclass(frozen=True)
class Recalled(_Timed):
    query: str
    k: int
    filters: MemoryFilter | None
    hits: Sequence[MemoryMatch]
    near_misses: Sequence[MemoryMatch] = ()
    ranking: Ranking = field(default_factory=lambda: Ranking([]))

    @property
    def scope(self) -> str | None:
        return self.filters.scope if self.filters else None

    def record(self, subscribers: Subscribers) -> None:
        subscribers.record(
            lambda _: MemoryRecalled(
                time=self.time,
                span=current_span_id(),
                query=valid_text(self.query),
                k=int(self.k),
                filters=self._conditions(),
                hits=list(map(_hit, self.hits)),
                near_misses=list(map(_hit, self.near_misses)),
                words=self.ranking.words,
                searched=self.ranking.searched,
                model=self.ranking.model,
            )
        )

    def _conditions(self) -> dict[str, Any]:
        if self.filters is None:
            return {}
        return snapshot_mapping(self.filters.model_dump(exclude_none=True))


def _hit(match: MemoryMatch) -> RecallHit:
    entry = match.entry
    return RecallHit(
        id=valid_text(entry.id),
        content=valid_text(entry.content),
        memory_type=entry.memory_type,
        access_count=entry.access_count,
        last_accessed=entry.last_accessed.isoformat(),
        score=match.score,
        parts=match.parts,
    )


Activity = EntryStored | Forgotten | Recalled
