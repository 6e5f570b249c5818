"""OpenAI's APIs, and all that imitate them."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from workbench.calls.usage import Usage
from workbench.integrations.wire.base import (
    Json,
    WireFormat,
    dicts,
    extracted,
    merged,
    one_or_all,
)
from workbench.values.lenient import as_dict, as_text, decoded, first_amount, first_text

DONE: Json = {"done": True}
"""Stands for the event `[DONE]`."""

_AZURE = r"(/deployments/(?P<model>[^/]+))?"
_ENDINGS = ("response.completed", "response.failed", "response.incomplete")


class Completions(WireFormat):
    api, flavor = "openai", "chat"

    def assemble(self, events: list[Json]) -> Json:
        # Groq reports a stream's usage under a name of its own.
        usages = (as_dict(event.get("x_groq") or event).get("usage") for event in events[::-1])
        numbered = [
            {**event, "choices": [{"index": 0, **each} for each in dicts(event.get("choices"))]}
            for event in events
        ]
        return {**merged(numbered), "usage": next(filter(None, usages), None)}

    def reply(self, response: Json) -> Any:
        messages = []
        for choice in dicts(response.get("choices")):
            message = as_dict(choice.get("message") or choice.get("delta"))
            ending = {"finish_reason": choice.get("finish_reason")}
            messages.append(
                {"role": "assistant", "content": choice.get("text"), **message, **ending}
            )
        return one_or_all(messages) or response

    def text_in(self, event: Json) -> Any:
        for choice in dicts(event.get("choices")):
            if not choice.get("index"):
                return as_dict(choice.get("delta")).get("content") or choice.get("text")
        return None

    def is_last(self, event: Json) -> bool:
        return event is DONE

    def usage(self, response: Json, host: str, headers: Mapping[str, str]) -> Usage | None:
        """Some servers tell tokens only in the total, or as Anthropic names them."""
        if not (usage := super().usage(response, host, headers)):
            return None
        total, read, written = (
            int(first_amount(as_dict(response.get("usage")), [f"{name}_tokens"]))
            for name in ("total", "cache_read_input", "cache_creation_input")
        )
        read, written = usage.cache_read_tokens or read, usage.cache_write_tokens or written
        sent = usage.input_tokens
        if read + written > sent or total == sent + usage.output_tokens + read + written:
            sent += read + written
        received = max(usage.output_tokens, total - sent)
        cached = {"cache_read_tokens": read, "cache_write_tokens": written}
        return replace(usage, input_tokens=sent, output_tokens=received, **cached)


class Responses(WireFormat):
    api, flavor = "openai", "responses"
    prompt_fields: tuple[str, ...] = ("input", "prompt", "previous_response_id", "conversation")
    system_fields = ("instructions",)

    def fits(self, body: Any, model: str | None) -> bool:
        stored = first_text(as_dict(as_dict(body).get("prompt")), "id")
        return super().fits(body, model or stored)

    def prompt(self, body: Json) -> Any:
        return super().prompt({"input": [], **body})

    def assemble(self, events: list[Json]) -> Json:
        told = [each["response"] for each in events if isinstance(each.get("response"), dict)]
        if told and told[-1].get("output"):
            return dict(told[-1])
        done = [each for each in events if each.get("type") == "response.output_item.done"]
        output = dicts([each.get("item") for each in done])
        if not any(item.get("type") == "message" for item in output):
            text = "".join(as_text(self.text_in(event)) for event in events)
            output += [{"type": "text", "text": text}] if text else []
        return {**(told[-1] if told else {}), "output": output}

    def reply(self, response: Json) -> Any:
        blocks: list[Json] = []
        for item in dicts(response.get("output")):
            if item.get("type") == "function_call":
                named = {"id": item.get("call_id"), "name": item.get("name")}
                blocks.append(
                    {"type": "tool_use", **named, "input": decoded(item.get("arguments"))}
                )
            elif item.get("type") == "message":
                blocks += map(_as_text_block, dicts(item.get("content")))
            else:
                blocks.append(item)
        cut = first_text(as_dict(response.get("incomplete_details")), "reason")
        ending = cut or response.get("status")
        return {"role": "assistant", "content": blocks, "finish_reason": ending}

    def text_in(self, event: Json) -> Any:
        return event.get("delta") if event.get("type") == "response.output_text.delta" else None

    def is_last(self, event: Json) -> bool:
        return event is DONE or event.get("type") in _ENDINGS

    def usage(self, response: Json, host: str, headers: Mapping[str, str]) -> Usage | None:
        usage, output = super().usage(response, host, headers), dicts(response.get("output"))
        searches = sum(item.get("type") == "web_search_call" for item in output)
        if not (usage and searches):
            return usage
        return replace(usage, details={"web_searches": float(searches), **usage.details})

    def error_in(self, response: Json) -> str | None:
        is_error = response.get("type") == "error" and "error" not in response
        return super().error_in({"error": response} if is_error else response)


def _as_text_block(part: Json) -> Json:
    if part.get("type") != "output_text":
        return part
    return {name: part[name] for name in ("text", "annotations") if part.get(name)} | {
        "type": "text"
    }


class Retrieval(Responses):
    """Asks after a response, such as one that is being made in the background."""

    operation, is_free = None, True

    def fits(self, body: Any, model: str | None) -> bool:
        return True


class Embeddings(WireFormat):
    api, flavor, operation = "openai", "embeddings", "embeddings"
    prompt_fields: tuple[str, ...] = ("input",)

    def usage(self, response: Json, host: str, headers: Mapping[str, str]) -> Usage | None:
        usage = as_dict(response.get("usage"))
        told = {"usage": {"prompt_tokens": usage.get("total_tokens"), **usage}}
        return extracted(told, host, self.api, self.flavor)


class Media(WireFormat):
    api, flavor, operation = "openai", "images", None
    prompt_fields: tuple[str, ...] = ("prompt", "input", "query", "sha256")
    takes_forms = True

    def assemble(self, events: list[Json]) -> Json:
        return next((each for each in reversed(events) if each is not DONE), {})


FORMATS = (
    Completions(f"{_AZURE}/chat/completions", needs_model=False),
    Completions(f"{_AZURE}/completions", operation="text_completion", prompt_fields=("prompt",)),
    Responses("/responses(/compact)?"),
    Responses("/responses/input_tokens", is_free=True),
    Retrieval(r"/responses/resp_[\w-]+", method="GET"),
    Retrieval(r"/responses/resp_[\w-]+/cancel"),
    Embeddings(f"{_AZURE}/embeddings"),
    Media(f"{_AZURE}/images/(generations|edits|variations)"),
    Media(f"{_AZURE}/(audio/(speech|transcriptions|translations)|rerank)"),
    Media("/v1/moderations", is_free=True, needs_model=False),
)
