"""Takes the text of purged memories out of a workspace's versions, files and index."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from workbench.values.encodings import encoding_of, wide_text
from workbench.workspace.history import Tables
from workbench.workspace.workspace import Workspace


def erase(
    workspace: Workspace, erased: Callable[[str], str], holds: Callable[[str], bool]
) -> tuple[list[str], list[str]]:
    """Returns the names of the artifacts that changed, and of those that still hold something."""

    def change(data: bytes) -> bytes:
        with suppress(UnicodeDecodeError):
            text = data.decode(encoding := encoding_of(data))
            # In a binary format, a change of length would ruin the file.
            if "\0" not in text and not text.startswith("%PDF"):
                return erased(text).encode(encoding)
        return data

    storage = workspace._storage
    for latest in storage.read(Tables.all_latest) or ():
        workspace._notice_edit(latest)
    with workspace._changing:
        changed = storage.rewrite(change)
        for name in changed:
            artifact = workspace._get(name)
            workspace._index(name, artifact.content if artifact else None)
    return changed, storage.read(partial(_holding, holds)) or []


def _holding(holds: Callable[[str], bool], tables: Tables) -> list[str]:
    versions = tables.all_versions()
    found = {
        digest
        for digest, version in {each.hash: each for each in versions}.items()
        if any(map(holds, _readings(tables.data(version))))
    }
    return list(dict.fromkeys(v.name for v in versions if v.hash in found or holds(v.name)))


def _readings(data: bytes) -> tuple[str, str]:
    return data.decode(errors="surrogateescape"), wide_text(data)
