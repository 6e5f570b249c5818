"""The rows of scores and notes on PostgreSQL. While the server is away, new ones wait in files."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from secrets import token_hex

import msgspec

from workbench.journal.errors import ServerAwayError, StoreError
from workbench.journal.postgres.connection import Connection, Database
from workbench.journal.postgres.portable import for_each, query
from workbench.journal.postgres.presence import Presence
from workbench.journal.postgres.waiting import ANNOTATIONS_SUFFIX, deliver_annotations
from workbench.journal.stores.base import AnnotationRow
from workbench.journal.stores.connection import store_errors
from workbench.permissions import make_private_folder, open_private

logger = logging.getLogger(__name__)

_MAKE_ROOM = "DELETE FROM annotations WHERE run = :run AND id = :id AND slot <> :slot"
_INSERT = """
    INSERT INTO annotations (run, id, slot, data) SELECT :run, :id, :slot, :data
    WHERE NOT EXISTS (SELECT FROM deleted_runs WHERE id = :run)
    ON CONFLICT (run, slot) DO UPDATE
    SET id = excluded.id, data = excluded.data, position = excluded.position
"""


class PostgresAnnotations:
    def __init__(self, database: Database, local_folder: Path, presence: Presence) -> None:
        self._database = database
        self._waiting = local_folder / "annotations"
        self._presence = presence

    def insert(self, rows: Sequence[AnnotationRow]) -> None:
        try:
            # Those that waited go first, since a later score replaces an earlier one.
            self._deliver()
            self._save(rows)
        except ServerAwayError:
            self._set_aside(rows)
            self._presence.await_return()

    def deliver_waiting(self) -> None:
        try:
            self._deliver()
        except StoreError as error:
            logger.warning("Workbench: scores or notes are still waiting. %s", error)

    def data(self, run_id: str) -> list[bytes]:
        sql = "SELECT data FROM annotations WHERE run = :run ORDER BY position"
        with self._database.use("read the scores and notes") as connection:
            return [row["data"] for row in query(connection, sql, {"run": run_id})]

    def revision(self, run_id: str) -> str:
        # The sum, since positions are not in commit order.
        sql = "SELECT count(*) || '.' || sum(position) AS sum FROM annotations WHERE run = :run"
        with self._database.use("read the scores and notes") as connection:
            return str(query(connection, sql, {"run": run_id})[0]["sum"] or "")

    def remove(self, run_id: str, annotation_id: str | None) -> bool:
        sql = "DELETE FROM annotations WHERE run = :run AND id = coalesce(:id, id) RETURNING id"
        with self._database.use("remove a score or note") as connection:
            return bool(query(connection, sql, {"run": run_id, "id": annotation_id}))

    def rewrite(self, change: Callable[[str, bytes], AnnotationRow | None]) -> None:
        self._deliver()
        with self._database.transaction("rewrite the scores and notes") as connection:
            sql = "SELECT run, data FROM annotations ORDER BY position FOR UPDATE"
            changed = [change(row["run"], row["data"]) for row in query(connection, sql)]
            _insert(connection, list(filter(None, changed)))

    def _set_aside(self, rows: Sequence[AnnotationRow]) -> None:
        path = self._waiting / f"{time.time_ns():020}-{token_hex(4)}{ANNOTATIONS_SUFFIX}"
        with store_errors(f"keep a score or note in {self._waiting}"):
            make_private_folder(self._waiting, inherit=False)
            with open_private(draft := path.with_suffix(".partial")) as file:
                file.write(msgspec.msgpack.encode(rows))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)

    def _deliver(self) -> None:
        deliver_annotations(self._waiting.parent, self._save)

    def _save(self, rows: Sequence[AnnotationRow]) -> None:
        with self._database.transaction("save the scores and notes") as connection:
            _insert(connection, rows)


def _insert(connection: Connection, rows: Sequence[AnnotationRow]) -> None:
    for sql in (_MAKE_ROOM, _INSERT):
        for_each(connection, sql, [row._asdict() for row in rows])
