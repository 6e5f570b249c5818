"""Langfuse, under the names that its SDK gives to a span's attributes."""

from typing import Any

from workbench.analysis.conventions.base import Convention, Exchange, Recorded
from workbench.analysis.conventions.calls import reply_messages, request_messages
from workbench.calls.message_shapes import is_message
from workbench.values.lenient import decoded, first, unquoted

OBSERVATION = "langfuse.observation."
MODEL = f"{OBSERVATION}model.name"
USAGE = f"{OBSERVATION}usage_details"
COST = f"{OBSERVATION}cost_details"


def _exchange(span: Recorded) -> Exchange:
    given, returned = (
        decoded(unquoted(first(span.attributes, OBSERVATION + side, f"langfuse.trace.{side}")))
        for side in ("input", "output")
    )
    if span.kind == "agent" and _is_conversation(given) and _is_conversation(returned):
        return Exchange(given, returned, request_messages(given), reply_messages(returned))
    return Exchange(given, returned)


def _is_conversation(value: Any) -> bool:
    return isinstance(value, list) and all(map(is_message, value))


LANGFUSE = Convention(
    exchange=_exchange,
    content=("langfuse.",),
    kinds={
        f"{OBSERVATION}type": {
            "agent": "agent",
            "embedding": "llm",
            "generation": "llm",
            "tool": "tool",
            "retriever": "retriever",
            "chain": "step",
        }
    },
    model=(MODEL,),
    token_counts=(USAGE,),
    costs=(COST,),
    outcomes=(f"{OBSERVATION}output", USAGE, COST, "langfuse.trace.output"),
)
