"""Phoenix: its dataframe of spans, in the layouts that pandas saves, and its API's spans."""

from collections.abc import Iterator
from typing import Any

import msgspec

from workbench.interop.formats.model import Format, ImportedSpan, TraceDocument
from workbench.interop.formats.openinference import read_record
from workbench.interop.formats.plain import Fields, mapping
from workbench.values.lenient import as_dict

TRACE_COLUMN = "context.trace_id"
_SPAN_COLUMN = "context.span_id"
_ATTRIBUTE = "attributes."
# How an empty cell looks once Python's `json` or `str` has written it.
EMPTY_CELLS = (None, "NaN", "nan", "NaT", "<NA>")


def _recognises(document: TraceDocument) -> bool:
    return (
        document.has(TRACE_COLUMN)
        or document.has("context", "span_kind")
        or (document.has("columns", "data") and _names_column(document.fields["columns"]))
        or _is_by_index(document)
    )


def _names_column(raw: msgspec.Raw) -> bool:
    return f'"{TRACE_COLUMN}"'.encode() in bytes(raw)


def _is_by_index(document: TraceDocument) -> bool:
    row = next(iter(document.fields.values()), None)
    return (
        row is not None
        and bytes(memoryview(row)[:1]) == b"{"
        and TRACE_COLUMN in msgspec.json.decode(row, type=dict[str, msgspec.Raw])
    )


def _read(document: TraceDocument) -> Iterator[ImportedSpan]:
    rows = _rows(document.parsed())
    share = document.size // max(len(rows), 1)
    for row in rows:
        yield _span(row)
        document.advance(share)


def _rows(table: Fields) -> list[Fields]:
    """By the `orient` of `DataFrame.to_json` or `to_dict`. The index is the span's id."""
    traces = table.get(TRACE_COLUMN)
    if isinstance(traces, dict):
        columns = {name: mapping(cells, name) for name, cells in table.items()}
        return [
            {_SPAN_COLUMN: index} | {name: cells.get(index) for name, cells in columns.items()}
            for index in traces
        ]
    if isinstance(traces, list):
        return _zipped(list(table), list(zip(*_arrays(list(table.values())), strict=True)))
    if TRACE_COLUMN in table or "context" in table:
        return [table]
    if "columns" in table:
        rows = _zipped(msgspec.convert(table["columns"], list[str]), _arrays(table["data"]))
        indexes = msgspec.convert(table.get("index") or [None] * len(rows), list[Any])
        return [{_SPAN_COLUMN: index} | row for index, row in zip(indexes, rows, strict=True)]
    return [{_SPAN_COLUMN: index} | mapping(row, index) for index, row in table.items()]


def _arrays(value: Any) -> list[list[Any]]:
    return msgspec.convert(value, list[list[Any]])


def _zipped(columns: list[str], rows: list[Any]) -> list[Fields]:
    if any(len(row) != len(columns) for row in rows):
        raise ValueError(f"a row does not have a cell for each of the {len(columns)} columns")
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _span(row: Fields) -> ImportedSpan:
    cells = {name: cell for name, cell in row.items() if cell not in EMPTY_CELLS}
    attributes = mapping(cells.get("attributes"), "attributes") | {
        name.removeprefix(_ATTRIBUTE): cell
        for name, cell in cells.items()
        if name.startswith(_ATTRIBUTE)
    }
    context = as_dict(cells.get("context")) or {
        "trace_id": cells.get(TRACE_COLUMN),
        "span_id": cells.get(_SPAN_COLUMN),
    }
    return read_record(cells | {"context": context, "attributes": attributes})


PHOENIX = Format("Phoenix spans", _recognises, _read)
