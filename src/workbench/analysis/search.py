"""Finds text in a span: in its name, error, attributes and events, large values included."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from workbench.analysis.span import SpanState
from workbench.journal.histories import Histories
from workbench.journal.reader import Reader
from workbench.journal.records import Record, SpanEnded, SpanStarted, SpanUpdated
from workbench.journal.scanning import records_holding
from workbench.values.lenient import decoded, unquoted
from workbench.values.markers import marker_kind
from workbench.values.secrets.stretches import outside_media

_CONTEXT_CHARACTERS = 40


class TextSearch:
    """Text is found as it is written, in any letter case. A compiled pattern is used as it is."""

    def __init__(self, reader: Reader, text: str | re.Pattern[str]) -> None:
        self._reader = reader
        self._pattern = re.compile(re.escape(text), re.I) if isinstance(text, str) else text
        self._in_blob: dict[str, str | None] = {}
        """Many spans may name one large value."""
        self._histories = Histories[str](reader)

    def match(self, span: SpanState, notes: Iterable[str]) -> str | None:
        """Where it first is, and the words around it."""
        for place, value in _places(span, notes):
            if (found := self.search(value)) is not None:
                return f"{place}: {found}"
        return None

    def search(self, value: Any) -> str | None:
        """The words around the first match."""
        pending = [value]
        while pending:
            match item := pending.pop():
                case str():
                    if (excerpt := self._search_text(item)) is not None:
                        return excerpt
                case dict() if marker_kind(item) == "blob":
                    if (excerpt := self._search_blob(item)) is not None:
                        return excerpt
                case dict() if marker_kind(item) != "bytes":
                    pending += reversed(item.values())
                case list():
                    pending += reversed(item)
                case int() | float():
                    pending.append(str(item))
        return None

    def _search_text(self, text: str) -> str | None:
        # Any short word is somewhere in the Base64 of an image.
        for _, stretch in outside_media(text) if self._pattern.search(text) else ():
            if found := self._pattern.search(stretch):
                return _around(found)
        # In JSON text, quotes, line breaks and letters beyond ASCII may be escaped.
        is_escaped = "\\" in text and (inner := decoded(unquoted(text))) is not text
        return self.search(inner) if is_escaped else None

    def _search_blob(self, marker: dict[str, Any]) -> str | None:
        """Of a history, only the messages that no call before had."""
        if (digest := str(marker.get("hash"))) not in self._in_blob:
            self._in_blob[digest] = None
            value, earlier, own, settled = self._histories.read(marker, gap=None)
            if own:
                own.note = earlier or self.search(settled) or ""
            self._in_blob[digest] = earlier or self.search(value)
        return self._in_blob[digest]


def find_in_run(
    reader: Reader, run_id: str, text: str, after: int = 0, until: int | None = None
) -> Iterator[tuple[Record, str]]:
    """Each span's first record that holds the text, and the words around it. It folds nothing."""
    # No escaping changes these.
    word = max(re.findall(r"[a-z0-9]*", text.lower()), key=len).encode()
    search, found = TextSearch(reader, text), set()

    def may_hold(data: bytes) -> bool:
        return b'"hash"' in data or word in data.lower()

    for record in records_holding(reader, run_id, may_hold, after, until):
        if isinstance(record, SpanStarted | SpanUpdated | SpanEnded) and record.span not in found:
            error = record.error if isinstance(record, SpanEnded) else None
            events = [] if isinstance(record, SpanStarted) else record.events
            said = [record.name, error and [error.text, error.traceback], record.attributes]
            if excerpt := search.search(
                [*said, *([each.name, each.attributes] for each in events)]
            ):
                found.add(record.span)
                yield record, excerpt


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
