"""Reads each call's messages into one list of distinct ones."""

import re
from hashlib import sha256
from typing import Any, NamedTuple

from msgspec.json import encode
from msgspec.structs import replace

from workbench.analysis.conventions.meaning import read_exchange
from workbench.analysis.span import SpanState
from workbench.analysis.transcript.model import Sizes
from workbench.calls.message_shapes import as_sent, read_parts
from workbench.calls.messages import MediaPart, Message, MessagePart, TextPart, ToolResultPart
from workbench.journal.histories import NEWEST, Histories, History
from workbench.journal.reader import Reader
from workbench.values.lenient import as_dict, as_list, first, first_amount
from workbench.values.markers import marker_kind

INSTRUCTING = ("system", "developer")
_GAP = "\0left out\0"
_TOOL_ATTRIBUTES = ("gen_ai.tool.definitions", "llm.tools", "llm.request.func", "ai.prompt.tools")
_TOOL_FIELDS = ("tools", "functions", "toolConfig")
_MEDIA_TYPES = ("image", "audio", "video", "application/")
_BASE64 = re.compile(r"[A-Za-z0-9+/_\n-]+=*")
# About what a picture costs, whatever its size.
_MEDIA_CHARACTERS = 4000


class Said(NamedTuple):
    prompt: list[int]
    answer: list[int]
    tools: bytes
    """Differs if their definitions do."""
    tools_size: int
    first_new: int
    """No call before it had a message from this place on."""


class Messages(list[Message]):
    def __init__(self) -> None:
        self.sizes: list[Sizes] = []
        self._places: dict[bytes, int] = {}

    def place_of(self, message: Message) -> int:
        parts = (
            replace(each, result=as_sent(each.result)) if isinstance(each, ToolResultPart) else each
            for each in message.parts
        )
        data = encode((message.role, *parts))
        place = self._places.setdefault(sha256(data).digest(), len(self))
        if place == len(self):
            self.append(message)
            whole = sum(map(_size, message.parts))
            results = sum(_size(p) for p in message.parts if isinstance(p, ToolResultPart))
            is_system = message.role in INSTRUCTING
            self.sizes.append(Sizes(whole) if is_system else Sizes(0, 0, whole - results, results))
        return place


def blocks_in(part: ToolResultPart) -> list[MessagePart]:
    """Those of a result that is made of texts and media, such as a screenshot."""
    if not isinstance(as_sent(part.result), list | dict):
        return []
    blocks = read_parts(part.result)
    # Data such as `{"type": "file", "url": ...}` only looks like a block.
    has_media = any(
        (each.media_type or "").startswith(_MEDIA_TYPES) and _BASE64.fullmatch(each.base64[:200])
        for each in blocks
        if isinstance(each, MediaPart) and each.base64
    )
    kinds = {as_dict(each).get("type") in ("text", "input_text") for each in as_list(part.result)}
    return blocks if has_media or (isinstance(part.result, list) and kinds == {True}) else []


def _size(part: MessagePart) -> int:
    if isinstance(part, MediaPart):
        return _MEDIA_CHARACTERS
    if isinstance(part, ToolResultPart) and (blocks := blocks_in(part)):
        return sum(map(_size, blocks))
    return len(part.text) if isinstance(part, TextPart) else len(encode(part))


class PromptReader:
    def __init__(self, reader: Reader, messages: Messages) -> None:
        self._reader, self._messages = reader, messages
        self._histories = Histories[list[int]](reader)

    def read(self, span: SpanState) -> Said:
        left_out: dict[str, list[int]] = {}
        histories: list[History[list[int]]] = []

        def abridged(value: Any) -> Any:
            if marker_kind(value) != "blob":
                return value
            gap = f"{_GAP}{value.get('hash')}"
            reading = self._histories.read(value, gap={"role": "user", "content": gap})
            histories.extend(filter(None, [reading.own]))
            if reading.earlier is not None:
                left_out[gap] = reading.earlier
            return reading.value

        tools = {k: v for k, v in span.attributes.items() if k.startswith(_TOOL_ATTRIBUTES)}
        others = {k: v for k, v in span.attributes.items() if k not in tools}
        exchange = read_exchange("llm", others, span.events, abridged)
        gaps = [_gap_in(each) for each in exchange.input_messages] if left_out else []
        is_lost = left_out and left_out.keys().isdisjoint(gaps)
        if is_lost or any(map(_gap_in, exchange.output_messages)):
            exchange, gaps = read_exchange("llm", others, span.events, self._reader.resolve), []
        prompt: list[int] = []
        first_new = len(self._messages)
        for at, message in enumerate(exchange.input_messages):
            is_gap = gaps and gaps[at] in left_out
            prompt += left_out[gaps[at]] if is_gap else [self._messages.place_of(message)]
        for each in histories:
            # Before those come the first item, and instructions that are not in the list.
            if 0 <= len(prompt) - NEWEST - each.count <= 2:
                each.note = prompt[len(prompt) - NEWEST - each.count : -NEWEST]
        offered = [*tools.values()] or [first(as_dict(exchange.input), *_TOOL_FIELDS)]
        size = sum(_json_size(each) for each in offered if each)
        answer = [
            self._messages.place_of(_marked(each))
            for each in exchange.output_messages
            if each.parts
        ]
        return Said(prompt, answer, encode(offered), size, first_new)


def _json_size(value: Any) -> int:
    is_apart = marker_kind(value) == "blob"
    return int(first_amount(value, ("size",))) if is_apart else len(encode(value))


def _marked(answer: Message) -> Message:
    if answer.finish_reason != "refusal":
        return answer
    parts = [TextPart(p.text, True) if isinstance(p, TextPart) else p for p in answer.parts]
    return Message(answer.role, parts)


def _gap_in(message: Message) -> str:
    match message.parts:
        case [TextPart(text)] if text.startswith(_GAP):
            return text
    return ""
