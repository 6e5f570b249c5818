"""The stored format of a local memory, and how a connection to it is prepared."""

import json
import sqlite3
from functools import lru_cache

from workbench.journal.stores.sqlite_schema import Migration, migrate
from workbench.memory.terms import fold, index_terms

PAGE_SIZE = 256
"""Entries are grouped by `seq`, so that a reader can tell which groups changed. Stored."""


# A page's `stamp` changes with any field of its entries. Its `revision` rises above all others
# when something that a search depends on changes, which counting an access does not.
_NEXT_REVISION = "(SELECT coalesce(max(revision), 0) + 1 FROM pages)"
_SEARCHED_COLUMNS = "content, confidence, reliability_score"  # An edit sets these along with all.


def _revise_page(name: str, event: str, row: str) -> str:
    return f"""
        CREATE TRIGGER revise_page_on_{name} AFTER {event} BEGIN
            INSERT INTO pages VALUES ({row}.seq / {PAGE_SIZE}, random(), {_NEXT_REVISION}, NULL)
            ON CONFLICT DO UPDATE
            SET stamp = excluded.stamp, revision = excluded.revision, hash = NULL;
        END
    """


MIGRATIONS = (
    Migration(
        "entries",
        (
            # Times are microseconds since the Unix epoch. Neighbours have adjacent places.
            """
            CREATE TABLE entries (
                seq INTEGER PRIMARY KEY AUTOINCREMENT,
                id TEXT NOT NULL UNIQUE,
                scope TEXT NOT NULL,
                place INTEGER NOT NULL,
                term_count INTEGER NOT NULL,
                memory_type TEXT NOT NULL,
                source_agent TEXT NOT NULL,
                confidence REAL NOT NULL,
                reliability_score REAL NOT NULL,
                created_at INTEGER NOT NULL,
                last_accessed INTEGER NOT NULL,
                access_count INTEGER NOT NULL,
                name TEXT,
                version INTEGER,
                skill_trigger TEXT,
                content TEXT NOT NULL,
                structured_content TEXT,
                metadata TEXT NOT NULL,
                terms TEXT NOT NULL
            )
            """,
            "CREATE INDEX entries_by_age ON entries (created_at)",
            "CREATE INDEX entries_by_type ON entries (memory_type, created_at)",
            "CREATE INDEX entries_by_name ON entries (name, version) WHERE name IS NOT NULL",
            "CREATE INDEX entries_by_source ON entries (scope, source_agent)",
            # A vector is little-endian floats or doubles: its size tells which.
            """
            CREATE TABLE vectors (
                seq INTEGER NOT NULL,
                model TEXT NOT NULL,
                dimensions INTEGER NOT NULL,
                vector BLOB NOT NULL,
                PRIMARY KEY (seq, model)
            )
            """,
            """
            CREATE TRIGGER drop_vectors AFTER DELETE ON entries BEGIN
                DELETE FROM vectors WHERE seq = old.seq;
            END
            """,
            """
            CREATE TABLE pages (
                page INTEGER PRIMARY KEY,
                stamp INTEGER NOT NULL,
                revision INTEGER NOT NULL,
                hash TEXT
            )
            """,
            "CREATE INDEX pages_by_revision ON pages (revision)",
            _revise_page("insert", "INSERT ON entries", "new"),
            _revise_page("update", f"UPDATE OF {_SEARCHED_COLUMNS} ON entries", "new"),
            _revise_page("delete", "DELETE ON entries", "old"),
            f"""
            CREATE TRIGGER revise_page_on_vector AFTER INSERT ON vectors BEGIN
                UPDATE pages SET revision = {_NEXT_REVISION} WHERE page = new.seq / {PAGE_SIZE};
            END
            """,
            f"""
            CREATE TRIGGER stamp_page_on_access AFTER UPDATE OF access_count ON entries BEGIN
                UPDATE pages SET stamp = random(), hash = NULL WHERE page = new.seq / {PAGE_SIZE};
            END
            """,
        ),
    ),
    Migration(
        "terms of names that end in a version",
        (
            # Without its triggers the word index is built anew, if this SQLite can.
            *(f"DROP TRIGGER IF EXISTS {name}_words" for name in ("index", "unindex", "reindex")),
            """
            UPDATE entries SET terms = terms_of(content), term_count = term_count_of(content)
            WHERE terms != terms_of(content)
            """,
        ),
    ),
)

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
    migrate(connection, MIGRATIONS, what=what)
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
