"""A recorded model call, as texts that can be read and edited."""

import copy
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from workbench.analysis.conventions.calls import reply_messages, request_messages
from workbench.calls.messages import Message, MessagePart, TextPart, ToolCallPart
from workbench.integrations.http.response import Response
from workbench.integrations.wire import route_of
from workbench.integrations.wire.base import Route
from workbench.journal.reader import Reader
from workbench.replay.decoding import decode
from workbench.replay.errors import ReplayError
from workbench.replay.tape import RecordedCall, Tape
from workbench.values.canonical import canonical
from workbench.values.classes import Classes
from workbench.values.lenient import as_dict, as_list, first_text
from workbench.values.markers import marker_kind

_ROLES = {"system-prompt": "system", "user-prompt": "user", "text": "assistant"}
_ROLES |= {"system": "system", "ai": "assistant", "tool": "tool"}


class PromptText(NamedTuple):
    role: str
    text: str


@dataclass(frozen=True)
class ModelCall:
    """What a model was told and what it said."""

    span_id: str
    model: str
    messages: list[PromptText]
    """Each text of the prompt, in order. `resend` takes edits by their index here."""
    answer: str
    """Its text, then a line per tool call. For a call that failed, the error."""


class _Slot(NamedTuple):
    role: str
    holder: Any
    key: str | int


class RecordedRequest:
    def __init__(self, reader: Reader, run_id: str, span_id: str | None) -> None:
        """Without a span: the run's last model call."""
        self.tape = Tape(reader, run_id)
        self.take = _find(self.tape, span_id)
        self.arguments = as_dict(copy.deepcopy(reader.resolve(self.take.start.arguments)))
        self.route = route_in(self.take)
        self.prompt = as_dict(self.arguments.get("body") if self.route else self.arguments)
        if not self.prompt or marker_kind(self.prompt):
            raise ReplayError(f"The request of {self.take.start.name!r} is no longer in the store.")

    @property
    def model(self) -> str:
        named = self.route.model(self.prompt) if self.route else first_text(self.prompt, "model")
        return named or self.tape.state.spans.by_id[self.take.id].facts.model or ""

    def view(self) -> ModelCall:
        texts = prompt_texts(self.prompt)
        return ModelCall(self.take.id, self.model, texts, _answer(self.tape, self.take))

    def edit(self, edits: Mapping[int, str]) -> None:
        edit_texts(self.prompt, edits)


def prompt_texts(prompt: dict[str, Any]) -> list[PromptText]:
    """Of a request as it is stored, or with its framework's own objects for messages."""
    return [PromptText(role, _as_text(holder[key])) for role, holder, key in _slots(prompt)]


def edit_texts(prompt: dict[str, Any], edits: Mapping[int, str]) -> None:
    slots = list(_slots(prompt))
    for index, text in edits.items():
        if not isinstance(index, int) or not -len(slots) <= index < len(slots):
            raise ReplayError(f"The call has texts 0 to {len(slots) - 1}, and no {index!r}.")
        if not isinstance(text, str):
            raise TypeError(f"An edit is text, not {type(text).__name__}")
        slots[index].holder[slots[index].key] = text


def _slots(prompt: dict[str, Any]) -> Iterator[_Slot]:
    for key in ("instructions", "system", "systemInstruction", "system_instruction"):
        yield from _texts("system", prompt, key)
    parameters = _fields(prompt.get("model_request_parameters"))
    for part in map(_fields, parameters.get("instruction_parts") or ()):
        yield from _texts("system", part, "content")
    for key in ("input", "prompt", "contents"):
        yield from _texts("user", prompt, key)
    for message in map(_fields, as_list(prompt.get("messages"))):
        role = message.get("role") or _ROLES.get(message.get("type", ""), "user")
        yield from _texts(role, message, "content")
        for part in map(_fields, message.get("parts", ())):
            kind = part.get("part_kind", "")
            if kind == "tool-return":
                yield _Slot("tool", part, "content")
            elif kind != "thinking":
                yield from _texts(_ROLES.get(kind, "user"), part, "content")


def _fields(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else getattr(value, "__dict__", {})


def _texts(role: str, holder: Any, key: Any) -> Iterator[_Slot]:
    value = holder[key] if isinstance(holder, list) else holder.get(key)
    if isinstance(value, str):
        yield _Slot(role, holder, key)
    elif isinstance(value, list):
        for index in range(len(value)):
            yield from _texts(role, value, index)
    elif isinstance(value, dict):
        is_result = value.get("type") in ("tool_result", "function_call_output")
        told = "assistant" if value.get("role") == "model" else value.get("role", role)
        for inner in ("text", "content", "output", "parts"):
            yield from _texts(
                "tool" if is_result else role if role == "system" else told, value, inner
            )
        yield from _texts("tool", value, "toolResult")


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(canonical(value), ensure_ascii=False)


def _find(tape: Tape, span_id: str | None) -> RecordedCall:
    wanted = None if span_id is None else tape.locate(span_id, "span_id")
    for take in reversed(tape.takes.values()):
        # The span may be one that a framework opened around the request.
        around = tape.spans[take.id].parent if take.id in tape.spans else None
        if take.is_model_call and wanted in (None, take.id, around):
            return take
    raise ReplayError(
        f"The span {wanted} is not a recorded model call. Record after wb.instrument(). "
        "wb.effects(run) lists the recorded calls."
    )


def route_in(take: RecordedCall) -> Route | None:
    return route_of(*take.start.name.split(" ", 1)) if take.start.kind == "http" else None


def prompt_of(tape: Tape, take: RecordedCall) -> list[Message]:
    if route := route_in(take):
        body = as_dict(as_dict(tape.reader.resolve(take.start.arguments)).get("body"))
        return request_messages({"messages": route.format.prompt(body)})
    return tape.state.spans.by_id[take.id].exchange(tape.reader.resolve).input_messages


def reply_of(tape: Tape, take: RecordedCall) -> list[Message]:
    """Read from the stored form, so that it needs none of the libraries."""
    if response := _response(tape, take):
        return [] if response.is_refused else reply_messages(response.reply)
    if take.start.kind != "model" or take.end is None:
        return tape.state.spans.by_id[take.id].exchange(tape.reader.resolve).output_messages
    parts: list[MessagePart] = []
    for stored in as_dict(as_dict(tape.reader.resolve(take.end.result)).get("v")).get("parts", ()):
        match stored.get("v"):
            case {"part_kind": "text", "content": text}:
                parts.append(TextPart(_as_text(text)))
            case {"part_kind": "tool-call", "tool_name": name, "args": given} as call:
                parts.append(ToolCallPart(name, given, call.get("tool_call_id")))
    return [Message("assistant", parts)]


def _response(tape: Tape, take: RecordedCall) -> Response | None:
    if not ((route := route_in(take)) and take.end and take.end.result):
        return None
    response = Response(route.format)
    try:
        stored = (take.end.result, take.end.items)
        response.head, items = (decode(tape.reader.resolve(v), Classes(), "answer") for v in stored)
    except ReplayError:
        return None  # Serving it says why.
    for item in items or ():
        response.add(item)
    return response


def _answer(tape: Tape, take: RecordedCall) -> str:
    if take.end is None or take.end.outcome == "cancelled":
        return ""
    if take.end.outcome == "raised":
        return str(tape.reader.resolve(take.end.error).get("message", ""))
    parts = [part for message in reply_of(tape, take) for part in message.parts]
    lines = [part.text for part in parts if isinstance(part, TextPart)]
    lines += [f"{p.name}({_as_text(p.arguments)})" for p in parts if isinstance(p, ToolCallPart)]
    response = _response(tape, take)
    return "\n".join([*lines, response.failure] if response and response.failure else lines)
