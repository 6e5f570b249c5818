"""The format of a journal on PostgreSQL. A released migration is never edited: add another."""

from workbench.journal.stores.sqlite_schema import Migration

CHANGES_CHANNEL = "workbench_changes"
COMMANDS_CHANNEL = "workbench_commands"

CONTENT_LOCK = "1464991810, 1"
"""Appends share this advisory lock. Whatever removes or rewrites content has it alone."""
_ORDER_LOCK = "1464991810, 2"

# Short, so that a writer that is locked out soon turns to its spool.
_PLPGSQL = "LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '1s'"

MIGRATIONS = (
    Migration(
        "runs, segments and blobs",
        (
            """CREATE TABLE runs (
                id text PRIMARY KEY,
                number bigint GENERATED ALWAYS AS IDENTITY,
                name text NOT NULL,
                origin text NOT NULL,
                started_at bigint NOT NULL,
                finished_at bigint,
                rewrites integer NOT NULL DEFAULT 0
            )""",
            # `records` is JSON Lines.
            """CREATE TABLE segments (
                run text NOT NULL,
                first_seq bigint NOT NULL,
                last_seq bigint NOT NULL,
                time bigint NOT NULL,
                records bytea NOT NULL,
                PRIMARY KEY (run, last_seq)
            )""",
            "CREATE TABLE blobs (hash text PRIMARY KEY, data bytea NOT NULL)",
            """CREATE TABLE blob_uses (
                run text NOT NULL,
                hash text NOT NULL REFERENCES blobs,
                PRIMARY KEY (run, hash)
            )""",
            "CREATE INDEX blob_uses_by_hash ON blob_uses (hash)",
            # So that late or spooled records can't bring back a part of a run.
            "CREATE TABLE deleted_runs (id text PRIMARY KEY)",
            # Only a cache: any row may be dropped.
            """CREATE TABLE summaries (
                run text PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
                last_seq bigint NOT NULL,
                status text NOT NULL,
                data bytea NOT NULL
            )""",
            # The planner's statistics would keep samples of purged text.
            "ALTER TABLE runs ALTER name SET STATISTICS 0",
            "ALTER TABLE segments ALTER records SET STATISTICS 0",
            "ALTER TABLE blobs ALTER data SET STATISTICS 0",
            "ALTER TABLE summaries ALTER data SET STATISTICS 0",
            # Each run's last change. A follower's cursor is the highest position that it has seen.
            "CREATE TABLE changes (run text PRIMARY KEY, position bigint NOT NULL)",
            "CREATE INDEX changes_by_position ON changes (position)",
            "CREATE SEQUENCE positions",
            # The last step of a transaction. The lock lasts until its commit can be seen, so no
            # position appears before a lower one. A sequence alone would let followers skip rows.
            f"""CREATE FUNCTION announce(ids text[]) RETURNS void {_PLPGSQL} AS $$ BEGIN
                PERFORM pg_advisory_xact_lock({_ORDER_LOCK});
                INSERT INTO changes SELECT id, nextval('positions') FROM unnest(ids) AS id
                    ON CONFLICT (run) DO UPDATE SET position = excluded.position;
                NOTIFY {CHANGES_CHANNEL};
            END $$""",
            # One statement, so that a commit is one round trip, and a client that freezes or
            # vanishes holds no lock that the team waits for.
            f"""CREATE FUNCTION append(
                ids text[], names text[], origins text[], starts bigint[], finishes bigint[],
                hashes text[], contents bytea[], users text[], used text[],
                owners text[], firsts bigint[], lasts bigint[], times bigint[], lines bytea[],
                announced boolean
            ) RETURNS void {_PLPGSQL} AS $$
            DECLARE gone text[];
            BEGIN
                PERFORM pg_advisory_xact_lock_shared({CONTENT_LOCK});
                gone := ARRAY(SELECT id FROM deleted_runs WHERE id = ANY(ids));
                INSERT INTO runs (id, name, origin, started_at)
                    SELECT * FROM unnest(ids, names, origins, starts) AS new (id)
                    WHERE new.id <> ALL(gone) AND NOT EXISTS (SELECT FROM runs WHERE id = new.id)
                    ON CONFLICT DO NOTHING;
                IF cardinality(used) > 0 THEN
                    INSERT INTO blobs SELECT * FROM unnest(hashes, contents) AS new (hash)
                        WHERE new.hash IN (
                            SELECT hash FROM unnest(users, used) AS use (run, hash)
                            WHERE run <> ALL(gone)
                        ) ON CONFLICT DO NOTHING;
                    INSERT INTO blob_uses SELECT * FROM unnest(users, used) AS new (run)
                        WHERE new.run <> ALL(gone) ON CONFLICT DO NOTHING;
                END IF;
                INSERT INTO segments
                    SELECT * FROM unnest(owners, firsts, lasts, times, lines) AS new (run)
                    WHERE new.run <> ALL(gone) ON CONFLICT DO NOTHING;
                UPDATE runs SET finished_at = new.time FROM unnest(ids, finishes) AS new (id, time)
                    WHERE runs.id = new.id AND new.time IS NOT NULL;
                IF announced THEN PERFORM announce(ids); END IF;
            END $$""",
        ),
    ),
    Migration(
        "annotations",
        (
            """CREATE TABLE annotations (
                position bigint GENERATED BY DEFAULT AS IDENTITY,
                run text NOT NULL,
                id text NOT NULL,
                slot bytea NOT NULL,
                data bytea NOT NULL,
                PRIMARY KEY (run, slot)
            )""",
            "ALTER TABLE annotations ALTER data SET STATISTICS 0",
        ),
    ),
    Migration(
        "commands",
        (
            """CREATE TABLE owners (
                run text NOT NULL,
                owner text NOT NULL,
                login name NOT NULL DEFAULT session_user,
                PRIMARY KEY (run, owner)
            )""",
            """CREATE TABLE commands (
                key text PRIMARY KEY,
                number bigint GENERATED ALWAYS AS IDENTITY,
                owner text NOT NULL,
                login name NOT NULL DEFAULT session_user,
                command bytea NOT NULL,
                taken boolean NOT NULL DEFAULT false,
                outcome bytea
            )""",
            "ALTER TABLE commands ALTER command SET STATISTICS 0, ALTER outcome SET STATISTICS 0",
        ),
    ),
)
