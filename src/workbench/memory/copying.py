"""Copies a memory to another database: its entries, their order and neighbours, and vectors."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from itertools import zip_longest

from workbench.db.sql import Row
from workbench.journal.copying import Copier, copiers
from workbench.journal.stores.layout import memory_in
from workbench.memory.backend import MemorySession
from workbench.memory.changes import columns_of
from workbench.memory.database import backend_at
from workbench.memory.errors import MemoryStoreError
from workbench.memory.rows import STORED_COLUMNS

_ENTRIES_PER_STEP = 512
_COLUMNS = {
    "entries": ("seq", "place", *STORED_COLUMNS),
    "vectors": ("seq", "model", "dimensions", "vector"),
}


def copy_memory(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    progress: Callable[[int, int], object] | None = None,
) -> int:
    """Copy all of it or nothing, and return the number of entries. Each is a file or a URL.

    The target has to be empty, or equal to the source.
    """
    with ExitStack() as stack:
        origin, destination = (
            stack.enter_context(closing(backend_at(at))) for at in (source, target)
        )
        if not origin.exists():
            return 0
        reading = stack.enter_context(origin.session(durable=None))
        stack.enter_context(reading.transaction(write=False))
        if not (total := _count(reading)):
            return 0
        writing = stack.enter_context(destination.session(durable=True))
        stack.enter_context(writing.transaction())
        if _count(writing):
            if any(
                ours != theirs for ours, theirs in zip_longest(_steps(reading), _steps(writing))
            ):
                raise MemoryStoreError(
                    f"No entry was copied: {destination.shown} already has other entries."
                )
            return total
        done = 0
        for step in _steps(reading):
            for table, rows in step.items():
                names, values = columns_of(writing, table, *_COLUMNS[table])
                writing.for_each(f"INSERT INTO {table} ({names}) VALUES ({values})", rows)
            done += len(step["entries"])
            if progress:
                progress(done, total)
        writing.resume_numbering()
        return total


def _count(session: MemorySession) -> int:
    return int(session.rows("SELECT count(*) AS entries FROM entries")[0]["entries"])


def _steps(session: MemorySession) -> Iterator[dict[str, list[Row]]]:
    def select(table: str, rest: str, **bounds: int) -> list[Row]:
        sql = f"SELECT {', '.join(_COLUMNS[table])} FROM {table} WHERE seq > :after {rest}"
        return [dict(row) for row in session.rows(sql, bounds)]

    after = 0
    while entries := select("entries", f"ORDER BY seq LIMIT {_ENTRIES_PER_STEP}", after=after):
        vectors = select("vectors", "AND seq <= :last", after=after, last=entries[-1]["seq"])
        vectors.sort(key=lambda row: (row["seq"], row["model"]))
        yield {"entries": entries, "vectors": vectors}
        after = entries[-1]["seq"]


copiers.register("memories")(Copier(copy_memory, memory_in, "The memory is the same in both"))
