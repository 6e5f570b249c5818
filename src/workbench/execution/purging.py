"""Takes the text of purged memories out of a store's commands, their output and their files."""

import io
import json
from contextlib import closing
from itertools import groupby
from pathlib import Path

from workbench.execution.database import Transaction
from workbench.execution.objects import Objects, StoredObject
from workbench.execution.sqlite import FILE, SqliteQueue
from workbench.journal.erasure import Erasure
from workbench.journal.purge import erasers


@erasers.register("execution")
def erase(folder: Path, erasure: Erasure) -> None:
    if not (folder / FILE).exists():
        return
    objects = Objects(str(folder))
    with closing(SqliteQueue(folder)) as database:
        with database.write() as tx:
            _in_commands(tx, erasure)
            _in_output(tx, erasure)
            replaced = _in_files(tx, objects, erasure)
        for area, key in replaced:
            objects.discard(area, [key])
        database.compact()


def _in_commands(tx: Transaction, erasure: Erasure) -> None:
    # Not one that is yet to run, which would then do something else.
    for row in tx.rows("SELECT id, request, outcome FROM commands WHERE outcome IS NOT NULL"):
        old = [json.loads(row[column]) for column in ("request", "outcome")]
        if (new := [erasure.document_value(each) for each in old]) != old:
            sql = "UPDATE commands SET request = ?, outcome = ? WHERE id = ?"
            tx.rows(sql, *map(json.dumps, new), row["id"])


def _in_output(tx: Transaction, erasure: Erasure) -> None:
    rows = tx.rows("SELECT command, number, pieces FROM output ORDER BY command, number")
    for command, own in groupby(rows, lambda row: row["command"]):
        stored = {row["number"]: row["pieces"] for row in own}
        batches = {number: json.loads(pieces) for number, pieces in stored.items()}
        pieces = [piece for batch in batches.values() for piece in batch]
        erasure.hider.in_slots((piece[0], (piece, 1)) for piece in pieces)
        for piece in pieces:
            piece[1] = erasure.text(piece[1])
        for number, batch in batches.items():
            if batch != json.loads(stored[number]):
                sql = "UPDATE output SET pieces = ? WHERE command = ? AND number = ?"
                tx.rows(sql, json.dumps(batch), command, number)


def _in_files(tx: Transaction, objects: Objects, erasure: Erasure) -> list[tuple[str, str]]:
    """Returns the objects that nothing names any more, each with its area."""
    named = " UNION ".join(
        f"SELECT area, key, checksum, size FROM {table} JOIN workspaces w ON w.id = workspace"
        " WHERE key <> ''"
        for table in ("files", "pins")
    )
    replaced = []
    for area, *stored in tx.rows(named):
        old = StoredObject(*stored)
        data = objects.get(area, old)
        if (left := erasure.file(data)) != data:
            new = objects.put(area, io.BytesIO(left))
            for table in ("files", "pins"):
                sql = f"UPDATE {table} SET key = ?, checksum = ?, size = ? WHERE key = ?"
                tx.rows(sql, *new, old.key)
            # So that no worker goes on with its warm copy.
            tx.rows("UPDATE workspaces SET revision = revision + 1 WHERE area = ?", area)
            replaced.append((area, old.key))
    return replaced
