"""A conversation with a model, in one form whatever recorded it."""

from typing import Any

from msgspec import Struct


class BasePart(Struct, frozen=True, tag_field="type"):
    """A piece of a message."""


class TextPart(BasePart, frozen=True, tag="text", omit_defaults=True):
    text: str
    is_refusal: bool = False


class ThinkingPart(BasePart, frozen=True, tag="thinking"):
    text: str


class ToolCallPart(BasePart, frozen=True, tag="tool_call"):
    name: str
    arguments: Any = None
    id: str | None = None


class ToolResultPart(BasePart, frozen=True, tag="tool_result"):
    result: Any = None
    name: str | None = None
    id: str | None = None
    is_error: bool = False
    """The model was told that the call had failed."""


class MediaPart(BasePart, frozen=True, tag="media"):
    media_type: str | None = None
    """A MIME type, or only its first half, such as `image`."""
    url: str | None = None
    """As recorded, so not to be trusted or fetched."""
    base64: str | None = None


MessagePart = TextPart | ThinkingPart | ToolCallPart | ToolResultPart | MediaPart


class Message(Struct, frozen=True, omit_defaults=True):
    role: str
    """Usually `system`, `user`, `assistant` or `tool`."""
    parts: list[MessagePart]
    finish_reason: str | None = None
