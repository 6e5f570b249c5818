"""Splits a file into JSON documents: it may hold one, an array of them, or one after another."""

import json
import re
from collections.abc import Iterator

import msgspec
from msgspec import Raw

from workbench.interop.formats.model import TraceDocument
from workbench.values.snapshot import valid_text

_Outline = dict[str, Raw] | list[Raw] | str | float | bool | None

_OUTLINE = msgspec.json.Decoder[_Outline](_Outline)
_LENIENT = json.JSONDecoder(parse_constant=str)
# Files that were joined each bring their byte order mark.
_SPACE = re.compile(r"[\s\ufeff]*")
_EMPTY_ITEM = re.compile(r"\s*\[\s*(?:\{\s*\}|[^\s{\[\]\"])")
_LINE = re.compile(r"\S[^\n]*")
# What is left of a literal, a number or an escape.
_STUMP = re.compile(
    r"(?:t(?:ru?)?|f(?:a(?:ls?)?)?|n(?:ul?)?|[-.]|[eE][-+]?|\\?u[\da-fA-F]{0,4})?\s*"
)


def split_documents(text: str) -> Iterator[TraceDocument]:
    """Raises `ValueError`, naming the line, if the text is not JSON."""
    if _EMPTY_ITEM.match(text):
        # No format knows it. Splitting up the millions that may follow would only delay that.
        yield TraceDocument({}, "item 1")
    for line, value in _outlines(text):
        yield from _documents(value, f"line {line}" if line else "")


def documents_in(raw: Raw | bytes, place: str) -> Iterator[TraceDocument]:
    """A value of a document, or each item of it if it is an array."""
    return _documents(_OUTLINE.decode(raw), place)


def document_at(text: str, start: int, place: str) -> tuple[TraceDocument, int]:
    """The object that begins there, and where it ends."""
    value, end = _lenient_outline(text, start)
    return next(_documents(value, place)), end


def _documents(value: _Outline, place: str, array: str | None = None) -> Iterator[TraceDocument]:
    if isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _documents(_OUTLINE.decode(item), f"{place} item {number}".strip(), place)
    elif isinstance(value, str) and value.startswith("{"):
        # Such as a list of what `to_json()` gave.
        try:
            inner = list(_outlines(value))
        except ValueError as error:
            raise ValueError(f"in the JSON text of {place or 'the file'}, {error}") from None
        for _, each in inner:
            yield from _documents(each, place, array)
    else:
        yield TraceDocument(value if isinstance(value, dict) else {}, place, array=array)


def _outlines(text: str) -> Iterator[tuple[int, _Outline]]:
    """Each with its line, or with 0 if it is the only one. One is parsed when it is asked for."""
    try:
        yield 0, _OUTLINE.decode(text)
        return
    except msgspec.DecodeError:
        pass
    number, counted = 1, 0
    for line in _LINE.finditer(text):
        number, counted = number + text.count("\n", counted, line.start()), line.start()
        try:
            yield number, _OUTLINE.decode(line[0])
        except msgspec.DecodeError:
            yield from _lenient_outlines(text, line.start())
            return


def _lenient_outlines(text: str, end: int) -> Iterator[tuple[int, _Outline]]:
    """Slower, but tells where a fault is, and reads what Python's `json` writes.

    That includes a bare NaN, half of a surrogate pair, and indented documents in a row.
    """
    line, counted, first = 1, 0, _after_space(text, 0)
    while (start := _after_space(text, end)) < len(text):
        value, end = _lenient_outline(text, start)
        line, counted = line + text.count("\n", counted, start), start
        is_alone = start == first and _after_space(text, end) == len(text)
        yield 0 if is_alone else line, value


def _lenient_outline(text: str, start: int) -> tuple[_Outline, int]:
    try:
        value, end = _LENIENT.raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise ValueError(_describe(error)) from None
    return _OUTLINE.decode(valid_text(json.dumps(value, ensure_ascii=False))), end


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _describe(error: json.JSONDecodeError) -> str:
    place = f"line {error.lineno}, column {error.colno}"
    if error.msg.startswith("Unterminated") or _STUMP.fullmatch(error.doc, error.pos):
        return f"it is cut off at {place}"
    return f"it is not valid JSON at {place} ({error.msg.removesuffix(' at').lower()})"
