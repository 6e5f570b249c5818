"""Displaying a workbench, a run, a memory store, a workspace or a component shows its live view."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from workbench.core.run import Run
from workbench.core.workbench import Workbench
from workbench.memory.local import LocalMemoryStore
from workbench.workspace.workspace import Workspace


@contextmanager
def display_as_views(shell: InteractiveShell) -> Iterator[None]:
    views: dict[type, Callable[[Any], Any]] = {
        Workbench: Workbench.show,
        Run: Run.show,
        LocalMemoryStore: lambda store: _part(store, "memory", memory=store),
        Workspace: lambda workspace: _part(workspace, "artifacts", workspace=workspace),
    }
    assert shell.display_formatter is not None
    formatter = shell.display_formatter.ipython_display_formatter
    for kind, view in views.items():
        formatter.for_type(kind, lambda shown, view=view: display(view(shown)))
    try:
        yield
    finally:
        for kind in views:
            formatter.pop(kind, None)


@contextmanager
def display_components(shell: InteractiveShell, current: Callable[[], Workbench]) -> Iterator[None]:
    assert shell.display_formatter is not None
    formatter = shell.display_formatter.ipython_display_formatter
    # By name, so that loading the extension imports no Pydantic.
    module, name = "workbench.components.spec", "UIComponentSpec"
    formatter.for_type_by_name(module, name, lambda shown: display(current().show(shown)))
    try:
        yield
    finally:
        formatter.pop(f"{module}.{name}", None)


def _part(shown: LocalMemoryStore | Workspace, view: str, **as_argument: Any) -> Any:
    from workbench.widgets.cockpit import Cockpit  # Slow to import, and not always needed.

    if journals := shown.subscribers.journals():
        return Cockpit(journals[-1], view=view)
    # No workbench records it, so one in RAM does, for as long as the view holds its journal.
    return Workbench(**as_argument).show(view)
