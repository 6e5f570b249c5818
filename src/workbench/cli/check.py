"""`workbench check`."""

from dataclasses import asdict
from typing import Annotated

import typer

from workbench.cli.console import out
from workbench.cli.output import print_json, with_progress
from workbench.cli.store_option import StoreOption
from workbench.journal.checking import Checked
from workbench.journal.stores.open import default_store
from workbench.widgets.wording import counted, one_line

_MOST_LINES = 10
_LINE_CHARACTERS = 400


def check(
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object.")] = False,
    store: StoreOption = None,
) -> None:
    """Read all of a store, and report any damage. This changes nothing.

    The exit status is 1 if there is a problem.
    """
    from workbench.journal.store_check import check_store

    parts = check_store(default_store() if store is None else store, with_progress)
    problems = sum(len(part.problems) for part in parts.values())
    if as_json:
        print_json({"ok": not problems, "parts": {name: asdict(p) for name, p in parts.items()}})
    else:
        for name, part in parts.items():
            _print_part(name, part)
        found = counted(problems, "problems") if problems else "No problems"
        out.print(f"{found} found. Nothing was changed.")
    raise typer.Exit(1 if problems else 0)


def _print_part(name: str, part: Checked) -> None:
    counts = ", ".join(counted(count, what) for what, count in part.counts.items() if count)
    if part.problems:
        out.print(f"✗ {name:12}{counts}".rstrip(), style="red")
    elif part.skipped:
        out.print(f"- {name:12}not checked, since the journal was not read", style="yellow")
    else:
        out.print(f"✓ {name:12}{counts or ('' if part.notes else 'empty')}".rstrip())
    lines = [*part.problems, *(f"Note: {note}" for note in part.notes)]
    for line in lines[:_MOST_LINES]:
        out.print(f"    {one_line(line, _LINE_CHARACTERS)}")
    if len(lines) > _MOST_LINES:
        out.print(f"    … and {len(lines) - _MOST_LINES:,} more, which --json lists.")
