"""The values of the process's environment variables that are named as secrets."""

import os
import re
from collections.abc import Iterator
from typing import Any

from workbench.values.secrets.names import Kind, is_random, kind_of, looks_like_secret
from workbench.values.secrets.shapes import Span

_MOST_KEPT = 200
_SHORTEST_INSIDE_WORDS = 16


class _Known:
    """A value stays known once seen, since a record is redacted a moment after it is made."""

    def __init__(self) -> None:
        self._seen: Any = None
        self._values: dict[str, tuple[re.Pattern[str], bytes]] = {}

    def values(self) -> dict[str, tuple[re.Pattern[str], bytes]]:
        # Comparing the mapping underneath takes a fiftieth of the time that decoding it does.
        raw = getattr(os.environ, "_data", os.environ)
        if raw != self._seen:
            seen, values = dict(raw), self._values.copy()
            for name, value in seen.items():
                if _is_secret(os.fsdecode(name), text := os.fsdecode(value).strip()):
                    values[text] = values.pop(text) if text in values else _searches(text)
            self._values, self._seen = dict(list(values.items())[-_MOST_KEPT:]), seen
        return self._values


known = _Known().values


def _is_secret(name: str, value: str) -> bool:
    kind = kind_of(name)
    if kind is None or not looks_like_secret(value):
        return False
    return kind is not Kind.POSSIBLE or is_random(value, 12)


def _searches(value: str) -> tuple[re.Pattern[str], bytes]:
    """Its pattern, also as code or a URL escapes it, and a part that no escaping changes."""
    pattern = "".join(map(_spellings, value))
    if len(value) < _SHORTEST_INSIDE_WORDS:
        pattern = rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])){pattern}(?![A-Za-z0-9])"
    return re.compile(pattern), max(re.split(r"[^\w.-]", value, flags=re.A), key=len).encode()


def _spellings(character: str) -> str:
    if character.isascii() and (character.isalnum() or character in "_.-"):
        return re.escape(character)
    code = ord(character)
    escaped = r"|\\+n" if character == "\n" else ""
    return rf"(?:\\*{re.escape(character)}|(?i:%{code:02x}|\\+u{code:04x}){escaped})"


def find(text: str) -> Iterator[Span]:
    for pattern, part in known().values():
        if part.decode() in text:
            yield from (match.span() for match in pattern.finditer(text))


def may_be_in(data: bytes) -> bool:
    values = known()
    return bool(values) and any(part in data for _, part in values.values())
