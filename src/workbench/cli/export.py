"""`workbench export`."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.console import out
from workbench.cli.output import SHORT_ID, print_json, progress_bar, size
from workbench.cli.redact_option import RedactOption, redactor_for
from workbench.cli.store_option import StoreOption, existing_store
from workbench.journal.reader import Reader
from workbench.widgets.wording import one_line


def export(
    run: Annotated[str, typer.Argument(help="The run's name, its id, or the start of its id.")],
    path: Annotated[
        Path, typer.Argument(help="The file to write. Its suffix picks the format, such as .wbrun.")
    ],
    everything: Annotated[
        bool,
        typer.Option("--all", help="Also the memories and artifacts that the run did not touch."),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object.")] = False,
    redact: RedactOption = None,
    store: StoreOption = None,
) -> None:
    """Write a run to a file, to view or replay it elsewhere."""
    from workbench.core.export import export as write
    from workbench.interop.excerpt import Excerpt

    with existing_store(store) as opened, progress_bar() as bar:
        reader, task = Reader(opened), bar.add_task("Exporting", total=None)
        excerpt = Excerpt(
            reader,
            reader.find(run).id,
            everything=everything,
            redactor=redactor_for(redact),
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
        file = write(excerpt, path)
    info, written = excerpt.info, file.stat().st_size
    if as_json:
        print_json({"id": info.id, "name": info.name, "path": str(file), "bytes": written})
    else:
        name = f"{one_line(info.name)} ({info.id[:SHORT_ID]})"
        out.print(f"Exported {name} to {one_line(str(file), 500)}: {size(written)}.")
