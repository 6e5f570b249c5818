"""Whether runs can be stored."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing

from workbench.db.address import is_postgres_url
from workbench.db.errors import NewerFormatError, NoStoreError
from workbench.db.sqlite import connect
from workbench.doctor.diagnosis import Diagnosis
from workbench.errors import WorkbenchError
from workbench.journal.journal import Journal
from workbench.journal.stores.open import open_store
from workbench.memory.schema import has_fts5
from workbench.values.paths import expanded

_OLDEST_SQLITE = (3, 35)
"""The first with RETURNING."""
_NEWER_SQLITE = "Use a Python that brings its own SQLite, from `uv python install` or conda-forge."
_ELSEWHERE = "To use another store, set WORKBENCH_STORE."


def check_sqlite() -> Diagnosis:
    name = f"SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        return Diagnosis("problem", f"{name} is too old: a store needs 3.35.", _NEWER_SQLITE)
    with closing(connect(None)) as db:
        try:
            db.execute("SELECT * FROM json_each('[]')")
        except sqlite3.OperationalError:
            return Diagnosis("problem", f"{name} lacks the JSON functions.", _NEWER_SQLITE)
        if not has_fts5(db):
            text = f"{name} lacks FTS5, which memory uses to find words."
            return Diagnosis("warning", text, _NEWER_SQLITE)
    return Diagnosis("ok", name)


def check_store(location: str) -> Iterator[Diagnosis]:
    """It makes none, and reads no run."""
    is_folder = not is_postgres_url(location)
    try:
        with closing(open_store(location, create=False)) as store:
            yield Diagnosis("ok", f"The store {store.shown} opens")
    except NoStoreError as error:
        yield Diagnosis("note", str(error), "The first run that is recorded there makes one.")
    except NewerFormatError as error:
        yield Diagnosis("problem", str(error), f"Upgrade Workbench. {_ELSEWHERE}")
        return
    except (WorkbenchError, OSError) as error:
        cure = "`workbench check` looks for damage." if is_folder else "Check the URL and server."
        yield Diagnosis("problem", str(error), f"{cure} {_ELSEWHERE}")
        return
    if is_folder:
        folder = expanded(location).absolute()
        nearest = next(each for each in (folder, *folder.parents) if each.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            yield Diagnosis("problem", f"{nearest} is no folder that you can write to.", _ELSEWHERE)


def check_journal(journal: Journal) -> Iterator[Diagnosis]:
    if journal.problem:
        yield Diagnosis("problem", journal.problem, f"Remove the cause. {_ELSEWHERE}")
    elif location := journal.store.location:
        yield from check_store(str(location))
    else:
        cure = 'To keep them, use `Workbench(store=".workbench")`.'
        yield Diagnosis("warning", "This workbench has no store, so its runs end with it.", cure)
