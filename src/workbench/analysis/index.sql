-- The tables of `wb.sql`. They are made from the journal, and are no stored format.

CREATE TABLE runs (
    run_id TEXT PRIMARY KEY, name TEXT, origin TEXT, status TEXT, failed BOOLEAN, error TEXT,
    started_at TEXT, duration_ms REAL, spans INTEGER, errors INTEGER,
    input_tokens INTEGER, output_tokens INTEGER, cost_usd REAL,
    session TEXT, user TEXT, tags TEXT, git_commit TEXT
);

CREATE TABLE spans (
    run_id TEXT, trace_id TEXT, span_id TEXT, parent_span_id TEXT, name TEXT, kind TEXT,
    status TEXT, error TEXT, started_at TEXT, duration_ms REAL, agent_name TEXT,
    model TEXT, provider TEXT, input_tokens INTEGER, output_tokens INTEGER,
    cost_usd REAL, total_cost_usd REAL, session TEXT, user TEXT, tags TEXT
);

CREATE INDEX spans_by_run ON spans (run_id, span_id);

CREATE INDEX spans_by_status ON spans (status, started_at);

CREATE INDEX spans_by_name ON spans (name);

CREATE INDEX spans_by_session ON spans (session) WHERE session NOT NULL;

CREATE TABLE scores (
    run_id TEXT, span_id TEXT, name TEXT, value REAL, label TEXT, comment TEXT,
    source TEXT, created_at TEXT
);

CREATE INDEX scores_by_run ON scores (run_id, span_id);

-- The model calls that a cache may serve again.
CREATE TABLE _answers (
    run_id TEXT, key TEXT, repeat INTEGER, time INTEGER, start_seq INTEGER, end_seq INTEGER,
    responder TEXT
);

CREATE INDEX answers_by_key ON _answers (key, repeat, time);

CREATE INDEX answers_by_run ON _answers (run_id);

-- What a run's rows in the others were made from.
CREATE TABLE _sources (run_id TEXT PRIMARY KEY, records TEXT, scores TEXT) WITHOUT ROWID;
