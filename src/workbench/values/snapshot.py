"""Deep copies of any value that pass a strict JSON parser."""

import dataclasses
import re
import sys
from collections import deque
from collections.abc import Iterable, Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from math import isfinite
from pathlib import PurePath
from typing import Any
from uuid import UUID

from workbench.values.interning import DEEPEST, interned, may_repeat
from workbench.values.labels import labelled_rows
from workbench.values.limits import DEFAULT_LIMITS, Limits
from workbench.values.markers import PREVIEW_CHARACTERS, bytes_marker, cut_marker, float_marker

# Python refuses to print an integer of more than 4,300 digits.
_PRINTABLE_BITS = 14_000
# What a number or a container counts against the size limit.
_ITEM_BYTES = 4
_LONGEST_WORD = 500


class Copied(dict[str, Any]):
    """A snapshot that nobody will change, so that `snapshot_mapping` need not copy it again."""


def valid_text(text: str) -> str:
    """The same text, with U+FFFD for each lone surrogate, so that it encodes as UTF-8."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return str.__str__(text)


def cut_text(text: str, limits: Limits) -> str:
    """For a field that can hold no marker: valid text that says so if it was cut to the limit."""
    data = text.encode(errors="replace")
    if len(data) <= limits.value_bytes:
        return valid_text(text)
    note = f"… [cut from {len(data):,} bytes]"
    kept = data[: max(limits.value_bytes - len(note.encode()), 0)].decode(errors="ignore")
    # Half a key is of no shape that redaction knows, so a word that the cut splits goes too.
    head, tail = kept[:-_LONGEST_WORD], kept[-_LONGEST_WORD:]
    return head + re.sub(r"\S+\Z", "", tail) + note


def as_text(name: object) -> str:
    """Valid text for a name that the user gave, which may be an enum member or a number."""
    if type(name) is str and name.isascii():
        return name
    if isinstance(name, Enum):
        return as_text(name.value)
    return valid_text(str.__str__(name)) if isinstance(name, str) else _describe(name)


def snapshot(value: object, limits: Limits = DEFAULT_LIMITS) -> Any:
    """Copy a value as it is now. This never raises, and never consumes an iterator."""
    return _Copier(limits).copy(value, 0)


def snapshot_mapping(
    mapping: Mapping[Any, object], limits: Limits = DEFAULT_LIMITS
) -> dict[str, Any]:
    """Copy attributes or event data for a record, which may share a part with other records.

    The limits apply to each value on its own.
    """
    copied = dict(mapping)
    longest = limits.value_bytes
    # Every span passes through this loop, so plain values cost no call.
    for key, value in copied.items():
        if type(key) is not str or not key.isascii():
            return _snapshot_with_any_keys(copied, limits)
        if type(value) is str:
            if value.isascii() and len(value) <= longest:
                continue
        elif type(value) is int:
            if value.bit_length() < _PRINTABLE_BITS:
                continue
        elif type(value) is bool or value is None or (type(value) is float and isfinite(value)):
            continue
        if type(value) is not Copied:
            copied[key] = _Copier(limits, interns=True).copy(value, 0)
    return copied


def _snapshot_with_any_keys(mapping: Mapping[Any, object], limits: Limits) -> dict[str, Any]:
    copied: dict[str, Any] = {}
    for key, value in mapping.items():
        copied[_free_key(key, copied)] = snapshot(value, limits)
    return copied


def _free_key(key: object, taken: Mapping[str, object]) -> str:
    """Text for a key. `1` and `"1"` stay two keys."""
    text = as_text(key)
    free, count = text, 1
    while free in taken:
        count += 1
        free = f"{text} ({count})"
    return free


def _describe(value: object) -> str:
    try:
        return valid_text(repr(value))
    except Exception as error:
        return _unreadable(value, error)


def _unreadable(value: object, error: Exception) -> str:
    return f"<{type(value).__name__}: reading it raised {type(error).__name__}>"


def _fields(value: object) -> Iterable[tuple[str, object]] | None:
    """The fields of a model or dataclass, less those that it keeps out of its own repr."""
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind) if field.repr]
    elif hasattr(kind, "__pydantic_fields__"):
        names = [name for name, field in kind.__pydantic_fields__.items() if field.repr]
        names += getattr(value, "__pydantic_extra__", None) or ()
    elif hasattr(kind, "__struct_fields__"):
        names = kind.__struct_fields__
    else:
        return None
    return [(name, getattr(value, name, None)) for name in names]


class _Copier:
    """One walk over one value, which spends its size limit as it goes."""

    def __init__(self, limits: Limits, *, interns: bool = False) -> None:
        self._interns = interns
        self._bytes_left = limits.value_bytes
        self._max_depth = limits.value_depth
        self._ancestors: set[int] = set()

    def copy(self, value: object, depth: int) -> Any:
        try:
            # A conversation is thousands of these, and `isinstance` is slow on an abstract class.
            if type(value) is str:
                return self._text(value)
            if type(value) is dict or type(value) is list:
                self._bytes_left -= _ITEM_BYTES
                return self._container(value, value, depth)
            return self._copy(value, depth)
        except Exception as error:
            return _unreadable(value, error)

    def _copy(self, value: object, depth: int) -> Any:
        if isinstance(value, Enum):
            return self._copy(value.value, depth)
        if isinstance(value, str):
            return self._text(str.__str__(value))
        self._bytes_left -= _ITEM_BYTES
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int):
            printable = value.bit_length() < _PRINTABLE_BITS
            return int(value) if printable else self._text(hex(value))
        if isinstance(value, float):
            return float(value) if isfinite(value) else float_marker(float(value))
        if isinstance(value, bytes | bytearray | memoryview):
            if not self._spend(len(value)):
                return cut_marker("size", size=len(value))
            return bytes_marker(bytes(value))
        if isinstance(value, Mapping | list | tuple | deque | Set):
            return self._container(value, value, depth)
        return self._object(value, depth)

    def _object(self, value: Any, depth: int) -> Any:
        if isinstance(value, date | time):
            return value.isoformat()
        if isinstance(value, timedelta | Decimal | UUID | PurePath):
            return self._text(str(value))
        if rows := labelled_rows(value):
            return self._container(value, rows, depth)
        numpy = sys.modules.get("numpy")
        if numpy and isinstance(value, numpy.ndarray | numpy.generic):
            if value.size * _ITEM_BYTES > self._bytes_left:
                preview = _describe(value)[:PREVIEW_CHARACTERS]
                return cut_marker("size", size=value.nbytes, preview=preview)
            plain = value.astype(str) if value.dtype.kind in "mM" else value
            plain = plain.tolist()
            if not isinstance(plain, numpy.generic):
                return self._copy(plain, depth)
        fields = _fields(value)
        if fields is not None:
            return self._container(value, dict(fields), depth)
        return self._text(_describe(value))

    def _spend(self, size: int) -> bool:
        fits = size <= self._bytes_left
        if fits:
            self._bytes_left -= size
        return fits

    def _text(self, text: str) -> Any:
        size = len(text)
        if size <= self._bytes_left and not text.isascii():
            try:
                size = len(text.encode())
            except UnicodeEncodeError:
                size = len((text := valid_text(text)).encode())
        if self._spend(max(size, 1)):
            return text
        self._bytes_left -= PREVIEW_CHARACTERS
        return cut_marker("size", size=size, preview=valid_text(text[:PREVIEW_CHARACTERS]))

    def _container(self, owner: object, items: Iterable[Any], depth: int) -> Any:
        if id(owner) in self._ancestors:
            return cut_marker("cycle")
        if depth >= self._max_depth:
            return cut_marker("depth")
        self._ancestors.add(id(owner))
        try:
            if type(items) is dict or isinstance(items, Mapping):
                return self._mapping(items, depth + 1)
            copied = self._sequence(items, depth + 1)
            return sorted(copied, key=_set_order) if isinstance(items, Set) else copied
        finally:
            self._ancestors.discard(id(owner))

    def _mapping(self, mapping: Mapping[Any, Any], depth: int) -> dict[str, Any]:
        copied: dict[str, Any] = {}
        # list() first: another thread may be changing it.
        for key, value in list(mapping.items()):
            if self._bytes_left < 0:
                copied[_free_key("…", copied)] = cut_marker("size")
                break
            is_plain = type(key) is str and key.isascii() and key not in copied
            text = key if is_plain else _free_key(key, copied)
            self._bytes_left -= len(text)
            if type(value) is str and value.isascii() and 0 < len(value) <= self._bytes_left:
                self._bytes_left -= len(value)
                copied[text] = value
            else:
                copied[text] = self.copy(value, depth)
        return copied

    def _sequence(self, items: Iterable[Any], depth: int) -> list[Any]:
        copied: list[Any] = []
        outside = self._interns
        interns = outside and may_repeat(items) and depth + DEEPEST < self._max_depth
        # Not again inside an item, or each level of a graph would look at all below it.
        self._interns = outside and not interns
        for item in list(items):
            known = interned(item, self._bytes_left) if interns else None
            if known and known.size <= self._bytes_left:
                self._bytes_left -= known.size
                copied.append(known)
                continue
            if self._bytes_left < 0:
                copied.append(cut_marker("size"))
                break
            copied.append(self.copy(item, depth))
        self._interns = outside
        return copied


def _set_order(item: object) -> tuple[bool, float, str]:
    """Sets come out in the same order in every process: numbers by value, then the rest."""
    return (False, item, "") if isinstance(item, int | float) else (True, 0, repr(item))
