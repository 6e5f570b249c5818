"""Reads messages in the shapes of OpenTelemetry, OpenAI, Anthropic, Bedrock and Gemini.

Libraries copy whichever of these their model's API uses into an attribute, so every convention
needs them all. What fits no shape is kept as text.
"""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from workbench.calls.messages import (
    MediaPart,
    Message,
    MessagePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolResultPart,
)
from workbench.values.lenient import (
    as_dict,
    as_list,
    as_text,
    decoded,
    first,
    first_text,
)
from workbench.values.markers import marker_kind

_ROLES = {
    "ai": "assistant",
    "model": "assistant",
    "human": "user",
    "function": "tool",
    "tool-call": "assistant",
    "tool-response": "tool",
}
_TEXTS = {"text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal"}
_THOUGHTS = {"thinking", "reasoning", "redacted_thinking"}
# By their endings, as each API has a type for each of its built-in tools.
CALL_ENDINGS = ("_call", "tool_use", "tool-call")
RESULT_ENDINGS = ("_call_response", "_call_output", "tool_result", "tool-result", "function_result")
_MODALITIES = {"image", "audio", "video", "document"}
_FILES = {"uri", "blob", "binary", "file"}
_MEDIA_TYPE_FIELDS = ("mime_type", "mimeType", "media_type", "mediaType", "modality")
# How PNG, JPEG, GIF, WebP, WAV and PDF files begin, in base64.
_ENCODED_FILES = ("iVBORw0KGg", "/9j/", "R0lGOD", "UklGR", "JVBERi0")


class _SentObject(dict[str, Any]):
    text: str


class _SentArray(list[Any]):
    text: str


def as_sent(result: Any) -> Any:
    """The JSON text that a result was read from, or else the result."""
    return result.text if isinstance(result, _SentObject | _SentArray) else result


def with_its_text(text: Any) -> Any:
    """Decoded. Written again, it would have other spacing and numbers than the model got."""
    if (data := decoded(text)) is text:
        return text
    sent = _SentObject(data) if isinstance(data, dict) else _SentArray(data)
    sent.text = text
    return sent


def read_messages(value: Any, role: str) -> list[Message]:
    """One message or a list of them, maybe as JSON text. `role` is for those that name none."""
    return [read_message(item, role) for item in as_list(decoded(value))]


def read_message(value: Any, role: str) -> Message:
    if not is_message(value):
        return Message(role, read_parts(value))
    named = (first_text(value, "role") or role).lower()
    role = _ROLES.get(named, named)
    content = first(value, "parts", "content")
    call_id, name = first_text(value, "tool_call_id"), first_text(value, "name", "tool_name")
    if call_id or (named in ("tool", "function") and name and isinstance(content, str)):
        parts: list[MessagePart] = [_marked(result_part(content, name, call_id), value)]
    else:
        parts = read_parts(content)
        if refusal := first_text(value, "refusal"):
            parts.append(TextPart(refusal, is_refusal=True))
    audio = as_dict(value.get("audio"))
    parts += read_parts(first_text(audio, "transcript"))
    if sound := first_text(audio, "data"):
        parts.append(MediaPart("audio", base64=sound))
    images = (each for each in as_list(value.get("images")) if isinstance(each, str))
    parts += [MediaPart("image", base64=image) for image in images]
    if thought := first_text(value, "reasoning_content", "reasoning", "thinking"):
        parts.insert(0, ThinkingPart(thought))
    calls = as_list(decoded(first(value, "tool_calls", "function_call")))
    parts += [_tool_call(call) for call in calls if isinstance(call, dict)]
    if parts and all(isinstance(part, ToolResultPart) for part in parts):
        role = "tool"  # Several APIs send tool results in the user's name.
    return Message(role, parts, first_text(value, "finish_reason"))


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return "role" in value or (
        "type" not in value and not value.keys().isdisjoint(("content", "parts", "tool_calls"))
    )


def read_parts(content: Any) -> list[MessagePart]:
    """A message's content: text, or blocks."""
    if isinstance(content, str):
        return [TextPart(content)] if content else []
    return [_part(block) or TextPart(as_text(block)) for block in as_list(content)]


def decoded_blocks(content: Any) -> Any:
    """For a convention that writes blocks as JSON text. Other content is returned as it is."""
    blocks = decoded(content)
    are_blocks = isinstance(blocks, list) and blocks and all(map(_part, blocks))
    return blocks if are_blocks and not any(map(_may_be_data, blocks)) else content


def with_decoded_blocks(message: Any) -> Any:
    if "content" not in as_dict(message):
        return message
    return message | {"content": decoded_blocks(message["content"])}


def _may_be_data(block: dict[str, Any]) -> bool:
    """Such as `{"type": "phone_call"}`, which only ends like a call."""
    kind = first_text(block, "type") or ""
    known = "tool" in kind or "function" in kind or "call_id" in block
    return kind.endswith(CALL_ENDINGS) and not known


def _part(block: Any) -> MessagePart | None:
    if not isinstance(block, dict):
        return None
    kind = first_text(block, "type")
    if kind is None:
        return _untyped_part(block)
    if kind in _TEXTS:
        return TextPart(as_text(first(block, "content", "text", "refusal")), kind == "refusal")
    if kind in _THOUGHTS:
        return ThinkingPart(_thought(block))
    if kind.endswith(CALL_ENDINGS):
        return _tool_call(block)
    if kind.endswith(RESULT_ENDINGS):
        return _tool_result(block)
    named = "image" if kind == "computer_screenshot" else kind.removeprefix("input_")
    modality = named.replace("-", "_").removesuffix("_url")
    is_langchains = kind == "media" and "mime_type" in block and first(block, "data", "file_uri")
    if modality in _MODALITIES or modality in _FILES or is_langchains:
        inner = first(block, kind, f"{modality}_url", "source")
        fields = block | ({"url": inner} if isinstance(inner, str) else as_dict(inner))
        if fields["type"] == "text" and (text := first_text(fields, "data")):
            return TextPart(text)  # Anthropic's document of plain text.
        return _media(fields, modality if modality in _MODALITIES else None)
    return None


def _thought(block: dict[str, Any]) -> str:
    """Text, or the blocks of a summary."""
    told = map(block.get, ("content", "thinking", "reasoning", "text", "summary"))
    pieces = as_list(next(filter(None, told), None))
    return "\n\n".join(first_text(as_dict(each), "text") or as_text(each) for each in pieces)


def _untyped_part(block: dict[str, Any]) -> MessagePart | None:
    """Bedrock and Gemini name a block by its key."""
    if call := as_dict(first(block, "toolUse", "function_call", "functionCall")):
        return _tool_call(call)
    if result := as_dict(first(block, "toolResult", "function_response", "functionResponse")):
        return _tool_result(result)
    if media := as_dict(first(block, "inline_data", "inlineData", "file_data", "fileData")):
        return _media(media, None)
    for modality in _MODALITIES.intersection(block):
        if (source := as_dict(block[modality]).get("source")) is not None:
            kind = f"{modality}/{first_text(block[modality], 'format')}"
            return MediaPart(kind, base64=_encoded(as_dict(source), "bytes"))
    if thought := as_dict(as_dict(block.get("reasoningContent")).get("reasoningText")):
        return ThinkingPart(as_text(thought.get("text")))
    text = block.get("text")
    fields = {key for key, value in block.items() if value is not None}
    if isinstance(text, str) and fields <= {
        "text",
        "thought",
        "thought_signature",
        "thoughtSignature",
    }:
        return ThinkingPart(text) if block.get("thought") else TextPart(text)
    return None


def _tool_call(call: dict[str, Any]) -> ToolCallPart:
    call = call | as_dict(first(call, "function", "custom"))
    kind = first_text(call, "type") or ""
    built_in = "" if kind.endswith(("tool_call", "function_call")) else kind.rpartition("_call")[0]
    given = first(
        call, "arguments", "input", "args", "action", "actions", "operation", "queries", "code"
    )
    return ToolCallPart(
        first_text(call, "name", "toolName") or built_in,
        decoded(given),
        first_text(call, "call_id", "id", "toolUseId", "toolCallId"),
    )


def _tool_result(result: dict[str, Any]) -> ToolResultPart:
    part = result_part(
        first(result, "response", "result", "content", "output"),
        first_text(result, "name", "toolName"),
        first_text(result, "call_id", "id", "tool_use_id", "toolUseId", "toolCallId"),
    )
    return _marked(part, result)


def _marked(part: ToolResultPart, fields: dict[str, Any]) -> ToolResultPart:
    return replace(part, is_error=True) if marks_error(fields) else part


def marks_error(result: dict[str, Any]) -> bool:
    return result.get("is_error") is True or result.get("status") == "error"


def result_part(value: Any, name: str | None, call_id: str | None) -> ToolResultPart:
    match value:
        case str() if as_dict(data := with_its_text(value)).get("type") != "function_result":
            return ToolResultPart(data, name, call_id)
        case [{"text": _} as item] if name and "type" not in item:
            # Only Bedrock's blocks have no type, and its results have no name.
            return ToolResultPart(value, name, call_id)
    return ToolResultPart(plain_result(value, with_its_text), name, call_id)


def plain_result(value: Any, decode: Callable[[Any], Any] = decoded) -> Any:
    """A tool's result, out of its JSON text and out of a lone block that only wraps it."""
    match value := decode(value):
        case [{"text": str(text), **rest}] if rest in ({}, {"type": "text"}):
            return decode(text)
        case {"type": "text", "text": str(text), **rest} if not any(rest.values()):
            return decode(text)
        case {"type": "function_result", "call_id": _, "result": result}:
            return decode(result)
    return value


def _encoded(fields: dict[str, Any], *keys: str) -> str | None:
    """Bytes were recorded as a marker, which has them in base64."""
    markers = (fields[key] for key in keys if marker_kind(fields.get(key)) == "bytes")
    return first_text(fields, *keys) or first_text(next(markers, {}), "base64")


def _media(fields: dict[str, Any], modality: str | None) -> MediaPart:
    media_type = first_text(fields, *_MEDIA_TYPE_FIELDS) or modality
    url = first_text(fields, "uri", "url", "file_uri", "fileUri", "file_url", "file_id")
    data = _encoded(fields, "content", "data", "file_data", "base64")
    if url and not data and url.startswith(_ENCODED_FILES):
        url, data = None, url  # Vercel's AI SDK has either in one field.
    for inline in (url, data):
        if inline and inline.startswith("data:"):
            declared, separator, encoded = inline.removeprefix("data:").partition(";base64,")
            if separator:
                return MediaPart(declared or media_type, base64=encoded)
    return MediaPart(media_type, url, data)
