"""The rows of scores and notes on PostgreSQL. While the server is away, new ones wait in files."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

import msgspec

from workbench.db.errors import ServerAwayError, StoreError, store_errors
from workbench.db.postgres import PostgresDatabase
from workbench.db.sql import Row, Sql
from workbench.journal.postgres.lock_connection import LockConnection
from workbench.journal.postgres.waiting import ANNOTATIONS_SUFFIX, deliver_annotations
from workbench.journal.stores.annotation_table import AnnotationTable, StoredAnnotation
from workbench.util.permissions import make_private_folder
from workbench.util.syncing import atomic_write

logger = logging.getLogger(__name__)

_MAKE_ROOM = "DELETE FROM annotations WHERE run = :run AND id = :id AND slot <> :slot"
_INSERT = """
    INSERT INTO annotations (run, id, slot, data) SELECT :run, :id, :slot, :data
    WHERE NOT EXISTS (SELECT FROM deleted_runs WHERE id = :run)
    ON CONFLICT (run, slot) DO UPDATE
    SET id = excluded.id, data = excluded.data, position = excluded.position
"""


class PostgresAnnotations(AnnotationTable):
    _inserts = _MAKE_ROOM, _INSERT

    def __init__(
        self, database: PostgresDatabase, local_folder: Path, locks: LockConnection
    ) -> None:
        self._database = database
        self._waiting = local_folder / "annotations"
        self._locks = locks

    def insert(self, rows: Sequence[StoredAnnotation]) -> None:
        try:
            # Those that waited go first, since a later score replaces an earlier one.
            self._deliver()
            super().insert(rows)
        except ServerAwayError:
            self._set_aside(rows)
            self._locks.await_return()

    def deliver_waiting(self) -> None:
        try:
            self._deliver()
        except StoreError as error:
            logger.warning("Workbench: scores or notes are still waiting. %s", error)

    def rewrite(self, change: Callable[[str, bytes], StoredAnnotation | None]) -> None:
        self._deliver()
        super().rewrite(change)

    def _set_aside(self, rows: Sequence[StoredAnnotation]) -> None:
        path = self._waiting / f"{time.time_ns():020}-{token_hex(4)}{ANNOTATIONS_SUFFIX}"
        with store_errors(f"keep a score or note in {self._waiting}"):
            make_private_folder(self._waiting, inherit=False)
            with atomic_write(path, draft=path.with_suffix(".partial"), durable=True) as file:
                file.write(msgspec.msgpack.encode(rows))

    def _deliver(self) -> None:
        deliver_annotations(self._waiting.parent, super().insert)

    def _query(self, statement: str, *values: str) -> list[Row]:
        with self._database.use("read the scores and notes") as sql:
            return sql.rows(statement, *values)

    @contextmanager
    def _writing(self) -> Iterator[Sql]:
        with self._database.use("save the scores and notes") as sql, sql.connection.transaction():
            yield sql
