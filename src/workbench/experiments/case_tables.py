"""Finding the columns of cases, in a header as people write it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from workbench.experiments.errors import ExperimentError

MOST_CASES = 100_000
MOST_TITLE_ROWS = 20

Row = tuple[str, dict[Any, Any]]
"""Where it is, for errors, and its cells by column."""
Line = tuple[int, Sequence[Any]]
"""Its number, and its cells in order."""


@lru_cache(1024)
def folded(name: str) -> str:
    return re.sub(r"[\s\ufeff_-]+", " ", name).strip().casefold()


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def column_in(names: Iterable[Any], wanted: Any) -> Any:
    """The one that is spelled so, else but for letter case and spacing, else None."""
    if wanted in names:
        return wanted
    alike = [name for name in names if folded(str(name)) == folded(str(wanted))]
    if len(alike) > 1:
        raise ExperimentError(f"The columns {listed(alike)} could each be {wanted!r}")
    return alike[0] if alike else None


def listed(names: Iterable[Any], most: int = 30) -> str:
    shown = [repr(name)[:80] for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (" and more" if len(shown) > most else "")


def within_limit(items: Iterable[Any]) -> list[Any]:
    if len(taken := list(islice(items, MOST_CASES + 1))) > MOST_CASES:
        raise ExperimentError(f"There are more than {MOST_CASES:,} cases, which is the limit")
    return taken


@dataclass(frozen=True)
class Columns:
    """The names that the user gave."""

    id: str | None = None
    input: str | Sequence[str] | None = None
    expected: str | None = None

    @property
    def inputs(self) -> list[str]:
        if self.input is None:
            return ["input"]
        return [self.input] if isinstance(self.input, str | int) else list(self.input)

    def require(self, names: Iterable[Any]) -> None:
        named = [self.id, *self.inputs, self.expected]
        if missing := [n for n in named if n is not None and column_in(names, n) is None]:
            hint = " Name the one that the task gets with input=." if self.input is None else ""
            raise ExperimentError(
                f"There is no column {listed(missing)}. The columns are {listed(names)}.{hint}"
            )

    def matches(self, cells: Sequence[Any]) -> int:
        """How many of the columns these cells name. Without an input, they are no header."""
        names = {folded(cell[:200]) for cell in cells if isinstance(cell, str)}
        if names.isdisjoint(folded(str(name)) for name in self.inputs):
            return 0
        wanted = (self.id or "id", *self.inputs, self.expected or "expected")
        return sum(folded(str(name)) in names for name in wanted)


def filled(lines: Iterable[Line]) -> Iterator[Line]:
    return (line for line in lines if not all(map(is_blank, line[1])))


def find_header(top: Sequence[Line], columns: Columns) -> tuple[int, int]:
    """How well the likeliest header matches, and its place among these filled lines."""
    widths = [sum(not is_blank(cell) for cell in cells) for _, cells in top]
    # A title is narrower or set apart. Else a cell that says "input" could hide the rows above it.
    candidates = [
        (columns.matches(cells), place)
        for place, (number, cells) in enumerate(top)
        if not place or widths[place] > max(widths[:place]) or number > top[place - 1][0] + 1
    ]
    best = max(candidates, key=lambda candidate: candidate[0], default=(0, 0))
    return best if best[0] or not top else (0, widths.index(max(widths)))


def table_rows(lines: Iterable[Line], columns: Columns, *, ragged: bool) -> Iterator[Row]:
    """The rows under the header. In a `ragged` table, a row may stop short."""
    lines = filled(lines)
    if not (top := list(islice(lines, MOST_TITLE_ROWS + 1))):
        return
    place = find_header(top, columns)[1]
    header = top[place][1]
    width = max(at for at, cell in enumerate(header, 1) if not is_blank(cell))
    names = {at: str(cell).strip() for at, cell in enumerate(header) if not is_blank(cell)}
    columns.require(names.values())
    refuse_repeated_columns(names.values())
    for number, cells in chain(top[place + 1 :], lines):
        if (matches := columns.matches(cells)) and _spelled(cells) == _spelled(header):
            continue  # Of files that were joined.
        if matches > 1:
            raise ExperimentError(f"Row {number} is a second header, which differs from the first")
        if not all(map(is_blank, cells[width:])) or (len(cells) < width and not ragged):
            hint = "Name each column." if ragged else "Quote text with a separator or line break."
            raise ExperimentError(
                f"Row {number} has {len(cells)} cells, but the header has {width}. {hint}"
            )
        row = dict.fromkeys(names.values())
        for at, cell in enumerate(cells[:width]):
            if not is_blank(cell):
                row[names.get(at, f"column {at + 1}")] = cell
        yield with_input(f"Row {number}", row, columns)


def _spelled(cells: Sequence[Any]) -> list[str]:
    return [folded(str(cell)) for cell in cells]


def with_input(place: str, row: dict[Any, Any], columns: Columns) -> Row:
    """In a table, a row without one is a note, a total or a slip."""
    if all(row[column_in(row, name)] is None for name in columns.inputs):
        raise ExperimentError(f"{place} has nothing in {listed(columns.inputs)}")
    return place, row


def refuse_repeated_columns(names: Iterable[Any]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ExperimentError(f"More than one column is named {listed(repeated)}")
