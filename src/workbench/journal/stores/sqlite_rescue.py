"""What is needed to go on when a SQLite file is deleted, or replaced, while it is open."""

import sqlite3
from collections.abc import Iterator

from workbench.journal.batch import Batch, RunHeader
from workbench.journal.stores.packing import unpacked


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
            yield Batch(run, first_seq, last_seq, time, unpacked(records), {})
        if finished_at:
            yield Batch(run, last_seq + 1, last_seq, finished_at, b"", {}, finishes=True)
