"""MLflow. On a span that reaches OpenTelemetry, each of its values is JSON text."""

from typing import Any

from workbench.analysis.conventions.base import Convention, Exchange, Recorded
from workbench.calls.message_shapes import read_messages
from workbench.values.lenient import decoded, unquoted

SPAN_TYPE = "mlflow.spanType"
INPUTS = "mlflow.spanInputs"
OUTPUTS = "mlflow.spanOutputs"
MODEL = "mlflow.llm.model"
USAGE = "mlflow.chat.tokenUsage"
_COST = "mlflow.llm.cost"
_CONVERSATION = "mlflow.chat.messages"


def _exchange(span: Recorded) -> Exchange:
    def value(key: str) -> Any:
        return decoded(unquoted(span.attributes.get(key)))

    # MLflow 2 has the whole conversation in one form, with the answer last.
    messages = read_messages(value(_CONVERSATION), "user")
    split = -1 if messages and messages[-1].role == "assistant" else len(messages)
    return Exchange(value(INPUTS), value(OUTPUTS), messages[:split], messages[split:])


MLFLOW = Convention(
    exchange=_exchange,
    content=(INPUTS, OUTPUTS, _CONVERSATION),
    kinds={
        SPAN_TYPE: {
            "agent": "agent",
            "chat_model": "llm",
            "embedding": "llm",
            "llm": "llm",
            "tool": "tool",
            "reranker": "retriever",
            "retriever": "retriever",
            "chain": "step",
        }
    },
    model=(MODEL,),
    provider=("mlflow.llm.provider",),
    token_counts=(USAGE,),
    costs=(_COST,),
    outcomes=(OUTPUTS, USAGE, _COST, _CONVERSATION, "mlflow.trace."),
)
