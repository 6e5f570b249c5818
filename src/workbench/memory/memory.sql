-- The format of a memory in SQLite.
-- A released migration is never edited: add another.

-- migration: entries

-- Times are microseconds since the Unix epoch. Neighbours have adjacent places.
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
);

CREATE INDEX entries_by_age ON entries (created_at);

CREATE INDEX entries_by_type ON entries (memory_type, created_at);

CREATE INDEX entries_by_name ON entries (name, version) WHERE name IS NOT NULL;

CREATE INDEX entries_by_source ON entries (scope, source_agent);

-- A vector is little-endian floats or doubles: its size tells which.
CREATE TABLE vectors (
    seq INTEGER NOT NULL,
    model TEXT NOT NULL,
    dimensions INTEGER NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (seq, model)
);

CREATE TRIGGER drop_vectors AFTER DELETE ON entries BEGIN
    DELETE FROM vectors WHERE seq = old.seq;
END;

-- A page holds 256 entries, by `seq`. Its `stamp` changes with any field of them. Its `revision` rises
-- above all others when something that a search depends on changes, which counting an access does not.
CREATE TABLE pages (
    page INTEGER PRIMARY KEY,
    stamp INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    hash TEXT
);

CREATE INDEX pages_by_revision ON pages (revision);

CREATE TRIGGER revise_page_on_insert AFTER INSERT ON entries BEGIN
    INSERT INTO pages VALUES (new.seq / 256, random(), (SELECT coalesce(max(revision), 0) + 1 FROM pages), NULL)
    ON CONFLICT DO UPDATE
    SET stamp = excluded.stamp, revision = excluded.revision, hash = NULL;
END;

CREATE TRIGGER revise_page_on_update AFTER UPDATE OF content, confidence, reliability_score ON entries BEGIN
    INSERT INTO pages VALUES (new.seq / 256, random(), (SELECT coalesce(max(revision), 0) + 1 FROM pages), NULL)
    ON CONFLICT DO UPDATE
    SET stamp = excluded.stamp, revision = excluded.revision, hash = NULL;
END;

CREATE TRIGGER revise_page_on_delete AFTER DELETE ON entries BEGIN
    INSERT INTO pages VALUES (old.seq / 256, random(), (SELECT coalesce(max(revision), 0) + 1 FROM pages), NULL)
    ON CONFLICT DO UPDATE
    SET stamp = excluded.stamp, revision = excluded.revision, hash = NULL;
END;

CREATE TRIGGER revise_page_on_vector AFTER INSERT ON vectors BEGIN
    UPDATE pages SET revision = (SELECT coalesce(max(revision), 0) + 1 FROM pages) WHERE page = new.seq / 256;
END;

CREATE TRIGGER stamp_page_on_access AFTER UPDATE OF access_count ON entries BEGIN
    UPDATE pages SET stamp = random(), hash = NULL WHERE page = new.seq / 256;
END;

-- migration: terms of names that end in a version

-- Without its triggers the word index is built anew, if this SQLite can.
DROP TRIGGER IF EXISTS index_words;

DROP TRIGGER IF EXISTS unindex_words;

DROP TRIGGER IF EXISTS reindex_words;

UPDATE entries SET terms = terms_of(content), term_count = term_count_of(content)
WHERE terms != terms_of(content);
