"""A transcript with a line for each message, for a table or a terminal."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from workbench.analysis.span import SpanState
from workbench.analysis.transcript.fold import Transcript
from workbench.analysis.transcript.model import SENT_AS_ERROR, Entry, Turn
from workbench.analysis.transcript.prompts import blocks_in
from workbench.calls.message_shapes import as_sent
from workbench.calls.messages import (
    MediaPart,
    MessagePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolResultPart,
)
from workbench.values.lenient import as_text


class Line(NamedTuple):
    turn: Turn
    role: str
    parts: list[MessagePart]
    span: SpanState
    is_outcome: bool
    """Its span's usage, time and error are told here. They are on one line only."""
    tool: str | None = None
    is_rewritten: bool = False

    @property
    def text(self) -> str:
        return "\n".join(filter(None, map(_text, self.parts)))

    @property
    def error(self) -> str | None:
        if self.is_outcome and self.span.error:
            return self.span.error.text
        is_told = any(isinstance(part, ToolResultPart) and part.is_error for part in self.parts)
        return SENT_AS_ERROR if is_told else None

    @property
    def speaker(self) -> str:
        return f"{self.role} {self.tool}" if self.tool else self.role

    @property
    def summary(self) -> str:
        """Its text, and its media, calls and error in words."""
        media = [f"[{each}]" for each in self.media]
        calls = [f"{call['name']}({as_text(call['arguments'])})" for call in self.tool_calls]
        error = self.error
        return "\n".join(filter(None, [self.text, *media, *calls, f"[{error}]" if error else ""]))

    @property
    def reasoning(self) -> str:
        return "\n".join(part.text for part in self.parts if isinstance(part, ThinkingPart))

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        calls = (part for part in self.parts if isinstance(part, ToolCallPart))
        return [{"name": call.name, "arguments": call.arguments, "id": call.id} for call in calls]

    @property
    def media(self) -> list[str]:
        inner = (e for p in self.parts if isinstance(p, ToolResultPart) for e in blocks_in(p))
        return [
            part.media_type or "file"
            for part in (*self.parts, *inner)
            if isinstance(part, MediaPart)
        ]


def _text(part: MessagePart) -> str:
    if isinstance(part, ToolResultPart):
        blocks = blocks_in(part)
        return (
            "\n".join(filter(None, map(_text, blocks))) if blocks else as_text(as_sent(part.result))
        )
    return part.text if isinstance(part, TextPart) else ""


def lines_of(transcript: Transcript) -> Iterator[Line]:
    """A result follows its call. A call that gave no answer has what it streamed, if anything."""
    for turn in transcript.in_reading_order():
        yield from _lines(transcript, turn, [*turn.asked, *turn.answered, *turn.ran])
        if not turn.answered:
            draft = "".join(turn.span.streamed)
            yield Line(turn, "assistant", [TextPart(draft)] if draft else [], turn.span, True)
        yield from _lines(transcript, turn, turn.unsent)


def _lines(transcript: Transcript, turn: Turn, entries: list[Entry]) -> Iterator[Line]:
    messages = transcript.messages
    for entry in entries:
        message, is_first = messages[entry.message], [entry] == turn.answered[:1]
        parts = [message.parts[at] for at in entry.parts]
        is_rewritten = entry.mark == "rewritten"
        yield Line(turn, message.role, parts, turn.span, is_first, None, is_rewritten)
        for use in entry.uses:
            result = [messages[use.result[0]].parts[use.result[1]]] if use.result else []
            if result or use.span:
                yield Line(turn, "tool", result, use.span or turn.span, bool(use.span), use.name)
