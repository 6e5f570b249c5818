"""OpenLLMetry (Traceloop). It names models and tokens as the GenAI conventions do."""

from workbench.analysis.conventions.base import Convention, Exchange, Recorded
from workbench.calls.message_shapes import read_message, with_decoded_blocks
from workbench.calls.messages import Message
from workbench.values.lenient import as_list, decoded, nested


def _exchange(span: Recorded) -> Exchange:
    attributes = span.attributes
    # `gen_ai.prompt.name` shares the prefix, but is no message.
    numbered = "gen_ai.prompt.0.role" in attributes or "gen_ai.prompt.0.content" in attributes
    return Exchange(
        decoded(attributes.get("traceloop.entity.input")),
        decoded(attributes.get("traceloop.entity.output")),
        _messages(span, "gen_ai.prompt", "user") if numbered else [],
        _messages(span, "gen_ai.completion", "assistant"),
    )


def _messages(span: Recorded, prefix: str, role: str) -> list[Message]:
    messages = as_list(nested(span.attributes, prefix))
    return [read_message(with_decoded_blocks(each), role) for each in messages]


OPENLLMETRY = Convention(
    exchange=_exchange,
    content=("traceloop.entity.", "gen_ai.prompt", "gen_ai.completion"),
    outcomes=("llm.usage.", "traceloop.entity.output"),
    kinds={
        "traceloop.span.kind": {
            "agent": "agent",
            "tool": "tool",
            "workflow": "step",
            "task": "step",
        },
        "llm.request.type": {
            "chat": "llm",
            "completion": "llm",
            "embedding": "llm",
            "rerank": "retriever",
        },
    },
)
