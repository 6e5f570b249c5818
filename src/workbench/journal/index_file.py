"""Keeps what was deleted or purged out of the index, which is a cache beside the journal."""

import sqlite3
from contextlib import closing
from pathlib import Path

from workbench.db.errors import store_errors
from workbench.db.sqlite import connect
from workbench.journal.stores.base import Store
from workbench.journal.stores.layout import INDEX_FILE


def index_path(store: Store) -> Path | None:
    """None on a server, whose purges could not reach the files of its clients."""
    return store.location / INDEX_FILE if isinstance(store.location, Path) else None


def drop_index(store: Store) -> None:
    if path := index_path(store):
        with store_errors(f"delete {path}"):
            for file in (path, Path(f"{path}-journal")):
                file.unlink(missing_ok=True)


def forget_run(store: Store, run_id: str) -> None:
    if (path := index_path(store)) and path.exists():
        try:
            with closing(connect(path, "write", busy_seconds=1)) as db, db:
                db.executescript("PRAGMA secure_delete = ON; BEGIN IMMEDIATE")
                delete_rows(db, run_id, "runs", "spans", "scores", "_answers", "_sources")
        except sqlite3.Error:
            drop_index(store)


def delete_rows(db: sqlite3.Connection, run_id: str, *tables: str) -> None:
    for table in tables:
        db.execute(f"DELETE FROM {table} WHERE run_id = ?", (run_id,))
