"""A transcript: each distinct message once, and the calls of models, which name them."""

from typing import Any, Literal

from msgspec import Struct


class ChatPart(Struct):
    """A piece of a chat message."""

    type: Literal["text", "thinking", "refusal", "tool_call", "tool_result", "media"]
    name: str | None
    """Of the tool, or the type of the media."""
    content: Any
    """Of media, its `url` or its `base64`. Where that is cut, only its `size`."""
    media: "list[ChatPart]" = []
    """In a result."""


class MessageRow(Struct, tag="message"):
    id: int
    role: str
    parts: list[ChatPart]
    cut: bool


class UseRow(Struct):
    """The call of a tool that a part of a message is."""

    part: int
    span: str | None
    result: list[int] | None
    """A message, and a part of it."""
    end_seq: int | None
    duration_ms: float | None
    error: str | None


class EntryRow(Struct):
    message: int
    mark: Literal["prompt", "rewritten", "answer", "tool", "unsent"]
    parts: list[int]
    uses: list[UseRow]


class Fold(Struct):
    """A sub-agent."""

    span: str
    name: str


class TurnRow(Struct):
    """Sent again, whole, each time it changes."""

    run: str
    span: str
    number: int
    folds: list[Fold]
    seq: int
    end_seq: int | None
    duration_ms: float | None
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    cost_usd: float | None
    error: str | None
    draft: str
    """The answer so far, while it streams."""
    entries: list[EntryRow]
    previous: int | None
    """The number of the turn whose conversation it continues."""
    kept: int
    rest: list[int]
    """Its prompt is the first `kept` messages of that turn's, and then these."""
    added: list[int]
    dropped: list[int]
    rewritten: list[list[int]]
    """Each the old and the new."""
    tools_changed: bool
    sizes: list[int]
    """The characters of its instructions, tools, history and results."""
