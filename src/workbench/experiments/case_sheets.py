"""The rows of an Excel workbook, with the values that its cells show."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from io import BytesIO
from itertools import islice
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.styles.numbers import is_datetime
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.escape import unescape

from workbench.experiments.case_tables import (
    MOST_TITLE_ROWS,
    Columns,
    Line,
    Row,
    filled,
    find_header,
    listed,
    table_rows,
    within_limit,
)
from workbench.experiments.errors import ExperimentError
from workbench.values.limits import MIB

MOST_UNPACKED_BYTES = 50 * MIB
_DIGITS_KEPT = 15
_LAST_ROW = 1 << 20
# openpyxl's streaming reader tells of none of these.
_FORMULA = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]+\d+)"[^<>]*>\s*<(?:\w+:)?f[\s/>]')
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell\s+ref="([A-Z]+\d+):([A-Z]+\d+)"')
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


def workbook_rows(data: bytes, columns: Columns) -> list[Row]:
    try:
        with ZipFile(BytesIO(data)) as archive:
            parts = (part for part in archive.infolist() if "/media/" not in part.filename)
            if sum(part.file_size for part in parts) > MOST_UNPACKED_BYTES:
                limit = MOST_UNPACKED_BYTES // MIB
                raise ExperimentError(f"Unpacked, it is over the limit of {limit} MiB")
            calculated = not _NEVER_CALCULATED.search(archive.read("xl/workbook.xml"))
        # It warns of styles and extensions that it would not write back.
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),
            closing(load_workbook(BytesIO(data), read_only=True, data_only=True)) as workbook,
        ):
            lines = _lines(_sheet_of_cases(workbook, columns), calculated)
            return within_limit(table_rows(lines, columns, ragged=True))
    except ExperimentError:
        raise
    except Exception as error:  # Of the archive, the XML, or openpyxl's many checks.
        raise ExperimentError(
            f"It is no .xlsx workbook, or is damaged or has a password ({error})"
        ) from error


def _sheet_of_cases(workbook: Any, columns: Columns) -> Any:
    tops = {}
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some programs state them wrongly.
            lines = filled(enumerate(islice(sheet.values, _LAST_ROW), 1))
            tops[sheet] = list(islice(lines, MOST_TITLE_ROWS + 1))
    found = [sheet for sheet, top in tops.items() if find_header(top, columns)[0]]
    if len(found) > 1:
        raise ExperimentError(
            f"The sheets {listed(sheet.title for sheet in found)} each hold cases. Hide the rest, "
            "or pass pandas.read_excel(path, sheet_name, dtype=object, keep_default_na=False)."
        )
    # With no header anywhere, the fullest sheet's columns are the ones to tell of.
    return found[0] if found else max(tops, key=lambda sheet: len(tops[sheet]))


def _lines(sheet: Any, calculated: bool) -> Iterator[Line]:
    with sheet._get_source() as source:  # noqa: SLF001
        xml = source.read()
    formulas = {coordinate_to_tuple(name.decode()) for name in _FORMULA.findall(xml)}
    merged = {
        coordinate_to_tuple(first.decode()): coordinate_to_tuple(last.decode())[0]
        for first, last in _MERGED.findall(xml)
    }
    # A cell that is merged down belongs to each of its rows.
    reaching: dict[int, tuple[int, Any]] = {}
    for number, cells in enumerate(islice(sheet.rows, _LAST_ROW), 1):
        values = {}
        for column, cell in enumerate(cells, 1):
            if (number, column) in formulas and _is_unknown(cell, calculated):
                raise _refused(cell, "a formula without its value. Save the file from Excel.")
            if cell.value is not None:
                values[column] = _value(cell)
                if (number, column) in merged:
                    reaching[column] = merged[number, column], values[column]
        if values:
            values |= {at: value for at, (last, value) in reaching.items() if number <= last}
            yield number, [values.get(column) for column in range(1, max(values) + 1)]


def _is_unknown(formula: Any, calculated: bool) -> bool:
    """Libraries that write formulas leave no value, or 0. Empty text is a value."""
    if formula.value is None:
        return bool(formula.data_type != "str")
    return not calculated and formula.value == 0


def _value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":
        raise _refused(cell, f"the error {value}")
    if isinstance(value, str):
        return unescape(value).replace("\r\n", "\n")
    if isinstance(value, datetime):
        is_day = value.time() == time() and is_datetime(cell.number_format.lower()) == "date"
        return value.date() if is_day else value
    if type(value) not in (int, float) or value % 1:
        return value
    if abs(value) >= 10**_DIGITS_KEPT:
        raise _refused(
            cell,
            f"a number longer than the {_DIGITS_KEPT} digits that Excel keeps. Enter it as text.",
        )
    if re.fullmatch("00+", cell.number_format):
        return str(int(value)).zfill(len(cell.number_format))
    return int(value)


def _refused(cell: Any, what: str) -> ExperimentError:
    return ExperimentError(f"Cell {cell.coordinate} of {cell.parent.title!r} holds {what}")
