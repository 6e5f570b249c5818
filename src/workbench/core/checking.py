"""The integrity check of a whole store. It only reads."""

from contextlib import closing
from pathlib import Path

from workbench.core.state import ARTIFACTS_FOLDER, MEMORY_FILE
from workbench.journal.checking import Checked, Progress, check_annotations, check_blobs, check_runs
from workbench.journal.errors import StoreError
from workbench.journal.stores import sqlite_annotations
from workbench.journal.stores.migrations import MIGRATIONS
from workbench.journal.stores.open import open_store
from workbench.journal.stores.sqlite import JOURNAL_FILE
from workbench.journal.stores.sqlite_checking import sound_file
from workbench.memory.checking import check_memory
from workbench.values.paths import expanded
from workbench.workspace.checking import check_workspace

PARTS = ("journal", "blobs", "annotations", "memory", "workspace")


def check_store(location: str, progress: Progress = lambda items, _: items) -> dict[str, Checked]:
    """What was found in each part. Damage to one does not keep the others from being read."""
    parts = {name: Checked() for name in PARTS}
    memory: Path | str = location
    workspace: Path | str = location
    if "://" in location:
        _check_journal(location, None, parts, progress)
    else:
        folder = expanded(location).resolve()
        memory, workspace = folder / MEMORY_FILE, folder / ARTIFACTS_FOLDER
        if not (folder / JOURNAL_FILE).is_file():
            raise StoreError(f"There is no store at {folder}.")
        _check_journal_file(folder, parts, progress)
    with parts["memory"].reading():
        check_memory(memory, parts["memory"])
    with parts["workspace"].reading():
        check_workspace(workspace, parts["workspace"], progress)
    return parts


def _check_journal_file(folder: Path, parts: dict[str, Checked], progress: Progress) -> None:
    journal = parts["journal"]
    with journal.reading(), sound_file(folder / JOURNAL_FILE, MIGRATIONS, journal.notes) as db:
        if db:
            _check_journal(str(folder), folder, parts, progress)
            return
    for name in ("blobs", "annotations"):
        parts[name].skipped = True


def _check_journal(
    location: str, folder: Path | None, parts: dict[str, Checked], progress: Progress
) -> None:
    journal, blobs, annotations = parts["journal"], parts["blobs"], parts["annotations"]
    with closing(open_store(location, create=False)) as store:
        with journal.reading():
            check_runs(store, journal, progress)
        with blobs.reading():
            check_blobs(store, blobs, progress)
        with annotations.reading():
            if folder is None:
                check_annotations(store, annotations)
                return
            path = folder / sqlite_annotations.ANNOTATIONS_FILE
            with sound_file(path, sqlite_annotations.MIGRATIONS, annotations.notes) as db:
                if db:
                    check_annotations(store, annotations)
