-- The format of a user's saved tools.
-- A released migration is never edited: add another.

-- migration: tools

CREATE TABLE tools (
    name TEXT NOT NULL,
    version INTEGER NOT NULL,
    spec TEXT NOT NULL,
    implementation_hash TEXT NOT NULL,
    promoted_at TEXT NOT NULL,
    promoted_from_agent TEXT,
    invocation_count INTEGER NOT NULL,
    PRIMARY KEY (name, version)
);
