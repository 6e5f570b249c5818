"""The Vercel AI SDK. An outer span, such as `ai.generateText`, repeats the usage of its `.do…`."""

from typing import Any

from workbench.analysis.conventions.base import Convention, Exchange, Recorded
from workbench.analysis.conventions.calls import request_messages
from workbench.calls.message_shapes import read_message, read_messages
from workbench.journal.records import SpanKind
from workbench.values.lenient import as_list, decoded, first, unquoted

OPERATION = "ai.operationId"
_STEPS = {
    "generatetext": "dogenerate",
    "generateobject": "dogenerate",
    "streamtext": "dostream",
    "streamobject": "dostream",
    "embed": "doembed",
    "embedmany": "doembed",
}
_KINDS: dict[str, SpanKind] = {"ai.toolcall": "tool", "ai.rerank.dorerank": "retriever"}
for _outer, _inner in _STEPS.items():
    _KINDS[f"ai.{_outer}"] = "agent" if _outer.endswith("text") else "step"
    _KINDS[f"ai.{_outer}.{_inner}"] = "llm"


def _exchange(span: Recorded) -> Exchange:
    def value(*keys: str) -> Any:
        return first(span.attributes, *(f"ai.{key}" for key in keys))

    if span.kind == "tool":
        given = value("toolCall.args", "toolCall.input")
        return Exchange(
            decoded(given), decoded(unquoted(value("toolCall.result", "toolCall.output")))
        )
    if (embedded := value("values", "value")) is not None:
        return Exchange([unquoted(each) for each in as_list(decoded(embedded))])
    answer = {
        "content": value("response.text", "response.object", "result.text", "result.object"),
        "reasoning_content": value("response.reasoning"),
        "tool_calls": value("response.toolCalls", "result.toolCalls"),
    }
    reason = {"finish_reason": value("response.finishReason")}
    return Exchange(
        input_messages=read_messages(value("prompt.messages"), "user")
        or request_messages(decoded(value("prompt"))),
        output_messages=[read_message(answer | reason, "assistant")]
        if any(answer.values())
        else [],
    )


VERCEL = Convention(
    exchange=_exchange,
    content=("ai.prompt", "ai.response.", "ai.result.", "ai.toolCall.", "ai.value"),
    kinds={OPERATION: _KINDS},
    model=("ai.response.model", "ai.model.id"),
    provider=("ai.model.provider",),
    amounts={
        "input_tokens": ("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
        "output_tokens": ("ai.usage.outputTokens", "ai.usage.completionTokens"),
        "cache_read_tokens": (
            "ai.usage.inputTokenDetails.cacheReadTokens",
            "ai.usage.cachedInputTokens",
        ),
        "cache_write_tokens": ("ai.usage.inputTokenDetails.cacheWriteTokens",),
    },
    outcomes=("ai.usage.", "ai.response.", "ai.result.", "ai.toolCall.result", "ai.embedding"),
)
