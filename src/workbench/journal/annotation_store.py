"""Where scores and notes are kept: `annotations.db` in the store's folder, or RAM."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from weakref import WeakKeyDictionary

import msgspec

from workbench.journal.annotations import Annotation, redacted, redactor_of
from workbench.journal.errors import BUSY_SECONDS, StoreError
from workbench.journal.forking import between_forks
from workbench.journal.reader import Reader
from workbench.journal.stores.base import Store
from workbench.journal.stores.connection import store_errors
from workbench.journal.stores.sqlite_schema import Migration, format_version, migrate

ANNOTATIONS_FILE = "annotations.db"

MIGRATIONS = (
    Migration(
        "annotations",
        (
            # `slot` is what a later annotation has to share with this one to replace it.
            """CREATE TABLE annotations (
                position INTEGER PRIMARY KEY AUTOINCREMENT,
                run TEXT NOT NULL,
                id TEXT NOT NULL,
                slot BLOB NOT NULL,
                data BLOB NOT NULL,
                UNIQUE (run, id),
                UNIQUE (run, slot)
            )""",
        ),
    ),
)

_decode = msgspec.json.Decoder(Annotation).decode
_encode = msgspec.json.encode

_in_ram: WeakKeyDictionary[Store, sqlite3.Connection] = WeakKeyDictionary()
_ram_lock = threading.RLock()


class AnnotationStore:
    """Safe from any thread or process. A write is durable when it returns."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        folder: Path | None = getattr(reader.store, "folder", None)
        self._path = folder / ANNOTATIONS_FILE if folder else None

    def add(self, run_id: str, *annotations: Annotation) -> None:
        """Redacts them. A score replaces one of the same name, span and source."""
        if annotations:
            redactor = redactor_of(self._reader)
            with self._writing() as db:
                _insert(db, run_id, [redacted(each, redactor) for each in annotations])

    def of(self, run_id: str) -> list[Annotation]:
        """Oldest first."""
        rows = self._query("SELECT data FROM annotations WHERE run = ? ORDER BY position", run_id)
        try:
            return [_decode(data) for (data,) in rows]
        except msgspec.DecodeError as error:
            raise StoreError(f"The store holds a damaged score or note: {error}") from error

    def revision(self, run_id: str) -> str:
        """Changes whenever the run's annotations do. Empty if it has none."""
        rows = self._query(
            "SELECT count(*) || '.' || max(position) FROM annotations WHERE run = ? GROUP BY run",
            run_id,
        )
        return str(rows[0][0]) if rows else ""

    def remove(self, run_id: str, annotation_id: str) -> bool:
        with self._writing() as db:
            sql = "DELETE FROM annotations WHERE run = ? AND id = ?"
            return db.execute(sql, (run_id, annotation_id)).rowcount > 0

    def forget(self, run_id: str) -> None:
        """For a run that has been deleted."""
        if self.revision(run_id):
            with self._writing() as db:
                db.execute("DELETE FROM annotations WHERE run = ?", (run_id,))

    def rewrite(self, text: Callable[[str], str]) -> None:
        """Passes each label, comment and note through `text`, and keeps no copy of the old."""
        if not self._query("SELECT 1 FROM annotations LIMIT 1"):
            return
        with self._writing() as db:
            rows = db.execute("SELECT run, data FROM annotations ORDER BY position").fetchall()
            for run_id, data in rows:
                old = _decode(data)
                value = text(old.value) if isinstance(old.value, str) else old.value
                new = msgspec.structs.replace(old, value=value, text=text(old.text))
                if new != old:
                    _insert(db, run_id, [new])

    def _query(self, sql: str, *parameters: str) -> list[tuple[bytes]]:
        if not (self._path.exists() if self._path else self._reader.store in _in_ram):
            return []
        with self._connection("read") as db:
            ready = format_version(db, MIGRATIONS, what=f"The file {self._path}")
            return db.execute(sql, parameters).fetchall() if ready else []

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connection("save") as db:
            migrate(db, MIGRATIONS, what=f"The file {self._path}")
            db.execute("PRAGMA secure_delete = ON")
            with db:
                db.execute("BEGIN IMMEDIATE")
                yield db

    @contextmanager
    def _connection(self, verb: str) -> Iterator[sqlite3.Connection]:
        if self._path:
            with between_forks(), store_errors(f"{verb} the scores and notes in {self._path}"):
                db = sqlite3.connect(self._path, timeout=BUSY_SECONDS, isolation_level=None)
                with closing(db):
                    yield db
            return
        with between_forks(), _ram_lock:
            store = self._reader.store
            if store not in _in_ram:
                _in_ram[store] = sqlite3.connect(
                    ":memory:", isolation_level=None, check_same_thread=False, factory=_Closing
                )
            yield _in_ram[store]


class _Closing(sqlite3.Connection):
    """Lives as long as its store in RAM, which can be read after it is closed."""

    def __del__(self) -> None:
        self.close()


def _insert(db: sqlite3.Connection, run_id: str, annotations: Sequence[Annotation]) -> None:
    db.executemany(
        "INSERT OR REPLACE INTO annotations (run, id, slot, data) VALUES (?, ?, ?, ?)",
        [
            (run_id, a.id, _encode((a.span, a.name, a.source) if a.name else a.id), _encode(a))
            for a in annotations
        ],
    )
