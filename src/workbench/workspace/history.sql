-- The format of the history of artifacts in SQLite.
-- A released migration is never edited: add another.

-- migration: artifacts

CREATE TABLE artifacts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    file_key TEXT NOT NULL UNIQUE,
    latest INTEGER NOT NULL
);

CREATE TABLE versions (
    artifact INTEGER NOT NULL REFERENCES artifacts,
    version INTEGER NOT NULL,
    artifact_type TEXT NOT NULL,
    created_at TEXT NOT NULL,
    hash TEXT NOT NULL,
    size INTEGER NOT NULL,
    origin TEXT NOT NULL,
    PRIMARY KEY (artifact, version)
) WITHOUT ROWID;

CREATE INDEX versions_by_hash ON versions (hash);

CREATE TABLE contents (hash TEXT PRIMARY KEY, data BLOB NOT NULL);

-- migration: binary content and screenings

ALTER TABLE versions ADD COLUMN binary INTEGER NOT NULL DEFAULT 0;

CREATE TABLE screenings (
    hash TEXT NOT NULL,
    rules TEXT NOT NULL,
    shown TEXT NOT NULL,
    PRIMARY KEY (hash, rules)
) WITHOUT ROWID;
