"""Opens a SQLite file for a check: never migrated, and with its log left where it is."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from workbench.db.errors import BUSY_SECONDS, StoreError, store_errors
from workbench.db.migrations import Migration, format_version
from workbench.db.sql import SqliteSql
from workbench.db.sqlite import Access, connect
from workbench.db.sqlite_files import is_sealed
from workbench.util.forking import between_forks

_MOST_FAULTS = 3


@contextmanager
def sound_file(
    path: Path, migrations: Sequence[Migration], notes: list[str]
) -> Iterator[sqlite3.Connection | None]:
    """Raises `StoreError` if its structure is damaged. None if it has no rows that can be read.

    While this is open, no other connection can be the last, which would fold the log into the file.
    """
    if not path.exists():
        yield None
        return
    # Only a connection that may write takes away again the empty log that it has made.
    has_log = any(Path(f"{path}-{log}").exists() for log in ("wal", "journal"))
    access: Access = "immutable" if is_sealed(path) else "read" if has_log else "write"
    with (
        between_forks(),
        store_errors(f"read {path}"),
        closing(connect(path, access, busy_seconds=BUSY_SECONDS)) as db,
    ):
        try:
            version = format_version(SqliteSql(db), migrations, what=str(path))
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_READONLY_ROLLBACK:
                raise
            notes.append(f"{path} was not read: a write was cut short, which its next use undoes.")
            yield None
            return
        faults = [text for (text,) in db.execute(f"PRAGMA integrity_check({_MOST_FAULTS})")]
        if faults != ["ok"]:
            lines = "\n".join(faults).removeprefix("*** in database main ***\n").splitlines()
            raise StoreError(f"{path} is damaged: {'; '.join(lines)}")
        if version == 0:
            notes.append(f"{path} is empty.")
        elif version < len(migrations):
            notes.append(
                f"{path} has the older format {version}, so only its structure was checked. "
                "Its next use upgrades it."
            )
        yield db if version == len(migrations) else None
