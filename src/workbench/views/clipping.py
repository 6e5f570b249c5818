"""Shortens recorded values for display. Every cut leaves a marker."""

import re
from typing import Any

from workbench.values.markers import MARKER, cut_marker, marker_kind

_ENCODED = re.compile(r"(data:[^,]{0,100},)?[A-Za-z0-9+/_-]{400}")
_ENCODED_PREVIEW = 64
_MIN_CHARACTERS = 80
_MAX_DEPTH = 40
_MAX_EXACT_INTEGER = 2**53


class Clipper:
    """Gives strings `each` characters, and all values together about `total`."""

    def __init__(self, each: int, total: int, blobs: set[str], *, exact: bool = False) -> None:
        """Unless `exact`, only a glimpse of Base64 is kept."""
        self._exact = exact
        self.cut = False
        self._each = each
        self._left = total
        self._blobs = blobs
        """Collects the hashes in the blob markers that pass."""

    def __call__(self, value: Any, depth: int = 0) -> Any:
        self._left -= 8
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, int) and abs(value) > _MAX_EXACT_INTEGER:
            return str(value)  # JavaScript would round it.
        if not isinstance(value, dict | list):
            return value
        if depth > _MAX_DEPTH:
            return cut_marker("depth")
        if isinstance(value, list):
            return self._items(value, depth + 1)
        match marker_kind(value):
            case "bytes":
                return {MARKER: "bytes", "size": self(value.get("size"), depth + 1)}
            case "blob" | "cut" as kind:
                return self._stand_in(kind, value)
        return self._fields(value, depth + 1)

    def _text(self, text: str) -> Any:
        room = max(_MIN_CHARACTERS, min(self._each, self._left))
        room = room if self._exact else _room_for(text, room)
        self._left -= min(len(text), room)
        if len(text) <= room:
            return text
        self.cut |= room != _ENCODED_PREVIEW
        return cut_marker("size", preview=text[:room], size=len(text.encode()))

    def _stand_in(self, kind: str, marker: dict[str, Any]) -> dict[str, Any]:
        preview = str(marker.get("preview", ""))
        preview = preview[: _room_for(preview, self._each)]
        self._left -= len(preview)
        kept = {key: marker[key] for key in (MARKER, "reason", "size", "hash") if key in marker}
        if kind == "blob":
            self._blobs.add(str(marker.get("hash")))
        return kept | {"preview": preview}

    def _items(self, items: list[Any], depth: int) -> list[Any]:
        kept: list[Any] = []
        for item in items:
            if self._is_spent(depth):
                kept.append(cut_marker("size", preview=f"{len(items) - len(kept):,} more"))
                break
            kept.append(self(item, depth))
        return kept

    def _fields(self, fields: dict[str, Any], depth: int) -> dict[str, Any]:
        kept: dict[str, Any] = {}
        for key, item in fields.items():
            if self._is_spent(depth):
                kept["…"] = cut_marker("size", preview=f"{len(fields) - len(kept):,} more")
                break
            self._left -= len(key)
            kept[shorten(key, self._each)] = self(item, depth)
        return kept

    def _is_spent(self, depth: int) -> bool:
        # The top level may overdraw, so that one long value does not hide its neighbours.
        spent = self._left < (-self._each if depth == 1 else 0)
        self.cut |= spent
        return spent


def _room_for(text: str, room: int) -> int:
    """Nobody reads base64, so a glimpse of it is enough."""
    encoded = len(text) > 400 and _ENCODED.match(text) and len(set(text[:400])) > 16
    return _ENCODED_PREVIEW if encoded else room


def shorten(text: str, room: int) -> str:
    return text if len(text) <= room else text[: room - 1] + "…"
