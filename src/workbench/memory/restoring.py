"""Makes changes to a memory as a run recorded them, without recording them again."""

from collections.abc import Iterable
from datetime import datetime

import msgspec
from aiosqlite import Connection

from workbench.journal.records import MemoryForgotten, MemoryItem, MemoryRecalled, MemoryStored
from workbench.memory import changes
from workbench.memory.local import LocalMemoryStore
from workbench.memory.models import MemoryEntry
from workbench.memory.rows import to_microseconds, to_row

MemoryChange = MemoryStored | MemoryForgotten | MemoryRecalled


def entry_of(item: MemoryItem) -> MemoryEntry:
    return MemoryEntry.model_validate(msgspec.structs.asdict(item))


def restore(store: LocalMemoryStore, recorded: Iterable[MemoryChange]) -> None:
    store._database.submit(lambda db: _apply_all(db, recorded)).result()


async def _apply_all(connection: Connection, recorded: Iterable[MemoryChange]) -> None:
    for change in recorded:
        if isinstance(change, MemoryForgotten):
            await changes.forget(connection, change.entry_id)
        elif isinstance(change, MemoryRecalled):
            for hit in change.hits:
                moment = to_microseconds(datetime.fromisoformat(hit.last_accessed))
                await connection.execute_fetchall(
                    "UPDATE entries SET access_count = ?, last_accessed = ? WHERE id = ?",
                    (hit.access_count, moment, hit.id),
                )
        else:
            await changes._insert(connection, to_row(entry_of(change.entry)))
