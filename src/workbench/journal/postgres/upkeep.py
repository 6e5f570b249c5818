"""Deleting, rewriting and measuring what a journal on PostgreSQL holds."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from workbench.journal.errors import retry_while_busy
from workbench.journal.postgres.connection import Connection, Database, limit_idling
from workbench.journal.postgres.portable import query
from workbench.journal.postgres.schema import CONTENT_LOCK
from workbench.journal.stores.base import Footprint, Rewriter

_BLOBS_PER_STEP = 256
_ROWS_PER_FETCH = {"segments": 256, "blobs": 4}

# Roughly what a row's other columns and its index entries take.
_SEGMENT_OVERHEAD = 120
_RUN_OVERHEAD = 500


@contextmanager
def _alone(database: Database, action: str) -> Iterator[Connection]:
    """A transaction during which nobody appends."""
    with database.transaction(action) as connection:
        limit_idling(connection)
        # Appends queue up behind this, so it doesn't wait long for one that is slow.
        connection.execute("SET LOCAL lock_timeout = '500ms'")
        connection.execute(f"SELECT pg_advisory_xact_lock({CONTENT_LOCK})")
        yield connection


def delete_run(database: Database, run_id: str) -> None:
    """The run is gone after the first step. If the rest is cut short, `shrink` completes it."""

    def first_step() -> None:
        with _alone(database, "delete a run") as connection:
            for sql in (
                "INSERT INTO deleted_runs VALUES (:run) ON CONFLICT DO NOTHING",
                "DELETE FROM runs WHERE id = :run",
                "SELECT announce(ARRAY[:run])",
            ):
                query(connection, sql, {"run": run_id})

    retry_while_busy(first_step)
    free(database, run_id)


def free(database: Database, run_id: str) -> None:
    """Remove what is left of a run that does not exist."""

    def release_some() -> bool:
        with _alone(database, "delete a run") as connection:
            uses = query(
                connection,
                f"""DELETE FROM blob_uses WHERE run = :run AND hash IN
                (SELECT hash FROM blob_uses WHERE run = :run LIMIT {_BLOBS_PER_STEP})
                RETURNING hash""",
                {"run": run_id},
            )
            query(
                connection,
                "DELETE FROM blobs WHERE hash IN :hashes"
                " AND NOT EXISTS (SELECT FROM blob_uses WHERE hash = blobs.hash)",
                {"hashes": [use["hash"] for use in uses]},
            )
            return len(uses) == _BLOBS_PER_STEP

    with database.use("delete a run") as connection:
        query(connection, "DELETE FROM segments WHERE run = :run", {"run": run_id})
    while retry_while_busy(release_some):
        pass


def leftovers(database: Database) -> list[str]:
    """The runs that don't exist, and yet have records or blobs."""
    sql = """
        SELECT id FROM deleted_runs WHERE EXISTS (SELECT FROM segments WHERE run = id)
        UNION SELECT run FROM blob_uses WHERE NOT EXISTS (SELECT FROM runs WHERE id = run)
    """
    with database.use("read the store") as connection:
        return [row["id"] for row in query(connection, sql)]


def rewrite(database: Database, rewriter: Rewriter) -> list[str]:
    changed = retry_while_busy(lambda: _rewrite_rows(database, rewriter))
    # Also if nothing changed: the text may be in the dead rows of a run that was deleted.
    with database.use("compact the store") as connection:
        connection.execute("VACUUM FULL runs, segments, blobs, summaries, annotations, commands")
    return changed


def _rewrite_rows(database: Database, rewriter: Rewriter) -> list[str]:
    with _alone(database, "rewrite the store") as connection:
        for old, data in _scan(connection, "blobs", "hash, data"):
            new, data = rewriter.blob(old, data)
            if new != old:
                for sql in (
                    "INSERT INTO blobs VALUES (:new, :data) ON CONFLICT DO NOTHING",
                    "INSERT INTO blob_uses SELECT run, :new FROM blob_uses WHERE hash = :old"
                    " ON CONFLICT DO NOTHING",
                    "DELETE FROM blob_uses WHERE hash = :old",
                    "DELETE FROM blobs WHERE hash = :old",
                ):
                    query(connection, sql, {"old": old, "new": new, "data": data})
        changed = set()
        for run_id, last_seq, old in _scan(connection, "segments", "run, last_seq, records"):
            if (records := rewriter.records(old)) != old:
                sql = "UPDATE segments SET records = %s WHERE run = %s AND last_seq = %s"
                connection.execute(sql, (records, run_id, last_seq))
                changed.add(run_id)
        for run in query(connection, "SELECT id, name FROM runs"):
            if (name := rewriter.text(run["name"])) != run["name"] or run["id"] in changed:
                changed.add(run["id"])
                for sql in (
                    "UPDATE runs SET name = :name, rewrites = rewrites + 1 WHERE id = :id",
                    "DELETE FROM summaries WHERE run = :id",
                ):
                    query(connection, sql, {"id": run["id"], "name": name})
        query(connection, "SELECT announce(:ids::text[])", {"ids": list(changed)})
    return sorted(changed)


def _scan(connection: Connection, table: str, columns: str) -> Iterator[tuple[Any, ...]]:
    """The rows as they are now, a few in RAM at a time."""
    connection.execute(f"DECLARE all_{table} CURSOR FOR SELECT {columns} FROM {table}")
    fetch = f"FETCH {_ROWS_PER_FETCH[table]} FROM all_{table}"
    while rows := connection.execute(fetch, binary=True, prepare=False).fetchall():
        yield from rows


def measure(database: Database) -> Footprint:
    """Before the server's compression. Its files don't shrink, but their space is used again."""
    uses: dict[str, list[str]] = defaultdict(list)
    with database.transaction("measure the store") as connection:
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        sql = f"""
            SELECT id, {_RUN_OVERHEAD} + (
                SELECT coalesce(sum(octet_length(records) + {_SEGMENT_OVERHEAD}), 0)
                FROM segments WHERE run = id
            ) FROM runs
        """
        records = dict(connection.execute(sql).fetchall())
        blobs = dict(connection.execute("SELECT hash, octet_length(data) FROM blobs").fetchall())
        for run_id, digest in connection.execute("SELECT run, hash FROM blob_uses"):
            uses[run_id].append(digest)
    return Footprint(sum(records.values()) + sum(blobs.values()), 0, records, blobs, dict(uses))
