"""`workbench spool`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.console import out
from workbench.cli.store_option import StoreOption
from workbench.errors import WorkbenchError
from workbench.journal.postgres.waiting import ADDRESS_FILE, bring_in, local_folders, waiting_files
from workbench.journal.spool import adopt_orphans
from workbench.journal.stores.open import default_store, open_store
from workbench.widgets.wording import counted, one_line


def spool(
    name: Annotated[
        str | None, typer.Argument(help="The spool to bring into the store, as it is listed.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """List the runs that wait on this machine for a server, or bring them into another store."""
    folders = {folder.name: folder for folder in sorted(local_folders().glob("*/"))}
    if name is None:
        waiting = {folder: runs for folder in folders.values() if (runs := _runs(folder))}
        for folder, runs in waiting.items():
            out.print(f"{folder.name}  {counted(runs, 'runs')} for {_address(folder)}")
        out.print("Bring one in: workbench spool NAME --store URL" if waiting else "Nothing waits.")
        return
    if name not in folders:
        raise WorkbenchError(f"There is no spool {name!r}. `workbench spool` lists them.")
    runs = _runs(folders[name])
    with closing(open_store(store or default_store())) as target:
        if target.local_folder != folders[name]:
            bring_in(folders[name], target)
        else:
            adopt_orphans(target)
    left = _runs(folders[name])
    out.print(f"Brought {counted(runs - left, 'runs')} into {target.shown}.")
    raise typer.Exit(1 if left else 0)


def _runs(folder: Path) -> int:
    return len({path.name.partition(".")[0] for path in waiting_files(folder)})


def _address(folder: Path) -> str:
    path = folder / ADDRESS_FILE
    return one_line(path.read_text(errors="replace")) if path.exists() else "an unknown address"
