"""Rows of cases from Python's objects, and the plain value of a cell."""

import sys
from collections.abc import Iterator, Mapping
from math import isnan
from typing import Any

import numpy as np

from workbench.experiments.case_tables import (
    Columns,
    Row,
    column_in,
    is_blank,
    refuse_repeated_columns,
    with_input,
)
from workbench.experiments.errors import ExperimentError


def cell_value(value: Any) -> Any:
    """None for any kind of missing value, and Python's scalars for NumPy's."""
    value = _native(value)
    return None if isinstance(value, float) and isnan(value) else value


def _native(value: Any) -> Any:
    if value is None or type(value) in (str, int, float, bool):
        return value
    if type(value) is dict:
        return {_native(key): _native(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_native, value))
    if isinstance(value, np.datetime64 | np.timedelta64) and value.dtype.name.endswith("[ns]"):
        value = value.astype(value.dtype.name.replace("[ns]", "[us]"))  # Else it gives an int.
    if isinstance(value, np.generic):
        return value.item()
    if pandas := sys.modules.get("pandas"):
        if value is pandas.NA or value is pandas.NaT:
            return None
        if isinstance(value, pandas.Timestamp) and not value.nanosecond:
            return value.to_pydatetime()
    return value


def is_instance(value: object, package: str, name: str) -> bool:
    """Without importing the package."""
    return isinstance(value, getattr(sys.modules.get(package), name, ()))


def frame_rows(frame: Any, columns: Columns) -> Iterator[Row]:
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    names = list(frame.columns)
    refuse_repeated_columns(names)
    columns.require(names)
    for label, *cells in frame.itertuples(name=None):
        if not all(map(is_blank, values := [cell_value(cell) for cell in cells])):
            yield with_input(f"Row {label!r}", dict(zip(names, values, strict=True)), columns)


def dataset_rows(dataset: Any) -> Iterator[Row]:
    for number, case in enumerate(dataset.cases, 1):
        cells = {"id": case.name, "input": case.inputs, "expected": case.expected_output}
        more = {} if case.metadata is None else {"metadata": case.metadata}
        yield f"Case {number}", cells | more


def parts_of(row: Row, columns: Columns) -> tuple[Any, Any, Any, dict[str, Any]]:
    """Its id, input, expected value and metadata."""
    place, cells = row
    inputs = {wanted: column_in(cells, wanted) for wanted in columns.inputs}
    if all(name is None for name in inputs.values()):
        raise ExperimentError(f"{place} has no {columns.inputs[0]!r}")
    id_name = column_in(cells, columns.id or "id")
    expected_name = column_in(cells, columns.expected or "expected")
    # A column that is called "expected" but is named as an input must not be its own answer.
    if columns.expected is None and expected_name in inputs.values():
        expected_name = None
    taken = {id_name, expected_name, *inputs.values()}
    metadata = {str(name): cell for name, cell in cells.items() if name not in taken}
    nested = metadata.get("metadata")
    if isinstance(nested, Mapping) and (metadata.keys() - {"metadata"}).isdisjoint(nested):
        del metadata["metadata"]
        metadata |= nested
    given = {wanted: cell_value(cells.get(name)) for wanted, name in inputs.items()}
    is_one = isinstance(columns.input, str | int | None)
    input = given[columns.inputs[0]] if is_one else given
    return cell_value(cells.get(id_name)), input, cells.get(expected_name), metadata
