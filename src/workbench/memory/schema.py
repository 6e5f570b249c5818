"""The stored format of a local memory, and how a connection to it is prepared."""

import json
import sqlite3
from functools import lru_cache

from workbench.db.migrations import migrate, read_migrations
from workbench.db.sql import SqliteSql
from workbench.memory.terms import fold, index_terms

PAGE_SIZE = 256
"""Entries are grouped by `seq`, so that a reader can tell which groups changed. It is stored."""

MIGRATIONS = read_migrations(__file__, "memory.sql")
WORD_INDEX_OPTIONS = """detail=none, columnsize=0, tokenize="porter ascii tokenchars '+#_'" """

# The word index is derived data, outside the migrations: a file may move between SQLite builds
# with and without FTS5. It is up to date exactly while its triggers exist.
_CREATE_WORD_INDEX = f"""
    BEGIN IMMEDIATE;
    CREATE VIRTUAL TABLE IF NOT EXISTS entries_fts USING fts5(
        terms, content=entries, content_rowid=seq, {WORD_INDEX_OPTIONS}
    );
    CREATE TRIGGER IF NOT EXISTS index_words AFTER INSERT ON entries BEGIN
        INSERT INTO entries_fts (rowid, terms) VALUES (new.seq, new.terms);
    END;
    CREATE TRIGGER IF NOT EXISTS unindex_words AFTER DELETE ON entries BEGIN
        INSERT INTO entries_fts (entries_fts, rowid, terms) VALUES ('delete', old.seq, old.terms);
    END;
    CREATE TRIGGER IF NOT EXISTS reindex_words AFTER UPDATE OF terms ON entries BEGIN
        INSERT INTO entries_fts (entries_fts, rowid, terms) VALUES ('delete', old.seq, old.terms);
        INSERT INTO entries_fts (rowid, terms) VALUES (new.seq, new.terms);
    END;
    INSERT INTO entries_fts (entries_fts) VALUES ('rebuild');
    COMMIT;
"""
_DETACH_WORD_INDEX = """
    BEGIN IMMEDIATE;
    DROP TRIGGER IF EXISTS index_words;
    DROP TRIGGER IF EXISTS unindex_words;
    DROP TRIGGER IF EXISTS reindex_words;
    COMMIT;
"""


def has_fts5(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("SELECT sqlite_compileoption_used('ENABLE_FTS5')").fetchone()[0])


def _includes(metadata: str, wanted: str) -> bool:
    """Not in SQL, whose JSON functions refuse the NaN that Python writes."""
    return bool(json.loads(wanted).items() <= json.loads(metadata).items())


def prepare(connection: sqlite3.Connection, *, what: str) -> bool:
    """Bring the database to the current format. Returns whether it has a word index."""
    terms = lru_cache(1)(index_terms)  # A migration asks for each row's three times.
    connection.create_function("terms_of", 1, lambda text: " ".join(terms(text)))
    connection.create_function("term_count_of", 1, lambda text: len(terms(text)))
    connection.execute("PRAGMA secure_delete = ON")
    migrate(SqliteSql(connection), MIGRATIONS, what=what)
    terms.cache_clear()
    # Without this, the row that INSERT OR REPLACE removes would stay in the word index.
    connection.execute("PRAGMA recursive_triggers = ON")
    connection.create_function("fold", 1, lambda text: text and fold(text), deterministic=True)
    connection.create_function("includes", 2, _includes, deterministic=True)

    wanted = has_fts5(connection)
    attached = connection.execute(
        "SELECT 1 FROM sqlite_master WHERE name = 'index_words'"
    ).fetchall()
    if wanted != bool(attached):
        connection.executescript(_CREATE_WORD_INDEX if wanted else _DETACH_WORD_INDEX)
    return wanted
