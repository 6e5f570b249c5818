"""`%workbench`: a table of subcommands."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

from workbench.core.workbench import Workbench
from workbench.errors import WorkbenchError
from workbench.notebook import run_magics
from workbench.notebook.arguments import HelpShown, LineParser
from workbench.notebook.hooks import magic
from workbench.notebook.nesting import allow_nesting

VIEWS = ("spans", "transcript", "events", "memory", "artifacts", "flow", "ui", "experiments")


@dataclass(frozen=True)
class Subcommand:
    help: str
    run: Callable[[Workbench, Namespace], object]
    """What it returns is the cell's value."""
    add_arguments: Callable[[ArgumentParser], object] = lambda parser: None


def _doctor(wb: Workbench, _: Namespace) -> None:
    from workbench.doctor.report import as_text, examine_kernel  # Slow to import.

    print(as_text(examine_kernel(wb.journal)))


SUBCOMMANDS = {
    "show": Subcommand(
        "show the live cockpit, or one of its views",
        lambda wb, arguments: wb.show(arguments.view),
        lambda parser: parser.add_argument("view", nargs="?", choices=VIEWS),
    ),
    "runs": Subcommand("list the stored runs, newest first", lambda wb, _: wb.runs()),
    "record": Subcommand(
        "record the cells that follow as a run", run_magics.record, run_magics.record_arguments
    ),
    "replay": Subcommand(
        "serve each cell its recorded calls", run_magics.replay, run_magics.replay_arguments
    ),
    "fork": Subcommand(
        "let the open replay run calls live", run_magics.fork, run_magics.fork_arguments
    ),
    "step": Subcommand(
        "serve this cell one part of the open replay", run_magics.step, run_magics.step_arguments
    ),
    "stop": Subcommand("finish the open recording or replay", run_magics.stop),
    "load": Subcommand(
        "import a bundle or a trace file", run_magics.load, run_magics.load_arguments
    ),
    "cache": Subcommand(
        "serve model calls that the store has equal ones of",
        run_magics.cache,
        lambda parser: parser.add_argument("state", nargs="?", choices=("on", "off")),
    ),
    "nest": Subcommand("let cells call asyncio.run() and run_sync()", lambda *_: allow_nesting()),
    "doctor": Subcommand("check the installation, and say how to fix it", _doctor),
}


def workbench_magic(
    shell: InteractiveShell, current: Callable[[], Workbench]
) -> AbstractContextManager[None]:
    parser = LineParser(prog="%workbench", description="Alone, it is `show`.")
    subparsers = parser.add_subparsers(dest="subcommand", required=True)
    for name, subcommand in SUBCOMMANDS.items():
        subcommand.add_arguments(
            subparsers.add_parser(name, prog=f"%workbench {name}", help=subcommand.help)
        )

    def workbench(line: str) -> object:
        try:
            arguments = parser.parse_line(line.strip() or "show")
            return SUBCOMMANDS[arguments.subcommand].run(current(), arguments)
        except HelpShown:
            return None
        except WorkbenchError as error:
            raise UsageError(str(error)) from None

    workbench.__doc__ = parser.format_help()
    return magic(shell, "line", "workbench", workbench)
