"""Google's Agent Development Kit, which adds the content to GenAI spans under its own names."""

from typing import Any

from workbench.analysis.conventions.base import Convention, Exchange, Recorded
from workbench.calls.message_shapes import read_messages
from workbench.values.lenient import as_dict, decoded


def _exchange(span: Recorded) -> Exchange:
    def value(name: str) -> Any:
        return decoded(span.attributes.get(f"gcp.vertex.agent.{name}"))

    request = as_dict(value("llm_request"))
    instructions = as_dict(request.get("config")).get("system_instruction")
    return Exchange(
        value("tool_call_args"),
        value("tool_response"),
        read_messages(instructions, "system") + read_messages(request.get("contents"), "user"),
        read_messages(as_dict(value("llm_response")).get("content"), "assistant"),
    )


GOOGLE_ADK = Convention(
    exchange=_exchange,
    content=("gcp.vertex.agent.",),
    outcomes=("gcp.vertex.agent.llm_response", "gcp.vertex.agent.tool_response"),
)
