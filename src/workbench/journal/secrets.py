"""Which parts of a record are redacted."""

from hashlib import sha256
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from workbench.journal.records import (
    ArtifactDeleted,
    ArtifactWritten,
    EffectEnded,
    EffectStarted,
    MemoryRecalled,
    MemoryStored,
    RecallHit,
    Record,
    RunDerived,
    StartingState,
)
from workbench.values.interning import to_json
from workbench.values.redaction import Redactor

# A user's pattern for, say, digits must not break ids, times or the words of the format.
STRUCTURAL_FIELDS = frozenset(
    {
        "altered",
        "at",
        "cell_id",
        "created_at",
        "entry_id",
        "id",
        "key",
        "kind",
        "last_accessed",
        "memory_type",
        "mode",
        "outcome",
        "overridden",
        "parent",
        "reason",
        "span",
        "status",
        "trace",
    }
)


_LONG_BYTES = 64 * 1024


def effect_key(name: str, arguments: Any) -> str:
    """Stored, so a change here makes recorded runs miss."""
    return key_of_json(name, to_json(arguments, sort=True))


def key_of(name: str, arguments: Any, redactor: Redactor) -> tuple[str, Any, int]:
    """The key, with the arguments as they went into it: redacted. Also their size."""
    data = to_json(arguments, sort=True)
    if is_worth_redacting(data, redactor) and (redacted := redactor.value(arguments)) != arguments:
        arguments, data = redacted, to_json(redacted, sort=True)
    return key_of_json(name, data), arguments, len(data)


def is_worth_redacting(encoded: bytes, redactor: Redactor) -> bool:
    """A long conversation always may match, and the redactor knows most of it to be clean."""
    return redactor.enabled and (len(encoded) > _LONG_BYTES or redactor.may_match(encoded))


def key_of_json(name: str, arguments: bytes) -> str:
    digest = sha256(f"{name}\n".encode())
    digest.update(arguments)
    return digest.hexdigest()[:32]


def redact_record(record: Record, redactor: Redactor) -> Record:
    """Memories and artifacts stay exact, beside a redacted copy. All else loses its secrets."""
    if isinstance(record, StartingState):
        return replace(record, attributes=redactor.value(record.attributes))
    if isinstance(record, ArtifactWritten | ArtifactDeleted):
        return record
    if isinstance(record, MemoryStored):
        redacted = scrub(record.redacted or record.entry, redactor)
        return record if redacted == record.entry else replace(record, redacted=redacted)
    scrubbed: Record = scrub(record, redactor)
    if isinstance(record, MemoryRecalled) and isinstance(scrubbed, MemoryRecalled):
        return without_lost_words(scrubbed, record.query)
    if isinstance(record, EffectStarted | RunDerived):
        # An id here, though a cell's `source` is text.
        return replace(scrubbed, source=record.source)
    if isinstance(record, EffectEnded) and scrubbed != record:
        return replace(scrubbed, altered=record.altered or "redacted")
    return scrubbed


def without_lost_words(recall: MemoryRecalled, original_query: str) -> MemoryRecalled:
    """A query's words are pieces of it, in which no pattern can tell what was taken out of it."""
    if recall.query == original_query:
        return recall
    left = recall.query.casefold()

    def kept(words: list[str]) -> list[str]:
        return [word for word in words if word in left]

    def cleaned(hit: RecallHit) -> RecallHit:
        if (parts := hit.parts) is None:
            return hit
        return replace(
            hit, parts=replace(parts, matched=kept(parts.matched), nearby=kept(parts.nearby))
        )

    return replace(
        recall,
        words=kept(recall.words),
        hits=list(map(cleaned, recall.hits)),
        near_misses=list(map(cleaned, recall.near_misses)),
    )


def scrub(value: Any, redactor: Redactor) -> Any:
    """Redact a snapshot, a part of a record, or a list of either."""
    if isinstance(value, list) and any(isinstance(item, Struct) for item in value):
        return [scrub(item, redactor) for item in value]
    if isinstance(value, Struct):
        fields = (name for name in value.__struct_fields__ if name not in STRUCTURAL_FIELDS)
        return replace(value, **{name: scrub(getattr(value, name), redactor) for name in fields})
    return redactor.value(value)
