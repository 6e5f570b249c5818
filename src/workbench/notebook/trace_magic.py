"""`%%trace`: a span around a cell.

A cell magic is called synchronously and so cannot await. Hence the magic's line is rewritten into
a call that opens the span, and the rest runs as the ordinary cell that it is.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import copy_context
from weakref import WeakSet

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

from workbench.core.workbench import Workbench
from workbench.journal.cells import current_cell
from workbench.notebook.arguments import HelpShown, LineParser
from workbench.notebook.background import BackgroundCell, cancel_all
from workbench.notebook.body import Body
from workbench.notebook.cells import CellTracker, Execution
from workbench.notebook.hooks import magic

REST_OF_CELL = "# the rest of this cell"

PARSER = LineParser(prog="%%trace", description="Record the cell as one span.", allow_abbrev=False)
PARSER.add_argument("name", nargs="*", help='the span\'s name; "cell N" by default')
PARSER.add_argument("--background", action="store_true", help="run it on a thread of its own")
PARSER.add_argument("--as", dest="handle", metavar="VARIABLE", help="name the background handle")


@contextmanager
def trace_magic(
    shell: InteractiveShell, current: Callable[[], Workbench], cells: CellTracker
) -> Iterator[None]:
    started: WeakSet[BackgroundCell] = WeakSet()

    def trace(line: str, source: str) -> object:
        try:
            arguments = PARSER.parse_line(line)
        except HelpShown:
            return None
        if arguments.handle and not (arguments.background and arguments.handle.isidentifier()):
            PARSER.error("--as takes a variable name, and goes with --background")
        cell = current_cell.get()
        name = " ".join(arguments.name) or (f"cell {cell.execution_count}" if cell else "cell")
        span = current().span(name)
        if source == REST_OF_CELL:
            if execution := cells.running:
                _hold_until_end(span, execution)
            return None
        body = Body(shell, source)
        if not arguments.background:  # Called from code, by run_cell_magic().
            with span:
                return body.run()
        handle = BackgroundCell(shell, name, body, span)
        started.add(handle)
        if arguments.handle:
            shell.user_ns[arguments.handle] = handle
        return handle

    def rewrite(lines: list[str]) -> list[str]:
        if not lines or lines[0].split()[:1] != ["%%trace"]:
            return lines
        line, rest = lines[0].removeprefix("%%trace").strip(), "".join(lines[1:])
        if not rest.strip() or not _runs_in_foreground(line):
            return lines
        if rest.lstrip().startswith("%%"):
            rest = shell.input_transformer_manager.transform_cell(rest)
        opener = f"get_ipython().run_cell_magic('trace', {line!r}, {REST_OF_CELL!r});\n"
        return [opener, *rest.splitlines(keepends=True)]

    trace.__doc__ = PARSER.format_help()
    shell.input_transformers_cleanup.append(rewrite)
    try:
        with magic(shell, "cell", "trace", trace):
            yield
    finally:
        shell.input_transformers_cleanup.remove(rewrite)
        cancel_all(started)


def _runs_in_foreground(line: str) -> bool:
    if {"-h", "--help"} & set(line.split()):
        return False
    try:
        return not PARSER.parse_line(line).background
    except UsageError:
        return False  # The magic will report it.


def _hold_until_end(span: AbstractContextManager[object], execution: Execution) -> None:
    """Enter the span for the rest of the cell.

    An awaiting cell runs in a task but ends outside it, where that task's context variables cannot
    be reset. So the span lives in a context of its own, whose values the cell borrows.
    """
    before, own = copy_context(), copy_context()
    own.run(span.__enter__)
    borrowed = [
        variable.set(value)
        for variable, value in own.items()
        if variable not in before or before[variable] is not value
    ]

    def end(error: BaseException | None) -> None:
        for token in borrowed:
            with suppress(ValueError):  # The task is over, and its context gone.
                token.var.reset(token)
        if error is None:
            own.run(span.__exit__, None, None, None)
        else:
            own.run(span.__exit__, type(error), error, error.__traceback__)

    execution.on_end.append(end)
