"""Ollama's own API."""

from collections.abc import Mapping
from typing import Any

from workbench.calls.usage import Usage
from workbench.integrations.wire.base import Json, WireFormat
from workbench.values.lenient import as_dict, first_amount


class Chat(WireFormat):
    api = "ollama"
    system_fields = ("system",)

    def reply(self, response: Json) -> Any:
        if self.operation == "embeddings":
            return response
        told = {"content": response.get("response"), "thinking": response.get("thinking")}
        message = as_dict(response.get("message")) or {"role": "assistant", **told}
        return {**message, "finish_reason": response.get("done_reason")}

    def text_in(self, event: Json) -> Any:
        return as_dict(event.get("message")).get("content") or event.get("response")

    def is_last(self, event: Json) -> bool:
        return event.get("done") is True

    def usage(self, response: Json, host: str, headers: Mapping[str, str]) -> Usage | None:
        sent = int(first_amount(response, ["prompt_eval_count"]))
        received = int(first_amount(response, ["eval_count"]))
        return Usage(sent, received) if sent or received else None


FORMATS = (
    Chat("/api/chat", streams_by_default=True),
    Chat(
        "/api/generate",
        operation="text_completion",
        prompt_fields=("prompt",),
        streams_by_default=True,
    ),
    Chat("/api/embed", operation="embeddings", prompt_fields=("input",)),
    Chat("/api/embeddings", operation="embeddings", prompt_fields=("prompt", "input")),
)
