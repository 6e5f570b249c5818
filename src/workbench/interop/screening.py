"""Redacts a stored run again on its way out, since the rules may have grown since it was made."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from workbench.interop.references import map_references, may_refer
from workbench.journal.histories import Histories
from workbench.journal.payload import content_hash
from workbench.journal.pieces import split
from workbench.journal.reader import Reader
from workbench.journal.records import (
    Content,
    EffectEnded,
    EffectStarted,
    MemoryItem,
    MemoryStored,
    Record,
    StartingState,
)
from workbench.journal.secrets import effect_key, redact_record, scrub
from workbench.journal.streams import StreamEdits
from workbench.values.markers import Marker
from workbench.values.redaction import Redactor
from workbench.workspace.content import payload_of

_PAGE = msgspec.json.Decoder(list[MemoryItem])


class Screen(Reader):
    """As a reader, it also has the content that it has changed."""

    def __init__(self, reader: Reader, redactor: Redactor, run: Iterable[Record]) -> None:
        super().__init__(reader.store)
        self.hashes: dict[str, None] = {}
        """The content that the records screened so far name."""
        self._reader = reader
        self._redactor = redactor
        self._made: dict[str, bytes] = {}
        self._contents: dict[str, Content] = {}
        self._markers: dict[str, Marker] = {}
        self._streams, self._histories = StreamEdits(), Histories[bool](reader)
        if redactor.enabled:
            self._streams.find(run, reader.resolve, redactor.hider)

    def blob(self, digest: str) -> bytes | None:
        return self._made[digest] if digest in self._made else self._reader.blob(digest)

    def record(self, stored: Record, keeps: Callable[[MemoryItem], bool]) -> Record:
        """`keeps` picks the memories of a starting state."""
        record = self._streams.applied(stored)
        if isinstance(record, StartingState):
            pages = [page for each in record.memory if (page := self._page(each, keeps))]
            rest = map_references(replace(record, memory=[]), self._artifact, self._marker)
            return redact_record(replace(rest, memory=pages), self._redactor)
        encoded = msgspec.json.encode(record)
        if self._redactor.may_match(encoded):
            record = redact_record(record, self._redactor)
        if isinstance(record, MemoryStored) and record.redacted:
            record = replace(record, entry=record.redacted, redacted=None)
        if may_refer(encoded):
            record = map_references(record, self._artifact, self._marker)
        if isinstance(record, EffectEnded) and record != stored:
            return replace(record, altered=record.altered or "redacted")
        if isinstance(record, EffectStarted) and record != stored:
            # A secret could be guessed against the old key.
            key = effect_key(record.name, self.resolve(record.arguments))
            return replace(record, key=key, masked=False)
        return record

    def _keep(self, data: bytes) -> str:
        self._made[digest := content_hash(data)] = data
        return digest

    def _page(self, page: Content, keeps: Callable[[MemoryItem], bool]) -> Content | None:
        if (data := self.blob(page.shown)) is None:
            self.hashes[page.shown] = None
            return Content(page.shown, 0 if page.redacted else page.size)
        if not (items := list(filter(keeps, _PAGE.decode(data)))):
            return None
        data = msgspec.json.encode(items)
        if self._redactor.may_match(data):
            data = msgspec.json.encode(scrub(items, self._redactor))
        self.hashes[digest := self._keep(data)] = None
        return Content(digest, len(data))

    def _artifact(self, content: Content) -> Content:
        """Without the original's hash and size, against which a secret could be guessed."""
        if content.hash not in self._contents:
            digest, size = content.shown, 0 if content.redacted else content.size
            if (data := self.blob(digest)) is not None:
                payload = payload_of(data, self._redactor)
                data = payload.blobs[payload.content.shown]
                digest, size = self._keep(data) if payload.content.redacted else digest, len(data)
            was_redacted = content.redacted or digest != content.hash
            self._contents[content.hash] = Content(digest, size, digest if was_redacted else None)
            self.hashes[digest] = None
        return self._contents[content.hash]

    def _marker(self, marker: Marker) -> Marker:
        digest = marker["hash"]
        if digest not in self._markers:
            parts = {digest}
            self._markers[digest] = marker
            if not self._is_known_clean(marker, parts) and (
                changed := self._screened(digest, self.large_json(digest, parts) or b"")
            ):
                made: dict[str, bytes] = {}
                self._markers[digest] = split(changed[0], made, changed[1])
                self._made.update(made)
                parts = set(made)
            self.hashes.update(dict.fromkeys(sorted(parts.difference(self.hashes))))
        screened = self._markers[digest]
        return marker if screened["hash"] == digest else screened

    def _is_known_clean(self, marker: Marker, parts: set[str]) -> bool:
        """Looks only at what a history adds to one that was."""
        if marker["hash"] in self._streams.values:
            return False
        value, _, own, _ = self._histories.read(marker, gap=None, used=parts)
        is_clean: bool = self._redactor.value(value) == value
        if own and is_clean:
            own.note = True
        return is_clean

    def _screened(self, digest: str, stored: bytes) -> tuple[bytes, Any] | None:
        """As JSON and as a value, if it has changed."""
        value: Any = self._streams.values.get(digest)
        if value is None and not self._redactor.may_match(stored):
            return None
        try:
            value = self._redactor.value(value or msgspec.json.decode(stored))
        except msgspec.DecodeError:
            return None  # Named by a user's value that only looks like a marker.
        return None if (data := msgspec.json.encode(value)) == stored else (data, value)
