"""OpenLLMetry (Traceloop). It names models and tokens as the GenAI conventions do."""

from workbench.analysis.conventions.base import Convention, Exchange, Recorded
from workbench.calls.message_shapes import read_messages
from workbench.values.lenient import decoded, nested


def _exchange(span: Recorded) -> Exchange:
    attributes = span.attributes
    # `gen_ai.prompt.name` shares the prefix, but is no message.
    numbered = "gen_ai.prompt.0.role" in attributes or "gen_ai.prompt.0.content" in attributes
    return Exchange(
        decoded(attributes.get("traceloop.entity.input")),
        decoded(attributes.get("traceloop.entity.output")),
        read_messages(nested(attributes, "gen_ai.prompt"), "user") if numbered else [],
        read_messages(nested(attributes, "gen_ai.completion"), "assistant"),
    )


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
