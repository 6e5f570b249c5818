"""Google's Gemini API, also on Vertex AI."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from workbench.calls.usage import Usage
from workbench.integrations.wire.base import Json, WireFormat, dicts, one_or_all
from workbench.values.lenient import as_dict, as_text, first_amount

_MODEL = r"/(models|tunedModels|endpoints)/(?P<model>[^/:]+)"


class GenerateContent(WireFormat):
    api = "google"
    prompt_fields: tuple[str, ...] = ("contents",)
    system_fields = ("systemInstruction", "system_instruction")

    def assemble(self, events: list[Json]) -> Json:
        response: Json = {}
        candidates: dict[str, Json] = defaultdict(dict)
        parts: dict[str, list[Json]] = defaultdict(list)
        for event in events:
            response |= event
            for candidate in dicts(event.get("candidates")):
                index = as_text(candidate.get("index") or 0)
                candidates[index] |= candidate
                parts[index] += _parts(candidate)
        whole = [
            {**each, "content": {"parts": _joined(parts[i])}} for i, each in candidates.items()
        ]
        return {**response, "candidates": whole}

    def reply(self, response: Json) -> Any:
        messages = [
            {"role": "assistant", "parts": _parts(each), "finish_reason": each.get("finishReason")}
            | {name: each[name] for name in ("groundingMetadata",) if name in each}
            for each in dicts(response.get("candidates"))
        ]
        return one_or_all(messages) or response

    def text_in(self, event: Json) -> Any:
        first = [each for each in dicts(event.get("candidates")) if not each.get("index")]
        parts = _parts(first[0]) if first else []
        return "".join(as_text(part.get("text")) for part in parts if not part.get("thought"))

    def is_last(self, event: Json) -> bool:
        return any(each.get("finishReason") for each in dicts(event.get("candidates")))


def _parts(candidate: Json) -> list[Json]:
    return dicts(as_dict(candidate.get("content")).get("parts"))


def _joined(parts: list[Json]) -> list[Json]:
    joined: list[Json] = []
    for (is_text, _), run in groupby(parts, lambda part: ("text" in part, part.get("thought"))):
        alike = list(run)
        text = "".join(as_text(part.get("text")) for part in alike)
        joined += [{**alike[0], "text": text}] if is_text else alike
    return joined


class Embeddings(WireFormat):
    api, operation = "google", "embeddings"
    prompt_fields = ("content", "requests", "instances")

    def usage(self, response: Json, host: str, headers: Mapping[str, str]) -> Usage | None:
        told = (as_dict(each.get("embeddings")) for each in dicts(response.get("predictions")))
        counts = (first_amount(as_dict(each.get("statistics")), ["token_count"]) for each in told)
        return (
            Usage(count) if (count := int(sum(counts))) else super().usage(response, host, headers)
        )


class Interactions(WireFormat):
    api, flavor = "google", "decisions"
    prompt_fields = ("input",)
    system_fields = ("system_instruction",)

    def assemble(self, events: list[Json]) -> Json:
        told = dicts([event.get("interaction") for event in events])
        text = "".join(as_text(self.text_in(event)) for event in events)
        return {"outputs": [{"type": "text", "text": text}], **(told[-1] if told else {})}

    def reply(self, response: Json) -> Any:
        steps = dicts(response.get("steps") or response.get("outputs"))
        blocks = [block for step in steps for block in dicts(step.get("content")) or [step]]
        return {"role": "assistant", "content": blocks, "finish_reason": response.get("status")}

    def text_in(self, event: Json) -> Any:
        return as_dict(event.get("delta")).get("text")

    def usage(self, response: Json, host: str, headers: Mapping[str, str]) -> Usage | None:
        def count(*kinds: str) -> int:
            told = as_dict(response.get("usage"))
            return sum(int(first_amount(told, [f"total_{kind}_tokens"])) for kind in kinds)

        usage = Usage(count("input", "tool_use"), count("output", "thought"), count("cached"))
        return usage if usage.input_tokens else None


FORMATS = (
    GenerateContent(f"{_MODEL}:generateContent"),
    GenerateContent(f"{_MODEL}:streamGenerateContent", always_streams=True),
    GenerateContent(f"{_MODEL}:countTokens", is_free=True, prompt_fields=()),
    Embeddings(f"{_MODEL}:(embedContent|batchEmbedContents)"),
    Embeddings(r"/models/(?P<model>[^/:]*embedding[^/:]*):predict"),
    Interactions(r"/v1\w*/interactions"),
)
