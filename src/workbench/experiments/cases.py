"""The cases of an experiment, known by their content."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import msgspec

from workbench.experiments.case_files import JSON_LINES, MOST_BYTES, json_line, read_file
from workbench.experiments.case_rows import (
    cell_value,
    dataset_rows,
    frame_rows,
    is_instance,
    parts_of,
)
from workbench.experiments.case_tables import Columns, Row, folded, is_blank, listed, within_limit
from workbench.experiments.errors import ExperimentError
from workbench.util.syncing import atomic_write
from workbench.values.canonical import canonical
from workbench.values.limits import MIB

if TYPE_CHECKING:
    import pandas as pd

_HASH_LENGTH = 12
_sorted_json = msgspec.json.Encoder(order="sorted").encode


@dataclass(frozen=True)
class Case:
    """What a task gets, and what it should give.

    Args:
        id: Pairs the case with itself in another experiment.
        input: The task's argument.
        expected: For scorers to compare the output with.
        metadata: Anything else that is known of it.
    """

    id: str
    input: Any = field(hash=False)
    expected: Any = field(default=None, hash=False)
    metadata: dict[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if is_blank(id := cell_value(self.id)):
            raise ExperimentError("A case needs an id")
        plain = {
            # A column of numbers with a gap holds 1 as 1.0.
            "id": str(_comparable(id)).strip(),
            "input": cell_value(self.input),
            "expected": cell_value(self.expected),
            "metadata": {name: cell_value(value) for name, value in self.metadata.items()},
        }
        vars(self).update(plain)


class Cases(Sequence[Case]):
    """Cases with distinct ids. A slice is one too.

    Args:
        cases: At least one.
        evaluators: Those of pydantic-evals that apply to every case.
        case_evaluators: Those that apply to one, by its id.

    Attributes:
        version: A hash of the cases, whatever their order and source.
    """

    def __init__(
        self,
        cases: Iterable[Case],
        *,
        evaluators: Iterable[Any] = (),
        case_evaluators: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        self._cases: list[Case] = within_limit(cases)
        if not self._cases:
            raise ExperimentError("There are no cases")
        if others := [case for case in self._cases if not isinstance(case, Case)]:
            kind = type(others[0]).__name__
            raise ExperimentError(f"A {kind} is no Case. Use read_cases for other sources.")
        ids = Counter(case.id for case in self._cases)
        if repeated := [id for id, count in ids.items() if count > 1]:
            raise ExperimentError(f"More than one case has the id {listed(repeated)}")
        self.evaluators: list[Any] = list(evaluators)
        self.case_evaluators: dict[str, list[Any]] = {
            id: list(own) for id, own in (case_evaluators or {}).items() if own and id in ids
        }
        self.version: str = _hash({case.id: _content(case) for case in self._cases})

    def __len__(self) -> int:
        return len(self._cases)

    def __iter__(self) -> Iterator[Case]:
        return iter(self._cases)

    @overload
    def __getitem__(self, index: int) -> Case: ...
    @overload
    def __getitem__(self, index: slice) -> Cases: ...
    def __getitem__(self, index: int | slice) -> Case | Cases:
        if not isinstance(index, slice):
            return self._cases[index]
        cases = self._cases[index]
        return Cases(cases, evaluators=self.evaluators, case_evaluators=self.case_evaluators)

    def __eq__(self, other: object) -> bool:
        return self._cases == other._cases if isinstance(other, Cases) else NotImplemented

    def __repr__(self) -> str:
        return f"<Cases: {len(self):,}, version {self.version}>"

    def to_frame(self) -> pd.DataFrame:
        """A row for each case: `id`, `input`, `expected`, and a column for each metadata key."""
        import pandas as pd

        own = ("id", "input", "expected")
        table = {name: [getattr(case, name) for case in self] for name in own}
        for key in dict.fromkeys(key for case in self for key in case.metadata):
            name = f"metadata.{key}" if key in own else key
            table[name] = [case.metadata.get(key) for case in self]
        # As objects, or a gap would turn whole numbers into floats.
        return pd.DataFrame({name: pd.Series(cells, dtype=object) for name, cells in table.items()})

    def save(self, path: str | PathLike[str]) -> None:
        """Writes them as JSON Lines, whole or not at all, without evaluators.

        Args:
            path: Ends in `.jsonl`.
        """
        path = Path(path).expanduser()
        if path.suffix.lower() not in JSON_LINES:
            raise ExperimentError(f"Cases are saved as JSON Lines, so {path} must end in .jsonl")
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path.resolve(), private=False, durable=True) as file:
            for case in self:
                file.write(json_line(vars(case)))
                if file.tell() > MOST_BYTES:
                    raise ExperimentError(
                        f"The cases are over the limit of {MOST_BYTES // MIB} MiB"
                    )


def digest_of(case: Case) -> str:
    """A hash of its input and expected value, which tells that a case has changed."""
    return _hash([case.input, case.expected])


def read_cases(
    source: Any,
    *,
    id: str | None = None,
    input: str | Sequence[str] | None = None,
    expected: str | None = None,
) -> Cases:
    """Reads cases. Columns other than these three are metadata.

    Args:
        source: A DataFrame, a list of dicts or of `Case`, a pydantic-evals `Dataset`, or the path
            of a CSV, TSV, Excel, JSON Lines, JSON or pydantic-evals file.
        id: The column of ids, if not `id`. Without one, they are made from the inputs.
        input: The column that the task gets, if not `input`. A list of columns gives it a dict.
        expected: The column of expected values, if not `expected`.

    Example:
        from workbench import read_cases

        cases = read_cases([{"q": "2 + 2", "a": "4"}], input="q", expected="a")
        assert cases[0].expected == "4"
    """
    columns = Columns(id, input, expected)
    if not columns.inputs:
        raise ExperimentError("input= names no column")
    if isinstance(source, Cases) and columns == Columns():
        return source
    if not isinstance(source, str | PathLike):
        return _of_object(source, columns)
    try:
        read = read_file(Path(source).expanduser(), columns)
        return _of_rows(read, columns) if isinstance(read, list) else _of_object(read, columns)
    except ExperimentError as error:
        raise ExperimentError(f"{source}: {error}") from error.__cause__


def _of_object(source: Any, columns: Columns) -> Cases:
    if is_instance(source, "pandas", "DataFrame"):
        return _of_rows(within_limit(frame_rows(source, columns)), columns)
    if is_instance(source, "pydantic_evals", "Dataset"):
        cases = _of_rows(within_limit(dataset_rows(source)), columns)
        own = {new.id: old.evaluators for new, old in zip(cases, source.cases, strict=True)}
        return Cases(cases, evaluators=source.evaluators, case_evaluators=own)
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise ExperimentError(
            f"Cases can't be read from a {type(source).__name__}. Give a DataFrame, a list of "
            "dicts, a path or a pydantic-evals Dataset."
        )
    rows = []
    for number, item in enumerate(within_limit(source), 1):
        if not isinstance(item, Case | Mapping):
            raise ExperimentError(
                f"Item {number} is a {type(item).__name__}, not a dict such as {{'input': …}}"
            )
        rows.append((f"Item {number}", dict(vars(item) if isinstance(item, Case) else item)))
    return _of_rows(rows, columns)


def _of_rows(rows: Sequence[Row], columns: Columns) -> Cases:
    if rows:
        columns.require(dict.fromkeys(name for _, cells in rows for name in cells))
    cases: list[Case] = []
    unnamed = defaultdict(list)
    for row in rows:
        try:
            id, input, expected, metadata = parts_of(row, columns)
            if is_blank(id):
                unnamed[id := _hash(input)].append(len(cases))
            cases.append(Case(id, input, expected, metadata))
        except RecursionError:
            raise ExperimentError(f"{row[0]} holds a value that is nested too deeply") from None
    for id, places in unnamed.items():
        if len(places) > 1:
            # By content, so that each keeps its id when the rows are sorted.
            places.sort(key=lambda place: _content(cases[place]))
            for number, place in enumerate(places[1:], 2):
                cases[place] = replace(cases[place], id=f"{id}-{number}")
    return Cases(cases)


def _content(case: Case) -> str:
    known = {folded(str(key)): value for key, value in case.metadata.items() if value is not None}
    return _hash([case.input, case.expected, known])


def _hash(value: Any) -> str:
    return sha256(_sorted_json(canonical(_comparable(value)))).hexdigest()[:_HASH_LENGTH]


def _comparable(value: Any) -> Any:
    """1.0 is 1, which Excel and pandas don't keep apart, and an image is its pixels."""
    if type(value) is dict:
        return {key: _comparable(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [_comparable(item) for item in value]
    if type(value) is float and value.is_integer():
        return int(value)
    if is_instance(value, "PIL.Image", "Image"):
        return [value.size, sha256(value.convert("RGBA").tobytes()).hexdigest()]
    return value
