"""Takes the text of purged memories out of a workspace's versions, files and index."""

from functools import partial

from workbench.journal.erasure import Erasure
from workbench.workspace.history import Tables
from workbench.workspace.workspace import Workspace


def erase(workspace: Workspace, erasure: Erasure) -> tuple[list[str], list[str]]:
    """Returns the names of the artifacts that changed, and of those that still hold something."""
    changed = Workspace.rewrite(workspace, erasure.file)
    return changed, workspace.storage.read(partial(_holding, erasure)) or []


def _holding(erasure: Erasure, tables: Tables) -> list[str]:
    versions = tables.all_versions()
    found = {
        digest
        for digest, version in {each.hash: each for each in versions}.items()
        if erasure.is_in(tables.data(version))
    }
    return list(
        dict.fromkeys(v.name for v in versions if v.hash in found or erasure.is_in(v.name.encode()))
    )
