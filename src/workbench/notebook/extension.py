"""What `%load_ext workbench` sets up, and `%unload_ext workbench` takes down."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

from workbench.calls.recording import as_default
from workbench.core.workbench import Workbench
from workbench.errors import WorkbenchError
from workbench.journal.binding import carry_into_threads
from workbench.notebook.cells import CellTracker
from workbench.notebook.display import display_as_views, display_components
from workbench.notebook.hooks import listening
from workbench.notebook.line_magic import workbench_magic
from workbench.notebook.nesting import hint_at_nesting
from workbench.notebook.trace_magic import trace_magic

_loaded: dict[InteractiveShell, ExitStack] = {}


def load(shell: InteractiveShell) -> None:
    unload(shell)
    with ExitStack() as undo:
        current = _define_workbench(shell, undo)
        undo.callback(carry_into_threads())
        undo.enter_context(as_default(lambda: current().journal))
        cells = undo.enter_context(CellTracker(shell, current))
        undo.enter_context(listening(shell, "post_run_cell", hint_at_nesting))
        undo.enter_context(display_as_views(shell))
        undo.enter_context(display_components(shell, current))
        undo.enter_context(workbench_magic(shell, current))
        undo.enter_context(trace_magic(shell, current, cells))
        _loaded[shell] = undo.pop_all()


def unload(shell: InteractiveShell) -> None:
    if undo := _loaded.pop(shell, None):
        undo.close()


def _define_workbench(shell: InteractiveShell, undo: ExitStack) -> Callable[[], Workbench]:
    """Returns a way to get the workbench that the magics act on: the user may rebind `wb`."""
    namespace = shell.user_ns
    if isinstance(namespace.get("wb"), Workbench) and not namespace["wb"].journal.closed:
        default: Workbench = namespace["wb"]
        print("Workbench is using the `wb` that you made.")
    else:
        default = _open_default_store()
        undo.callback(default.close)
        name = "wb"
        while name in namespace and not isinstance(namespace[name], Workbench):
            name += "_"
        if name != "wb":
            print(f"You already have a `wb`, so the workbench is `{name}`.", file=sys.stderr)
        namespace[name] = default

        @undo.callback
        def undefine() -> None:
            if namespace.get(name) is default:
                del namespace[name]

    def current() -> Workbench:
        chosen = shell.user_ns.get("wb")
        return chosen if isinstance(chosen, Workbench) and not chosen.journal.closed else default

    return current


def _open_default_store() -> Workbench:
    try:
        return Workbench(store=os.environ.get("WORKBENCH_STORE") or Path.cwd() / ".workbench")
    except (WorkbenchError, OSError) as error:
        advice = "To use another folder, set WORKBENCH_STORE."
        raise UsageError(f"{str(error).rstrip('.')}. {advice}") from None
