"""Reads every version of every artifact, and notes what is wrong with them."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from pathlib import Path

from workbench.db.sql import Sql, SqliteSql
from workbench.db.sqlite_checking import sound_file
from workbench.journal.checking import Checked, Progress, checks
from workbench.journal.stores.layout import artifacts_in
from workbench.workspace.errors import WorkspaceError
from workbench.workspace.folder import Folder
from workbench.workspace.history import HISTORY_FILE, MIGRATIONS, Tables, Version, open_history
from workbench.workspace.names import RESERVED_FOLDER

Look = Callable[[], AbstractContextManager[Sql]]
"""Each is short, since a reader of a history in a file keeps its writers waiting."""


@checks.register("workspace")
def check_workspace(store: Path | str, checked: Checked, progress: Progress) -> None:
    location = artifacts_in(store)
    if isinstance(location, str):
        with closing(open_history(location)[0]) as history:
            if history.exists():
                _check_versions(history.transaction, checked, progress)
        return
    with sound_file(location / RESERVED_FOLDER / HISTORY_FILE, MIGRATIONS, checked.notes) as db:
        if db:
            _check_versions(lambda: nullcontext(SqliteSql(db)), checked, progress)
            _compare_files(Folder(location), Tables(SqliteSql(db)).all_latest(), checked)


def _check_versions(look: Look, checked: Checked, progress: Progress) -> None:
    def has_changed(version: Version) -> bool:
        with look() as sql:
            return Tables(sql).version(version.name, version.number) != version

    with look() as sql:
        versions = Tables(sql).all_versions()
        incomplete = Tables(sql).incomplete()
    checked.problems += [f"The history of {name!r} lacks a version" for name in incomplete]
    checked.count("artifacts", len({version.artifact for version in versions}))
    checked.count("versions", len(versions))
    for version in progress(list({v.hash: v for v in versions}.values()), "Reading artifacts"):
        with checked.reading(unless=partial(has_changed, version)), look() as sql:
            Tables(sql).content(version)


def _compare_files(folder: Folder, latest: list[Version], checked: Checked) -> None:
    """A file is only a copy, which anyone may edit."""
    if folder.leftovers():
        checked.notes.append("A write is under way or was cut short. The next use tidies up.")
        return
    for version in latest:
        try:
            found = folder.hash_of(version.name)
        except (WorkspaceError, OSError) as error:
            checked.notes.append(str(error))
        else:
            if found != version.hash:
                what = "is missing" if found is None else "has been edited"
                checked.notes.append(f"The file of {version.name!r} {what}. Its versions are kept.")
