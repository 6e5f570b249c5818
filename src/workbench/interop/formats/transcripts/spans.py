"""The spans of a transcript, in OpenTelemetry's GenAI conventions."""

from collections.abc import Mapping
from typing import Any

from workbench.calls.message_shapes import as_sent
from workbench.calls.messages import (
    MediaPart,
    Message,
    MessagePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolResultPart,
)
from workbench.calls.usage import UNKNOWN, USAGE_ATTRIBUTE, Usage
from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.plain import Fields
from workbench.interop.formats.scalars import read_integer
from workbench.values.lenient import first

INPUT_MESSAGES = "gen_ai.input.messages"
OUTPUT_MESSAGES = "gen_ai.output.messages"
INSTRUCTIONS = "gen_ai.system_instructions"
TOOL_DEFINITIONS = "gen_ai.tool.definitions"
RESULT = "gen_ai.tool.call.result"
AGENT = "gen_ai.agent.name"
SESSION = "session.id"
COST = "gen_ai.usage.cost"
OPERATION = "gen_ai.operation.name"
_MOST_TOKENS = 10**12


def agent_span(name: str) -> SpanDraft:
    return SpanDraft(name, {OPERATION: "invoke_agent", AGENT: name})


def model_span(model: str | None, provider: str | None) -> SpanDraft:
    attributes = {
        OPERATION: "chat",
        "gen_ai.response.model": model,
        "gen_ai.provider.name": provider,
        USAGE_ATTRIBUTE: UNKNOWN,
    }
    return SpanDraft(f"chat {model}" if model else "chat", attributes)


def tool_span(call: ToolCallPart) -> SpanDraft:
    attributes = {
        OPERATION: "execute_tool",
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.call.id": call.id,
        "gen_ai.tool.call.arguments": call.arguments,
    }
    return SpanDraft(call.name or "tool", attributes)


def meter(span: SpanDraft, usage: Usage | None, cost_usd: float = 0) -> None:
    """Replaces what was told of its tokens before."""
    if told := usage and usage.attributes():
        span.attributes = _unmetered(span) | told
    if cost_usd:
        span.attributes[COST] = cost_usd


def meter_instead(agent: SpanDraft, calls: list[SpanDraft], usage: Usage, cost_usd: float) -> None:
    """Gives the agent a total, which counts only if its calls tell no tokens."""
    meter(agent, usage, cost_usd)
    for span in calls:
        span.attributes = _unmetered(span)
    # For a price, where the file tells no cost.
    models = {span.attributes["gen_ai.response.model"] for span in calls}
    if len(models) == 1:
        agent.attributes["gen_ai.request.model"] = models.pop()


def _unmetered(span: SpanDraft) -> Fields:
    usage = "gen_ai.usage.", USAGE_ATTRIBUTE
    return {key: value for key, value in span.attributes.items() if not key.startswith(usage)}


def count(fields: Mapping[str, Any], *keys: str) -> int:
    """Of tokens. Zero if it is not given."""
    value = first(fields, *keys) or 0
    if isinstance(value, int | float | str) and 0 <= (number := read_integer(value)) < _MOST_TOKENS:
        return number
    raise ValueError(f"{value!r:.50} is not a count of tokens")


def own_attributes(prefix: str, fields: Mapping[str, Any], *keys: str) -> Fields:
    """A format's own fields, under its name."""
    return {f"{prefix}.{k}": fields[k] for k in keys if fields.get(k) not in (None, "", [], {})}


def written(message: Message) -> Fields:
    fields: Fields = {"role": message.role, "parts": written_parts(message.parts)}
    return fields | {"finish_reason": message.finish_reason} if message.finish_reason else fields


def written_parts(parts: list[MessagePart]) -> list[Fields]:
    """Without reasoning that is only there encrypted."""
    return [
        {key: value for key, value in _written(part).items() if value is not None}
        for part in parts
        if not isinstance(part, ThinkingPart) or part.text
    ]


def _written(part: MessagePart) -> Fields:
    match part:
        case TextPart(text):
            return {"type": "text", "content": text}
        case ThinkingPart(text):
            return {"type": "reasoning", "content": text}
        case ToolCallPart(name, arguments, call_id):
            return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}
        case ToolResultPart(result, name, call_id, is_error):
            told = {"response": as_sent(result), "is_error": is_error or None}
            return {"type": "tool_call_response", "id": call_id, "name": name, **told}
        case MediaPart(media_type, url, base64):
            kind = "blob" if base64 else "uri"
            return {"type": kind, "mime_type": media_type, "uri": url, "content": base64}
