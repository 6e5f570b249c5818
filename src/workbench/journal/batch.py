"""Consecutive records of one run, as they are stored: JSON Lines, with large values apart.

Storing records by the batch makes a commit one statement. That matters beside a CPU-bound cell,
where the writer waits 5 ms for the GIL after each call into SQLite.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from typing import Any, get_args

import msgspec
from msgspec.structs import force_setattr, replace

from workbench.db.errors import StoreError
from workbench.journal.listings import with_listings
from workbench.journal.numbered import gathered, is_gathered
from workbench.journal.pieces import split
from workbench.journal.records import (
    BaseRecord,
    EffectEnded,
    EffectStarted,
    EventEmitted,
    Record,
    SpanEnded,
    SpanStarted,
    StartingState,
    UnknownRecord,
)
from workbench.journal.secrets import is_worth_redacting, redact_record
from workbench.values.interning import holds_interned, to_json
from workbench.values.redaction import Redactor
from workbench.values.snapshot import snapshot

logger = logging.getLogger(__name__)

BATCH_RECORDS = 256
LARGE_VALUE_BYTES = 8 * 1024

_encode = msgspec.json.Encoder().encode
_encode_lines = msgspec.json.Encoder().encode_lines
_decoder = msgspec.json.Decoder(Record)
_BASE_FIELDS = BaseRecord.__struct_fields__
_KNOWN_TYPES = {kind.__struct_config__.tag for kind in get_args(Record)}


class RunHeader(msgspec.Struct, frozen=True):
    id: str
    name: str
    origin: str
    """The notebook, script or file that the run came from."""
    started_at: int


class Batch(msgspec.Struct, frozen=True):
    run: RunHeader
    first_seq: int
    last_seq: int
    time: int
    data: bytes
    """Empty, with `first_seq` past `last_seq`, in a heartbeat or a finish."""
    blobs: dict[str, bytes]
    finishes: bool = False

    @property
    def is_heartbeat(self) -> bool:
        """It only tells that its run was still at `last_seq` at `time`."""
        return not (self.data or self.finishes)

    @property
    def key(self) -> tuple[int, int, bool]:
        """Tells it from the other batches of its run."""
        return self.first_seq, self.last_seq, self.finishes


def size_of(batch: Batch) -> int:
    return len(batch.data) + sum(map(len, batch.blobs.values()))


def encode_records(
    records: Sequence[Record],
    first_seq: int,
    redactor: Redactor,
    blobs: dict[str, bytes],
    *,
    wordy: bool = False,
) -> bytes:
    """Number, redact and encode records. Their large values are added to `blobs`.

    With `wordy` it looks for those first, which is the quicker way for a conversation.
    """
    for seq, record in enumerate(records, first_seq):
        force_setattr(record, "seq", seq)
    if records and isinstance(records[0], StartingState):
        records = [with_listings(records[0], blobs), *records[1:]]
    if wordy:
        records = [_with_history_apart(record, redactor, blobs) for record in records]
    try:
        data = _encode_lines(records)
    except (TypeError, ValueError, RecursionError):
        records = list(map(_repaired, records))
        data = _encode_lines(records)
    is_plain = UnknownRecord not in set(map(type, records)) and not _may_have_large_line(data)
    if is_plain and not redactor.may_match(data):
        return data[:-1]
    lines = zip(records, BytesIO(data), strict=True)
    return b"\n".join([_line(record, line, redactor, blobs) for record, line in lines])


def _with_history_apart(record: Record, redactor: Redactor, blobs: dict[str, bytes]) -> Record:
    values = (
        [record.arguments]
        if type(record) is EffectStarted
        else getattr(record, "attributes", {}).values()
    )
    if any(len(v) > LARGE_VALUE_BYTES if type(v) is str else holds_interned(v) for v in values):
        # What can't be encoded is repaired later.
        with suppress(TypeError, ValueError, RecursionError):
            apart: Record = _without_large_values(redact_record(record, redactor), blobs)
            return apart
    return record


def _line(record: Record, line: bytes, redactor: Redactor, blobs: dict[str, bytes]) -> bytes:
    was_large = len(line) > LARGE_VALUE_BYTES
    if isinstance(record, UnknownRecord):
        line = encode_record(record)
    if (
        is_worth_redacting(line, redactor)
        and (redacted := redact_record(record, redactor)) != record
    ):
        record, line = redacted, encode_record(redacted)
    if was_large or len(line) > LARGE_VALUE_BYTES:
        return encode_record(_without_large_values(record, blobs))
    return line.removesuffix(b"\n")


def _may_have_large_line(data: bytes) -> bool:
    """Such a line covers a whole stretch of half that length, wherever it begins."""
    half = LARGE_VALUE_BYTES // 2
    return any(data.find(b"\n", at, at + half) < 0 for at in range(0, len(data) - half + 1, half))


def decode_records(data: bytes) -> list[Record]:
    try:
        with suppress(msgspec.ValidationError):
            return _decoder.decode_lines(data)
        return list(map(decode_record, data.splitlines()))
    except msgspec.DecodeError as error:
        raise StoreError(f"The store holds a damaged record: {error}") from error


def decode_record(line: bytes) -> Record:
    try:
        record: Record = _decoder.decode(line)
    except msgspec.ValidationError:
        match msgspec.json.decode(line):
            case {"type": str(kind), **fields} if kind not in _KNOWN_TYPES:
                base = {name: fields.pop(name) for name in _BASE_FIELDS if name in fields}
                return msgspec.convert({**base, "kind": kind, "fields": fields}, UnknownRecord)
        raise
    return record


def encode_record(record: Record) -> bytes:
    if isinstance(record, UnknownRecord):
        base = {name: v for name in _BASE_FIELDS if (v := getattr(record, name)) is not None}
        return _encode({"type": record.kind, **base, **record.fields})
    return _encode(record)


def _repaired(record: Record) -> Record:
    """A record that was made without a snapshot must not hold up those behind it."""
    try:
        _encode(record)
    except (TypeError, ValueError, RecursionError):
        try:
            repaired: Record = msgspec.convert(_tagged_snapshot(record), Record)
        except msgspec.ValidationError as error:
            logger.warning("A %s record could not be encoded: %s", type(record).__name__, error)
            data = {"record": type(record).__name__, "error": str(error)}
            return EventEmitted("workbench.unrecorded", data=data, seq=record.seq, time=record.time)
        return repaired
    return record


def _tagged_snapshot(record: Record) -> dict[str, Any]:
    return {"type": record.__struct_config__.tag, **snapshot(record)}


def _without_large_values(part: Any, blobs: dict[str, bytes]) -> Any:
    # Not in an update, where it would hide a later value of an attribute that the span had before.
    if isinstance(part, SpanStarted | SpanEnded):
        name = "end" if isinstance(part, SpanEnded) else ""
        part = replace(part, attributes=gathered(part.attributes, LARGE_VALUE_BYTES, name))
    changes: dict[str, Any] = {
        field: {key: _small(value, blobs, key) for key, value in getattr(part, field).items()}
        for field in ("attributes", "data")
        if field in part.__struct_fields__
    }
    for field in ("arguments", "result", "error", "items"):
        if isinstance(part, EffectStarted | EffectEnded) and field in part.__struct_fields__:
            changes[field] = _small(getattr(part, field), blobs)
    if "events" in part.__struct_fields__:
        changes["events"] = [_without_large_values(event, blobs) for event in part.events]
    return replace(part, **changes)


def _small(value: Any, blobs: dict[str, bytes], key: str = "") -> Any:
    data = to_json(value)
    # A gathered list is always apart, since only a marker tells readers to resolve a span.
    is_apart = len(data) > LARGE_VALUE_BYTES or (type(value) is list and is_gathered(key))
    return split(data, blobs, value) if is_apart else value
