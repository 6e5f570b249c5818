"""Connects a workspace to a journal."""

from collections.abc import Callable
from functools import partial

from workbench.journal import purge
from workbench.journal.journal import Journal
from workbench.workspace.erasing import erase
from workbench.workspace.workspace import Workspace


def record_workspace(workspace: Workspace, journal: Journal) -> Callable[[], None]:
    """Record each write, revert and delete, and give runs their starting artifacts.

    Returns what undoes this.
    """
    if not isinstance(workspace, Workspace):
        raise TypeError(f"workspace must be a Workspace, not {type(workspace).__name__}")
    journal.sources.artifacts = workspace.revisions.keep
    workspace.subscribers.attach(journal)
    location = workspace.storage.location
    purge.workspaces[journal] = purge.Artifacts(location, partial(erase, workspace))

    def undo() -> None:
        workspace.subscribers.detach(journal)
        journal.sources.artifacts = None
        purge.workspaces.pop(journal, None)

    return undo
