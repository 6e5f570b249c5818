"""`workbench run`."""

import atexit
import os
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from workbench.cli.console import err
from workbench.cli.output import SHORT_ID
from workbench.cli.store_option import StoreOption
from workbench.errors import WorkbenchError
from workbench.journal.stores.open import default_store
from workbench.widgets.wording import one_line

if TYPE_CHECKING:
    from workbench.core.recording import Recording, Replay
    from workbench.core.workbench import Workbench


def run(
    script: Annotated[Path, typer.Argument(exists=True, dir_okay=False, metavar="SCRIPT")],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ARGUMENTS]...", help="For the script. Put its options after --."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="Of the new run.")] = None,
    replay: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Serve the calls of this run, or of this .wbrun file."),
    ] = None,
    fork_at: Annotated[
        str | None, typer.Option(metavar="SPAN_ID", help="Run calls live from this span on.")
    ] = None,
    pause: Annotated[
        bool, typer.Option("--pause", help="Wait at the first call that would run live.")
    ] = False,
    on_miss: Annotated[
        Literal["raise", "live", "next"],
        typer.Option(help="What becomes of a call that was not recorded."),
    ] = "raise",
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="dates, uuids or a regular expression. Repeatable."),
    ] = None,
    retry_errors: Annotated[
        bool, typer.Option("--retry-errors", help="Run the calls that had failed again.")
    ] = False,
    tools: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A tool that may run; or run for all, serve for none. Repeatable."
        ),
    ] = None,
    allow_hosts: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST", help="Where an unrecorded write may go. Repeatable."),
    ] = None,
    http: Annotated[
        bool, typer.Option("--http", help="Record all HTTP requests, and not only models'.")
    ] = False,
    max_cost_usd: Annotated[
        float | None, typer.Option(metavar="USD", help="Refuse model calls past this cost.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Record a Python script as it is, or replay a run of it.

    The exit status is the script's, or 1 if it met a miss or its budget.
    """
    from workbench.cli.script import become, execute
    from workbench.core.workbench import Workbench
    from workbench.replay.allowed import tools_from

    if replay is None and (
        fork_at or pause or ignore or retry_errors or tools or allow_hosts or on_miss != "raise"
    ):
        raise typer.BadParameter(
            "--fork-at, --pause, --on-miss, --ignore, --retry-errors, --tools and --allow-hosts "
            "need --replay."
        )
    wb = Workbench(store=default_store() if store is None else store)
    block: Recording | Replay
    try:
        if replay is None:
            block = wb.record(name or script.name, http=http, max_cost_usd=max_cost_usd)
        else:
            block = wb.replay(
                Workbench().load(replay) if replay.lower().endswith(".wbrun") else replay,
                name=name,
                fork_at=fork_at,
                pause=pause,
                on_miss=on_miss,
                ignore=ignore or (),
                retry_errors=retry_errors,
                tools=tools_from(tools),
                allow_hosts=allow_hosts or (),
                max_cost_usd=max_cost_usd,
            )
    except ValueError as error:
        raise WorkbenchError(str(error)) from None
    become(script, arguments or [])  # First, since the new run takes its origin from that.
    wb.instrument()
    block.open()
    # By then the script's threads have ended, and its own handlers have run.
    atexit.register(_finish, wb, block)
    if (failure := execute(script)) is not None:
        with suppress(Exception), wb.span(script.name):
            raise failure
        raise typer.Exit(1)


def _finish(wb: "Workbench", block: "Recording | Replay") -> None:
    from workbench.core.recording import Replay

    told = f"{one_line(block.run.name)} ({block.run.id[:SHORT_ID]})"
    try:
        with closing(wb):
            block.close()
        if isinstance(block, Replay):
            err.print(f"Replayed as {told}: {one_line(str(block.report()), 500)}.")
        else:
            err.print(f"Recorded {told}.")
        block.check()
    except WorkbenchError as error:
        err.print(f"Error: {error}", style="red")
        sys.stdout.flush()
        os._exit(1)  # The only way in which a handler can change the exit status.
