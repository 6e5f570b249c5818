"""Cases in files: the rows of CSV and JSON, a pydantic-evals dataset, and a line to save."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from workbench.experiments.case_tables import (
    MOST_TITLE_ROWS,
    Columns,
    Line,
    Row,
    filled,
    find_header,
    table_rows,
    within_limit,
)
from workbench.experiments.errors import ExperimentError
from workbench.replay.decoding import decode
from workbench.replay.errors import ReplayError
from workbench.util.extras import MissingExtraError
from workbench.values.classes import Classes
from workbench.values.encoding import TAG, Encoder
from workbench.values.limits import MIB, Limits
from workbench.values.markers import MARKER
from workbench.values.strict import unique_keys
from workbench.values.text import text_of

MOST_BYTES = 100 * MIB
JSON_LINES = (".jsonl", ".ndjson")
_JSON = (*JSON_LINES, ".json")
_YAML = (".yaml", ".yml")
_EXCEL = (".xlsx", ".xlsm")
_DELIMITED = (".csv", ".tsv", ".txt")
# Only a line that has this is typed JSON, since other files may use its tag for their own ends.
_TYPED = {MARKER: "typed"}
_JSON_DECODER = json.JSONDecoder(object_pairs_hook=unique_keys)
_NOT_SPACE = re.compile(r"[^\s\ufeff]")


def read_file(path: Path, columns: Columns) -> Any:
    """A list of rows, or a pydantic-evals `Dataset`."""
    suffix = path.suffix.lower()
    if suffix not in (*_JSON, *_YAML, *_EXCEL, *_DELIMITED):
        raise ExperimentError("Cases are read from .csv, .tsv, .xlsx, .jsonl, .json and .yaml")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ExperimentError(f"It is over the limit of {MOST_BYTES // MIB} MiB")
        data = path.read_bytes()
    except OSError as error:
        raise ExperimentError(f"It can't be read ({error.strerror})") from None
    if suffix in _EXCEL or data.startswith(b"PK\x03\x04"):
        from workbench.experiments.case_sheets import workbook_rows

        return workbook_rows(data, columns)
    text = text_of(data)
    if "\0" in text:
        raise ExperimentError("It holds NUL characters. Save it as text, in UTF-8.")
    if suffix in _YAML:
        return _dataset(text, "yaml", path.stem)
    if suffix in _DELIMITED:
        return within_limit(_csv_rows(text, "\t,;|" if suffix == ".tsv" else ",;\t|", columns))
    match rows := within_limit(_json_rows(text)):
        case [(_, {"cases": [{"inputs": _}, *_]})]:
            return _dataset(text, "json", path.stem)
        case [(place, cells)] if (
            suffix == ".json" and place.startswith("Line") and _may_be_columns(cells)
        ):
            raise ExperimentError(
                "It may be one case or a table by columns. Save an array of objects, as "
                'to_json(orient="records") does.'
            )
    return rows


def _may_be_columns(cells: dict[str, Any]) -> bool:
    shapes = {
        (type(each), len(each)) if isinstance(each, list | dict) else None
        for each in cells.values()
    }
    return len(shapes) == 1 and None not in shapes


def json_line(row: dict[str, Any]) -> bytes:
    """Plain JSON where that holds the values, and else the typed JSON of recorded calls."""
    encoder = Encoder(Limits(value_bytes=sys.maxsize), Classes())
    encoded = encoder.encode(row)
    if encoder.lost:
        raise ExperimentError(f"The case {row['id']!r} can't be saved: it holds {encoder.lost}")
    line = json.dumps(encoded, ensure_ascii=False)
    if f'"{TAG}"' in line:
        line = json.dumps(encoded | _TYPED, ensure_ascii=False)
    return f"{line}\n".encode()


def _csv_rows(text: str, delimiters: str, columns: Columns) -> Iterator[Row]:
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MOST_BYTES))
    start = text[:MIB]

    def header_with(delimiter: str) -> tuple[int, int, bool]:
        lines = filled(_lines(start, delimiter=delimiter))
        if not (top := list(islice(lines, MOST_TITLE_ROWS + 1))):
            return 0, 0, False
        matches, place = find_header(top, columns)
        cells = top[place][1]
        spaced = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
        return matches, len(cells), spaced

    headers = {delimiter: header_with(delimiter) for delimiter in delimiters}
    delimiter = max(headers, key=headers.__getitem__)
    # Spaces after a separator are part of the text, unless the header has them too.
    lines = _lines(text, delimiter=delimiter, skipinitialspace=headers[delimiter][2], strict=True)
    return table_rows(lines, columns, ragged=False)


def _lines(text: str, **dialect: Any) -> Iterator[Line]:
    number = 0
    try:
        for number, cells in enumerate(csv.reader(io.StringIO(text, newline=None), **dialect), 1):
            yield number, cells
    except csv.Error as error:
        raise ExperimentError(
            f"Row {number + 1} is not valid CSV ({error}). Close quotes, and double inner ones."
        ) from None


def _json_rows(text: str) -> Iterator[Row]:
    """Of objects or arrays of them, one after another, however they are laid out."""
    line, counted, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        try:
            value, end = _JSON_DECODER.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            raise ExperimentError(f"Line {error.lineno} is not valid JSON ({error.msg})") from None
        except (ValueError, RecursionError) as error:
            raise ExperimentError(f"The JSON from line {line} can't be read: {error}") from None
        if isinstance(value, list):
            yield from (_json_row(f"Item {at}", item) for at, item in enumerate(value, 1))
        else:
            yield _json_row(f"Line {line}", value)


def _json_row(place: str, value: Any) -> Row:
    if not isinstance(value, dict):
        raise ExperimentError(f"{place} is no JSON object")
    if value.get(MARKER) == _TYPED[MARKER]:
        del value[MARKER]
        try:
            value = {name: decode(cell, Classes(), name) for name, cell in value.items()}
        except ReplayError as error:
            raise ExperimentError(f"{place}: {error}") from None
    return place, value


def _dataset(text: str, form: Any, name: str) -> Any:
    try:
        from pydantic_evals import Dataset
    except ModuleNotFoundError:
        raise MissingExtraError(
            "A pydantic-evals dataset needs that package: pip install pydantic-evals"
        ) from None
    try:
        return Dataset[Any, Any, Any].from_text(text, form, default_name=name)
    except Exception as error:  # Of YAML, of Pydantic, or a group of them.
        cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
        raise ExperimentError(f"It is no dataset that pydantic-evals can load: {cause}") from error
