"""Takes purged memories out of stored records and blobs, and leaves tombstones."""

import json
import re
from base64 import b64decode
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from workbench.journal.batch import decode_records, encode_record
from workbench.journal.escaped_forms import (
    TOMBSTONE,
    EscapedForms,
    Role,
    erased,
    escaped_forms_of,
    in_order,
)
from workbench.journal.listings import Listing, blob_of, listing_in, with_members
from workbench.journal.payload import content_hash
from workbench.journal.pieces import FetchBlob, Joiner, size_of_value, split
from workbench.journal.purge_plan import PurgePlan, scope_of
from workbench.journal.records import (
    ArtifactDeleted,
    ArtifactRead,
    Content,
    EffectEnded,
    MemoryItem,
    MemoryRecalled,
    RecallHit,
    Record,
    Revision,
)
from workbench.journal.secrets import STRUCTURAL_FIELDS, without_lost_words
from workbench.journal.streams import StreamEdits
from workbench.values.chunks import Hider
from workbench.values.markers import blob_marker, bytes_marker, marker_kind
from workbench.values.text import text_of, with_text_changed

_KEPT_FIELDS = STRUCTURAL_FIELDS | {"artifact_type", "scope"}
_FORMAT_KEYS = frozenset({"$wb", "$t", "class"})
_ENTRY_KEYS = frozenset(MemoryItem.__struct_fields__)
_NAMES = frozenset({"name", "agent", "event_type", "type"})
# What tells a model call and its price. Metadata often has the same values.
_CONVENTION = re.compile(r"(gen_ai|llm|openinference|workbench)\.(.*\.)?(name|kind|system|model.*)")
_OF_FIELDS: tuple[Role, ...] = ("value", "word", "mapping")
_ONLY_NEARBY: tuple[Role, ...] = ("word", "mapping")
_BYTES_MARKER = b'"base64"'

_encode = msgspec.json.Encoder().encode

Texts = list[EscapedForms]


class Erasure:
    """A store's `Rewriter`. Blobs come first, since records have to name their new hashes."""

    def __init__(self, plan: PurgePlan) -> None:
        self._plan = plan
        self._id_probes = [_encode(entry_id) for entry_id in plan.entries]
        printed = [text for mapping in plan.mappings.values() for text in _printed(mapping)]
        self._purged = [
            *escaped_forms_of(plan.texts),
            *escaped_forms_of(plan.values, "value"),
            *escaped_forms_of(printed, "mapping"),
        ]
        foreign = {content.strip() for _, content in plan.foreign}
        twins = foreign & {text.strip() for text in plan.texts}
        self._staying = [
            *escaped_forms_of(foreign - twins, "shelter"),
            *escaped_forms_of(twins, "twin"),
        ]
        self._moved: dict[str, dict[str, Any]] = {}
        """By a changed blob's old hash, the marker of what took its place."""
        self.streams = StreamEdits()
        self.hider = Hider(self._spans, TOMBSTONE)

    def text(self, text: str) -> str:
        return erased(text, self._anywhere(text.encode(errors="surrogateescape")))

    def document(self, text: str) -> str:
        """For a user's own file, which loses only what can't be there by chance."""
        present = _without(self._anywhere(text.encode()), "value")
        return erased(text, [each for each in present if each.stays or not each.is_word])

    def document_value(self, value: Any) -> Any:
        """`document`, for each text in a JSON value."""
        if isinstance(value, list):
            return list(map(self.document_value, value))
        if isinstance(value, dict):
            return {key: self.document_value(item) for key, item in value.items()}
        return self.document(value) if isinstance(value, str) else value

    def file(self, data: bytes) -> bytes:
        """`document`, unless it has a binary format, which a change of length would ruin."""
        return with_text_changed(
            data, lambda text: text if "\0" in text or text[:4] == "%PDF" else self.document(text)
        )

    def is_in(self, data: bytes) -> bool:
        readings = {data.decode(errors="surrogateescape"), text_of(data)}
        return any(self.text(text) != text for text in readings)

    def _spans(self, text: str) -> list[tuple[int, int]]:
        present = [each for each in self._anywhere(text.encode()) if not each.is_word]
        kept = [span for each in present if each.stays for span in each.spans(text)]
        found = (span for each in present if not each.stays for span in each.spans(text))
        return [(a, b) for a, b in found if not any(c <= a and b <= d for c, d in kept)]

    def blobs(
        self, digests: Collection[str], fetch: FetchBlob
    ) -> Iterator[tuple[str, dict[str, bytes]]]:
        """A large value is searched whole, since a text may lie across its pieces."""
        joiner, others = Joiner(), []
        had: set[str] = set()
        needed: set[str] = set()
        for digest in digests:
            parts: set[str] = set()
            is_root = size_of_value(fetch(digest) or b"") is not None
            if not is_root or (whole := joiner.join(digest, fetch, parts)) is None:
                others.append(digest)
                continue
            had |= parts
            if (left := self._in_blob(digest, whole)) == whole:
                needed |= parts
                continue
            new: dict[str, bytes] = {}
            self._moved[digest] = split(left, new, _text_in(left))
            needed.update(new)
            yield digest, {key: blob for key, blob in new.items() if key not in parts}
        listings: dict[str, Listing] = {}
        for digest in others:
            stored = None if digest in had else fetch(digest)
            if listing := listing_in(stored or b""):
                listings[digest] = listing
            elif stored is not None and (left := self._in_blob(digest, stored)) != stored:
                preview = _text_in(left) or left.decode(errors="ignore")
                self._moved[digest] = blob_marker(content_hash(left), len(left), preview)
                yield digest, {content_hash(left): left}
        yield from ((digest, {}) for digest in had - needed)
        yield from self._listings(listings)

    def _listings(self, listings: dict[str, Listing]) -> Iterator[tuple[str, dict[str, bytes]]]:
        inner = {digest: [each.hash for each in its.listings] for digest, its in listings.items()}
        for digest in filter(listings.__contains__, with_members(listings, inner)):
            stored = blob_of(listings[digest])
            if (left := blob_of(self._in_part(listings[digest], self._anywhere(stored)))) != stored:
                self._moved[digest] = blob_marker(content_hash(left), len(left), "")
                yield digest, {content_hash(left): left}

    def _in_blob(self, digest: str, stored: bytes) -> bytes:
        edited = self.streams.values.get(digest)
        data = stored if edited is None else _encode(edited)
        present = _without(self._present(data + text_of(data).encode(), digest), "twin")
        if not (present or edited or self._names_an_entry(data)):
            return data
        value = None
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            value = msgspec.json.decode(data)
        # A page or a large value is JSON just as we write it. All else is an artifact.
        if value is not None and _encode(value) == data:
            return _encode(self._in_value(value, present))
        return _in_bytes(data, _without(present, *_ONLY_NEARBY))

    def records(self, data: bytes) -> bytes:
        names_moved = b'"hash"' in data and any(old.encode() in data for old in self._moved)
        present = self._present(data, hash(data))
        if not (present or names_moved or self.streams.records or self._names_an_entry(data)):
            return data
        records = decode_records(data)
        left = [self._in_record(self.streams.applied(record), present) for record in records]
        return data if left == records else b"\n".join(map(encode_record, left))

    def _names_an_entry(self, data: bytes) -> bool:
        return any(probe in data for probe in self._id_probes)

    def _anywhere(self, data: bytes) -> Texts:
        return _without(self._present(data, ""), "twin", *_ONLY_NEARBY)

    def _present(self, data: bytes, key: int | str) -> Texts:
        """The texts that the data may hold."""
        hidden = _BYTES_MARKER in data
        present = [each for each in self._purged if hidden or each.may_be_in(data)]
        quoted = (e.role == "content" and not e.is_short and e.may_be_in(data) for e in present)
        if key not in self._plan.near and not any(quoted):
            present = _without(present, *_ONLY_NEARBY)
        if present:
            present += [each for each in self._staying if hidden or each.may_be_in(data)]
        return in_order(present)

    def _in_record(self, record: Record, texts: Texts) -> Record:
        scope = scope_of(record) if isinstance(record, MemoryRecalled) else None
        is_foreign = scope is not None and self._plan.is_foreign("", scope, "")
        if not (is_foreign or record.span in self._plan.spared):
            texts = _without(texts, "twin")
        left: Record = self._in_part(record, texts, scope)
        if isinstance(record, MemoryRecalled) and isinstance(left, MemoryRecalled):
            return without_lost_words(left, record.query)
        if isinstance(left, EffectEnded) and left != record:
            return replace(left, altered=left.altered or "redacted")
        return left

    def _in_part(self, part: Struct, texts: Texts, scope: str | None = None) -> Any:
        """`scope` is that of the recall which the part is in."""
        match part:
            case Content():
                exact = self._moved.get(part.hash, {"hash": part.hash, "size": part.size})
                shown = self._moved.get(part.redacted or "", {"hash": part.redacted})
                return Content(exact["hash"], exact["size"], shown["hash"])
            case MemoryItem():
                if self._plan.takes(part.id, part.scope, part.content):
                    return replace(part, content=TOMBSTONE, structured_content=None, metadata={})
                texts = self._for_entry(texts, part.id, part.scope, part.content)
            case RecallHit():
                if self._plan.takes(part.id, scope, part.content):
                    parts = part.parts and replace(part.parts, matched=[], nearby=[])
                    return replace(part, content=TOMBSTONE, parts=parts)
                texts = self._for_entry(texts, part.id, scope, part.content)
            case Revision() | ArtifactRead() | ArtifactDeleted():
                texts = _without(texts, *_OF_FIELDS)
        fields = {
            name: self._in_value(
                getattr(part, name), _without(texts, "word") if name in _NAMES else texts, scope
            )
            for name in part.__struct_fields__
            if name not in _KEPT_FIELDS
        }
        return replace(part, **fields)

    def _for_entry(self, texts: Texts, entry_id: str, scope: str | None, content: str) -> Texts:
        """What is erased from an entry that is not purged."""
        if self._plan.is_foreign(entry_id, scope, content):
            return []
        return _without(texts, *_ONLY_NEARBY)

    def _in_value(self, value: Any, texts: Texts, scope: str | None = None) -> Any:
        match value:
            case str():
                return erased(value, texts)
            case list():
                return [self._in_value(item, texts, scope) for item in value]
            case dict():
                return self._in_mapping(value, texts)
            case Struct():
                return self._in_part(value, texts, scope)
        return value

    def _in_mapping(self, value: dict[str, Any], texts: Texts) -> dict[str, Any]:
        match marker_kind(value), value:
            case "blob", {"hash": str(digest)}:
                return self._moved.get(digest, value)
            case "bytes", {"base64": str(encoded)}:
                with suppress(ValueError):
                    left = _in_bytes(data := b64decode(encoded), texts)
                    return value if left == data else bytes_marker(left)
        if any(e.role == "mapping" for e in texts) and value in self._plan.mappings.values():
            return {}
        kept = _FORMAT_KEYS
        if "content" in value and "memory_type" in value:  # An entry in a page, or a copy of one.
            kept |= _KEPT_FIELDS
            scope = value.get("scope", "" if "created_at" in value else None)
            entry = str(value.get("id")), scope and str(scope), str(value["content"])
            if self._plan.takes(*entry):
                blank: dict[str, Any] = {"structured_content": None, "embedding": None}
                value = {key: blank.get(key, item) for key, item in value.items()}
                value |= {"content": TOMBSTONE, "metadata": {}}
            else:
                texts = self._for_entry(texts, *entry)
        in_keys = [each for each in texts if not each.is_short and each.role != "mapping"]
        in_keys = [each for each in in_keys if each.role != "value" or not each.text.isidentifier()]
        return {
            key if key in _ENTRY_KEYS else erased(key, in_keys): (
                item if key in kept else self._in_item(key, item, texts)
            )
            for key, item in value.items()
        }

    def _in_item(self, key: str, item: Any, texts: Texts) -> Any:
        if _CONVENTION.fullmatch(key):
            texts = _without(texts, *_OF_FIELDS)
        if type(item) in (int, float):
            is_purged = any(each.role in _OF_FIELDS and each.text == repr(item) for each in texts)
            return TOMBSTONE if is_purged else item
        return self._in_value(item, texts)


def _text_in(data: bytes) -> str | None:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(data, type=str)
    return None


def _without(texts: Texts, *roles: Role) -> Texts:
    return [each for each in texts if each.role not in roles]


def _in_bytes(data: bytes, texts: Texts) -> bytes:
    data = with_text_changed(data, lambda text: erased(text, texts))
    return erased(data.decode(errors="surrogateescape"), texts).encode(errors="surrogateescape")


def _printed(mapping: dict[str, Any]) -> list[str]:
    return [
        repr(mapping),
        *(
            json.dumps(mapping, ensure_ascii=only_ascii, separators=separators)
            for only_ascii in (True, False)
            for separators in (None, (",", ":"))
        ),
    ]
