"""Reads every entry of a memory, and notes what is wrong with them."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from workbench.journal.checking import Checked
from workbench.journal.stores.sqlite_checking import sound_file
from workbench.memory.backend import Row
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


def check_memory(location: Path | str, checked: Checked) -> None:
    """Of a file, or at a URL."""
    if isinstance(location, str):
        with closing(backend_at(location)) as backend:
            if backend.exists():
                with backend.session(durable=None) as session:
                    _check_entries(session.rows, checked)
        return
    with sound_file(location, MIGRATIONS, checked.notes) as db:
        if db:
            db.row_factory = sqlite3.Row
            _check_entries(lambda sql, values: db.execute(sql, values).fetchall(), checked)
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
        for row in db.execute(_UNINDEXED):
            checked.problems.append(f"Entry {row['id']!r}: the word index lacks it.")
