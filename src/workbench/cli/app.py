"""The table of commands, and what they all share."""

import sys
from importlib import metadata
from typing import Annotated

import typer

from workbench.cli.check import check
from workbench.cli.console import err, out
from workbench.cli.copy import copy
from workbench.cli.demo import demo
from workbench.cli.diff import diff
from workbench.cli.doctor import doctor
from workbench.cli.export import export
from workbench.cli.forward import forward
from workbench.cli.harness.commands import add_harness_commands
from workbench.cli.import_ import import_
from workbench.cli.mcp.command import mcp
from workbench.cli.prune import prune
from workbench.cli.run import run
from workbench.cli.runs import runs
from workbench.cli.serve import serve
from workbench.cli.show import show
from workbench.cli.spool import spool
from workbench.cli.sql import sql
from workbench.cli.store_option import refuse_misplaced_url
from workbench.cli.worker import worker
from workbench.errors import WorkbenchError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(demo)
app.command()(doctor)
app.command()(run)
app.command()(runs)
app.command()(show)
app.command()(diff)
app.command()(sql)
app.command()(mcp)
app.command("import")(import_)
app.command()(export)
app.command()(forward)
app.command()(prune)
app.command()(check)
app.command()(copy)
app.command()(spool)
app.command()(serve)
add_harness_commands(app)
app.command()(worker)


def print_version(asked: bool) -> None:
    if asked:
        out.print(f"workbench {metadata.version('agent-workbench')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=print_version, is_eager=True),
    ] = False,
) -> None:
    """A flight recorder and cockpit for AI agents inside Jupyter."""


def main() -> None:
    try:
        refuse_misplaced_url(sys.argv[1:])
        app(prog_name="workbench")
    except (WorkbenchError, OSError) as error:
        err.print(f"Error: {error}", style="red")
        raise SystemExit(1) from None
