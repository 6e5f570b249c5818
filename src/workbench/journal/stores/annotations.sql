-- The format of annotations.db.
-- A released migration is never edited: add another.

-- migration: annotations

CREATE TABLE annotations (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    id TEXT NOT NULL,
    slot BLOB NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (run, id),
    UNIQUE (run, slot)
);
