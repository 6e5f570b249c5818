"""The writes to a local memory. Each is one transaction, and returns what it did."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from workbench.db.sql import Row
from workbench.journal.purge import Purge
from workbench.journal.purge_plan import Occurrence
from workbench.memory.activity import Activity, EntryStored, ForgetReason, Forgotten
from workbench.memory.backend import MemorySession
from workbench.memory.conditions import Conditions
from workbench.memory.config import MemoryConfig, policies
from workbench.memory.errors import MemoryStoreError, no_such_entry
from workbench.memory.models import MemoryEntry, utc_now
from workbench.memory.rows import (
    COLUMNS_WITHOUT_VECTOR,
    ENTRY_COLUMNS,
    STORED_COLUMNS,
    to_entry,
    to_microseconds,
    to_row,
    vector_row,
    with_version,
)

Rows = Sequence[Row]

_MICROSECONDS_PER_DAY = 86_400_000_000
_LONGEST_PAUSE_MICROSECONDS = 30 * 60 * 1_000_000

# An entry takes the place after the last one of its scope and source, or after a long pause
# starts a new stretch of places, far from all others.
_PLACE = f"""
    coalesce(
        (
            SELECT place + 1 FROM (
                SELECT place, created_at FROM entries
                WHERE scope = :scope AND source_agent = :source_agent ORDER BY seq DESC LIMIT 1
            ) AS previous
            WHERE abs(created_at - :created_at) <= {_LONGEST_PAUSE_MICROSECONDS}
        ),
        (SELECT coalesce(max(seq), 0) + 1 FROM entries) << 28
    )
"""


def save(
    session: MemorySession, rows: Rows, config: MemoryConfig | None, vectors: Rows = ()
) -> list[Activity]:
    """All or none. Without a `config`, versions are kept as they are."""
    by_type = policies(config) if config else {}
    versioned = {kind for kind, policy in by_type.items() if policy.version_on_edit}
    stored: list[Activity] = []
    with session.transaction():
        _check_scopes(session, rows)
        for numbered, group in groupby(
            rows, lambda row: row["name"] is not None and row["memory_type"] in versioned
        ):
            if numbered:
                for row in group:
                    stored += insert(session, _next_version(session, row))
            else:
                stored += insert(session, *group)
        add_vectors(session, vectors)
    return stored


def _check_scopes(session: MemorySession, rows: Rows) -> None:
    scopes: dict[str, str] = {}
    ids = {"ids": [row["id"] for row in rows]}
    for row in (*session.rows("SELECT id, scope FROM entries WHERE id IN :ids", ids), *rows):
        entry_id, scope = row["id"], row["scope"]
        if scopes.setdefault(entry_id, scope) != scope:
            raise MemoryStoreError(
                f"Nothing was saved, because the id {entry_id!r} belongs to an entry of another "
                "scope. Ids are unique across scopes."
            )


def _next_version(session: MemorySession, row: Row) -> Row:
    [found] = session.rows(
        """
        SELECT max(version) AS highest FROM entries
        WHERE name = :name AND memory_type = :memory_type AND scope = :scope
        """,
        row,
    )
    return with_version(row, row["version"] if found["highest"] is None else found["highest"] + 1)


def columns_of(session: MemorySession, table: str, *columns: str) -> tuple[str, str]:
    """For an INSERT: these and the session's derived columns, and a parameter for each."""
    names = (*columns, *session.derived_columns.get(table, ()))
    return ", ".join(names), ", ".join(f":{name}" for name in names)


def insert(session: MemorySession, *rows: Row) -> list[Activity]:
    """Inside a transaction."""
    # First, so that a row that can't be read back isn't saved.
    stored: list[Activity] = [EntryStored(to_entry(row)) for row in rows]
    names, values = columns_of(session, "entries", *STORED_COLUMNS)
    sql = f"INSERT OR REPLACE INTO entries (place, {names}) VALUES ({_PLACE}, {values})"
    session.for_each(sql, rows)
    given = [vector_row(row, "", row["embedding"]) for row in rows if row["embedding"]]
    add_vectors(session, given)
    return stored


def add_vectors(session: MemorySession, vectors: Rows) -> None:
    """Inside a transaction."""
    names, values = columns_of(session, "vectors", "model", "dimensions", "vector")
    # By text too, since an entry can be edited or replaced while its vector is computed.
    sql = f"""
        INSERT OR REPLACE INTO vectors (seq, {names})
        SELECT seq, {values} FROM entries WHERE id = :id AND content = :content
    """
    if vectors:
        session.for_each(sql, vectors)


def edit(session: MemorySession, entry_id: str, fields: Mapping[str, Any]) -> list[Activity]:
    """In place, so that the entry keeps its neighbours."""
    with session.transaction():
        before = _entry(session, entry_id)
        if before is None:
            raise no_such_entry(entry_id)
        row = to_row(before.model_copy(update=fields))
        edited = EntryStored(to_entry(row), "edit")
        names, values = columns_of(session, "entries", *STORED_COLUMNS)
        session.rows(f"UPDATE entries SET ({names}) = ({values}) WHERE id = :id", row)
        if "embedding" in fields or row["content"] != before.content:
            session.rows(
                "DELETE FROM vectors WHERE seq = (SELECT seq FROM entries WHERE id = :id)", row
            )
        if row["embedding"]:
            add_vectors(session, [vector_row(row, "", row["embedding"])])
    return [edited]


def access(session: MemorySession, seqs: list[int], model: str) -> dict[int, MemoryEntry]:
    """Count a read of each entry."""
    if not seqs:
        return {}
    sql = f"""
        UPDATE entries SET access_count = access_count + 1, last_accessed = :now
        WHERE seq IN :seqs RETURNING {ENTRY_COLUMNS}
    """
    with session.transaction():
        rows = session.rows(sql, {"now": to_microseconds(utc_now()), "seqs": seqs, "model": model})
    return {row["seq"]: to_entry(row) for row in rows}


def forget(session: MemorySession, entry_id: str) -> list[Activity]:
    with session.transaction():
        return _delete(session, "id = :id", {"id": entry_id}, "forget")


def forget_where(session: MemorySession, conditions: Conditions) -> list[Activity]:
    with session.transaction():
        return _delete(session, conditions.where, conditions.parameters, "forget")


def take_out(session: MemorySession, purge: Purge) -> list[Activity]:
    """Delete what is to be purged, and tell the purge what it was."""
    scope = "TRUE" if purge.scope is None else "scope = :scope"
    ids = "TRUE" if purge.entry_ids is None else "id IN :ids"
    sql = f"DELETE FROM entries WHERE {scope} AND {ids} RETURNING {COLUMNS_WITHOUT_VECTOR}"
    with session.transaction():
        rows = session.rows(sql, {"scope": purge.scope, "ids": list(purge.entry_ids or ())})
    for entry in map(to_entry, rows):
        fields = entry.metadata, entry.structured_content
        purge.live.append(Occurrence(entry.id, entry.scope, entry.content, fields))
    return [Forgotten(row["id"], "purge", row["scope"]) for row in rows]


def decay(session: MemorySession, entry_id: str, config: MemoryConfig) -> list[Activity]:
    with session.transaction():
        if (entry := _entry(session, entry_id)) is None:
            return []
        policy = policies(config)[entry.memory_type]
        entry.reliability_score *= policy.decay_on_failure
        if entry.reliability_score < policy.prune_below:
            return _delete(session, "id = :id", {"id": entry_id}, "reliability")
        session.rows(
            "UPDATE entries SET reliability_score = :score WHERE id = :id",
            {"score": entry.reliability_score, "id": entry_id},
        )
        return [EntryStored(entry, "reliability")]


def expire(session: MemorySession, config: MemoryConfig) -> list[Activity]:
    now = to_microseconds(utc_now())
    expired: list[Activity] = []
    with session.transaction():
        for memory_type, policy in policies(config).items():
            if policy.ttl_days is not None:
                oldest = now - float(policy.ttl_days) * _MICROSECONDS_PER_DAY
                where = "memory_type = :type AND created_at < :oldest"
                parameters = {"type": memory_type, "oldest": oldest}
                expired += _delete(session, where, parameters, "expired")
    return expired


def _entry(session: MemorySession, entry_id: str) -> MemoryEntry | None:
    """Without its embedding."""
    rows = session.rows(
        f"SELECT {COLUMNS_WITHOUT_VECTOR} FROM entries WHERE id = :id", {"id": entry_id}
    )
    return next(map(to_entry, rows), None)


def _delete(
    session: MemorySession, where: str, parameters: Mapping[str, object], reason: ForgetReason
) -> list[Activity]:
    rows = session.rows(f"DELETE FROM entries WHERE {where} RETURNING id, scope", parameters)
    return [Forgotten(row["id"], reason, row["scope"]) for row in rows]
