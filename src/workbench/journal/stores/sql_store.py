"""What a journal does in the same statements on SQLite and on PostgreSQL."""

import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import product

from workbench.db.errors import StoreError, retry_while_busy
from workbench.db.sql import Row, Sql
from workbench.journal.stores.base import CachedSummary, Footprint, Rewriter, RunInfo, RunStatus
from workbench.journal.stores.editing import check_deletable, checked_name, no_such_run
from workbench.journal.stores.packing import repacked, unpacked

_SEGMENTS_PER_READ = 64
_ROWS_PER_STEP = 128
_LAST_SEQ = 2**63 - 1
PAUSE_SECONDS = 0.005
"""Between the steps of a long job, to let other writers in."""
# Roughly what a row's other columns and its index entries take.
_SEGMENT_OVERHEAD = 120
_RUN_OVERHEAD = 500

_RUNS = """
    SELECT id, name, origin, started_at, finished_at,
        (SELECT time FROM segments WHERE run = id ORDER BY last_seq DESC LIMIT 1) AS alive_at,
        (SELECT max(last_seq) FROM segments WHERE run = id) AS last_seq
    FROM runs
"""
_SEGMENTS = f"""
    SELECT last_seq, records FROM segments
    WHERE run = :run AND last_seq > :after AND last_seq <= coalesce(
        (SELECT min(last_seq) FROM segments WHERE run = :run AND last_seq >= :until), :until
    ) ORDER BY last_seq LIMIT {_SEGMENTS_PER_READ}
"""
_HOLD = """
    INSERT INTO blob_uses SELECT :run, hash FROM blobs WHERE hash IN :digests
    ON CONFLICT DO NOTHING
"""
_KEEP_SUMMARY = """
    INSERT INTO summaries SELECT id, ?, ?, ? FROM runs WHERE id = ?
    ON CONFLICT (run) DO UPDATE
    SET last_seq = excluded.last_seq, status = excluded.status, data = excluded.data
"""
_LEFTOVERS = """
    SELECT id FROM deleted_runs WHERE EXISTS (SELECT 1 FROM segments WHERE run = id)
    UNION SELECT run FROM blob_uses WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = run)
        AND NOT EXISTS (SELECT 1 FROM blobs WHERE blobs.hash = run)
"""
# A run that starts now is safe: it holds a blob, or brings a copy, with its use.
_DELETE_UNUSED = """
    DELETE FROM blobs
    WHERE hash IN :uses AND NOT EXISTS (SELECT 1 FROM blob_uses WHERE hash = blobs.hash)
    RETURNING hash
"""
_TAKE_MEMBERS = """
    INSERT INTO blob_uses SELECT :run, hash FROM blob_uses WHERE run IN :gone
    ON CONFLICT DO NOTHING
"""
_REPLACE_BLOB = (
    "INSERT INTO blobs VALUES (:new, :data) ON CONFLICT DO NOTHING",
    "INSERT INTO blob_uses SELECT run, :new FROM blob_uses WHERE hash = :old"
    " ON CONFLICT DO NOTHING",
    "INSERT INTO blob_uses SELECT :new, hash FROM blob_uses WHERE run = :old"
    " ON CONFLICT DO NOTHING",
)


class SqlStore(ABC):
    _order: str
    """The column that counts runs as they came."""

    @abstractmethod
    def _reading(self) -> AbstractContextManager[Sql]: ...

    @abstractmethod
    def _changing(self, action: str, *, alone: bool) -> AbstractContextManager[Sql]:
        """A transaction. During one that is `alone`, nobody appends."""

    @abstractmethod
    def _claimed(self, run_ids: Collection[str]) -> set[str]: ...

    @abstractmethod
    def _announce(self, sql: Sql, run_ids: list[str]) -> None:
        """Tell followers, as the last step of a transaction."""

    @abstractmethod
    def _compact(self) -> None:
        """Leave none of the bytes of changed rows in the files."""

    @abstractmethod
    def _sizes(self, sql: Sql, content: int) -> tuple[int, int]:
        """Its `Footprint.total` and `fixed`."""

    def is_claimed(self, run_id: str) -> bool:
        return bool(self._claimed([run_id]))

    def _query(self, statement: str, /, **named: object) -> list[Row]:
        with self._reading() as sql:
            return sql.rows(statement, **named)

    def runs(self) -> list[RunInfo]:
        return self._infos(self._query(f"{_RUNS} ORDER BY started_at DESC, {self._order} DESC"))

    def info(self, run_id: str) -> RunInfo | None:
        return next(iter(self._infos(self._query(f"{_RUNS} WHERE id = :id", id=run_id))), None)

    def _infos(self, rows: list[Row]) -> list[RunInfo]:
        unfinished = {row["id"] for row in rows if row["finished_at"] is None}
        claimed = self._claimed(unfinished)
        if left := list(unfinished - claimed):
            # Their writers may have finished them and let go since the rows were read.
            again = {row["id"]: row for row in self._query(f"{_RUNS} WHERE id IN :ids", ids=left)}
            rows = [again.get(row["id"], row) for row in rows]
        return [_info(row, "running" if row["id"] in claimed else "interrupted") for row in rows]

    def segments(self, run_id: str, after: int, until: int | None) -> Iterator[bytes]:
        until = _LAST_SEQ if until is None else min(until, _LAST_SEQ)
        while True:
            rows = self._query(_SEGMENTS, run=run_id, after=after, until=until)
            yield from (unpacked(records) for _, records in rows)
            if len(rows) < _SEGMENTS_PER_READ:
                return
            after = rows[-1][0]

    def blob(self, digest: str) -> bytes | None:
        rows = self._query("SELECT data FROM blobs WHERE hash = :hash", hash=digest)
        return rows[0][0] if rows else None

    def _hold(self, run_id: str, digests: Collection[str]) -> set[str]:
        with self._changing("write to the store", alone=False) as sql:
            if sql.row("SELECT 1 FROM deleted_runs WHERE id = ?", run_id):
                return set()
            there = _hashes(sql.rows("SELECT hash FROM blobs WHERE hash IN :all", all=[*digests]))
            listed = _hashes(sql.rows("SELECT hash FROM blob_uses WHERE run IN :all", all=there))
            sql.rows(_HOLD, run=run_id, digests=list(set(there).difference(listed)))
        return set(there)

    def rename(self, run_id: str, name: str) -> None:
        def attempt() -> None:
            with self._changing("rename a run", alone=False) as sql:
                if not sql.rows("UPDATE runs SET name = ? WHERE id = ? RETURNING id", name, run_id):
                    raise no_such_run(run_id)
                self._announce(sql, [run_id])

        name = checked_name(name)
        retry_while_busy(attempt)

    def delete(self, run_id: str) -> None:
        """The run is gone after the first step. If the rest is cut short, `shrink` completes it."""

        def first_step() -> None:
            with self._changing("delete a run", alone=True) as sql:
                sql.rows("INSERT INTO deleted_runs VALUES (?) ON CONFLICT DO NOTHING", run_id)
                sql.rows("DELETE FROM summaries WHERE run = ?", run_id)
                sql.rows("DELETE FROM runs WHERE id = ?", run_id)
                self._announce(sql, [run_id])

        check_deletable(run_id, self.info(run_id))
        retry_while_busy(first_step)
        self._free(run_id)

    def _free(self, run_id: str) -> None:
        """Remove what is left of a run that does not exist."""

        def some(sql: Sql, table: str, key: str) -> list[object]:
            first = f"SELECT {key} FROM {table} WHERE run = :run LIMIT {_ROWS_PER_STEP}"
            delete = f"DELETE FROM {table} WHERE run = :run AND {key} IN ({first}) RETURNING {key}"
            return [found for (found,) in sql.rows(delete, run=run_id)]

        def step() -> bool:
            with self._changing("delete a run", alone=True) as sql:
                segments, uses = some(sql, "segments", "last_seq"), some(sql, "blob_uses", "hash")
                gone = _hashes(sql.rows(_DELETE_UNUSED, uses=uses))
                # The members of a listing that has gone are this run's to free, in a later step.
                sql.rows(_TAKE_MEMBERS, run=run_id, gone=gone)
                more = sql.rows("DELETE FROM blob_uses WHERE run IN :gone RETURNING 1", gone=gone)
            return bool(more) or _ROWS_PER_STEP in (len(segments), len(uses))

        while retry_while_busy(step):
            time.sleep(PAUSE_SECONDS)

    def shrink(self) -> Iterator[float]:
        left = self._query(_LEFTOVERS)
        for done, (run_id,) in enumerate(left):
            yield done / len(left)
            # A run may hold blobs before it begins.
            if not self.is_claimed(run_id) and self.info(run_id) is None:
                self._free(run_id)

    def rewrite(self, rewriter: Rewriter) -> list[str]:
        def attempt() -> list[str]:
            with self._changing("rewrite the store", alone=True) as sql:
                self._announce(sql, changed := _rewrite(sql, rewriter))
            return changed

        changed = retry_while_busy(attempt)
        # Also if nothing changed: the text may be in what is left of a run that was deleted.
        self._compact()
        return changed

    def rewrites(self, run_id: str) -> int:
        rows = self._query("SELECT rewrites FROM runs WHERE id = :id", id=run_id)
        return int(rows[0][0]) if rows else 0

    def summaries(self) -> list[CachedSummary]:
        rows = self._query("SELECT run, last_seq, status, data FROM summaries")
        return [CachedSummary(*row) for row in rows]

    def keep_summaries(self, summaries: Sequence[CachedSummary]) -> None:
        with suppress(StoreError), self._changing("keep totals", alone=False) as sql:
            sql.for_each(
                _KEEP_SUMMARY, [(s.last_seq, s.status, s.data, s.run_id) for s in summaries]
            )

    def footprint(self) -> Footprint:
        size = f"coalesce(sum(length(records) + {_SEGMENT_OVERHEAD}), 0) + {_RUN_OVERHEAD}"
        uses: dict[str, list[str]] = defaultdict(list)
        with self._reading() as sql, sql.transaction(write=False):
            each = f"SELECT id, (SELECT {size} FROM segments WHERE run = id) FROM runs"
            records = dict(map(tuple, sql.rows(each)))
            blobs = dict(map(tuple, sql.rows("SELECT hash, length(data) FROM blobs")))
            for run_id, digest in sql.rows("SELECT run, hash FROM blob_uses"):
                uses[run_id].append(digest)
            sizes = self._sizes(sql, sum(records.values()) + sum(blobs.values()))
        members = {user: uses.pop(user) for user in list(uses) if user in blobs}
        return Footprint(*sizes, records, blobs, dict(uses), members)


def _hashes(rows: list[Row]) -> list[str]:
    return [row[0] for row in rows]


def _info(row: Row, unfinished: RunStatus) -> RunInfo:
    run_id, name, origin, started_at, finished_at, last_time, last_seq = row
    status, alive_at = unfinished if finished_at is None else "finished", last_time or started_at
    updated_at = finished_at or alive_at
    return RunInfo(run_id, name, origin, started_at, updated_at, status, last_seq or 0, alive_at)


def _rewrite(sql: Sql, rewriter: Rewriter) -> list[str]:
    digests = _hashes(sql.rows("SELECT hash FROM blobs"))
    fetch = partial(sql.value, "SELECT data FROM blobs WHERE hash = ?")
    for old, replacements in rewriter.blobs(digests, fetch):
        for (new, data), statement in product(replacements.items(), _REPLACE_BLOB):
            sql.rows(statement, old=old, new=new, data=data)
        sql.rows("DELETE FROM blob_uses WHERE run = ?", old)
        for table in ("blob_uses", "blobs"):
            sql.rows(f"DELETE FROM {table} WHERE hash = ?", old)
    changed, after = set(), ("", -1)
    step = f"WHERE (run, last_seq) > (?, ?) ORDER BY run, last_seq LIMIT {_SEGMENTS_PER_READ}"
    while rows := sql.rows(f"SELECT run, last_seq, records FROM segments {step}", *after):
        for run_id, last_seq, stored in rows:
            after, before = (run_id, last_seq), unpacked(stored)
            if (records := rewriter.records(before)) != before:
                sql.rows(
                    "UPDATE segments SET records = ? WHERE (run, last_seq) = (?, ?)",
                    repacked(stored, records),
                    *after,
                )
                changed.add(run_id)
    for run_id, old in sql.rows("SELECT id, name FROM runs"):
        if (name := rewriter.text(old)) != old or run_id in changed:
            changed.add(run_id)
            sql.rows("UPDATE runs SET name = ?, rewrites = rewrites + 1 WHERE id = ?", name, run_id)
            sql.rows("DELETE FROM summaries WHERE run = ?", run_id)
    return sorted(changed)
