"""What of a span is compared: the same whichever library or model provider recorded it."""

from typing import Any, NamedTuple

import msgspec

from workbench.analysis.conventions.meaning import FACT_KEYS, Resolve, resolved
from workbench.analysis.span import SpanState
from workbench.calls.messages import Message, TextPart

_SETTINGS = "gen_ai.request."
# Read as the input, the output or the model; or a library's own bookkeeping.
_NOT_ATTRIBUTES = FACT_KEYS | {"input", "output", "model", "model_name", "final_result", "user.id"}
_NOT_ATTRIBUTE_PREFIXES = (
    "agent_framework.",
    "code.",
    "embedding.",
    "event_loop.",
    "exception.",
    "gcp.vertex.",
    "gen_ai.",
    "input.",
    "llm.",
    "logfire.",
    "openinference.",
    "otel.",
    "output.",
    "pydantic_ai.",
    "retrieval.",
    "session.",
    "thread.",
    "traceloop.",
    "workbench.",
)


class Contents(NamedTuple):
    """A model call's input and output are messages, and an answer that is only text is that."""

    input: Any
    output: Any
    attributes: dict[str, Any]
    """The user's own, and a model call's settings."""


def read_contents(span: SpanState, resolve: Resolve) -> Contents:
    # Most spans of a large run are traced functions, on which asking each convention is wasted.
    if span.kind != "llm" and not span.events and span.attributes.keys() <= {"input", "output"}:
        given, returned = (resolve(span.attributes.get(key)) for key in ("input", "output"))
        return Contents(given, returned, {})
    exchange = span.exchange(resolve)
    given, returned = exchange.input, exchange.output
    attributes = resolved({k: v for k, v in span.attributes.items() if _is_own(k)}, resolve)
    # The raw request and response of a model call hold ids, and are shaped by the provider.
    if exchange.input_messages and (span.kind == "llm" or given is None):
        if isinstance(given, dict):
            attributes |= {
                k: v for k, v in given.items() if k not in ("messages", "prompt", "model")
            }
        given = _plain(exchange.input_messages)
    if exchange.output_messages and (span.kind == "llm" or returned is None):
        returned = _text(exchange.output_messages) or _plain(exchange.output_messages)
    return Contents(given, returned, attributes)


def _is_own(key: str) -> bool:
    if key in _NOT_ATTRIBUTES:
        return False
    return key.startswith(_SETTINGS) or not key.startswith(_NOT_ATTRIBUTE_PREFIXES)


def _text(messages: list[Message]) -> str | None:
    parts = [part for message in messages for part in message.parts]
    texts = [part.text for part in parts if isinstance(part, TextPart)]
    return "\n".join(texts) if len(texts) == len(parts) else None


def _plain(messages: list[Message]) -> list[dict[str, Any]]:
    return [
        {
            "role": message.role,
            "parts": [
                {key: value for key, value in part.items() if key != "id" and value is not None}
                for part in msgspec.to_builtins(message.parts)
            ],
        }
        for message in messages
    ]
