"""`workbench run`."""

import runpy
import sys
import threading
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from workbench.cli.console import err
from workbench.cli.output import SHORT_ID
from workbench.cli.store_option import StoreOption
from workbench.errors import WorkbenchError
from workbench.journal.stores.open import default_store
from workbench.widgets.wording import one_line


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
    max_cost_usd: Annotated[
        float | None, typer.Option(metavar="USD", help="Refuse model calls past this cost.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Record a Python script as it is, or replay a run of it.

    The exit status is the script's, or 1 if it met a miss or its budget.
    """
    from workbench.core.recording import Recording, Replay
    from workbench.core.workbench import Workbench

    if replay is None and (fork_at or ignore or retry_errors or on_miss != "raise"):
        raise typer.BadParameter("--fork-at, --on-miss, --ignore and --retry-errors need --replay.")
    with closing(Workbench(store=default_store() if store is None else store)) as wb:
        block: Recording | Replay
        try:
            if replay is None:
                block = wb.record(name or script.name, max_cost_usd=max_cost_usd)
            else:
                block = wb.replay(
                    Workbench().load(replay) if replay.lower().endswith(".wbrun") else replay,
                    name=name,
                    fork_at=fork_at,
                    on_miss=on_miss,
                    ignore=ignore or (),
                    retry_errors=retry_errors,
                    max_cost_usd=max_cost_usd,
                )
        except ValueError as error:
            raise WorkbenchError(str(error)) from None
        # As Python would have them. The new run takes its origin from these.
        sys.argv, sys.path[0] = [str(script), *(arguments or ())], str(script.resolve().parent)
        wb.instrument()
        with closing(block):
            made = block.open()
            status, failure = _execute(script)
        told = f"{one_line(made.name)} ({made.id[:SHORT_ID]})"
        if isinstance(block, Replay):
            err.print(f"Replayed as {told}: {one_line(str(block.report()), 500)}.")
        else:
            err.print(f"Recorded {told}.")
        if failure is None:
            block.check()
    raise SystemExit(status)


def _execute(script: Path) -> tuple[str | int | None, BaseException | None]:
    """The exit status, and the error that ended it, which has been printed."""
    try:
        runpy.run_path(str(script), run_name="__main__")
    except SystemExit as ended:
        return ended.code, None
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != str(script):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1, error
    finally:
        # As at Python's exit, so that no thread outlasts the replay. `join` would hang on a pool.
        threading._shutdown()  # type: ignore[attr-defined]  # noqa: SLF001
    return 0, None
