"""Runs a memory's statements on PostgreSQL."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from workbench.db.errors import NewerFormatError, StoreError
from workbench.db.migrations import read_migrations
from workbench.db.postgres import PostgresDatabase
from workbench.db.postgres_sql import PostgresSql
from workbench.db.sql import Row
from workbench.memory.backend import MemorySession
from workbench.memory.conditions import Conditions
from workbench.memory.errors import MemoryStoreError
from workbench.memory.postgres.derived import DERIVED, MOST_DIMENSIONS, Stemmer

if TYPE_CHECKING:
    from workbench.memory.ranking import Cosines, Integers

_MIGRATIONS = read_migrations(__file__, "memory.sql")
_ROWS_PER_STEP = 1024
_RESPELLINGS = (
    (r"INSERT OR REPLACE", "INSERT"),
    (r"group_concat\((\w+)\)", r"string_agg(\1::text, ',')"),
    (r"instr\(", "strpos("),
    (r"fold\((\w+)\)", r"folded_\1"),
    (r"includes\(metadata, :metadata\)", "metadata_pairs @> :metadata_pairs"),
    (r":direction\b", "CAST(:direction AS real[])"),
)
_HOLDERS = """
    SELECT (SELECT group_concat(seq) FROM entries WHERE stems @> ARRAY[stem]) AS holders
    FROM unnest(CAST(:wanted AS text[])) WITH ORDINALITY AS wanted (stem, number) ORDER BY number
"""


class PostgresSession(MemorySession):
    def __init__(self, sql: PostgresSql) -> None:
        self.sql, self.connection = sql, sql.connection
        self.durable = True
        self.derived_columns = {
            "entries": ["stems", *(name for name in DERIVED if name != "direction")],
            "vectors": ["direction"],
        }
        self._lock_key = sql.lock_key
        self._stemmer = Stemmer()
        # The planner takes the word index for slow while rows are few, and keeps that plan.
        # Compiling costs more than any of these statements.
        self.connection.execute("SET enable_seqscan = off; SET jit = off")

    def rows(self, sql: str, parameters: Row | None = None) -> list[Row]:
        [completed] = self._completed(sql := _respelled(sql), [parameters or {}])
        return super().rows(sql, completed)

    def for_each(self, sql: str, rows: Sequence[Row]) -> None:
        sql = _respelled(sql)
        for start in range(0, len(rows), _ROWS_PER_STEP):
            step = self._completed(sql, rows[start : start + _ROWS_PER_STEP])
            self.sql.for_each(sql, step)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        with self.sql.transaction(write=write):
            if write and not self.durable:
                self.connection.execute("SET LOCAL synchronous_commit = off")
            yield

    def holders(self, words: list[str]) -> list[str | None]:
        wanted = [stems[0] if stems else "" for stems in self._stemmer.stems(words)]
        return [row["holders"] for row in self.rows(_HOLDERS, {"wanted": wanted})]

    def cosines(
        self, conditions: Conditions, model: str, direction: Cosines
    ) -> tuple[Integers, Cosines] | None:
        from workbench.memory.postgres import pgvector

        usable = len(direction) <= MOST_DIMENSIONS and math.isfinite(direction.sum())
        if not usable or (schema := self._pgvector) is None:
            return None
        [values] = self._completed(where := _respelled(conditions.where), [conditions.parameters])
        return pgvector.cosines(self.sql, schema, where, values, model, direction)

    def resume_numbering(self) -> None:
        self.rows("SELECT setval(pg_get_serial_sequence('entries', 'seq'), max(seq)) FROM entries")

    def compact(self) -> None:
        self.connection.execute("VACUUM FULL entries, vectors")

    @cached_property
    def _pgvector(self) -> str | None:
        from workbench.memory.postgres import pgvector

        return pgvector.enable(self.connection, self._lock_key)

    def _completed(self, sql: str, rows: Sequence[Row]) -> list[Row]:
        """With the derived values that the statement names."""
        needed = {name: derive for name, derive in DERIVED.items() if f":{name}" in sql}
        completed = [{**row, **{n: derive(row) for n, derive in needed.items()}} for row in rows]
        if ":stems" in sql:
            stems = self._stemmer.stems([row["terms"] for row in rows])
            return [{**row, "stems": own} for row, own in zip(completed, stems, strict=True)]
        return list(completed)


class PostgresBackend:
    def __init__(self, url: str) -> None:
        self._database = PostgresDatabase(url, "memory", _MIGRATIONS, waits=True)
        self._session: PostgresSession | None = None
        self.location = url
        self.shown = self._database.shown

    def exists(self) -> bool:
        with _as_memory_error():
            return self._database.exists()

    @contextmanager
    def session(self, *, durable: bool | None) -> Iterator[MemorySession]:
        with _as_memory_error(), self._database.use("use the memory") as sql:
            # What was cached may not hold after a restart: the server may be another one.
            if self._session is None or self._session.connection is not sql.connection:
                self._session = PostgresSession(sql)
            self._session.durable = durable is not False
            yield self._session

    def close(self) -> None:
        self._session = None
        self._database.close()


@contextmanager
def _as_memory_error() -> Iterator[None]:
    try:
        yield
    except NewerFormatError:
        raise
    except StoreError as error:
        raise MemoryStoreError(str(error)) from error


@lru_cache(256)
def _respelled(sql: str) -> str:
    for sqlite, postgres in _RESPELLINGS:
        sql = re.sub(sqlite, postgres, sql)
    return sql
