"""`workbench runs`."""

import time
from typing import Annotated

import typer
from rich.cells import cell_len
from rich.console import JustifyMethod
from rich.table import Table
from rich.text import Text

from workbench.cli.console import out
from workbench.cli.output import (
    COLOURS,
    SHORT_ID,
    local_time,
    money,
    print_json,
    run_json,
    with_progress,
)
from workbench.cli.store_option import StoreOption, existing_store
from workbench.views.run_list import ListedRun, RunLister
from workbench.widgets.wording import duration, one_line

_TABLE_ROWS = 20
_NARROWEST_NAME = 16
_GAP = 2
_NUMBERS = ("Duration", "Spans", "Errors", "Tokens", "Cost")
_FIRST_TO_GO = ("Origin", "Tokens", "Spans", "Started", "Duration", "Cost", "Errors")


def runs(
    search: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[WORD]...",
            help="Only runs with each word in their name, origin or outcome, or starting their id.",
            show_default=False,
        ),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            "--limit",
            "-n",
            min=0,
            metavar="N",
            help=f"At most N runs, or all for 0. By default {_TABLE_ROWS}, and all with --json.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON array.")] = False,
    store: StoreOption = None,
) -> None:
    """List the stored runs, newest first."""
    if limit is None and not as_json:
        limit = _TABLE_ROWS
    with existing_store(store) as opened:
        lister = RunLister(opened)
        found = lister.runs(" ".join(search or []))
        rows = lister.rows(with_progress(found[: limit or None], "Reading runs"))
    if as_json:
        print_json([run_json(row) for row in rows])
    elif not rows:
        out.print("No run matches." if search else f"There are no runs in {opened.shown} yet.")
    else:
        _print_table(rows)
        for row in rows:
            if row.problem:
                out.print(f"{row.id[:SHORT_ID]}: {one_line(row.problem, 300)}", style="red")
        if len(rows) < len(found):
            out.print(f"{len(rows):,} of {len(found):,} runs. --limit 0 lists all.", style="dim")


def _cells(row: ListedRun) -> dict[str, Text]:
    tokens = "" if row.input_tokens is None else f"{row.input_tokens:,} → {row.output_tokens:,}"
    status, colour = ("damaged", "red") if row.problem else (row.outcome, COLOURS[row.outcome])
    return {
        "Id": Text(row.id[:SHORT_ID], "dim"),
        "Name": Text(one_line(row.name, 200), "bold"),
        "Status": Text(status, colour),
        "Started": Text(_short_time(row.started_at)),
        "Duration": Text(
            "-"
            if row.duration_ms is None
            else duration(row.duration_ms, at_least=row.duration_is_minimum)
        ),
        "Spans": Text("-" if row.spans is None else f"{row.spans:,}"),
        "Errors": Text("-" if row.errors is None else f"{row.errors:,}", "red" * bool(row.errors)),
        "Tokens": Text(tokens or "-"),
        "Cost": Text(money(row.cost_usd, row.unpriced_calls) or "-"),
        "Origin": Text(one_line(row.origin, 200), "dim"),
    }


def _short_time(ms: float) -> str:
    this_year = local_time(ms, "%Y") == time.strftime("%Y")
    return local_time(ms, "%b %d %H:%M" if this_year else "%Y-%m-%d")


def _print_table(rows: list[ListedRun]) -> None:
    cells = [_cells(row) for row in rows]
    widths = {
        title: max(len(title), *(cell_len(row[title].plain) for row in cells)) for title in cells[0]
    }
    if out.is_terminal:
        _fit(widths, out.width)
    table = Table(box=None, pad_edge=False, width=_total(widths))
    for title, width in widths.items():
        side: JustifyMethod = "right" if title in _NUMBERS else "left"
        table.add_column(title, width=width, justify=side, no_wrap=True)
    for row in cells:
        table.add_row(*(row[title] for title in widths))
    out.width = max(out.width, _total(widths))
    out.print(table, soft_wrap=False)


def _fit(widths: dict[str, int], room: int) -> None:
    """Shorten the names, and leave out whole columns rather than cut a number."""
    whole_name = widths["Name"]
    widths["Name"] = min(whole_name, max(_NARROWEST_NAME, room // 5))
    for title in _FIRST_TO_GO:
        if _total(widths) > room:
            del widths[title]
    widths["Name"] = min(whole_name, max(widths["Name"] + room - _total(widths), len("Name")))


def _total(widths: dict[str, int]) -> int:
    return sum(widths.values()) + _GAP * (len(widths) - 1)
