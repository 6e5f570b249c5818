"""A dataframe, in memory or saved as CSV or Parquet, as one document for each row."""

from __future__ import annotations

import ast
import csv
import io
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

import msgspec

from workbench.interop.formats.documents import documents_in
from workbench.interop.formats.model import TraceDocument
from workbench.interop.formats.phoenix import EMPTY_CELLS, TRACE_COLUMN
from workbench.interop.formats.source import too_large
from workbench.values.snapshot import valid_text

if TYPE_CHECKING:
    import pandas as pd

PARQUET_MAGIC = b"PAR1"
_LANGFUSE_COLUMNS = {
    name.lower(): name
    for name in (
        *("traceId", "parentObservationId", "startTime", "endTime", "statusMessage"),
        *("providedModelName", "usageDetails", "inputUsage", "outputUsage"),
        *("promptTokens", "completionTokens", "costDetails", "totalCost"),
    )
}

# A column with empty cells is saved as decimals. Three digits might be thousands.
_COUNT = re.compile(r"(\d{1,18})(?:[.,]00?)?")
_LONGEST_HEADER = 1 << 16
_LONGEST_CELL = 2**31 - 1
# Only these columns hold lists or dictionaries, which `to_csv` writes as Python's `repr`.
_STRUCTURED = (
    *("events", "attributes", "_messages", "documents", "embeddings", "metadata", "tools"),
    *("spans", "trace", "tags", "assessments", "inputs", "outputs", "extra"),
)
# One of these is in the header of every table that is read.
_ID_COLUMN = re.compile(r"(?i)trace[_ ]?id|request[_ ]id|run[_ ]type")
_MOST_TITLE_LINES = 20


def frame_documents(frame: pd.DataFrame) -> Iterator[TraceDocument]:
    names = [str(name) for name in frame.columns]
    cells = frame.astype(object).where(frame.notna(), None)
    for number, (index, *row) in enumerate(cells.itertuples(name=None), 1):
        fields = {str(frame.index.name): index} if frame.index.name else {}
        yield _document(fields | dict(zip(names, row, strict=True)), f"row {number}")


def parquet_documents(data: bytes, limit: int) -> Iterator[TraceDocument]:
    try:
        from pyarrow import ArrowException, parquet  # type: ignore[import-untyped]
    except ImportError:
        raise ValueError("reading Parquet needs pyarrow: pip install pyarrow") from None
    try:
        file = parquet.ParquetFile(io.BytesIO(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > limit:
            raise too_large(limit)
        # Repeated values are stored once, so the rows can still be far larger than that.
        rows = (row for batch in file.iter_batches(64) for row in batch.to_pylist())
        size = 0
        for number, row in enumerate(rows, 1):
            document = _document(row, f"row {number}")
            if (size := size + document.size) > limit:
                raise too_large(limit)
            yield document
    except (ArrowException, OSError) as error:
        raise ValueError(f"it is cut off or damaged Parquet ({error})") from None


def csv_header(text: str) -> tuple[int, str] | None:
    """How many lines stand above the header of a table of spans, and its delimiter."""
    lines = islice(io.StringIO(text[:_LONGEST_HEADER], newline=None), _MOST_TITLE_LINES)
    for number, line in enumerate(lines):
        if line.lstrip().startswith(("{", "[")):
            break
        delimiter = max(",;\t", key=line.count)
        if _ID_COLUMN.search(line) and delimiter in line:
            return number, delimiter
    return None


def csv_documents(text: str, above: int, delimiter: str) -> Iterator[TraceDocument]:
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(
        islice(io.StringIO(text, newline=None), above, None),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
    )
    rows = (row for row in reader if any(cell.strip() for cell in row))
    try:
        names = [name.strip() for name in next(rows)]
        if TRACE_COLUMN not in names and "traceId" not in names:
            names = [name.lower().replace(" ", "_") for name in names]
            names = [_LANGFUSE_COLUMNS.get(name, name) for name in names]
        for row in rows:
            place = f"line {above + reader.line_num}"
            if len(row) != len(names):
                raise ValueError(f"{place} has {len(row)} cells, but the header has {len(names)}")
            cells = zip(names, row, strict=True)
            yield _document({name: _cell(name, cell, place) for name, cell in cells if cell}, place)
    except csv.Error as error:
        raise ValueError(
            f"it is not valid CSV at line {above + reader.line_num} ({error})"
        ) from None


def _cell(column: str, text: str, place: str) -> Any:
    if ".token_count." in column and text not in EMPTY_CELLS:
        if count := _COUNT.fullmatch(text.strip()):
            return int(count[1])
        raise ValueError(f"{place} has {text[:50]!r} in `{column}`, which is no whole number")
    if not column.endswith(_STRUCTURED) or not text.startswith(("[", "{")):
        return text
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        pass
    try:
        # NumPy's arrays have a line break between their items, in place of a comma.
        return ast.literal_eval(re.sub(r"\}\n\s*\{", "}, {", text))
    except (MemoryError, SyntaxError, TypeError, ValueError):
        # Such as a timestamp's `repr`. Events have to be an array, so the text becomes one.
        return [{"name": "events", "attributes": {"text": text}}] if column == "events" else text


def _document(row: dict[str, Any], place: str) -> TraceDocument:
    try:
        return next(documents_in(msgspec.json.encode(row, enc_hook=_plain), place))
    except TypeError as error:
        raise ValueError(f"{place} holds a value that is not JSON ({error})") from None


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    return value.tolist() if hasattr(value, "tolist") else valid_text(str(value))
