"""`workbench prune`."""

import time
from contextlib import suppress
from typing import Annotated

import typer

from workbench.cli.console import err, out
from workbench.cli.output import (
    SHORT_ID,
    iso_time,
    local_time,
    print_json,
    progress_bar,
    size,
    with_progress,
)
from workbench.cli.quantities import parse_bytes, parse_seconds
from workbench.cli.store_option import StoreOption, existing_store
from workbench.db.errors import RunNotFoundError
from workbench.journal.deleting import delete_run
from workbench.journal.stores.base import Store
from workbench.journal.stores.pruning import Choice, choose_runs
from workbench.widgets.wording import counted, one_line


def prune(
    context: typer.Context,
    older_than: Annotated[
        int | None,
        typer.Option(
            parser=parse_seconds,
            metavar="AGE",
            help="Delete the runs last written longer ago than this: 30d, 12h, 2w.",
        ),
    ] = None,
    max_size: Annotated[
        int | None,
        typer.Option(
            parser=parse_bytes,
            metavar="SIZE",
            help="Delete the oldest runs until the rest take at most this: 500MB, 2GB.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would go, and change nothing.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON object.")] = False,
    store: StoreOption = None,
) -> None:
    """Delete old runs for good, and give their disk space back.

    Running runs, memories and artifacts always stay.
    """
    if older_than is None and max_size is None:
        context.fail("Say what to delete, with --older-than 30d, --max-size 500MB or both.")
    before = None if older_than is None else time.time_ns() - older_than * 10**9
    with existing_store(store) as opened:
        was = opened.disk_bytes()
        runs, footprint = opened.runs(), opened.footprint()
        # Chosen once, so that no more goes than a dry run has listed.
        chosen = choose_runs(runs, footprint, before=before, max_bytes=max_size)
        if dry_run:
            left = footprint.total - sum(choice.frees for choice in chosen)
        else:
            chosen = _delete(opened, chosen)
            _shrink(opened)
            left = opened.disk_bytes()
    (_print_as_json if as_json else _print_as_text)(chosen, was, left, dry_run=dry_run)
    if max_size is not None and left > max_size:
        more = len(chosen) < sum(run.status != "running" for run in runs)
        why = (
            "Sizes are estimates, and others may be writing: prune again."
            if more
            else "The rest is running runs and the store's own tables."
        )
        err.print(f"That is still over {size(max_size)}. {why}", style="yellow")


def _delete(store: Store, chosen: list[Choice]) -> list[Choice]:
    deleted = []
    for choice in with_progress(chosen, "Deleting runs"):
        # Another process may have been quicker.
        with suppress(RunNotFoundError):
            delete_run(store, choice.run.id)
            deleted.append(choice)
    return deleted


def _shrink(store: Store) -> None:
    with progress_bar() as bar:
        task = bar.add_task("Freeing disk space", total=1)
        for share in store.shrink():
            bar.update(task, completed=share)


def _print_as_text(chosen: list[Choice], was: int, left: int, *, dry_run: bool) -> None:
    for run, frees in chosen:
        when = local_time(run.updated_at / 1e6)
        print(f"{run.id[:SHORT_ID]}  {when}  {size(frees):>8}  {one_line(run.name)}")
    runs = counted(len(chosen), "runs")
    if not chosen:
        out.print(f"No run to delete. Runs take {size(left)}.")
    elif dry_run:
        out.print(f"Would delete {runs}: {size(was)} → about {size(left)}. Nothing was changed.")
    else:
        out.print(f"Deleted {runs}: {size(was)} → {size(left)}.")


def _print_as_json(chosen: list[Choice], was: int, left: int, *, dry_run: bool) -> None:
    runs = [
        {"id": run.id, "name": run.name, "updated_at": iso_time(run.updated_at / 1e6), "bytes": n}
        for run, n in chosen
    ]
    print_json({"dry_run": dry_run, "runs": runs, "bytes_before": was, "bytes_after": left})
