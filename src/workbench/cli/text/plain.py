"""Recorded values as text that is safe to print: no control characters, and no Base64."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from workbench.analysis.transcript.prompts import blocks_in
from workbench.calls.message_shapes import as_sent
from workbench.calls.messages import (
    MediaPart,
    MessagePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
)
from workbench.values.lenient import decoded
from workbench.values.markers import marker_kind
from workbench.widgets.wording import one_line, size, value_line

INDENT = "  "

_CONTROLS = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)
_BASE64 = re.compile(
    r"""
    (?<![\w+/-])(?:
        (?:[\w+/-]{60,76}(?:\r?\n|(?:\\r)?\\n)){4,}[\w+/-]*   # Wrapped, as in an e-mail.
        | (?P<certain>(?<=;base64,)|iVBORw0KGg|/9j/4|R0lGOD|UklGR|JVBERi0)[\w+/-]{16,}
        | [\w+/-]{256,}
    )={0,2}
    """,
    re.ASCII | re.VERBOSE,
)
_ALPHABETS = [re.compile(each) for each in ("[A-Z]", "[a-z]", "[0-9]")]


def without_base64(text: str) -> str:
    def named(found: re.Match[str]) -> str:
        run = found[0]
        # A rule of dashes, a list of hashes or a strand of DNA is text.
        is_encoded = found["certain"] is not None or all(each.search(run) for each in _ALPHABETS)
        return f"[Base64, {size(len(run) * 3 // 4)}]" if is_encoded else run

    return _BASE64.sub(named, text)


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", without_base64(text).replace("\r\n", "\n"))


def label(text: str, room: int = 120) -> str:
    return one_line(without_base64(text), room)


def joined(*facts: str | None) -> str:
    return " · ".join(filter(None, facts))


class Cuts(NamedTuple):
    """How much of each long text and list is shown. A cut says how to get the rest."""

    characters: int | None = None
    rest: str = ""

    def text(self, text: str) -> str:
        """Its start and its end, where a log or a traceback has the error."""
        text, room = printable(text), self.characters
        if room is None or len(text) <= room + 100:
            return text
        gap = f"{len(text) - room // 2 * 2:,} characters"
        return f"{text[: room // 2]}{self.note(gap)}{text[-(room // 2) :]}"

    def note(self, what: str) -> str:
        return f"[… {what} left out: {self.rest}]"

    def items(self, usual: int, present: int) -> int:
        return present if self.characters is None else min(usual, present)

    def block(self, text: str, depth: int = 1) -> Iterator[str]:
        for line in self.text(text).rstrip("\n").split("\n") if text else ():
            yield INDENT * depth + line if line else ""

    def message(self, parts: Iterable[MessagePart], depth: int = 1) -> Iterator[str]:
        """Each part is cut by itself, or reasoning would run into the answer."""
        for part in parts:
            yield from self.block(_part_text(part), depth)

    def section(self, title: str, text: str) -> Iterator[str]:
        if text:
            yield f"{title}:"
            yield from self.block(text)


WHOLE = Cuts()


def value_text(value: Any) -> str:
    """A field a line, and a text with its own line breaks."""
    if marker_kind(value) == "cut" and isinstance(preview := value.get("preview"), str):
        return f"{preview}[… cut when it was recorded]"
    if isinstance(value, dict) and value and not marker_kind(value):
        return "\n".join(field_text(key, item) for key, item in value.items())
    return value if isinstance(value, str) else value_line(value)


def field_text(key: str, value: Any) -> str:
    is_text = isinstance(value, str) or marker_kind(value) == "cut"
    # Before the indent, which would hide that wrapped Base64 is that.
    text = without_base64(value_text(value)) if is_text else value_line(value)
    return f"{key}: " + text.replace("\n", f"\n{INDENT}")


def parts_text(parts: Iterable[MessagePart]) -> str:
    return "\n".join(filter(None, map(_part_text, parts)))


def _part_text(part: MessagePart) -> str:
    if isinstance(part, TextPart):
        return "[refusal] " * part.is_refusal + part.text
    if isinstance(part, ThinkingPart):
        return f"[reasoning] {part.text}\n[end of reasoning]" if part.text else ""
    if isinstance(part, ToolCallPart):
        arguments = "" if part.arguments is None else value_text(decoded(part.arguments))
        gap = "\n" if "\n" in arguments else " "
        return f"[calls {part.name}]{gap}{arguments}".rstrip()
    if isinstance(part, MediaPart):
        where = size(len(part.base64) * 3 // 4) if part.base64 else part.url
        return f"[{', '.join(filter(None, (part.media_type or 'file', where)))}]"
    if blocks := blocks_in(part):
        return parts_text(blocks)
    return "" if part.result is None else value_text(as_sent(part.result))
