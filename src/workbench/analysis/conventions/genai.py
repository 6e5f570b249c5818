"""OpenTelemetry's GenAI conventions, old and new, with what some agent frameworks add."""

from collections.abc import Iterator, Mapping
from typing import Any

from workbench.analysis.conventions.base import Convention, Exchange, Recorded
from workbench.analysis.conventions.message_events import (
    CHOICE,
    GATHERED,
    ROLES,
    scattered,
    with_prompt,
)
from workbench.calls.message_shapes import (
    decoded_blocks,
    is_message,
    plain_result,
    read_message,
    read_messages,
    read_parts,
    with_decoded_blocks,
)
from workbench.calls.messages import Message, TextPart, ToolResultPart
from workbench.values.lenient import as_dict, as_list, decoded, first

_DETAIL_EVENTS = {
    "gen_ai.client.inference.operation.details",
    "gen_ai.content.prompt",
    "gen_ai.content.completion",
}


def _exchange(span: Recorded) -> Exchange:
    if span.kind == "tool":
        return _tool_exchange(span)
    # The same attributes may stand on the span or on an event of it.
    details = [event.attributes for event in span.events if event.name in _DETAIL_EVENTS]

    def find(*keys: str) -> Any:
        found = (first(source, *keys) for source in (span.attributes, *details))
        return next((value for value in found if value is not None), None)

    asked = read_messages(find("gen_ai.input.messages", "gen_ai.prompt"), "user")
    answered = read_messages(find("gen_ai.output.messages", "gen_ai.completion"), "assistant")
    events = list(_message_events(span))
    asked = asked or [_event_message(name, body) for name, body in events if name != CHOICE]
    answered = answered or [_choice(body) for name, body in events if name == CHOICE]

    answered = answered or _bare_answer(span.attributes.get("gen_ai.output"))

    prompt = None
    if not asked and not answered:
        asked, answered = _agent_history(span.attributes)
        prompt = _last_prompt(asked)
    if instructions := read_parts(decoded_blocks(find("gen_ai.system_instructions"))):
        system = Message("system", instructions)
        asked = asked if system in asked[:1] else [system, *asked]
    return Exchange(
        first(span.attributes, "gen_ai.retrieval.query.text") or prompt,
        decoded(first(span.attributes, "final_result", "gen_ai.retrieval.documents")),
        asked,
        answered,
    )


def _bare_answer(output: Any) -> list[Message]:
    """any-agent's answer: text, or a list of tool calls."""
    if output is None:
        return []
    calls = [
        {"name": call["tool.name"], "arguments": call.get("tool.args")}
        for call in map(as_dict, as_list(decoded(output)))
        if "tool.name" in call
    ]
    return [read_message({"tool_calls": calls} if calls else {"content": output}, "assistant")]


def _tool_exchange(span: Recorded) -> Exchange:
    arguments = first(
        span.attributes, "gen_ai.tool.call.arguments", "tool_arguments", "gen_ai.tool.args"
    )
    result = first(span.attributes, "gen_ai.tool.call.result", "tool_response", "gen_ai.output")
    for name, body in _message_events(span):
        if name == CHOICE and result is None:
            result = plain_result(body.get("message"))
        elif name != CHOICE and arguments is None:
            arguments = body.get("content")
    return Exchange(decoded(arguments), decoded(result))


def _message_events(span: Recorded) -> Iterator[tuple[str, dict[str, Any]]]:
    """The one event per message of the older conventions, also when gathered in an attribute."""
    gathered = decoded(first(span.attributes, GATHERED, "events", "all_messages_events"))
    for event in with_prompt(span.events, scattered(gathered, 0)):
        if event.name == CHOICE or event.name in ROLES:
            body = event.attributes
            yield event.name, as_dict(decoded(body.get("gen_ai.event.content"))) or body


def _event_message(name: str, body: dict[str, Any]) -> Message:
    role, body = ROLES[name], with_decoded_blocks(body)
    message = read_message({"role": role} | body, role)
    if role == "tool" and not any(isinstance(part, ToolResultPart) for part in message.parts):
        return read_message({"role": role, "tool_call_id": body.get("id")} | body, role)
    return message


def _choice(body: dict[str, Any]) -> Message:
    content = body.get("message", body)
    message = decoded(content)
    fields = message if is_message(message) else {"content": decoded_blocks(content)}
    return read_message({"finish_reason": body.get("finish_reason")} | fields, "assistant")


def _agent_history(attributes: Mapping[str, Any]) -> tuple[list[Message], list[Message]]:
    """Pydantic AI's whole conversation, split where the agent begins to answer in this run."""
    messages = read_messages(attributes.get("pydantic_ai.all_messages"), "user")
    roles = [message.role for message in messages]
    split = len(roles) - roles[::-1].index("user") if "user" in roles else 0
    return messages[:split], messages[split:]


def _last_prompt(asked: list[Message]) -> str | None:
    parts = asked[-1].parts if asked else []
    return "\n".join(part.text for part in parts if isinstance(part, TextPart)) or None


GENAI = Convention(
    exchange=_exchange,
    content=(
        "gen_ai.input",
        "gen_ai.output",
        "gen_ai.prompt",
        "gen_ai.completion",
        "gen_ai.system_instructions",
        "gen_ai.retrieval.",
        "gen_ai.tool.",
        "tool_arguments",
        "tool_response",
        "final_result",
        "pydantic_ai.all_messages",
        "events",
        "all_messages_events",
        GATHERED,
    ),
    reads_events=True,
    kinds={
        "gen_ai.operation.name": {
            "call_llm": "llm",
            "chat": "llm",
            "embeddings": "llm",
            "generate_content": "llm",
            "text_completion": "llm",
            "execute_tool": "tool",
            "create_agent": "agent",
            "invoke_agent": "agent",
            "invoke_workflow": "agent",
            "retrieval": "retriever",
        }
    },
    kind_hints={
        "gen_ai.tool.name": "tool",
        "gen_ai.request.model": "llm",
        "gen_ai.response.model": "llm",
        "agent_name": "agent",
    },
    model=("gen_ai.response.model", "gen_ai.request.model"),
    provider=("gen_ai.provider.name", "gen_ai.system"),
    agent=("gen_ai.agent.name", "agent_name"),
    amounts={
        "input_tokens": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
        "output_tokens": ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
        "cache_read_tokens": (
            "gen_ai.usage.cache_read.input_tokens",
            "gen_ai.usage.cache_read_input_tokens",
            "gen_ai.usage.details.cache_read_tokens",
            "gen_ai.usage.cache_read_tokens",
            "gen_ai.usage.cached_tokens",
            "gen_ai.usage.cached_input_tokens",
            "gen_ai.usage.input_tokens.cached",
        ),
        "cache_write_tokens": (
            "gen_ai.usage.cache_write.input_tokens",
            "gen_ai.usage.cache_creation.input_tokens",
            "gen_ai.usage.cache_creation_input_tokens",
            "gen_ai.usage.cache_write_input_tokens",
            "gen_ai.usage.details.cache_write_tokens",
            "gen_ai.usage.cache_write_tokens",
            "gen_ai.usage.input_tokens.cache_write",
        ),
        "cache_write_1h_tokens": (
            "gen_ai.usage.details.cache_write_1h_tokens",
            "gen_ai.usage.details.ephemeral_1h_input_tokens",
        ),
        "input_audio_tokens": ("gen_ai.usage.details.input_audio_tokens",),
        "output_audio_tokens": ("gen_ai.usage.details.output_audio_tokens",),
    },
    service_tier=("openai.response.service_tier", "gen_ai.openai.response.service_tier"),
    outcomes=(
        "gen_ai.usage.",
        "gen_ai.aggregated_usage.",
        "gen_ai.response.",
        "gen_ai.output",
        "gen_ai.completion",
        "gen_ai.tool.call.result",
        "gen_ai.retrieval.documents",
        "final_result",
        "operation.cost",
        "pydantic_ai.all_messages",
        "tool_response",
    ),
    cost_usd=("operation.cost", "gen_ai.usage.cost"),
)
