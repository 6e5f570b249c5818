-- The format of the history of artifacts on PostgreSQL.
-- A released migration is never edited: add another.

-- migration: artifacts

CREATE TABLE artifacts (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    name text NOT NULL UNIQUE,
    file_key text COLLATE "C" NOT NULL UNIQUE,
    latest bigint NOT NULL
);

CREATE TABLE versions (
    artifact bigint NOT NULL REFERENCES artifacts,
    version bigint NOT NULL,
    artifact_type text NOT NULL,
    created_at text NOT NULL,
    hash text NOT NULL,
    size bigint NOT NULL,
    origin text NOT NULL,
    "binary" smallint NOT NULL,
    PRIMARY KEY (artifact, version)
);

CREATE INDEX versions_by_hash ON versions (hash);

CREATE TABLE contents (hash text PRIMARY KEY, data bytea NOT NULL);

-- The planner's statistics would keep samples of purged text.
ALTER TABLE contents ALTER data SET STATISTICS 0;

CREATE TABLE screenings (
    hash text NOT NULL,
    rules text NOT NULL,
    shown text NOT NULL,
    PRIMARY KEY (hash, rules)
);
