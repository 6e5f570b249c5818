"""Anthropic's Messages API, also as Vertex AI serves it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from workbench.calls.usage import Usage
from workbench.integrations.wire.base import Json, WireFormat, dicts, extracted, merged
from workbench.values.lenient import as_dict, as_text, decoded, first_text

# Their tokens are not in those of the message.
_BILLED_APART = ("compaction", "advisor_message")


class Messages(WireFormat):
    api = "anthropic"
    system_fields = ("system",)

    def assemble(self, events: list[Json]) -> Json:
        message: Json = {"role": "assistant"}
        usage: Json = {}
        deltas: dict[str, list[Json]] = defaultdict(list)
        for event in events:
            kind, delta = event.get("type"), as_dict(event.get("delta"))
            if kind in ("message_start", "message_delta"):
                message |= (begun := as_dict(event.get("message"))) | delta
                told = as_dict(begun.get("usage") or event.get("usage"))
                usage |= {name: value for name, value in told.items() if value}
            elif kind == "content_block_start":
                deltas[as_text(event.get("index"))].append(as_dict(event.get("content_block")))
            elif kind == "content_block_delta":
                cited = {"citations": [delta["citation"]]} if "citation" in delta else delta
                deltas[as_text(event.get("index"))].append({**cited, "type": None})
        blocks = [merged(each) for each in deltas.values()]
        for block in blocks:
            if given := block.pop("partial_json", None):
                block["input"] = decoded(given)
        return {**message, "content": blocks, "usage": {"input_tokens": 0, **usage}}

    def reply(self, response: Json) -> Any:
        if "content" not in response:
            return response
        ending = response.get("stop_reason")
        return {"role": "assistant", "content": response["content"], "finish_reason": ending}

    def text_in(self, event: Json) -> Any:
        return as_dict(event.get("delta")).get("text")

    def is_last(self, event: Json) -> bool:
        return event.get("type") == "message_stop"

    def usage(self, response: Json, host: str, headers: Mapping[str, str]) -> Usage | None:
        parts = [extracted(response, host, self.api, self.flavor)]
        for each in dicts(as_dict(response.get("usage")).get("iterations")):
            if each.get("type") in _BILLED_APART:
                part = extracted({"usage": each}, host, self.api, self.flavor)
                parts.append(part and replace(part, model=first_text(each, "model")))
        known = [part for part in parts if part]
        return Usage.of_parts(known) if known else None


MESSAGES = Messages("(/v1)?/messages")

FORMATS = (
    MESSAGES,
    Messages("(/v1)?/messages/count_tokens", is_free=True),
    Messages("/models/count-tokens:rawPredict", is_free=True),
    Messages("/models/(?P<model>claude[^/:]+):(rawPredict|streamRawPredict)"),
)
