"""Amazon Bedrock: Converse, and InvokeModel, whose bodies are each model's own."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from workbench.calls.usage import Usage
from workbench.integrations.wire.anthropic import MESSAGES
from workbench.integrations.wire.base import Json, WireFormat, dicts, merged
from workbench.values.lenient import as_dict, as_text, decoded, first_amount, first_text

COUNT_HEADERS = ("x-amzn-bedrock-input-token-count", "x-amzn-bedrock-output-token-count")

_MODEL = "/model/(?P<model>.+)"
_METRICS = "amazon-bedrock-invocationMetrics"


class Converse(WireFormat):
    api = "aws"
    prompt_fields: tuple[str, ...] = ("messages", "promptVariables")
    system_fields = ("system",)

    def assemble(self, events: list[Json]) -> Json:
        response: Json = {}
        deltas: dict[str, list[Json]] = defaultdict(list)
        for event in events:
            response |= as_dict(event.get("messageStop")) | as_dict(event.get("metadata"))
            if block := as_dict(event.get("contentBlockStart") or event.get("contentBlockDelta")):
                index = as_text(block.get("contentBlockIndex"))
                deltas[index].append(as_dict(block.get("start") or block.get("delta")))
        blocks = [merged(each) for each in deltas.values()]
        for block in blocks:
            if call := as_dict(block.get("toolUse")):
                block["toolUse"] = {**call, "input": decoded(call.get("input") or "{}")}
            if thought := block.get("reasoningContent"):
                block["reasoningContent"] = {"reasoningText": thought}
        return {**response, "output": {"message": {"role": "assistant", "content": blocks}}}

    def reply(self, response: Json) -> Any:
        message = as_dict(as_dict(response.get("output")).get("message"))
        return {**message, "finish_reason": response.get("stopReason")} if message else response

    def text_in(self, event: Json) -> Any:
        return as_dict(as_dict(event.get("contentBlockDelta")).get("delta")).get("text")

    def is_last(self, event: Json) -> bool:
        return "metadata" in event

    def error_in(self, response: Json) -> str | None:
        for name, fault in response.items():
            if name.endswith("Exception"):
                return f"{name}: {first_text(as_dict(fault), 'message', 'Message')}"
        return None


class InvokeModel(Converse):
    prompt_fields = ("messages", "prompt", "inputText", "texts", "textToImageParams")

    def assemble(self, events: list[Json]) -> Json:
        chunks = dicts([event.get("chunk") for event in events])
        kind = chunks[0] if chunks else {}
        assemble = MESSAGES.assemble if "message" in kind else merged
        whole = super().assemble(chunks) if "messageStart" in kind else assemble(chunks)
        return {**whole, _METRICS: chunks[-1].get(_METRICS) if chunks else None}

    def reply(self, response: Json) -> Any:
        return MESSAGES.reply(response) if "content" in response else super().reply(response)

    def model_in(self, response: Json) -> str | None:
        """Its maker's name for it is not the one that Amazon prices."""
        return None

    def text_in(self, event: Json) -> Any:
        chunk = as_dict(event.get("chunk"))
        own = first_text(chunk, "generation", "outputText")
        return own or MESSAGES.text_in(chunk) or super().text_in(chunk)

    def is_last(self, event: Json) -> bool:
        return _METRICS in as_dict(event.get("chunk"))

    def usage(self, response: Json, host: str, headers: Mapping[str, str]) -> Usage | None:
        if usage := MESSAGES.usage(response, host, headers) or super().usage(
            response, host, headers
        ):
            return usage
        told = {**headers, **as_dict(response.get(_METRICS))}
        names = zip(("inputTokenCount", "outputTokenCount"), COUNT_HEADERS, strict=True)
        sent, received = (int(first_amount(told, each)) for each in names)
        return Usage(sent, received) if sent or received else None


FORMATS = (
    Converse(f"{_MODEL}/converse(-stream)?"),
    Converse(f"{_MODEL}/count-tokens", is_free=True, prompt_fields=("input",)),
    InvokeModel(f"{_MODEL}/invoke(-with-response-stream)?"),
)
