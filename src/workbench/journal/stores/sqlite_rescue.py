"""What is needed to go on when a SQLite file is deleted, or replaced, while it is open."""

import sqlite3
from collections.abc import Iterator

from workbench.journal.batch import Batch, RunHeader
from workbench.journal.stores.packing import unpacked

# Each listing after its members.
_NEEDED = """
    WITH RECURSIVE needed (hash, depth) AS (
        SELECT ?, 0
        UNION SELECT blob_uses.hash, depth + 1 FROM needed JOIN blob_uses ON run = needed.hash
    )
    SELECT hash FROM needed JOIN blobs USING (hash) GROUP BY hash ORDER BY max(depth) DESC
"""


def batches_of(deleted: sqlite3.Connection, run_id: str) -> Iterator[Batch]:
    """A run, from a journal that only this connection can still reach."""
    sql = "SELECT name, origin, started_at, finished_at FROM runs WHERE id = ?"
    for *header, finished_at in deleted.execute(sql, (run_id,)).fetchall():
        run, last_seq = RunHeader(run_id, *header), 0
        for (digest,) in deleted.execute(_NEEDED, (run_id,)).fetchall():
            [data] = deleted.execute("SELECT data FROM blobs WHERE hash = ?", (digest,)).fetchone()
            yield Batch(run, 1, 0, run.started_at, b"", {digest: data})
        sql = "SELECT first_seq, last_seq, time, records FROM segments WHERE run = ? ORDER BY 2"
        for first_seq, last_seq, time, records in deleted.execute(sql, (run_id,)):
            yield Batch(run, first_seq, last_seq, time, unpacked(records), {})
        if finished_at:
            yield Batch(run, last_seq + 1, last_seq, finished_at, b"", {}, finishes=True)
