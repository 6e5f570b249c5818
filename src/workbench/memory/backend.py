"""What a memory needs of the database that holds it. All the logic lies above this.

Statements are SQLite's, with `:name` parameters and `IN :name` for a list. Another database
respells the few words that it lacks.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from workbench.memory.catalog import Catalog
    from workbench.memory.conditions import Conditions
    from workbench.memory.ranking import Cosines, Integers

Row = Mapping[str, Any]


class Session(ABC):
    """One connection, which one job at a time has to itself."""

    derived_columns: Mapping[str, Sequence[str]] = {}
    """By table, the columns that a write also has to set. The session supplies their values."""

    @cached_property
    def catalog(self) -> Catalog:
        # NumPy is slow to load, and a workbench that never recalls doesn't need it.
        from workbench.memory.catalog import Catalog

        return Catalog()

    @abstractmethod
    def rows(self, sql: str, parameters: Row | None = None) -> list[Row]: ...

    @abstractmethod
    def for_each(self, sql: str, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def transaction(self, *, write: bool = True) -> AbstractContextManager[object]:
        """A writing one excludes all other writers. A reading one sees one state."""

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


class Backend(Protocol):
    @property
    def shown(self) -> str:
        """Where it is, without any password."""

    @property
    def location(self) -> Path | str | None:
        """A file, a URL with its password, or None in RAM."""

    def exists(self) -> bool: ...

    def session(self, *, durable: bool | None) -> AbstractContextManager[Session]:
        """Opens and migrates if need be. Failures inside it raise `MemoryStoreError`.

        What is written and not `durable` outlives a crash of the process, but perhaps not a power
        cut. None is for reading only.
        """

    def close(self) -> None:
        """A later session opens it again."""
