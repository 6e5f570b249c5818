"""Converts between entries and rows of the `entries` table."""

import json
import struct
from array import array
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

from workbench.db.sql import Row
from workbench.memory.errors import MemoryStoreError
from workbench.memory.models import MemoryEntry
from workbench.memory.terms import index_terms
from workbench.values.snapshot import valid_text

STORED_COLUMNS = (
    *("id", "scope", "memory_type", "source_agent", "confidence", "reliability_score"),
    *("created_at", "last_accessed", "access_count", "name", "version", "skill_trigger"),
    *("content", "structured_content", "metadata", "terms", "term_count"),
)
PLAIN_COLUMNS = """
    seq, id, scope, memory_type, source_agent, confidence, reliability_score, created_at,
    last_accessed, access_count, content, structured_content, metadata
"""
COLUMNS_WITHOUT_VECTOR = f"{PLAIN_COLUMNS}, NULL AS embedding"
_VECTOR = """
    FROM vectors WHERE vectors.seq = entries.seq AND model IN ('', :model) ORDER BY model LIMIT 1
"""
ENTRY_COLUMNS = f"""
    {PLAIN_COLUMNS}, (SELECT vector {_VECTOR}) AS embedding,
    (SELECT dimensions {_VECTOR}) AS dimensions
"""
"""What `to_entry` needs: with the entry's own vector, else that of `:model`."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_microseconds(count: int) -> datetime:
    return _EPOCH + count * _MICROSECOND


def vector_row(entry: Row, model: str, vector: Sequence[float]) -> dict[str, Any]:
    """A row for `vectors`: in single precision, as models compute, if that loses nothing."""
    lossless = array("f", vector).tolist() == list(vector)
    return {
        "id": entry["id"],
        "content": entry["content"],
        "model": model,
        "dimensions": len(vector),
        "vector": struct.pack(f"<{len(vector)}{'f' if lossless else 'd'}", *vector),
    }


def _vector(row: Row) -> list[float] | None:
    data: bytes | list[float] | None = row["embedding"]
    if not isinstance(data, bytes):
        return data
    count = row["dimensions"]
    return list(struct.unpack(f"<{count}{'f' if len(data) == 4 * count else 'd'}", data))


def check_is_entry(entry: object) -> None:
    if not isinstance(entry, MemoryEntry):
        raise TypeError(
            f"store() takes a MemoryEntry, not {type(entry).__name__}: "
            "write store(MemoryEntry(content=...))"
        )


def to_row(entry: MemoryEntry) -> dict[str, Any]:
    """A copy that later changes to the entry don't reach. Raises if it can't be saved."""
    check_is_entry(entry)
    # model_copy(update=...) and edits inside a dict get past the validation of fields.
    entry = MemoryEntry.model_validate(
        {name: getattr(entry, name) for name in MemoryEntry.model_fields}
    )
    content = valid_text(entry.content)
    structured = entry.structured_content or {}
    version = structured.get("version", 1)
    terms = index_terms(content)
    return {
        "id": valid_text(entry.id),
        "scope": valid_text(entry.scope),
        "memory_type": entry.memory_type,
        "source_agent": valid_text(entry.source_agent),
        "confidence": entry.confidence,
        "reliability_score": entry.reliability_score,
        "created_at": to_microseconds(entry.created_at),
        "last_accessed": to_microseconds(entry.last_accessed),
        "access_count": entry.access_count,
        "name": _text_or_none(structured.get("name")),
        "version": int(version) if str(version).isdecimal() else 1,
        "skill_trigger": _text_or_none(structured.get("trigger")),
        "content": content,
        "structured_content": _json_field(entry, "structured_content"),
        "metadata": _json_field(entry, "metadata"),
        "terms": " ".join(terms),
        "term_count": len(terms),
        "embedding": entry.embedding,
    }


def with_version(row: Mapping[str, Any], version: int) -> dict[str, Any]:
    structured = {**json.loads(row["structured_content"]), "version": version}
    return {**row, "version": version, "structured_content": json.dumps(structured)}


def to_entry(row: Row) -> MemoryEntry:
    structured = row["structured_content"]
    return MemoryEntry(
        id=row["id"],
        content=row["content"],
        memory_type=row["memory_type"],
        structured_content=None if structured is None else json.loads(structured),
        source_agent=row["source_agent"],
        confidence=row["confidence"],
        reliability_score=row["reliability_score"],
        embedding=_vector(row),
        metadata={} if row["metadata"] == "{}" else json.loads(row["metadata"]),
        created_at=from_microseconds(row["created_at"]),
        last_accessed=from_microseconds(row["last_accessed"]),
        access_count=row["access_count"],
        scope=row["scope"],
    )


def _text_or_none(value: object) -> str | None:
    return valid_text(value) if isinstance(value, str) else None


def _json_field(entry: MemoryEntry, field: str) -> str | None:
    value = getattr(entry, field)
    if value is None:
        return None
    try:
        return json.dumps(value, default=_iso_date)
    except (TypeError, ValueError, RecursionError) as error:
        raise MemoryStoreError(
            f"The memory was not saved, because its {field} is not JSON: {error}"
        ) from error


def _iso_date(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"it holds a value of type {type(value).__name__}")
