"""Reads OpenAI's and Anthropic's requests and responses, for the span of an SDK call."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from workbench.calls.usage import Usage

Json = dict[str, Any]

PROMPT_FIELDS = ("input", "system", "instructions")
_FIRST_ERROR_STATUS = 400


def is_chat(body: Json) -> bool:
    return "messages" in body or ("input" in body and "encoding_format" not in body)


def prompt_in(body: Json) -> Any:
    asked = body.get("messages", body.get("input", body.get("prompt")))
    asked = [{"role": "user", "content": asked}] if isinstance(asked, str) else asked
    if isinstance(asked, list) and (system := body.get("system", body.get("instructions"))):
        return [{"role": "system", "content": system}, *asked]
    return asked


def response_attributes(response: Json, *, is_model: bool) -> Json:
    pieces = list(_pieces(response))
    attributes = {"http.response.status_code": response["status"]}
    if not is_model or not pieces:
        return {**attributes, "output": pieces[0] if pieces else None}
    if model := next((each["model"] for each in _wholes(pieces) if each.get("model")), None):
        attributes["gen_ai.response.model"] = model
    if cost := _reported(pieces).get("cost"):
        attributes["gen_ai.usage.cost"] = cost
    counts = (_usage(pieces) or Usage()).attributes()
    return {**attributes, **counts, "output": answer_of(response)}


def usage_in(response: Json) -> Usage | None:
    return _usage(list(_pieces(response)))


def refusal_in(response: Json) -> str | None:
    if response["status"] < _FIRST_ERROR_STATUS:
        return None
    return f"HTTP {response['status']}: {response.get('body', '')!s:.2000}"


def text_in(events: str | bytes) -> str:
    """What these lines of a stream add to the answer's text."""
    return "".join(map(_added_text, _pieces({"events": [events]})))


def _added_text(piece: Json) -> str:
    delta = (piece.get("choices") or [piece])[0].get("delta")
    if isinstance(delta, dict):
        delta = delta.get("content") or delta.get("text")
    elif piece.get("type") != "response.output_text.delta":
        return ""
    return delta if isinstance(delta, str) else ""


def answer_of(response: Json) -> Any:
    """The assistant's message, put together if it was streamed. Else the response as it is."""
    pieces = list(_pieces(response))
    whole = next((each for each in reversed(list(_wholes(pieces))) if each.get("output")), None)
    if whole:
        return {"role": "assistant", "content": list(_output_blocks(whole["output"]))}
    if "body" not in response:
        return _joined(pieces)
    if pieces and pieces[0].get("choices"):
        return pieces[0]["choices"][0].get("message", pieces[0])
    return pieces[0] if pieces else None


def _pieces(response: Json) -> Iterator[Json]:
    """The JSON of the body, or of each event."""
    events = "".join(text for text in response.get("events", ()) if isinstance(text, str))
    lines = (line[5:] for line in events.split("\n") if line.startswith("data:"))
    for text in [response["body"]] if "body" in response else lines:
        with suppress(ValueError):
            if isinstance(piece := json.loads(text), dict):
                yield piece


def _wholes(pieces: list[Json]) -> Iterator[Json]:
    """Some events wrap the response that they tell of."""
    for piece in pieces:
        inner = piece.get("response") or piece.get("message")
        yield inner if isinstance(inner, dict) else piece


def _reported(pieces: list[Json]) -> Json:
    counts = (item for whole in _wholes(pieces) for item in (whole.get("usage") or {}).items())
    return {name: count for name, count in counts if count}


def _usage(pieces: list[Json]) -> Usage | None:
    if not (usage := _reported(pieces)):
        return None
    read, written = (usage.get(f"cache_{kind}_input_tokens", 0) for kind in ("read", "creation"))
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details") or {}
    # Anthropic counts cached tokens beside the input, and OpenAI within it.
    sent = usage.get("prompt_tokens", usage.get("input_tokens", 0)) + read + written
    received = usage.get("completion_tokens", usage.get("output_tokens")) or 0
    return Usage(sent, received, read or details.get("cached_tokens") or 0, written)


def _output_blocks(output: list[Json]) -> Iterator[Json]:
    for item in output:
        if item.get("type") == "function_call":
            yield _tool_use(item.get("call_id"), item.get("name"), item.get("arguments"))
        for part in item.get("content") or ():
            yield {"type": "text", "text": part.get("text", "")}


def _joined(pieces: list[Json]) -> Json:
    texts: list[str] = []
    calls: dict[int, Json] = defaultdict(lambda: {"id": None, "name": None, "arguments": ""})
    for piece in pieces:
        delta = (piece.get("choices") or [piece])[0].get("delta")
        block = piece.get("content_block") or {}
        if block.get("type") == "tool_use":
            calls[piece["index"]].update(id=block.get("id"), name=block.get("name"))
        texts.append(_added_text(piece))
        if not isinstance(delta, dict):
            continue
        if "partial_json" in delta:
            calls[piece["index"]]["arguments"] += delta["partial_json"]
        for part in delta.get("tool_calls") or ():
            call, function = calls[part.get("index", 0)], part.get("function") or {}
            call.update(id=call["id"] or part.get("id"), name=call["name"] or function.get("name"))
            call["arguments"] += function.get("arguments") or ""
    blocks = [{"type": "text", "text": "".join(texts)}] if any(texts) else []
    blocks += [_tool_use(call["id"], call["name"], call["arguments"]) for call in calls.values()]
    return {"role": "assistant", "content": blocks}


def _tool_use(call_id: Any, name: Any, arguments: Any) -> Json:
    with suppress(TypeError, ValueError):
        arguments = json.loads(arguments)
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
