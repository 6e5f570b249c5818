"""`workbench doctor`."""

from typing import Annotated

import typer

from workbench.cli.output import print_lines
from workbench.cli.store_option import StoreOption
from workbench.journal.stores.open import default_store


def doctor(
    jupyter: Annotated[
        str | None,
        typer.Option(
            metavar="PYTHON",
            help="The Python that runs Jupyter. By default that of each running server.",
            show_default=False,
        ),
    ] = None,
    store: StoreOption = None,
) -> None:
    """Check the installation, and say how to fix it.

    Run it in the kernel's environment. The exit status is 1 if there is a problem.
    """
    from workbench.doctor.report import as_text, count, examine

    report = examine(default_store() if store is None else store, jupyter)
    print_lines(as_text(report).splitlines())
    raise typer.Exit(1 if count(report, "problem") else 0)
