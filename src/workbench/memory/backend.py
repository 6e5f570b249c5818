"""What a memory needs of the database that holds it. All the logic lies above this.

Statements are SQLite's. Another database respells the few words that it lacks.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from workbench.db.sql import Row, Sql

if TYPE_CHECKING:
    from workbench.memory.catalog import Catalog
    from workbench.memory.conditions import Conditions
    from workbench.memory.ranking import Cosines, Integers


class MemorySession(ABC):
    """One connection, which one job at a time has to itself."""

    sql: Sql
    derived_columns: Mapping[str, Sequence[str]] = {}
    """By table, the columns that a write also has to set. The session supplies their values."""

    @cached_property
    def catalog(self) -> Catalog:
        # NumPy is slow to load, and a workbench that never recalls doesn't need it.
        from workbench.memory.catalog import Catalog

        return Catalog()

    def rows(self, sql: str, parameters: Row | None = None) -> list[Row]:
        return self.sql.rows(sql, **parameters or {})

    def for_each(self, sql: str, rows: Sequence[Row]) -> None:
        self.sql.for_each(sql, rows)

    def transaction(self, *, write: bool = True) -> AbstractContextManager[object]:
        return self.sql.transaction(write=write)

    @abstractmethod
    def holders(self, words: list[str]) -> list[str | None]:
        """For each word, the `seq` of the entries that hold its stem, joined by commas."""

    def cosines(
        self, conditions: Conditions, model: str, direction: Cosines
    ) -> tuple[Integers, Cosines] | None:
        """By ascending `seq`. None if the database can't compare vectors itself."""
        return None

    @abstractmethod
    def resume_numbering(self) -> None:
        """After entries were inserted with their `seq`."""

    @abstractmethod
    def compact(self) -> None:
        """Leave no trace of deleted rows."""


class MemoryBackend(Protocol):
    @property
    def shown(self) -> str:
        """Where it is, without any password."""

    @property
    def location(self) -> Path | str | None:
        """A file, a URL with its password, or None in RAM."""

    def exists(self) -> bool: ...

    def session(self, *, durable: bool | None) -> AbstractContextManager[MemorySession]:
        """Opens and migrates if need be. Failures inside it raise `MemoryStoreError`.

        What is written and not `durable` outlives a crash of the process, but perhaps not a power
        cut. None is for reading only.
        """

    def close(self) -> None:
        """A later session opens it again."""
