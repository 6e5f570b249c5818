"""Checks a bundle's records one by one, so that no view or replay meets one that it can't use."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from workbench.db.errors import StoreError
from workbench.interop.bundle.layout import MAX_TIME
from workbench.interop.references import map_references, may_refer
from workbench.journal.batch import decode_record
from workbench.journal.payload import Payload
from workbench.journal.pieces import Joiner, size_of_value, split
from workbench.journal.records import (
    ArtifactDeleted,
    ArtifactWritten,
    Content,
    EffectEnded,
    MemoryItem,
    MemoryRecalled,
    MemoryStored,
    RecallHit,
    Record,
    Revision,
    StartingState,
)
from workbench.memory.models import MemoryType
from workbench.values.limits import Limits
from workbench.values.markers import Marker
from workbench.values.redaction import Redactor
from workbench.workspace.artifacts import ArtifactType
from workbench.workspace.content import payload_of
from workbench.workspace.names import canonical

_MOST_VERSIONS = 1_000_000
_MOST_REPEATS = 64
"""Values share their pieces, so together they are far larger than their bundle."""
_PAGE = msgspec.json.Decoder(list[MemoryItem])


class BundleImport:
    """Also redacts stored content by the importer's own patterns, as the journal does records."""

    def __init__(
        self, blobs: Mapping[str, bytes], purged: set[str], redactor: Redactor, limits: Limits
    ) -> None:
        self.kept: dict[str, bytes] = {}
        """The content that the records taken so far name."""
        self._blobs = blobs
        self._purged = purged
        self._redactor = redactor
        self._limits = limits
        # Many records may name one large blob, which is then looked at only once.
        self._utf8: set[str] = set()
        self._texts: dict[str, Content] = {}
        self._pages: dict[str, Content] = {}
        self._markers: dict[str, Marker | None] = {}
        self._joiner, self._joined_bytes = Joiner(), 0

    def take(self, line: bytes, seq: int) -> Record:
        """Raises `ValueError`, or `WorkspaceError` for an artifact's name."""
        record = decode_record(line)
        if record.seq != seq:
            raise ValueError(f"it is numbered {record.seq}")
        if isinstance(record, StartingState) != (seq == 0):
            raise ValueError("record 0, and no other, is the starting state")
        if not 0 <= record.time <= MAX_TIME or not 0 <= (record.cell or 0) <= MAX_TIME:
            raise ValueError("its time or cell is out of range")
        if may_refer(line):
            original, record = record, map_references(record, self._content, self._marker)
            if isinstance(record, EffectEnded) and record != original:
                record = replace(record, altered=record.altered or "redacted")
        return self._with_checked_state(record)

    def _with_checked_state(self, record: Record) -> Record:
        match record:
            case StartingState():
                if record.listings:
                    raise ValueError("it names listings, which only a store has")
                for name, last in record.withheld.items():
                    _check_name(name)
                    if not 0 < last <= _MOST_VERSIONS:
                        raise ValueError(f"{name!r} has no such number of versions")
                return replace(
                    record,
                    memory=list(map(self._page, record.memory)),
                    artifacts=list(map(self._revision, record.artifacts)),
                )
            case ArtifactWritten():
                return replace(record, revision=self._revision(record.revision))
            case ArtifactDeleted():
                _check_name(record.name)
            case MemoryStored():
                _check_memory(record.entry)
                _check_memory(record.redacted or record.entry)
            case MemoryRecalled():
                for hit in (*record.hits, *record.near_misses):
                    _check_memory(hit)
        return record

    def _blob(self, digest: str) -> bytes | None:
        if digest not in self._blobs and digest not in self._purged:
            raise ValueError(f"it names content that the bundle lacks ({digest[:64]!r})")
        return self._blobs.get(digest)

    def _content(self, content: Content) -> Content:
        data = self._blob(content.shown)
        if data is None:
            return Content(content.shown, content.size)
        self.kept[content.shown] = data
        return Content(content.shown, len(data), content.redacted)

    def _marker(self, marker: Marker) -> Marker:
        digest = marker["hash"]
        if digest not in self._markers:
            self._markers[digest] = self._keep_value(digest)
        return self._markers[digest] or marker

    def _keep_value(self, digest: str) -> Marker | None:
        """Returns a new marker if the value held a secret."""
        self._spend(size_of_value(self._blob(digest) or b"") or 0)
        parts = {digest}
        try:
            data = self._joiner.join(digest, self._blob, parts)
        except StoreError:
            raise ValueError(f"its large value {digest} is damaged") from None
        if data is None:
            return None
        value = _json_or_none(data) if self._redactor.may_match(data) else None
        if (redacted := self._redactor.value(value)) == value:
            self.kept.update({part: self._blobs[part] for part in parts})
            return None
        return split(msgspec.json.encode(redacted), self.kept, redacted)

    def _spend(self, size: int) -> None:
        limit = self._limits.import_bytes
        self._joined_bytes += size
        if size > limit or self._joined_bytes > _MOST_REPEATS * limit:
            raise ValueError(
                f"a value is over the limit of {limit:,} bytes, or all of them over "
                f"{_MOST_REPEATS} times that (`import_bytes`)"
            )

    def _page(self, page: Content) -> Content:
        if page.hash not in self._pages and (data := self._blob(page.hash)) is not None:
            items = _PAGE.decode(data)
            for item in items:
                _check_memory(item)
            self._pages[page.hash] = self._keep(Payload.of_json(items, self._redactor))
        return self._pages.get(page.hash, page)

    def _revision(self, revision: Revision) -> Revision:
        _check_name(revision.name)
        ArtifactType(revision.artifact_type)
        _check_time(revision.created_at)
        content, limit = revision.content, self._limits.artifact_bytes
        if content.size > limit:
            raise ValueError(
                f"{revision.name!r} is over the limit of {limit:,} bytes (`artifact_bytes`)"
            )
        if not revision.binary and content.hash not in self._utf8:
            (self._blob(content.hash) or b"").decode()
            self._utf8.add(content.hash)
        if content.hash not in self._texts and (data := self._blob(content.hash)) is not None:
            self._texts[content.hash] = self._keep(payload_of(data, self._redactor))
        screened = self._texts.get(content.hash, content)
        return replace(revision, content=screened if screened.redacted else content)

    def _keep(self, payload: Payload) -> Content:
        for digest, data in payload.blobs.items():
            self.kept.setdefault(digest, data)
        return payload.content


def _json_or_none(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError:
        # Named by a user's value that only looks like a marker.
        return None


def _check_time(text: str) -> None:
    try:
        datetime.fromisoformat(text).astimezone(UTC)
    except OverflowError:
        raise ValueError(f"the time {text} is out of range") from None


def _check_name(name: str) -> None:
    if canonical(name) != name:
        raise ValueError(f"the artifact name {name!r} is not in its plain form")


def _check_memory(memory: MemoryItem | RecallHit) -> None:
    if memory.memory_type not in get_args(MemoryType):
        raise ValueError(f"{memory.memory_type[:40]!r} is not a type of memory")
    _check_time(memory.last_accessed)
    if isinstance(memory, MemoryItem):
        _check_time(memory.created_at)
