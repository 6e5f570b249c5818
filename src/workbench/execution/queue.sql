-- The manifest, the commands and the audit, in SQLite and on PostgreSQL.
-- Times are seconds since the epoch, by the database's clock.
-- A released migration is never edited: add another.

-- migration: create the tables

CREATE TABLE workspaces (
    id TEXT PRIMARY KEY, conversation TEXT NOT NULL, variant TEXT NOT NULL,
    area TEXT NOT NULL, owner TEXT,
    revision BIGINT NOT NULL DEFAULT 0, oldest_revision BIGINT NOT NULL DEFAULT 0,
    expires_at DOUBLE PRECISION, UNIQUE (conversation, variant));

CREATE INDEX workspaces_by_area ON workspaces (area);

CREATE TABLE files (
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE, path TEXT NOT NULL,
    key TEXT NOT NULL, checksum TEXT NOT NULL, size BIGINT NOT NULL,
    executable INTEGER NOT NULL, mime_type TEXT, command TEXT,
    updated_at DOUBLE PRECISION NOT NULL,
    since BIGINT NOT NULL, until BIGINT, ended_at DOUBLE PRECISION,
    PRIMARY KEY (workspace, since, path));

CREATE UNIQUE INDEX files_current ON files (workspace, path) WHERE until IS NULL;

CREATE INDEX files_past ON files (workspace, until) WHERE until IS NOT NULL;

CREATE TABLE pins (
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE, id TEXT NOT NULL,
    key TEXT NOT NULL, checksum TEXT NOT NULL, size BIGINT NOT NULL,
    filename TEXT NOT NULL, mime_type TEXT, path TEXT, kind TEXT,
    created_at DOUBLE PRECISION NOT NULL, PRIMARY KEY (workspace, id));

CREATE TABLE commands (
    number {serial}, id TEXT NOT NULL UNIQUE,
    workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    sandbox TEXT NOT NULL, request TEXT NOT NULL, status TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0, started INTEGER NOT NULL DEFAULT 0, job BIGINT,
    worker TEXT, token TEXT, lease_until DOUBLE PRECISION,
    outcome TEXT, end_revision BIGINT);

CREATE INDEX commands_of_workspace ON commands (workspace, number);

CREATE INDEX commands_open ON commands (workspace, number) WHERE outcome IS NULL;

CREATE TABLE output (
    command TEXT NOT NULL REFERENCES commands (id) ON DELETE CASCADE,
    number INTEGER NOT NULL, pieces TEXT NOT NULL, PRIMARY KEY (command, number));

CREATE TABLE workers (
    id TEXT NOT NULL, sandbox TEXT NOT NULL, alive_until DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (id, sandbox));

CREATE TABLE audit (
    number {serial}, at DOUBLE PRECISION NOT NULL, event TEXT NOT NULL,
    conversation TEXT NOT NULL, metadata TEXT NOT NULL);

CREATE INDEX audit_of_conversation ON audit (conversation, number);

CREATE TABLE retired_areas (area TEXT PRIMARY KEY, at DOUBLE PRECISION NOT NULL);
