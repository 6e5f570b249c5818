-- The format of journal.db.
-- A released migration is never edited: add another.

-- migration: runs, segments and blobs

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    origin TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    finished_at INTEGER,
    rewrites INTEGER NOT NULL DEFAULT 0
);

-- `position` is commit order across runs. `records` is JSON Lines.
CREATE TABLE segments (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    first_seq INTEGER NOT NULL,
    last_seq INTEGER NOT NULL,
    time INTEGER NOT NULL,
    records BLOB NOT NULL,
    UNIQUE (run, last_seq)
);

CREATE TABLE blobs (hash TEXT PRIMARY KEY, data BLOB NOT NULL);

CREATE TABLE blob_uses (
    run TEXT NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (run, hash)
) WITHOUT ROWID;

CREATE INDEX blob_uses_by_hash ON blob_uses (hash);

-- So that late or spooled records can't bring back a part of a run.
CREATE TABLE deleted_runs (id TEXT PRIMARY KEY) WITHOUT ROWID;

-- What followers can't tell from `segments`: finishes, renames, purges, deletions.
CREATE TABLE edits (position INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL);

CREATE TRIGGER run_updated AFTER UPDATE ON runs
BEGIN INSERT INTO edits (run) VALUES (new.id); END;

CREATE TRIGGER run_deleted AFTER DELETE ON runs
BEGIN INSERT INTO edits (run) VALUES (old.id); END;

-- Only a cache: any row may be dropped.
CREATE TABLE summaries (
    run TEXT PRIMARY KEY,
    last_seq INTEGER NOT NULL,
    status TEXT NOT NULL,
    data BLOB NOT NULL
) WITHOUT ROWID;

-- migration: large values in pieces
