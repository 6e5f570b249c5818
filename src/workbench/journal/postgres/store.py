"""A store in a PostgreSQL database, which the processes of many machines can share."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from workbench.db.errors import (
    NoStoreError,
    ServerAwayError,
    StoreError,
    store_errors,
)
from workbench.db.postgres import PostgresDatabase
from workbench.db.sql import Sql
from workbench.journal.batch import Batch
from workbench.journal.postgres import appending
from workbench.journal.postgres.annotations import PostgresAnnotations
from workbench.journal.postgres.lock_connection import LockConnection
from workbench.journal.postgres.schema import CHANGES_CHANNEL, CONTENT_LOCK, MIGRATIONS
from workbench.journal.postgres.waiting import ADDRESS_FILE, local_folders
from workbench.journal.spool import adopt_orphans, discard_orphans
from workbench.journal.stores.base import (
    Changes,
    Cursor,
)
from workbench.journal.stores.run_locks import RunLocks
from workbench.journal.stores.sql_store import SqlStore
from workbench.util.permissions import make_private_folder, write_private

logger = logging.getLogger(__name__)

# A cursor past the end is from before a restore or a failover, so any run may have changed.
_CHANGES = """
    SELECT last, ARRAY(
        SELECT run FROM changes WHERE position > CASE WHEN :since <= last THEN :since ELSE 0 END
    ) AS runs FROM (SELECT coalesce(max(position), 0) AS last FROM changes) AS cursor
"""


class PostgresStore(SqlStore):
    _order = "number"

    def __init__(self, url: str, *, create: bool, even_if_away: bool = False) -> None:
        self.location = url
        self.database = PostgresDatabase(url, "journal", MIGRATIONS)
        self.shown = self.database.shown
        self.local_folder = local_folders() / self.database.fingerprint
        self.spool_folder = self.local_folder / "spool"
        self.locks = LockConnection(self.database, self._catch_up)
        self.annotations = PostgresAnnotations(self.database, self.local_folder, self.locks)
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
            self.locks.await_return()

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
        self.locks.claim(run_id)

    def release(self, run_id: str) -> None:
        self.locks.release(run_id)
        self._spool_locks.release(run_id)

    def _claimed(self, run_ids: Collection[str]) -> set[str]:
        return self.locks.claimed(run_ids)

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
        self.locks.disown()

    def append(self, batches: Sequence[Batch]) -> None:
        with self.database.use("write to the store") as sql:
            appending.append(sql, batches)

    def hold(self, run_id: str, digests: Collection[str]) -> set[str]:
        # The run may not exist yet. Its claim tells `shrink` that it still can.
        self.claim(run_id)
        return self._hold(run_id, digests)

    def _reading(self) -> AbstractContextManager[Sql]:
        return self.database.use("read the store")

    @contextmanager
    def _changing(self, action: str, *, alone: bool) -> Iterator[Sql]:
        lock = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
        with self.database.use(action) as sql, sql.connection.transaction():
            sql.limit_idling()
            # Appends queue up behind this, so it doesn't wait long for one that is slow.
            sql.connection.execute(
                f"SET LOCAL lock_timeout = '500ms'; SELECT {lock}({CONTENT_LOCK})"
            )
            yield sql

    def _announce(self, sql: Sql, run_ids: list[str]) -> None:
        sql.rows("SELECT announce(:ids::text[])", ids=run_ids)

    def _compact(self) -> None:
        self.database.compact("runs, segments, blobs, summaries, annotations, commands")

    def _sizes(self, sql: Sql, content: int) -> tuple[int, int]:
        """Before the server's compression. Its files don't shrink, but their space is reused."""
        return content, 0

    def changes(self, since: Cursor | None = None) -> Changes:
        if since is None:
            [row] = self._query("SELECT coalesce(max(position), 0) AS last FROM changes")
            return Changes((row["last"],), [])
        [row] = self._query(_CHANGES, since=since[0])
        return Changes((row["last"],), row["runs"])

    def watch(self, wake: Callable[[], None]) -> bool:
        self.locks.listen(CHANGES_CHANNEL, lambda _: wake())
        return True

    def delete(self, run_id: str) -> None:
        super().delete(run_id)
        with store_errors(f"write to {self.local_folder}"):
            discard_orphans(self, run_id)

    def disk_bytes(self) -> int:
        return self.footprint().total

    def close(self) -> None:
        self.locks.close()
        self._spool_locks.release_all()
        self.database.close()
