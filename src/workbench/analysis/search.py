"""Finds text in a span: in its name, error, attributes and events, large values included."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from workbench.analysis.span import SpanState
from workbench.journal.reader import Reader
from workbench.values.lenient import decoded, unquoted
from workbench.values.markers import marker_kind

_CONTEXT_CHARACTERS = 40
_LONG_TEXT = 200


class TextSearch:
    """Text is found as it is written, in any letter case. A compiled pattern is used as it is."""

    def __init__(self, reader: Reader, text: str | re.Pattern[str]) -> None:
        self._reader = reader
        self._pattern = re.compile(re.escape(text), re.I) if isinstance(text, str) else text
        self._in_blob: dict[str, str | None] = {}
        """Many spans may name one large value."""
        self._in_text: dict[int, str | None] = {}
        """By hash. Each call of a model repeats the messages before it."""

    def match(self, span: SpanState, notes: Iterable[str]) -> str | None:
        """Where it first is, and the words around it."""
        for place, value in _places(span, notes):
            if (found := self._search(value)) is not None:
                return f"{place}: {found}"
        return None

    def _search(self, value: Any) -> str | None:
        pending = [value]
        while pending:
            match item := pending.pop():
                case str():
                    if (excerpt := self._search_text(item)) is not None:
                        return excerpt
                case dict() if marker_kind(item) == "blob":
                    if (excerpt := self._search_blob(str(item.get("hash")))) is not None:
                        return excerpt
                case dict() if marker_kind(item) != "bytes":
                    pending += reversed(item.values())
                case list():
                    pending += reversed(item)
                case int() | float():
                    pending.append(str(item))
        return None

    def _search_text(self, text: str) -> str | None:
        if (key := hash(text)) in self._in_text:
            return self._in_text[key]
        excerpt = None
        if found := self._pattern.search(text):
            excerpt = _around(found)
        # In JSON text, quotes, line breaks and letters beyond ASCII may be escaped.
        elif "\\" in text and (inner := decoded(unquoted(text))) is not text:
            excerpt = self._search(inner)
        if len(text) > _LONG_TEXT:
            self._in_text[key] = excerpt
        return excerpt

    def _search_blob(self, digest: str) -> str | None:
        if digest not in self._in_blob:
            data = self._reader.large_json(digest)
            self._in_blob[digest] = None if data is None else self._search(_parsed(data))
        return self._in_blob[digest]


def _parsed(data: bytes) -> Any:
    return decoded(unquoted(data.decode(errors="replace")))


def _places(span: SpanState, notes: Iterable[str]) -> Iterator[tuple[str, Any]]:
    yield "name", span.name
    if span.error:
        yield "error", [f"{span.error.type}: {span.error.message}", span.error.traceback]
    yield from span.attributes.items()
    for event in span.events:
        yield event.name, [event.name, event.attributes]
    for note in notes:
        yield "note", note


def _around(found: re.Match[str]) -> str:
    start = max(found.start() - _CONTEXT_CHARACTERS, 0)
    end = min(found.end(), found.start() + 200) + _CONTEXT_CHARACTERS
    words = " ".join(found.string[start:end].split())
    return f"{'…' * (start > 0)}{words}{'…' * (end < len(found.string))}"
