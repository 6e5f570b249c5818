"""The integrity check of a whole store. It only reads."""

from contextlib import closing
from pathlib import Path

from workbench.db.errors import StoreError
from workbench.db.sqlite_checking import sound_file
from workbench.journal.checking import (
    Checked,
    Progress,
    check_annotations,
    check_blobs,
    check_runs,
    checks,
)
from workbench.journal.stores import annotation_table
from workbench.journal.stores.open import open_store
from workbench.journal.stores.sqlite import JOURNAL_FILE, MIGRATIONS
from workbench.values.paths import expanded


def check_store(location: str, progress: Progress = lambda items, _: items) -> dict[str, Checked]:
    """What was found in each part. Damage to one does not keep the others from being read."""
    parts = {name: Checked() for name in ("journal", "blobs", "annotations")}
    store: Path | str = location
    if "://" in location:
        _check_journal(location, None, parts, progress)
    else:
        store = folder = expanded(location).resolve()
        if not (folder / JOURNAL_FILE).is_file():
            raise StoreError(f"There is no store at {folder}.")
        _check_journal_file(folder, parts, progress)
    for name, check in sorted(checks.entries.items()):
        with parts.setdefault(name, Checked()).reading():
            check(store, parts[name], progress)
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
            path = folder / annotation_table.ANNOTATIONS_FILE
            with sound_file(path, annotation_table.MIGRATIONS, annotations.notes) as db:
                if db:
                    check_annotations(store, annotations)
