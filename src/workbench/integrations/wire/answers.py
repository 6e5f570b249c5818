"""A model's response that says a given text, for a call that a person answers."""

import json
from typing import Any

from workbench.integrations.wire import anthropic, bedrock, gemini, ollama, openai
from workbench.integrations.wire.base import Json, WireFormat

_Made = tuple[Json, list[Json]]
"""Whole, and as the events of a stream."""

_ID = "workbench"


def saying(wire: WireFormat, text: str, model: str) -> _Made | None:
    if wire.operation not in ("chat", "text_completion") or wire.is_free:
        return None
    match wire:
        case openai.Completions():
            return _completion(text, model, is_chat=wire.operation == "chat")
        case openai.Responses():
            return _response(text, model)
        case anthropic.Messages():
            return _message(text, model)
        case bedrock.InvokeModel() if "claude" in model:
            whole, events = _message(text, model)
            return whole, [{"chunk": each} for each in events]
        case bedrock.Converse() if not isinstance(wire, bedrock.InvokeModel):
            return _converse(text)
        case gemini.GenerateContent():
            said = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}
            counts = dict.fromkeys(
                ("promptTokenCount", "candidatesTokenCount", "totalTokenCount"), 0
            )
            whole = {"candidates": [said], "modelVersion": model, "usageMetadata": counts}
            return whole, [whole]
        case ollama.Chat():
            chat = {"message": {"role": "assistant", "content": text}}
            whole = {"model": model, "done": True, "done_reason": "stop"}
            whole |= chat if wire.operation == "chat" else {"response": text}
            return whole, [whole]
    return None


def stream_of(wire: WireFormat, events: list[Json]) -> tuple[str, list[str]]:
    """Its content type, and its items as they are stored."""
    if isinstance(wire, ollama.Chat):
        return "application/x-ndjson", [f"{json.dumps(each)}\n" for each in events]
    items = []
    for each in events:
        name = f"event: {each['type']}\n" if "type" in each else ""
        items.append(f"{name}data: {'[DONE]' if each is openai.DONE else json.dumps(each)}\n\n")
    is_amazons = isinstance(wire, bedrock.Converse)
    return "application/vnd.amazon.eventstream" if is_amazons else "text/event-stream", items


def _completion(text: str, model: str, *, is_chat: bool) -> _Made:
    usage = dict.fromkeys(("prompt_tokens", "completion_tokens", "total_tokens"), 0)
    head = {"id": _ID, "created": 0, "model": model}
    said, ending = {"role": "assistant", "content": text}, {"index": 0, "finish_reason": "stop"}
    if not is_chat:
        whole = {**head, "object": "text_completion", "choices": [{**ending, "text": text}]}
        return {**whole, "usage": usage}, [whole, openai.DONE]
    chunk = {**head, "object": "chat.completion.chunk"}
    events: list[Json] = [
        {**chunk, "choices": [{"index": 0, "delta": said}]},
        {**chunk, "choices": [{**ending, "delta": {}}], "usage": usage},
    ]
    whole = {**head, "object": "chat.completion", "choices": [{**ending, "message": said}]}
    return {**whole, "usage": usage}, [*events, openai.DONE]


def _response(text: str, model: str) -> _Made:
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "id": f"msg_{_ID}", "role": "assistant", "status": "completed"}
    usage: Json = dict.fromkeys(("input_tokens", "output_tokens", "total_tokens"), 0)
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    head: Json = {"id": f"resp_{_ID}", "object": "response", "created_at": 0, "model": model}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    whole = {**head, "status": "completed", "output": [{**item, "content": [part]}], "usage": usage}
    place: Json = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    steps: dict[str, Any] = {
        "created": {"response": {**head, "status": "in_progress", "output": []}},
        "output_item.added": {"output_index": 0, "item": {**item, "content": []}},
        "content_part.added": {**place, "part": {**part, "text": ""}},
        "output_text.delta": {**place, "delta": text, "logprobs": []},
        "output_text.done": {**place, "text": text, "logprobs": []},
        "content_part.done": {**place, "part": part},
        "output_item.done": {"output_index": 0, "item": whole["output"][0]},
        "completed": {"response": whole},
    }
    numbered = enumerate(steps.items())
    return whole, [{"type": f"response.{k}", "sequence_number": n, **v} for n, (k, v) in numbered]


def _message(text: str, model: str) -> _Made:
    head: Json = {"id": f"msg_{_ID}", "type": "message", "role": "assistant", "model": model}
    head["usage"] = {"input_tokens": 0, "output_tokens": 0}
    ending = {"stop_reason": "end_turn", "stop_sequence": None}
    return {**head, **ending, "content": [{"type": "text", "text": text}]}, [
        {"type": "message_start", "message": {**head, "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 0}},
        {"type": "message_stop"},
    ]


def _converse(text: str) -> _Made:
    usage = dict.fromkeys(("inputTokens", "outputTokens", "totalTokens"), 0)
    told, ending = {"usage": usage, "metrics": {"latencyMs": 0}}, {"stopReason": "end_turn"}
    message = {"role": "assistant", "content": [{"text": text}]}
    return {"output": {"message": message}, **ending, **told}, [
        {"messageStart": {"role": "assistant"}},
        {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": text}}},
        {"contentBlockStop": {"contentBlockIndex": 0}},
        {"messageStop": ending},
        {"metadata": told},
    ]
