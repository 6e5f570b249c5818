"""`workbench copy`."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, get_args

import typer
from rich.progress import Progress, TaskID

from workbench.cli.console import err, out
from workbench.cli.output import print_json, progress_bar, with_progress
from workbench.cli.store_option import existing_store
from workbench.errors import WorkbenchError
from workbench.journal.copying import CopiedRuns, Fate, copiers, copy_runs
from workbench.journal.stores.open import open_store
from workbench.widgets.wording import counted, one_line

_NOT_COPIED: dict[Fate, str] = {
    "present": "Already there: {}.",
    "running": "Left out while still running: {}. Copy again later.",
    "deleted": "Left out since they were deleted there: {}.",
}


def copy(
    source: Annotated[str, typer.Argument(metavar="SRC", help="A folder or a postgresql:// URL.")],
    target: Annotated[str, typer.Argument(metavar="DST", help="Likewise. It is made if need be.")],
    runs_only: Annotated[
        bool, typer.Option("--runs-only", help="Leave out the memory and the artifacts.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object.")] = False,
) -> None:
    """Copy a store's runs, scores, notes, memory and artifacts into another. Safe to repeat.

    A part that is refused does not stop the others, and makes the exit status 1.
    """
    with existing_store(source) as origin, closing(open_store(target)) as destination:
        if origin.local_folder == destination.local_folder:
            raise WorkbenchError(f"SRC and DST are the same store, {origin.shown}.")
        copied = copy_runs(origin, destination, with_progress)
    state = {} if runs_only else _copy_state(origin.location, destination.location, copied.problems)
    if as_json:
        runs = {fate: copied.runs[fate] for fate in get_args(Fate)}
        counts = {"runs": runs, "annotations": copied.annotations, **state}
        print_json(counts | {"problems": copied.problems})
    else:
        _print(copied, state, destination.shown)
    for problem in copied.problems:
        err.print(f"Error: {one_line(problem, 2000)}", style="red")
    raise typer.Exit(1 if copied.problems else 0)


def _copy_state(source: Path | str, target: Path | str, problems: list[str]) -> dict[str, int]:
    """How many memories and artifact versions both now have, for each part that was not refused."""
    counts = {}
    for what, (copy, place, _) in sorted(copiers.entries.items()):
        with progress_bar() as bar:
            update = partial(_advance, bar, bar.add_task(f"Copying {what}", total=None))
            try:
                counts[what] = copy(place(source), place(target), update)
            except WorkbenchError as error:
                problems.append(str(error))
    return counts


def _advance(bar: Progress, task: TaskID, done: int, total: int) -> None:
    bar.update(task, completed=done, total=total)


def _print(copied: CopiedRuns, state: dict[str, int], target: str) -> None:
    runs, annotations = copied.runs["copied"], copied.annotations
    out.print(
        f"Copied {counted(runs, 'runs')} and {counted(annotations, 'annotations')} to {target}."
    )
    for fate, sentence in _NOT_COPIED.items():
        if copied.runs[fate]:
            out.print(sentence.format(counted(copied.runs[fate], "runs")))
    for what, count in state.items():
        if count:
            out.print(f"{copiers.entries[what].sentence}: {counted(count, what)}.")
