"""`workbench diff`."""

from typing import Annotated

import typer

from workbench.cli.output import print_json, print_lines
from workbench.cli.store_option import StoreOption, existing_store
from workbench.journal.reader import Reader

_CHARACTERS = 600


def diff(
    run: Annotated[
        str, typer.Argument(metavar="RUN", help="A run's name, its id or the start of its id.")
    ],
    other: Annotated[
        str | None,
        typer.Argument(
            metavar="[OTHER]",
            help="Without it, RUN is compared with the run that it replays, "
            "or else with the one of its name before it.",
            show_default=False,
        ),
    ] = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="Print every line that differs, in every step.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    store: StoreOption = None,
) -> None:
    """Compare two runs step by step, and show where they first diverge."""
    from workbench.analysis.diff.comparing import compare
    from workbench.cli.text.diff import baseline_of, diff_json, diff_lines
    from workbench.cli.text.plain import WHOLE, Cuts

    with existing_store(store) as opened:
        reader = Reader(opened)
        named = reader.find(run)
        a, b = (baseline_of(reader, named), named) if other is None else (named, reader.find(other))
        found = compare(reader, a.id, reader, b.id)
        if as_json:
            print_json(diff_json(found))
        else:
            print_lines(diff_lines(found, WHOLE if whole else Cuts(_CHARACTERS, "add --whole")))
