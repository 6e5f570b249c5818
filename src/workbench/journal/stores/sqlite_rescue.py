"""What is needed to go on when a SQLite file is deleted, or replaced, while it is open."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from workbench.journal.batch import Batch, RunHeader

FileIdentity = tuple[int, int]


def identity(path: Path) -> FileIdentity | None:
    """No other file gets that of one which is still open. None if there is no file."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


def remove_stray_logs(path: Path) -> None:
    """Those of a file that was deleted without them, which its successor would take for its own."""
    # Listed first, so that none belongs to a file that another process has just made.
    logs = [log for kind in ("wal", "shm") if (log := Path(f"{path}-{kind}")).exists()]
    if not path.exists():
        for log in logs:
            log.unlink(missing_ok=True)


def batches_of(deleted: sqlite3.Connection, run_id: str) -> Iterator[Batch]:
    """A run, from a journal that only this connection can still reach."""
    sql = "SELECT name, origin, started_at, finished_at FROM runs WHERE id = ?"
    for *header, finished_at in deleted.execute(sql, (run_id,)).fetchall():
        run, last_seq = RunHeader(run_id, *header), 0
        sql = "SELECT hash, data FROM blob_uses JOIN blobs USING (hash) WHERE run = ?"
        for digest, data in deleted.execute(sql, (run_id,)):
            yield Batch(run, 1, 0, run.started_at, b"", {digest: data})
        sql = "SELECT first_seq, last_seq, time, records FROM segments WHERE run = ? ORDER BY 2"
        for first_seq, last_seq, time, records in deleted.execute(sql, (run_id,)):
            yield Batch(run, first_seq, last_seq, time, records, {})
        if finished_at:
            yield Batch(run, last_seq + 1, last_seq, finished_at, b"", {}, finishes=True)
