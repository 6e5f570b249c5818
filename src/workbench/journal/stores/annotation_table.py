"""The rows of scores and notes: in `annotations.db` in a store's folder, or in RAM."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from workbench.db.errors import BUSY_SECONDS, store_errors
from workbench.db.migrations import read_migrations
from workbench.db.sql import Row, Sql
from workbench.db.sqlite_files import SqliteFile
from workbench.util.permissions import make_private_folder

ANNOTATIONS_FILE = "annotations.db"
MIGRATIONS = read_migrations(__file__, "annotations.sql")


class StoredAnnotation(NamedTuple):
    run: str
    id: str
    slot: bytes
    """What a later annotation has to share with this one to replace it."""
    data: bytes


class AnnotationTable:
    """The first write makes the database."""

    _inserts: tuple[str, ...] = (
        "INSERT OR REPLACE INTO annotations (run, id, slot, data) VALUES (:run, :id, :slot, :data)",
    )

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / ANNOTATIONS_FILE if folder else None
        self._file = SqliteFile(self._path, MIGRATIONS, f"The file {self._path}", BUSY_SECONDS)

    def insert(self, rows: Sequence[StoredAnnotation]) -> None:
        """Each replaces any of its run with the same id or slot."""
        with self._writing() as sql:
            self._insert(sql, rows)

    def data(self, run_id: str) -> list[bytes]:
        """Oldest first."""
        rows = self._query("SELECT data FROM annotations WHERE run = ? ORDER BY position", run_id)
        return [data for (data,) in rows]

    def revision(self, run_id: str) -> str:
        # The sum, since on a server positions are not in commit order.
        rows = self._query(
            "SELECT count(*) || '.' || sum(position) FROM annotations WHERE run = ?", run_id
        )
        return str(rows[0][0] or "") if rows else ""

    def revisions(self) -> dict[str, str]:
        """Of each run that has any."""
        each = "SELECT run, count(*) || '.' || sum(position) FROM annotations GROUP BY run"
        return dict(map(tuple, self._query(each)))

    def all_data(self) -> list[Row]:
        """The run and the data of each, oldest first."""
        return self._query("SELECT run, data FROM annotations ORDER BY position")

    def remove(self, run_id: str, annotation_id: str | None) -> bool:
        """None removes all of the run's. Returns whether there was any."""
        with self._writing() as sql:
            delete = "DELETE FROM annotations WHERE run = ? AND id = coalesce(?, id) RETURNING id"
            return bool(sql.rows(delete, run_id, annotation_id))

    def rewrite(self, change: Callable[[str, bytes], StoredAnnotation | None]) -> None:
        """`change` gets the run and data of each, and gives what replaces it, if anything does."""
        if self._query("SELECT 1 FROM annotations LIMIT 1"):
            with self._writing() as sql:
                rows = sql.rows(
                    f"SELECT run, data FROM annotations ORDER BY position{sql.for_update}"
                )
                self._insert(sql, [*filter(None, (change(*row) for row in rows))])

    def _insert(self, sql: Sql, rows: Sequence[StoredAnnotation]) -> None:
        for statement in self._inserts:
            sql.for_each(statement, [row._asdict() for row in rows])

    def _query(self, statement: str, *values: str) -> list[Row]:
        with store_errors(f"read the scores and notes in {self._path}"):
            if not self._file.is_set_up():
                return []
            with self._file.transaction() as sql:
                return sql.rows(statement, *values)

    @contextmanager
    def _writing(self) -> Iterator[Sql]:
        with store_errors(f"save the scores and notes in {self._path}"):
            if self._path:
                # The store may have been deleted since it was opened.
                make_private_folder(self._path.parent, inherit=False)
            with self._file.transaction(write=True) as sql:
                yield sql
