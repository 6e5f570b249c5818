"""Reads the large values of a conversation without what an earlier one had.

Each call holds the whole history, so reading them all would take quadratic time.
"""

from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import DecodeError, Raw
from msgspec.json import Decoder, decode, encode

from workbench.journal.pieces import size_of_value
from workbench.journal.reader import Reader
from workbench.values.markers import Marker

T = TypeVar("T")

NEWEST = 4
"""The items that are always read again, since a cache mark moves among them."""
_REMEMBERED = 24
_LONGEST_FIRST_ITEM = 64 * 1024
_fields, _items = Decoder(dict[str, Raw]).decode, Decoder(list[Raw]).decode


@dataclass(eq=False)
class History(Generic[T]):
    """A value with a list of objects in it. The next can leave out `count` of them."""

    root: bytes
    head: bytes
    """The JSON before those."""
    first: int
    """How many items that has: none or one."""
    end: int
    """Where they end."""
    count: int
    is_text: bool
    """The list is in a text that holds JSON."""
    note: T | None = None
    """What its reader has made of those. Without a note they are never left out."""


class Reading(NamedTuple, Generic[T]):
    value: Any
    earlier: T | None
    """The note about the items that are left out, if any are."""
    own: History[T] | None
    settled: list[Any]
    """The items of `value` that the next can leave out too."""


class Histories(Generic[T]):
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._recent: list[History[T]] = []

    def read(self, marker: Marker, *, gap: Any, used: set[str] | None = None) -> Reading[T]:
        """`gap` stands for the items that are left out. `used` gets the hashes of what was read."""
        reader, digest = self._reader, str(marker.get("hash"))
        root, before, data = reader.blob(digest) or b"", None, None
        for each in reversed(self._recent) if size_of_value(root) else ():
            seen: set[str] = set()
            if each.note is not None and (
                rest := reader.joiner.tail(root, each.root, each.end, reader.blob, seen)
            ):
                before, data = each, each.head + _stored(encode(gap), each.is_text) + rest
                if used is not None:
                    used |= seen
                break
        try:
            value = decode(data := data or reader.large_json(digest, used) or b"")
        except DecodeError:
            return Reading(reader.resolve(marker), None, None, [])
        own, settled = _history(root, data, value, before)
        if own:
            others = (each for each in self._recent if each is not before and each.note is not None)
            self._recent = [*others, own][-_REMEMBERED:]
        return Reading(value, before.note if before else None, own, settled)


def _history(
    root: bytes, data: bytes, value: Any, before: History[T] | None
) -> tuple[History[T] | None, list[Any]]:
    is_text = isinstance(value, str)
    text = value.encode() if is_text else data
    try:
        listed, items = _longest_list(text)
    except (DecodeError, RecursionError):
        return None, []
    # The first stays if it is short, since a reader may look there for the instructions.
    first = int(bool(items) and len(items[0]) <= _LONGEST_FIRST_ITEM)
    first = before.first if before else first
    size, start = size_of_value(root), text.find(listed)
    if size is None or len(items) <= first + NEWEST:
        return None, []
    head = _stored(text[: text.index(items[first], start + 1 + first * len(items[0]))], is_text)
    head = b'"' * is_text + head
    new = items[first + bool(before) : -NEWEST]
    if (before and head != before.head) or any(item[:1] != b"{" for item in new):
        return None, []
    end = start + len(listed)
    for item in reversed(items[-NEWEST:]):
        end = text.rindex(item, start, end)
    rest = _stored(text[text.rindex(b",", start, end) :], is_text) + b'"' * is_text
    if not (data.startswith(head) and data.endswith(rest)):
        return None, []
    count = len(new) + (before.count if before else 0)
    return History(root, head, first, size - len(rest), count, is_text), list(map(decode, new))


def _longest_list(text: bytes) -> tuple[bytes, list[bytes]]:
    while text[:1] in (b"{", b"["):
        if text[:1] == b"{":
            inner = [raw for name, raw in _fields(text).items() if "tools" not in name]
        elif len(inner := _items(text)) > NEWEST:
            return text, list(map(bytes, inner))
        text = bytes(max(inner, key=len, default=b""))
    return b"", []


def _stored(json: bytes, is_text: bool) -> bytes:
    return encode(json.decode())[1:-1] if is_text else json
