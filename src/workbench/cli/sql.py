"""`workbench sql`."""

import re
from typing import Annotated

import typer
from rich.cells import cell_len

from workbench.cli.console import out
from workbench.cli.output import print_json
from workbench.cli.store_option import StoreOption, existing_store
from workbench.journal.reader import Reader
from workbench.values.lenient import unquoted
from workbench.widgets.wording import one_line

_WIDEST_CELL = 80
# An exponent needs its sign, or some ids would be numbers.
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17}|(?=\.\d))(\.\d+)?([eE][+-]\d+)?", re.ASCII)


def sql(
    query: Annotated[str, typer.Argument(help="A SELECT on the tables runs, spans and scores.")],
    parameters: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[VALUE]...",
            help="One for each ? in the query. 7 is a number, and '\"7\"' is text.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON array.")] = False,
    store: StoreOption = None,
) -> None:
    """Query the stored runs."""
    from workbench.analysis.index import Index

    with existing_store(store) as opened:
        columns, found = Index().query(Reader(opened), query, list(map(_value, parameters or ())))
    rows = [[cell.hex() if isinstance(cell, bytes) else cell for cell in row] for row in found]
    if as_json:
        if len(set(columns)) < len(columns):
            raise typer.BadParameter("Two columns have one name. Rename one with AS.")
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
        return
    lines = [list(map(_shown, row)) for row in (columns, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        )
        out.print("  ".join(cells).rstrip(), style="bold" if line is lines[0] else None)


def _value(word: str) -> object:
    if number := _NUMBER.fullmatch(word):
        return float(word) if any(number.groups()) else int(word)
    return unquoted(word)


def _shown(cell: object) -> str:
    if cell is None:
        return "-"
    return one_line(f"{cell:.10g}" if isinstance(cell, float) else str(cell), _WIDEST_CELL)
