"""A request to a model as a `Call`, with canonical arguments that it can be rebuilt from."""

import dataclasses
import functools
import logging
from base64 import b64decode
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import astuple
from opentelemetry.context import get_value
from pydantic import TypeAdapter
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelResponse, TextPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_core import to_json

from workbench.calls.call import Attributes
from workbench.calls.kinds import ChatCall
from workbench.calls.usage import Usage
from workbench.integrations.pydantic_ai.spans import SETTINGS_KEY
from workbench.journal.records import EffectKind
from workbench.values.canonical import canonical
from workbench.values.interning import interned
from workbench.values.markers import marker_kind

logger = logging.getLogger(__name__)

_UNSENT_IN_PARTS = frozenset({"timestamp", "metadata", "ui_visibility", "context_id", "retry"})
_UNSENT_SETTINGS = frozenset({"timeout", "extra_headers"})
_TOOL_FIELDS = ("name", "description", "parameters_json_schema", "strict")
_OUTPUT_FIELDS = ("output_mode", "output_object", "native_tools", "thinking")


class ModelRequestCall(ChatCall):
    kind: EffectKind = "model"
    is_always_traced = is_count = False
    stream: Any = None

    def __init__(self, model: Model, arguments: dict[str, Any]) -> None:
        super().__init__(model.model_name, arguments, provider=model.system)
        self.sender = model
        self._settings: Any = get_value(SETTINGS_KEY)

    def key(self) -> Any:
        names = ("messages", "model_settings", "model_request_parameters")
        return request_arguments(self.sender, *map(self.arguments.get, names))

    def hints(self) -> Mapping[str, Any]:
        return {"model_settings": dict[str, Any] | None}

    def prompt(self) -> Any:
        return _shown(self.arguments["messages"])

    def describe(self) -> Attributes:
        told = self.canonical.get("instructions")
        return {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": self.provider,
            "gen_ai.request.model": self.model,
            "gen_ai.input.messages": self.prompt(),
            **({"gen_ai.system_instructions": [{"type": "text", "content": told}]} if told else {}),
        }

    def describe_result(self, result: ModelResponse | None) -> Attributes:
        if result is None:
            return {}
        return {
            "gen_ai.output.messages": _shown([result]),
            **({"gen_ai.response.model": result.model_name} if result.model_name else {}),
            **({"gen_ai.provider.name": result.provider_name} if result.provider_name else {}),
            **result.usage.opentelemetry_attributes(),
        }

    def supplement(self) -> Attributes:
        """Its own span gets the prompt with the answer: late, and never if the call fails."""
        if (settings := self._settings) is None:
            return {}
        messages = self.arguments["messages"]
        sent = messages if settings.include_message_history else messages[-1:]
        return {"gen_ai.input.messages": _shown(sent, settings)}

    def usage(self, result: ModelResponse | None) -> Usage | None:
        if not (result and (told := result.usage).total_tokens):
            return None
        cached = told.cache_read_tokens, told.cache_write_tokens
        return Usage(told.input_tokens, told.output_tokens, *cached)

    def supplement_result(self, result: ModelResponse | None) -> Attributes:
        """Pydantic AI prices a compaction and its message as one long prompt."""
        details = result.usage.details if result else {}
        names = ("input", "output", "cache_read_input", "cache_creation_input")
        sent, received, read, written = (details.get(f"compaction_{n}_tokens", 0) for n in names)
        if not (sent and (whole := self.usage(result))):
            return {}
        part = Usage(sent + read + written, received, read, written)
        counts = zip(astuple(whole)[:4], astuple(part), strict=False)
        return Usage.of_parts([Usage(*(a - b for a, b in counts)), part]).attributes()

    def text_in(self, item: Any) -> str:
        if not (self._settings and self._settings.include_content):
            return ""
        if item.event_kind == "part_start" and item.part.part_kind == "text":
            return str(item.part.content)
        is_text = item.event_kind == "part_delta" and item.delta.part_delta_kind == "text"
        return str(item.delta.content_delta) if is_text else ""

    def checked_history(self, messages: list[Any]) -> Any:
        return ModelMessagesTypeAdapter.validate_python(messages)

    def start_over(self) -> None:
        self.stream = None

    def so_far(self) -> Any:
        return self.stream.get() if self.stream else None

    def from_override(self, value: Any) -> Any:
        if self.is_count:
            return value
        if isinstance(value, ModelResponse):
            return dataclasses.replace(value)
        if not isinstance(value, str):
            kind = type(value).__name__
            raise TypeError(f"The override of a model call is text or a ModelResponse, not {kind}.")
        return ModelResponse([TextPart(value)], model_name=self.model)


def request_arguments(
    model: Model, messages: Any, settings: Any, parameters: Any
) -> dict[str, Any]:
    try:
        return _what_is_sent(model, messages, settings, parameters)
    except Exception:
        # A model or a message of the user's own making must still get through.
        logger.warning("A model request is recorded in a form that can't be resent", exc_info=True)
        return {"request": canonical([type(model), messages, settings])}


def _what_is_sent(
    model: Model, messages: Sequence[ModelMessage], settings: Any, parameters: Any
) -> dict[str, Any]:
    """Only what a model is told, and only where it is set, so that new fields change no key."""
    call_ids: dict[str, str] = {}
    merged = {**(model.settings or {}), **(settings or {})}
    arguments = {
        "model": f"{model.system}:{model.model_name}",
        "instructions": _instructions(messages, parameters),
        "messages": [
            interned(told := {"kind": each.kind, "parts": [_part(p, call_ids) for p in each.parts]})
            or told
            for each in messages
        ],
        "settings": canonical({k: v for k, v in merged.items() if k not in _UNSENT_SETTINGS}),
        "function_tools": [_tool(tool) for tool in parameters.function_tools],
        "output_tools": [_tool(tool) for tool in parameters.output_tools],
        "allow_text_output": parameters.allow_text_output,
        **{name: canonical(getattr(parameters, name)) for name in _OUTPUT_FIELDS},
    }
    return {name: value for name, value in arguments.items() if value not in (None, [], "")}


def _instructions(messages: Sequence[ModelMessage], parameters: Any) -> Any:
    if parameters.instruction_parts:
        return canonical("\n\n".join(part.content for part in parameters.instruction_parts))
    told = (getattr(message, "instructions", None) for message in reversed(messages))
    return canonical(next(filter(None, told), None))


@functools.cache
def _sent_fields(kind: type) -> list[tuple[str, Any]]:
    fields = (field for field in dataclasses.fields(kind) if field.name not in _UNSENT_IN_PARTS)
    return [(field.name, None if field.name == "part_kind" else field.default) for field in fields]


def _part(part: Any, call_ids: dict[str, str]) -> dict[str, Any]:
    described = {}
    for name, default in _sent_fields(type(part)):  # type: ignore[arg-type]
        value = getattr(part, name)
        if name == "tool_call_id":
            described[name] = call_ids.setdefault(value, f"call_{len(call_ids) + 1}")
        elif value is not default and not (isinstance(value, str) and value == default):
            described[name] = canonical(value)
    return described


def _tool(tool: Any) -> Any:
    return canonical({n: value for n in _TOOL_FIELDS if (value := getattr(tool, n)) is not None})


@functools.cache
def _describer() -> InstrumentationSettings:
    return InstrumentationSettings()


def _shown(
    messages: Sequence[ModelMessage], settings: InstrumentationSettings | None = None
) -> str:
    """The very text that Pydantic AI's own spans hold, so that it is stored only once."""
    described = (settings or _describer()).messages_to_otel_messages(list(messages))
    return to_json(described, fallback=str).decode()


def rebuild_request(arguments: Mapping[str, Any]) -> tuple[list[ModelMessage], Any, Any]:
    """The messages, settings and parameters that `request_arguments` was given, near enough."""
    given = _plain(dict(arguments))
    messages = ModelMessagesTypeAdapter.validate_python(given["messages"])
    if given.get("instructions") and messages and messages[-1].kind == "request":
        messages[-1].instructions = given["instructions"]
    names = ("function_tools", "output_tools", "allow_text_output", *_OUTPUT_FIELDS)
    parameters = TypeAdapter(ModelRequestParameters).validate_python(
        {name: given[name] for name in names if name in given}
    )
    return messages, given["settings"], parameters


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if marker_kind(value) == "bytes":
        return b64decode(value["base64"])
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items() if key != "(class)"}
    return value
