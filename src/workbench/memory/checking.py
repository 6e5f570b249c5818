"""Reads every entry of a memory, and notes what is wrong with them."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from workbench.db.sql import Row, SqliteSql
from workbench.db.sqlite_checking import sound_file
from workbench.journal.checking import Checked, Progress, checks
from workbench.journal.stores.layout import memory_in
from workbench.memory.database import backend_at
from workbench.memory.rows import COLUMNS_WITHOUT_VECTOR, to_entry
from workbench.memory.schema import MIGRATIONS, has_fts5

_ENTRIES_PER_STEP = 512
_STEP = f"""
    SELECT {COLUMNS_WITHOUT_VECTOR} FROM entries WHERE seq > :after
    ORDER BY seq LIMIT {_ENTRIES_PER_STEP}
"""
_CUT_VECTORS = """
    SELECT id FROM entries JOIN vectors USING (seq)
    WHERE length(vector) NOT IN (4 * dimensions, 8 * dimensions)
"""
# FTS5's own check counts as a write.
_INDEX = "CREATE VIRTUAL TABLE temp.words USING fts5vocab(main, entries_fts, instance)"
_UNINDEXED = "SELECT id FROM entries WHERE terms != '' AND seq NOT IN (SELECT doc FROM temp.words)"


@checks.register("memory")
def check_memory(store: Path | str, checked: Checked, progress: Progress) -> None:
    location = memory_in(store)
    if isinstance(location, str):
        with closing(backend_at(location)) as backend:
            if backend.exists():
                with backend.session(durable=None) as session:
                    _check_entries(session.rows, checked)
        return
    with sound_file(location, MIGRATIONS, checked.notes) as db:
        if db:
            sql = SqliteSql(db)
            _check_entries(lambda statement, values: sql.rows(statement, **values), checked)
            _check_word_index(db, checked)


def _check_entries(rows: Callable[[str, Row], list[Row]], checked: Checked) -> None:
    after = 0
    while step := rows(_STEP, {"after": after}):
        for row in step:
            checked.count("memories")
            with checked.reading(f"Entry {row['id']!r}"):
                to_entry(row)
        after = step[-1]["seq"]
    for row in rows(_CUT_VECTORS, {}):
        checked.problems.append(f"Entry {row['id']!r}: a vector has the wrong length.")


def _check_word_index(db: sqlite3.Connection, checked: Checked) -> None:
    attached = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'index_words'").fetchall()
    if attached and has_fts5(db):
        db.execute(_INDEX)
        for row in SqliteSql(db).rows(_UNINDEXED):
            checked.problems.append(f"Entry {row['id']!r}: the word index lacks it.")
