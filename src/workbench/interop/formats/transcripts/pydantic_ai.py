"""Pydantic AI's messages, as `all_messages_json()` writes them."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import msgspec

from workbench.calls.messages import (
    MediaPart,
    Message,
    MessagePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolResultPart,
)
from workbench.calls.usage import Usage
from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.model import TraceDocument
from workbench.interop.formats.neighbours import Neighbours
from workbench.interop.formats.plain import Fields, mapping, objects
from workbench.interop.formats.readers import Reader
from workbench.interop.formats.scalars import read_time
from workbench.interop.formats.transcripts import spans
from workbench.interop.formats.transcripts.conversation import Conversation, plain_text
from workbench.values.lenient import (
    as_dict,
    as_list,
    as_text,
    decoded,
    first,
    first_amount,
    first_text,
)

_SECOND = 10**9
_FROM_URL_SAFE = str.maketrans("-_", "+/")
_PRICED = ("cache_write_1h_tokens", "input_audio_tokens", "output_audio_tokens")


class PydanticAI(Reader):
    name = "Pydantic AI's messages"

    def __init__(self, neighbours: Neighbours) -> None:
        super().__init__(neighbours)
        self._histories: dict[str | None, _History] = {}

    def recognises(self, document: TraceDocument) -> bool:
        return document.has("parts") and document.get("kind") in ("request", "response")

    def add(self, document: TraceDocument) -> None:
        if document.array not in self._histories:
            self._histories[document.array] = _History()
        history, message = self._histories[document.array], document.parsed()
        about = history.conversation.span.attributes
        about[spans.SESSION] = about[spans.SESSION] or first_text(message, "conversation_id")
        parts = objects(message["parts"], "parts")
        (history.request if message["kind"] == "request" else history.response)(message, parts)

    def finish(self) -> Iterator[SpanDraft]:
        return (history.conversation.finish() for history in self._histories.values())


class _History:
    def __init__(self) -> None:
        self.conversation = Conversation("agent")
        self._instructions: str | None = None

    def request(self, message: Fields, parts: list[Fields]) -> None:
        conversation, sent = self.conversation, read_time(message.get("timestamp"))
        self._instruct(first_text(message, "instructions"))
        for part in parts:
            kind, time = part.get("part_kind"), read_time(part.get("timestamp")) or sent
            if part.get("tool_name"):
                result = _result(part)
                failed = [result.id] if kind == "retry-prompt" or _has_failed(part) else []
                conversation.say(Message("tool", [result]), time, failed)
            else:
                role = "system" if kind == "system-prompt" else "user"
                conversation.say(Message(role, _said(part)), time)

    def _instruct(self, text: str | None) -> None:
        """Each request names its own, and only the latest are sent."""
        if text and text != self._instructions:
            rest = self.conversation.history[1 if self._instructions else 0 :]
            opening = spans.written(Message("system", [TextPart(text)]))
            self.conversation.replace_history([opening, *rest])
            self._instructions = text

    def response(self, message: Fields, parts: list[Fields]) -> None:
        conversation, time = self.conversation, read_time(message.get("timestamp"))
        for attempt in objects(message.get("failed_attempts"), "failed_attempts"):
            name = f"failed request to {as_text(attempt.get('model_name'))}"
            failure = conversation.fail(name, as_text(first(attempt, "error", "outcome")))
            failure.start = 0
            failure.duration = _duration(attempt.get("duration"))
            failure.attributes["llm.model_name"] = attempt.get("model_name")
            spans.meter(failure, _usage(as_dict(attempt.get("usage"))))
        provider = first_text(message, "pricing_provider", "provider_name")
        answer = conversation.answer(first_text(message, "model_name"), provider)
        said = [each for part in parts for each in _answered(part)]
        # Early releases have the provider's time here: when it began, to the second.
        start, end = read_time(message.get("request_timestamp")), time if time % _SECOND else 0
        if start and (duration := _duration(message.get("duration"))):
            end = start + duration
        answer.span.start = start or answer.span.start or (0 if end else time)
        reason = first_text(message, "finish_reason")
        conversation.extend(answer, Message("assistant", said, reason), end)
        for part in filter(_has_failed, parts):
            if call := conversation.calls.get(as_text(part.get("tool_call_id"))):
                call.error = plain_text(part.get("content"))
        usage = mapping(message.get("usage"), "usage")
        spans.meter(answer.span, _usage(usage), first_amount(usage, ["cost"]))


def _has_failed(part: Fields) -> bool:
    return part.get("outcome") not in (None, "success")


def _duration(value: Any) -> int:
    duration = msgspec.convert(value or 0, timedelta, strict=False)
    return duration // timedelta(microseconds=1) * 1000 if 0 <= duration.days < 1000 else 0


def _answered(part: Fields) -> list[MessagePart]:
    kind = as_text(part.get("part_kind"))
    if kind.endswith("tool-call"):
        arguments = part.get("args")
        if as_dict(arguments).keys() in ({"args_json"}, {"args_dict"}):
            arguments = first(as_dict(arguments), "args_json", "args_dict")
        name, call_id = as_text(part.get("tool_name")), first_text(part, "tool_call_id")
        return [ToolCallPart(name, decoded(arguments), call_id)]
    if kind.endswith("tool-return"):
        return [_result(part)]
    return [ThinkingPart(as_text(part.get("content")))] if kind == "thinking" else _said(part)


def _result(part: Fields) -> ToolResultPart:
    content = part.get("content")
    if any(map(_media, as_list(content))):
        content = spans.written_parts(_content(content))
    return ToolResultPart(content, first_text(part, "tool_name"), first_text(part, "tool_call_id"))


def _said(part: Fields) -> list[MessagePart]:
    return _content(first(part, "content", "transcript")) + _content(part.get("audio"))


def _content(content: Any) -> list[MessagePart]:
    return [
        _media(item) or TextPart(first_text(as_dict(item), "content") or as_text(item))
        for item in as_list(content)
        if item != "" and as_dict(item).get("kind") != "cache-point"
    ]


def _media(item: Any) -> MediaPart | None:
    match item:
        case {"kind": "binary", "data": str(data), "media_type": str(media_type)}:
            return MediaPart(media_type, base64=data.translate(_FROM_URL_SAFE))
        case {"kind": str(kind), "url": str(url)} if kind.endswith("-url"):
            return MediaPart(first_text(item, "media_type") or kind.removesuffix("-url"), url)
        case {"kind": "uploaded-file", "file_id": str(file_id)}:
            return MediaPart(first_text(item, "media_type"), file_id)
    return None


def _usage(counts: Fields) -> Usage:
    details = as_dict(counts.get("details"))
    read = ("cached_tokens", "cache_read_input_tokens")
    amounts = {
        "input_tokens": spans.count(counts, "input_tokens", "request_tokens"),
        "output_tokens": spans.count(counts, "output_tokens", "response_tokens"),
        "cache_read_tokens": spans.count(counts, "cache_read_tokens")
        or first_amount(details, read),
        "cache_write_tokens": spans.count(counts, "cache_write_tokens")
        or first_amount(details, ["cache_creation_input_tokens"]),
    }
    return Usage.of_amounts(amounts | {name: spans.count(counts, name) for name in _PRICED})
