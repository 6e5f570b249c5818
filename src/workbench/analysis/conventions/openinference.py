"""OpenInference, the conventions of Phoenix."""

from collections.abc import Mapping
from typing import Any

from workbench.analysis.conventions.base import Convention, Exchange, Recorded
from workbench.calls.message_shapes import read_message, read_messages
from workbench.calls.messages import Message
from workbench.values.lenient import as_dict, as_list, decoded, nested


def _exchange(span: Recorded) -> Exchange:
    attributes = span.attributes
    documents = _unwrapped(nested(attributes, "retrieval.documents"), "document")
    return Exchange(
        decoded(attributes.get("input.value")),
        documents or decoded(attributes.get("output.value")),
        _messages(attributes, "llm.input_messages", "user")
        or read_messages(attributes.get("llm.prompts"), "user"),
        _messages(attributes, "llm.output_messages", "assistant"),
    )


def _messages(attributes: Mapping[str, Any], key: str, role: str) -> list[Message]:
    return [_message(fields, role) for fields in _unwrapped(nested(attributes, key), "message")]


def _message(fields: dict[str, Any], role: str) -> Message:
    blocks = [
        block | {"image": as_dict(block.get("image")).get("image")}
        if block.get("type") == "image"
        else block
        for block in _unwrapped(fields.get("contents"), "message_content")
    ]
    calls = _unwrapped(fields.get("tool_calls"), "tool_call")
    if name := fields.get("function_call_name"):
        calls.append({"name": name, "arguments": fields.get("function_call_arguments_json")})
    content = blocks or fields.get("content")
    return read_message(fields | {"content": content, "tool_calls": calls}, role)


def _unwrapped(items: Any, wrapper: str) -> list[dict[str, Any]]:
    """Each item of an OpenInference list is wrapped in the name of its type."""
    return [as_dict(item.get(wrapper, item)) for item in as_list(items) if isinstance(item, dict)]


OPENINFERENCE = Convention(
    exchange=_exchange,
    content=(
        "input.value",
        "output.value",
        "llm.input_messages",
        "llm.output_messages",
        "llm.prompts",
        "retrieval.documents",
    ),
    kinds={
        "openinference.span.kind": {
            "agent": "agent",
            "embedding": "llm",
            "llm": "llm",
            "tool": "tool",
            "reranker": "retriever",
            "retriever": "retriever",
            "chain": "step",
        }
    },
    kind_hints={"llm.model_name": "llm"},
    model=("llm.model_name", "embedding.model_name", "reranker.model_name"),
    provider=("llm.provider", "llm.system"),
    agent=("agent.name",),
    amounts={
        "input_tokens": ("llm.token_count.prompt",),
        "output_tokens": ("llm.token_count.completion",),
        "cache_read_tokens": ("llm.token_count.prompt_details.cache_read",),
        "cache_write_tokens": ("llm.token_count.prompt_details.cache_write",),
        "input_audio_tokens": ("llm.token_count.prompt_details.audio",),
        "output_audio_tokens": ("llm.token_count.completion_details.audio",),
    },
    outcomes=(
        "llm.token_count.",
        "llm.cost.",
        "llm.output_messages",
        "retrieval.documents",
        "output.",
    ),
    cost_usd=("llm.cost.total",),
)
