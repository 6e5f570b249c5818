"""What ranking needs of every entry, held in arrays and brought up to date page by page."""

from collections import OrderedDict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.memory.backend import MemorySession
from workbench.memory.conditions import Conditions
from workbench.memory.ranking import REACH, Cosines, Integers, Slots
from workbench.memory.schema import PAGE_SIZE

_COLUMNS = ("seq", "place", "term_count", "created_at")
_FILTERS_CACHED = 32
_PAGES_WORTH_PATCHING = 16


def integers(text: str | None) -> Integers:
    """Reads what `group_concat` gives, which is several times faster than fetching rows."""
    return np.fromstring(text or "", dtype=np.int64, sep=",")


def positions(ascending: Integers, wanted: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    """Where each wanted value is, and whether it is there at all."""
    if not len(ascending):
        return np.zeros_like(wanted), np.zeros(len(wanted), dtype=bool)
    at = np.minimum(ascending.searchsorted(wanted), len(ascending) - 1)
    return at, ascending[at] == wanted


class EntrySelection:
    """The entries that pass one filter, in the order of `seq`."""

    def __init__(self, columns: Integers, revision: int) -> None:
        self.columns = columns
        self.revision = revision
        self.seq, self.place, self.length, self.created_at = columns

    @cached_property
    def slots(self) -> Slots:
        """The places, with every gap that is out of a neighbour's reach made short."""
        order = np.argsort(self.place, kind="stable")
        gaps = np.diff(self.place[order], prepend=-REACH - 1)
        slots = np.empty_like(order)
        slots[order] = np.cumsum(np.minimum(gaps, REACH + 1))
        return Slots(slots, int(slots.max(initial=0)) + REACH + 1)


@dataclass
class _Vectors:
    """Those of one model and length, at length 1, by page."""

    key: tuple[str, int]
    revision: int = 0
    pages: dict[int, tuple[Integers, NDArray[np.float32]]] = field(default_factory=dict)


class Catalog:
    """Belongs to one session, and is used only by the job that has it."""

    def __init__(self) -> None:
        self._selections: OrderedDict[Conditions, EntrySelection] = OrderedDict()
        self._vectors = _Vectors(("", 0))

    def select(self, session: MemorySession, conditions: Conditions) -> EntrySelection:
        selection = self._selections.pop(conditions, None)
        pages, revision = _revised_since(session, selection.revision if selection else 0)
        if selection is None or len(pages) > _PAGES_WORTH_PATCHING:
            selection = EntrySelection(_columns(session, conditions), revision)
        elif pages:
            columns = selection.columns
            for page in pages:
                start, stop = np.searchsorted(columns[0], _bounds(page))
                fresh = _columns(session, conditions, page)
                columns = np.hstack([columns[:, :start], fresh, columns[:, stop:]])
            selection = EntrySelection(columns, revision)
        self._selections[conditions] = selection
        if len(self._selections) > _FILTERS_CACHED:
            self._selections.popitem(last=False)
        return selection

    def cosines(
        self, session: MemorySession, conditions: Conditions, model: str, query: list[float]
    ) -> Cosines | None:
        """For each entry of the last `select`, or NaN if it has no vector of that model.

        None if none has.
        """
        selection, direction = self._selections[conditions], unit(np.array([query]))[0]
        found = session.cosines(conditions, model, direction)
        seqs, cosines = found or self._cosines_in_ram(session, selection, model, direction)
        if len(seqs) and not np.array_equal(seqs, selection.seq):
            at, there = positions(seqs, selection.seq)
            cosines = np.where(there, cosines[at], np.nan)
        return None if np.isnan(cosines).all() else cosines

    def _cosines_in_ram(
        self, session: MemorySession, selection: EntrySelection, model: str, direction: Cosines
    ) -> tuple[Integers, Cosines]:
        if self._vectors.key != (model, len(direction)):
            self._vectors = _Vectors((model, len(direction)))
        vectors = self._vectors
        pages, revision = _revised_since(session, vectors.revision)
        for page in pages:
            vectors.pages[page] = _vector_page(session, page, *vectors.key)
        vectors.revision = revision

        numbers = np.array(sorted(vectors.pages), dtype=np.int64)
        edges = np.searchsorted(selection.seq, np.stack(_bounds(numbers)))
        blocks = [vectors.pages[page] for page in numbers[edges[0] < edges[1]].tolist()]
        if not blocks:
            return selection.seq[:0], direction[:0]
        seqs = np.concatenate([seqs for seqs, _ in blocks])
        # On one thread, this takes half the time of `dot`.
        return seqs, np.concatenate([np.einsum("ij,j", matrix, direction) for _, matrix in blocks])


def _revised_since(session: MemorySession, revision: int) -> tuple[list[int], int]:
    """Read before the entries, so that a change in between is fetched again, not missed."""
    rows = session.rows("SELECT page, revision FROM pages WHERE revision > :n", {"n": revision})
    return [row["page"] for row in rows], max((row["revision"] for row in rows), default=revision)


def _columns(session: MemorySession, conditions: Conditions, page: int | None = None) -> Integers:
    within = "" if page is None else "AND seq >= :start AND seq < :stop"
    start, stop = _bounds(page or 0)
    listed = ", ".join(f"group_concat({name}) AS all_{name}" for name in _COLUMNS)
    [row] = session.rows(
        f"SELECT {listed} FROM entries WHERE {conditions.where} {within}",
        {**conditions.parameters, "start": start, "stop": stop},
    )
    columns = np.stack([integers(row[f"all_{name}"]) for name in _COLUMNS])
    return np.ascontiguousarray(columns[:, np.argsort(columns[0], kind="stable")])


def _vector_page(
    session: MemorySession, page: int, model: str, length: int
) -> tuple[Integers, NDArray[np.float32]]:
    start, stop = _bounds(page)
    rows = session.rows(
        """
        SELECT seq, vector FROM vectors
        WHERE seq >= :start AND seq < :stop AND model = :model AND dimensions = :length ORDER BY seq
        """,
        {"start": start, "stop": stop, "model": model, "length": length},
    )
    seqs = np.array([row["seq"] for row in rows], dtype=np.int64)
    matrix = np.array([unpacked(row["vector"], length) for row in rows])
    return seqs, unit(matrix.reshape(len(seqs), length))


def unpacked(vector: bytes, length: int) -> NDArray[Any]:
    return np.frombuffer(vector, f"<f{len(vector) // length}")


def _bounds(page: Any) -> tuple[Any, Any]:
    return page * PAGE_SIZE, (page + 1) * PAGE_SIZE


def unit(rows: NDArray[Any]) -> NDArray[np.float32]:
    with np.errstate(all="ignore"):  # A zero vector has no direction, and gives NaN.
        scaled: NDArray[Any] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return scaled.astype(np.float32, copy=False)
