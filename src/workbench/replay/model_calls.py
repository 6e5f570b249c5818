"""A recorded model call, as texts that can be read and edited."""

import copy
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from workbench.integrations.sdks import wire
from workbench.journal.reader import Reader
from workbench.journal.records import EffectEnded, EffectStarted
from workbench.replay.decoding import decode
from workbench.replay.errors import ReplayError
from workbench.replay.tape import RecordedCall, Tape
from workbench.values.classes import Classes

_ROLES = {"system-prompt": "system", "user-prompt": "user", "text": "assistant"}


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
        self.is_http = self.take.start.kind == "http"
        self.arguments: dict[str, Any] = copy.deepcopy(reader.resolve(self.take.start.arguments))
        self.prompt: dict[str, Any] = self.arguments.get("body") or self.arguments
        if not isinstance(self.prompt.get("model"), str):
            raise ReplayError(f"The request of {self.take.start.name!r} is no longer in the store.")

    def view(self) -> ModelCall:
        texts = [PromptText(role, _as_text(holder[key])) for role, holder, key in self._slots()]
        answer = _answer(self.tape.reader, self.take.start, self.take.end)
        return ModelCall(self.take.id, self.prompt["model"], texts, answer)

    def edit(self, edits: Mapping[int, str]) -> None:
        slots = list(self._slots())
        for index, text in edits.items():
            if not isinstance(index, int) or not -len(slots) <= index < len(slots):
                raise ReplayError(f"The call has texts 0 to {len(slots) - 1}, and no {index!r}.")
            if not isinstance(text, str):
                raise TypeError(f"An edit is text, not {type(text).__name__}")
            slots[index].holder[slots[index].key] = text

    def _slots(self) -> Iterator[_Slot]:
        prompt = self.prompt
        for key, role in (("instructions", "system"), ("system", "system"), ("input", "user")):
            yield from _texts(role, prompt, key)
        for message in prompt.get("messages", ()):
            yield from _texts(message.get("role", "user"), message, "content")
            for part in message.get("parts", ()):
                kind = part.get("part_kind", "")
                if kind == "tool-return":
                    yield _Slot("tool", part, "content")
                elif kind != "thinking":
                    yield from _texts(_ROLES.get(kind, "user"), part, "content")


def _texts(role: str, holder: Any, key: Any) -> Iterator[_Slot]:
    value = holder[key] if isinstance(holder, list) else holder.get(key)
    if isinstance(value, str):
        yield _Slot(role, holder, key)
    elif isinstance(value, list):
        for index in range(len(value)):
            yield from _texts(role, value, index)
    elif isinstance(value, dict):
        is_result = value.get("type") in ("tool_result", "function_call_output")
        for inner in ("text", "content", "output"):
            yield from _texts("tool" if is_result else value.get("role", role), value, inner)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _find(tape: Tape, span_id: str | None) -> RecordedCall:
    wanted = None if span_id is None else tape.locate(span_id, "span_id")
    for take in reversed(tape.takes.values()):
        start = take.start
        asks_model = start.kind in ("model", "http") and start.id == start.span
        # The span may be one that a framework opened around the request.
        around = tape.spans[start.id].parent if start.id in tape.spans else None
        if asks_model and wanted in (None, start.id, around):
            return take
    raise ReplayError(
        f"The span {wanted} is not a recorded model call. Those of Pydantic AI are, and those of "
        "the OpenAI and Anthropic SDKs after wb.instrument() or under wb.record(name, http=True)."
    )


def _answer(reader: Reader, start: EffectStarted, end: EffectEnded | None) -> str:
    """Read from the stored form, so that it needs none of the libraries."""
    if end is None or end.outcome == "cancelled":
        return ""
    if end.outcome == "raised":
        return str(reader.resolve(end.error).get("message", ""))
    result = reader.resolve(end.result)
    if start.kind == "model":
        parts = [part.get("v", {}) for part in result.get("v", {}).get("parts", ())]
        texts = [part["content"] for part in parts if part.get("part_kind") == "text"]
        calls = [(p["tool_name"], p["args"]) for p in parts if p.get("part_kind") == "tool-call"]
    else:
        head, events = (decode(reader.resolve(v), Classes(), "answer") for v in (result, end.items))
        message = wire.answer_of({**head, "events": events or []}) or {}
        content = message.get("content") or []
        blocks = [{"text": content}] if isinstance(content, str) else content
        texts = [block["text"] for block in blocks if "text" in block]
        calls = [(b["name"], b["input"]) for b in blocks if b.get("type") == "tool_use"]
        functions = (call.get("function", {}) for call in message.get("tool_calls") or ())
        calls += [(function.get("name"), function.get("arguments")) for function in functions]
        texts += [message["error"]] if "error" in message else []
    return "\n".join([*map(_as_text, texts), *(f"{n}({_as_text(a)})" for n, a in calls)])
