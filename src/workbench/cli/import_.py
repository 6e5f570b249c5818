"""`workbench import`."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from typing import Annotated

import typer
from rich.markup import escape

from workbench.cli.console import err, out
from workbench.cli.output import SHORT_ID, print_json, progress_bar
from workbench.cli.store_option import StoreOption
from workbench.db.address import is_postgres_url
from workbench.journal.batch import RunHeader
from workbench.journal.stores.base import Store
from workbench.journal.stores.open import default_store, open_store
from workbench.journal.stores.sqlite import JOURNAL_FILE
from workbench.values.paths import expanded
from workbench.widgets.wording import one_line


def import_(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Trace files, transcripts or bundles (.wbrun)."),
    ],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a JSON array, with an item for each file.")
    ] = False,
    store: StoreOption = None,
) -> None:
    """Store each file as a new run. The format is told from the content.

    A file that is refused does not stop the others, and makes the exit status 1.
    """
    from workbench.interop.formats.model import TraceFileError

    results: list[dict[str, str]] = []
    location = default_store() if store is None else store
    with ExitStack() as stack:
        # A new store is made only for a run that is ready to go into it.
        target = cache(lambda: stack.enter_context(closing(open_store(location))))
        if not is_postgres_url(location) and (expanded(location) / JOURNAL_FILE).exists():
            target()
        for number, file in enumerate(files, 1):
            doing = f"Importing {one_line(file.name, 50)} ({number} of {len(files)})"
            try:
                run = _import(file, doing, target)
            except TraceFileError as error:
                results.append({"file": str(file), "error": str(error)})
                err.print(f"Error: {one_line(str(error), 2000)}", style="red")
                continue
            results.append({"file": str(file), "id": run.id, "name": run.name})
            if not as_json:
                name = f"{one_line(run.name)} ({run.id[:SHORT_ID]})"
                out.print(f"Imported {one_line(str(file), 500)} as {name}.")
    if as_json:
        print_json(results)
    if any("error" in result for result in results):
        raise typer.Exit(1)


def _import(file: Path, doing: str, target: Callable[[], Store]) -> RunHeader:
    from workbench.interop.staging import load_into

    with progress_bar() as bar:
        task = bar.add_task(escape(doing), total=None)
        return load_into(
            target, file, lambda done, total: bar.update(task, completed=done, total=total)
        )
