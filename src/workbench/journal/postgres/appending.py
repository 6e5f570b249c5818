"""Sends batches to the server: as one statement, unless they are very large."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from workbench.db.postgres import MissingReference
from workbench.db.postgres_sql import PostgresSql
from workbench.journal.batch import Batch
from workbench.journal.listings import uses_of
from workbench.journal.parts import in_parts
from workbench.journal.stores.packing import packed
from workbench.values.limits import MIB

_STATEMENT_BYTES = 16 * MIB
_APPEND = """
    SELECT append(
        :ids::text[], :names::text[], :origins::text[], :starts::bigint[], :finishes::bigint[],
        :hashes::text[], :contents::bytea[], :users::text[], :used::text[],
        :owners::text[], :firsts::bigint[], :lasts::bigint[], :times::bigint[], :lines::bytea[],
        :announced
    )
"""
_HEARTBEATS = """
    UPDATE segments SET time = beat.time
    FROM unnest(:runs::text[], :lasts::bigint[], :times::bigint[]) AS beat (run, last_seq, time)
    WHERE (segments.run, segments.last_seq) = (beat.run, beat.last_seq)
        AND segments.time < beat.time
"""


class _Blob(NamedTuple):
    digest: str
    data: bytes | None
    """None if the server has it."""
    users: set[str]


def append(sql: PostgresSql, batches: Sequence[Batch]) -> None:
    # Heartbeats alone are no news to followers, and need none of the locks that appends take.
    if any(batch.blobs or not batch.is_heartbeat for batch in batches):
        _append_records(sql, batches)
    if beats := [batch for batch in batches if batch.is_heartbeat]:
        columns = {
            "runs": [beat.run.id for beat in beats],
            "lasts": [beat.last_seq for beat in beats],
            "times": [beat.time for beat in beats],
        }
        sql.rows(_HEARTBEATS, **columns)


def _append_records(sql: PostgresSql, batches: Sequence[Batch]) -> None:
    if users := _users(sql, batches):
        # Each run brings all pages of the memory, and few of them are new.
        known = {h for (h,) in sql.rows("SELECT hash FROM blobs WHERE hash IN :all", all=[*users])}
        with suppress(MissingReference):  # A prune has taken one since.
            return _send(sql, batches, users, known)
    return _send(sql, batches, users, set())


def _users(sql: PostgresSql, batches: Sequence[Batch]) -> dict[str, set[str]]:
    """By blob, the runs and the listings that are to keep it alive."""
    users: dict[str, set[str]] = defaultdict(set)
    for batch in batches:
        own, members = uses_of(batch.blobs)
        # The server leaves out a deleted run's uses, but can't tell whose a listing is.
        if members and sql.row("SELECT 1 FROM deleted_runs WHERE id = ?", batch.run.id):
            continue
        for user, digests in ((batch.run.id, own), *members.items()):
            for digest in digests:
                users[digest].add(user)
    return users


def _send(
    sql: PostgresSql, batches: Sequence[Batch], users: dict[str, set[str]], known: set[str]
) -> None:
    brought = {digest: data for batch in batches for digest, data in batch.blobs.items()}
    blobs = {
        digest: _Blob(digest, None if digest in known else brought[digest], its)
        for digest, its in users.items()
        if digest in known or digest in brought
    }
    # Blobs in one order for all writers, or two that bring the same could deadlock.
    contents: list[_Blob | Batch] = [blobs[digest] for digest in sorted(blobs)]
    contents += [batch for batch in batches if batch.data]
    *earlier, last = in_parts(contents, lambda each: len(each.data or b""), _STATEMENT_BYTES)
    runs = _runs(batches)
    if not earlier:
        sql.rows(_APPEND, **runs | _columns(last) | {"announced": True})
        return
    with sql.connection.transaction():
        sql.limit_idling()
        for part in (*earlier, last):
            sql.rows(_APPEND, **runs | _columns(part) | {"announced": part is last})


def _runs(batches: Sequence[Batch]) -> dict[str, Any]:
    runs = {batch.run.id: batch.run for batch in batches}.values()
    finished = {batch.run.id: batch.time for batch in batches if batch.finishes}
    return {
        "ids": [run.id for run in runs],
        "names": [run.name for run in runs],
        "origins": [run.origin for run in runs],
        "starts": [run.started_at for run in runs],
        "finishes": [finished.get(run.id) for run in runs],
    }


def _columns(part: list[_Blob | Batch]) -> dict[str, Any]:
    blobs = [each for each in part if isinstance(each, _Blob)]
    new = [blob for blob in blobs if blob.data is not None]
    batches = [each for each in part if isinstance(each, Batch)]
    return {
        "hashes": [blob.digest for blob in new],
        "contents": [blob.data for blob in new],
        "users": [user for blob in blobs for user in sorted(blob.users)],
        "used": [blob.digest for blob in blobs for _ in blob.users],
        "owners": [batch.run.id for batch in batches],
        "firsts": [batch.first_seq for batch in batches],
        "lasts": [batch.last_seq for batch in batches],
        "times": [batch.time for batch in batches],
        "lines": [packed(batch) for batch in batches],
    }
