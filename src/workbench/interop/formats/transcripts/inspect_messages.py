"""The messages of one sample of an Inspect AI log, whose long texts are stored apart."""

from typing import Any

import msgspec

from workbench.calls.message_shapes import read_parts
from workbench.calls.messages import (
    MediaPart,
    Message,
    MessagePart,
    ThinkingPart,
    ToolCallPart,
    ToolResultPart,
)
from workbench.interop.formats.plain import Fields, objects
from workbench.interop.formats.transcripts import spans
from workbench.values.lenient import as_dict, as_list, as_text, decoded, first_text

_REFERENCES = ("attachment://", "tc://")


class SampleMessages:
    def __init__(self, sample: Fields, attachments: Fields) -> None:
        self._attachments = attachments
        self._by_content: dict[bytes, Any] = {}
        pool = as_dict(sample.get("events_data")).get("messages") or sample.get("message_pool")
        self._pool = [self.stored(each) for each in objects(pool, "messages")]

    def resolved(self, value: Any) -> Any:
        if isinstance(value, str) and value.startswith(_REFERENCES):
            return self._attachments.get(value.partition("://")[2], value)
        if isinstance(value, dict):
            return {key: self.resolved(each) for key, each in value.items()}
        return [self.resolved(each) for each in value] if isinstance(value, list) else value

    def stored(self, message: Fields) -> Fields:
        """One object for all the calls that saw it."""
        key = msgspec.json.encode(message)
        if key not in self._by_content:
            self._by_content[key] = spans.written(self.read(message))
        stored: Fields = self._by_content[key]
        return stored

    def tools(self, event: Fields) -> list[Any]:
        key = msgspec.json.encode(as_list(event.get("tools")))
        if key not in self._by_content:
            self._by_content[key] = self.resolved(as_list(event.get("tools")))
        return list(self._by_content[key])

    def input_of(self, event: Fields) -> list[Fields]:
        if event.get("input_refs") is None:
            return [self.stored(each) for each in objects(event.get("input"), "input")]
        messages: list[Fields] = []
        for start, end in msgspec.convert(event["input_refs"], list[tuple[int, int]]):
            if not 0 <= start <= end <= len(self._pool):
                raise ValueError(f"`input_refs` names message {end:,} of {len(self._pool):,}")
            messages += self._pool[start:end]
        return messages

    def read(self, message: Fields) -> Message:
        message = self.resolved(message)
        role = first_text(message, "role") or "user"
        if role == "tool":
            failure = as_dict(message.get("error")).get("message")
            name, call_id = first_text(message, "function"), first_text(message, "tool_call_id")
            result = failure or self.result(message.get("content"))
            return Message(role, [ToolResultPart(result, name, call_id)])
        calls = map(read_call, objects(message.get("tool_calls"), "tool_calls"))
        return Message(role, [*_parts(message.get("content")), *calls])

    def result(self, value: Any) -> Any:
        value = self.resolved(value)
        are_blocks = value and all("type" in as_dict(each) for each in as_list(value))
        return spans.written_parts(_parts(value)) if are_blocks else value


def read_call(call: Fields) -> ToolCallPart:
    return ToolCallPart(
        as_text(call.get("function")), call.get("arguments"), first_text(call, "id")
    )


def _parts(content: Any) -> list[MessagePart]:
    parts: list[MessagePart] = []
    for block in as_list(content):
        match block:
            case {"type": "reasoning"}:
                open_text = None if block.get("redacted") else block.get("reasoning")
                parts.append(ThinkingPart(as_text(open_text or block.get("summary"))))
            case {"type": "tool_use"}:
                name, call_id = as_text(block.get("name")), first_text(block, "id")
                parts.append(ToolCallPart(name, decoded(block.get("arguments")), call_id))
                parts.append(
                    ToolResultPart(block.get("error") or block.get("result"), name, call_id)
                )
            case {"type": "image", "image": "<base64-data-removed>"}:
                parts.append(MediaPart("image"))
            case _:
                parts += read_parts(block)
    return parts
