"""Makes changes to a memory as a run recorded them, without recording them again."""

from collections.abc import Iterable
from datetime import datetime

import msgspec

from workbench.journal.records import MemoryForgotten, MemoryItem, MemoryRecalled, MemoryStored
from workbench.memory import changes
from workbench.memory.backend import MemorySession
from workbench.memory.local import LocalMemoryStore
from workbench.memory.models import MemoryEntry
from workbench.memory.rows import to_microseconds, to_row

MemoryChange = MemoryStored | MemoryForgotten | MemoryRecalled


def entry_of(item: MemoryItem) -> MemoryEntry:
    return MemoryEntry.model_validate(msgspec.structs.asdict(item))


def restore(store: LocalMemoryStore, recorded: Iterable[MemoryChange]) -> None:
    store.database.submit(lambda db: _apply_all(db, recorded)).result()


def _apply_all(session: MemorySession, recorded: Iterable[MemoryChange]) -> None:
    for change in recorded:
        if isinstance(change, MemoryForgotten):
            changes.forget(session, change.entry_id)
        elif isinstance(change, MemoryRecalled):
            for hit in change.hits:
                moment = to_microseconds(datetime.fromisoformat(hit.last_accessed))
                session.rows(
                    "UPDATE entries SET access_count = :count, last_accessed = :at WHERE id = :id",
                    {"count": hit.access_count, "at": moment, "id": hit.id},
                )
        else:
            changes.insert(session, to_row(entry_of(change.entry)))
