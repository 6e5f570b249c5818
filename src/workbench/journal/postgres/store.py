"""A store in a PostgreSQL database, which the processes of many machines can share."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

from workbench.journal.batch import Batch
from workbench.journal.errors import NoStoreError, ServerAwayError, StoreError, retry_while_busy
from workbench.journal.postgres import appending, portable, upkeep
from workbench.journal.postgres.annotations import PostgresAnnotations
from workbench.journal.postgres.connection import Database
from workbench.journal.postgres.presence import Presence
from workbench.journal.postgres.schema import CHANGES_CHANNEL, CONTENT_LOCK, MIGRATIONS
from workbench.journal.postgres.waiting import ADDRESS_FILE, local_folders
from workbench.journal.spool import adopt_orphans, discard_orphans
from workbench.journal.stores.base import (
    CachedSummary,
    Changes,
    Cursor,
    Footprint,
    Rewriter,
    RunInfo,
    RunStatus,
)
from workbench.journal.stores.connection import store_errors
from workbench.journal.stores.editing import check_deletable, checked_name, no_such_run
from workbench.journal.stores.run_locks import RunLocks
from workbench.permissions import make_private_folder, write_private

logger = logging.getLogger(__name__)

_SEGMENTS_PER_READ = 64
_LAST_SEQ = 2**63 - 1

_RUNS = """
    SELECT id, name, origin, started_at, finished_at, last.time, last.last_seq FROM runs
    LEFT JOIN LATERAL (
        SELECT time, last_seq FROM segments WHERE run = id ORDER BY last_seq DESC LIMIT 1
    ) AS last ON true
"""
_SEGMENTS = f"""
    SELECT last_seq, records FROM segments
    WHERE run = :run AND last_seq > :after AND last_seq <= coalesce(
        (SELECT min(last_seq) FROM segments WHERE run = :run AND last_seq >= :until), :until
    ) ORDER BY last_seq LIMIT {_SEGMENTS_PER_READ}
"""
# A cursor past the end is from before a restore or a failover, so any run may have changed.
_CHANGES = """
    SELECT last, ARRAY(
        SELECT run FROM changes WHERE position > CASE WHEN :since <= last THEN :since ELSE 0 END
    ) AS runs FROM (SELECT coalesce(max(position), 0) AS last FROM changes) AS cursor
"""
_HOLD = """
    INSERT INTO blob_uses SELECT :run, hash FROM blobs
    WHERE hash IN :digests AND NOT EXISTS (SELECT FROM deleted_runs WHERE id = :run)
    ON CONFLICT DO NOTHING
"""
_KEEP_SUMMARY = """
    INSERT INTO summaries SELECT id, :last_seq, :status, :data FROM runs WHERE id = :run
    ON CONFLICT (run) DO UPDATE
    SET last_seq = excluded.last_seq, status = excluded.status, data = excluded.data
"""

Row = dict[str, Any]


class PostgresStore:
    def __init__(self, url: str, *, create: bool, even_if_away: bool = False) -> None:
        self.location = url
        self.database = Database(url, "journal", MIGRATIONS)
        self.shown = self.database.shown
        self.local_folder = local_folders() / self.database.fingerprint
        self.spool_folder = self.local_folder / "spool"
        self.presence = Presence(self.database, self._catch_up)
        self.annotations = PostgresAnnotations(self.database, self.local_folder, self.presence)
        self._spool_locks = RunLocks(self.local_folder / "locks")
        try:
            self._prepare(create=create)
        except StoreError as error:
            if not (even_if_away and isinstance(error, ServerAwayError)):
                self.database.close()
                raise
            logger.warning(
                "Workbench: %s. Records will wait in %s. If the address is wrong, "
                "`workbench spool` brings them into the right store.",
                error,
                self.spool_folder,
            )
            self.presence.await_return()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.shown!r})"

    def _prepare(self, *, create: bool) -> None:
        if not create and not self.database.exists():
            raise NoStoreError(f"There is no store at {self.shown}.")
        with self.database.use("open the store"):
            pass
        if create:
            self.annotations.deliver_waiting()

    def _catch_up(self) -> None:
        adopt_orphans(self)
        self.annotations.deliver_waiting()

    def claim(self, run_id: str) -> None:
        self.presence.claim(run_id)

    def release(self, run_id: str) -> None:
        self.presence.release(run_id)
        self._spool_locks.release(run_id)

    def is_claimed(self, run_id: str) -> bool:
        return bool(self.presence.claimed([run_id]))

    def claim_spool(self, run_id: str) -> None:
        with store_errors(f"write to {self.local_folder}"):
            make_private_folder(self.local_folder, inherit=False)
            if not (self.local_folder / ADDRESS_FILE).exists():
                write_private(self.local_folder / ADDRESS_FILE, self.shown.encode())
            if self._spool_locks.were_deleted:
                self._spool_locks.restore()
            self._spool_locks.claim(run_id)

    def is_spool_claimed(self, run_id: str) -> bool:
        with store_errors(f"read {self.local_folder}"):
            return self._spool_locks.is_claimed(run_id)

    def disown(self) -> None:
        self._spool_locks.disown()
        self.presence.disown()

    def append(self, batches: Sequence[Batch]) -> None:
        with self.database.use("write to the store") as connection:
            appending.append(connection, batches)

    def hold(self, run_id: str, digests: Collection[str]) -> set[str]:
        # The run may not exist yet. Its claim tells `shrink` that it still can.
        self.claim(run_id)
        wanted = {"run": run_id, "digests": list(digests)}
        with self.database.transaction("write to the store") as connection:
            connection.execute("SET LOCAL lock_timeout = '1s'")
            connection.execute(f"SELECT pg_advisory_xact_lock_shared({CONTENT_LOCK})")
            portable.query(connection, _HOLD, wanted)
            held = "SELECT hash FROM blob_uses WHERE run = :run AND hash IN :digests"
            return {row["hash"] for row in portable.query(connection, held, wanted)}

    def _query(self, sql: str, **parameters: object) -> list[Row]:
        with self.database.use("read the store") as connection:
            return portable.query(connection, sql, parameters)

    def runs(self) -> list[RunInfo]:
        return self._infos(self._query(f"{_RUNS} ORDER BY started_at DESC, number DESC"))

    def info(self, run_id: str) -> RunInfo | None:
        return next(iter(self._infos(self._query(f"{_RUNS} WHERE id = :id", id=run_id))), None)

    def _infos(self, rows: list[Row]) -> list[RunInfo]:
        unfinished = {row["id"] for row in rows if row["finished_at"] is None}
        claimed = self.presence.claimed(unfinished)
        if left := list(unfinished - claimed):
            # Their writers may have finished them and let go since the rows were read.
            again = {row["id"]: row for row in self._query(f"{_RUNS} WHERE id IN :ids", ids=left)}
            rows = [again.get(row["id"], row) for row in rows]
        return [_info(row, claimed=row["id"] in claimed) for row in rows]

    def segments(self, run_id: str, after: int, until: int | None) -> Iterator[bytes]:
        until = _LAST_SEQ if until is None else min(until, _LAST_SEQ)
        while True:
            rows = self._query(_SEGMENTS, run=run_id, after=after, until=until)
            yield from (row["records"] for row in rows)
            if len(rows) < _SEGMENTS_PER_READ:
                return
            after = rows[-1]["last_seq"]

    def blob(self, digest: str) -> bytes | None:
        rows = self._query("SELECT data FROM blobs WHERE hash = :hash", hash=digest)
        return rows[0]["data"] if rows else None

    def changes(self, since: Cursor | None = None) -> Changes:
        if since is None:
            [row] = self._query("SELECT coalesce(max(position), 0) AS last FROM changes")
            return Changes((row["last"],), [])
        [row] = self._query(_CHANGES, since=since[0])
        return Changes((row["last"],), row["runs"])

    def watch(self, wake: Callable[[], None]) -> bool:
        self.presence.listen(CHANGES_CHANNEL, lambda _: wake())
        return True

    def rename(self, run_id: str, name: str) -> None:
        def attempt() -> list[Row]:
            with self.database.use("rename a run") as connection:
                sql = "UPDATE runs SET name = :name WHERE id = :id RETURNING announce(ARRAY[id])"
                return portable.query(connection, sql, {"id": run_id, "name": name})

        name = checked_name(name)
        if not retry_while_busy(attempt):
            raise no_such_run(run_id)

    def delete(self, run_id: str) -> None:
        check_deletable(run_id, self.info(run_id))
        upkeep.delete_run(self.database, run_id)
        with store_errors(f"write to {self.local_folder}"):
            discard_orphans(self, run_id)

    def rewrite(self, rewriter: Rewriter) -> list[str]:
        return upkeep.rewrite(self.database, rewriter)

    def rewrites(self, run_id: str) -> int:
        rows = self._query("SELECT rewrites FROM runs WHERE id = :id", id=run_id)
        return int(rows[0]["rewrites"]) if rows else 0

    def summaries(self) -> list[CachedSummary]:
        rows = self._query("SELECT run, last_seq, status, data FROM summaries")
        return [CachedSummary(*row.values()) for row in rows]

    def keep_summaries(self, summaries: Sequence[CachedSummary]) -> None:
        rows = [
            {"run": s.run_id, "last_seq": s.last_seq, "status": s.status, "data": s.data}
            for s in summaries
        ]
        with suppress(StoreError), self.database.transaction("keep totals") as connection:
            connection.execute("SET LOCAL lock_timeout = '100ms'")
            portable.for_each(connection, _KEEP_SUMMARY, rows)

    def footprint(self) -> Footprint:
        return upkeep.measure(self.database)

    def disk_bytes(self) -> int:
        return self.footprint().total

    def shrink(self) -> Iterator[float]:
        left = upkeep.leftovers(self.database)
        for done, run_id in enumerate(left):
            yield done / len(left)
            # A run may hold blobs before it begins.
            if not self.is_claimed(run_id) and self.info(run_id) is None:
                upkeep.free(self.database, run_id)

    def close(self) -> None:
        self.presence.close()
        self._spool_locks.release_all()
        self.database.close()


def _info(row: Row, *, claimed: bool) -> RunInfo:
    run_id, name, origin, started_at, finished_at, last_time, last_seq = row.values()
    status: RunStatus = "running" if claimed else "interrupted"
    if finished_at is not None:
        status = "finished"
    alive_at = last_time or started_at
    updated_at = finished_at or alive_at
    return RunInfo(run_id, name, origin, started_at, updated_at, status, last_seq or 0, alive_at)
