"""Finds texts in the spellings that they get when code quotes, prints or serialises them."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Literal

TOMBSTONE = "[purged]"

Role = Literal["content", "value", "word", "mapping", "shelter", "twin"]
"""A `value` is from metadata, and a `word` is a short one. A `shelter` is another scope's text
that holds a purged one and stays, and a `twin` is one that equals it."""

_SHORTEST_INSIDE_WORDS = 8
_SHORTEST_ANCHOR = 4
_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9 ,.:-]+")


class EscapedForms:
    """One text: as it is, and escaped as JSON or by `repr`, once or twice."""

    def __init__(self, text: str, role: Role = "content") -> None:
        self.text = text
        self.is_short = len(text) < _SHORTEST_INSIDE_WORDS
        self.is_word = self.is_short and text.isascii()
        self.role: Role = "word" if role == "value" and self.is_word else role
        self.stays = role in ("shelter", "twin")
        spellings = _escaped(_escaped({text}))
        either = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        # "ok" must not take a piece out of "token", nor "purge" out of a tombstone.
        if self.is_word:
            either = rf"(?:(?<=\\[nrt])|(?<![A-Za-z0-9_]))(?:{either})(?![A-Za-z0-9_])"
        self._source = f"({re.escape(TOMBSTONE)}|{either})"
        anchor = max(_NEVER_ESCAPED.findall(text), key=len, default="")
        # In a record it is escaped once more.
        probes = [anchor] if len(anchor) >= _SHORTEST_ANCHOR else _escaped(spellings)
        self._probes = [probe.encode() for probe in probes]
        self._pattern: re.Pattern[str] | None = None

    def may_be_in(self, data: bytes) -> bool:
        return any(probe in data for probe in self._probes)

    def erase(self, text: str) -> str:
        return self._compiled().sub(self._stand_in, text)

    def spans(self, text: str) -> list[tuple[int, int]]:
        return [match.span() for match in self._compiled().finditer(text) if match[0] != TOMBSTONE]

    def split(self, text: str) -> list[str]:
        """Every second piece is a match."""
        return self._compiled().split(text)

    def _stand_in(self, match: re.Match[str]) -> str:
        return "{}" if self.role == "mapping" and match[0] != TOMBSTONE else TOMBSTONE

    def _compiled(self) -> re.Pattern[str]:
        if self._pattern is None:  # Compiling is slow, and most texts are met in few places.
            self._pattern = re.compile(self._source)
        return self._pattern


def escaped_forms_of(texts: Iterable[str], role: Role = "content") -> list[EscapedForms]:
    distinct = {text.strip() for text in texts} - {"", TOMBSTONE}
    return in_order(EscapedForms(text, role) for text in distinct)


def in_order(spellings: Iterable[EscapedForms]) -> list[EscapedForms]:
    """Longest first, since erasing a text inside another would hide that one."""
    return sorted(spellings, key=lambda each: (-len(each.text), not each.stays, each.text))


def erased(text: str, spellings: Sequence[EscapedForms]) -> str:
    pieces = [text]  # Every second one is sheltered.
    for each in spellings:
        if each.stays:
            pieces = [
                part
                for index, piece in enumerate(pieces)
                for part in ([piece] if index % 2 else each.split(piece))
            ]
        else:
            pieces[::2] = map(each.erase, pieces[::2])
    return "".join(pieces)


def _escaped(texts: set[str]) -> set[str]:
    return {
        spelling
        for text in texts
        for spelling in (
            text,
            json.dumps(text)[1:-1],
            json.dumps(text, ensure_ascii=False)[1:-1],
            repr(text)[1:-1],
            repr(f'"{text}')[2:-1],  # Among double quotes, `repr` escapes the single ones.
            repr(text.encode())[2:-1],
        )
    }
