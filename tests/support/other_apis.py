"""For the model server: each gives a whole response, and the events of the same as a stream."""

import base64
import json
import struct
import zlib

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100


def text_completion(body, pieces, _):
    head = {"id": "cmpl-1", "object": "text_completion", "created": 1, "model": body["model"]}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": 0}

    def saying(text):
        return {**head, "choices": [{"index": 0, "text": text, "finish_reason": "stop"}]}

    last = {**head, "choices": [], "usage": usage}
    return {**saying("".join(pieces)), "usage": usage}, [*map(saying, pieces), last, "[DONE]"]


def embeddings(body, *_):
    count = len(body["input"]) if isinstance(body["input"], list) else 1
    data = [{"object": "embedding", "index": n, "embedding": [1.0, 0.5]} for n in range(count)]
    usage = {"prompt_tokens": INPUT_TOKENS, "total_tokens": INPUT_TOKENS}
    return {"object": "list", "model": body["model"], "data": data, "usage": usage}, []


def gemini(_, pieces, call):
    def saying(parts, **more):
        candidate = {"content": {"role": "model", "parts": parts}, **more}
        return {"candidates": [candidate], "modelVersion": "gemini-2.5-flash"}

    counts = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS - 40}
    total = {"thoughtsTokenCount": 40, "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS}
    usage = {"usageMetadata": counts | total}
    calls = [{"functionCall": {"name": call[1], "args": call[2]}}] if call else []
    whole = saying(calls or [{"text": "".join(pieces)}], finishReason="STOP") | usage
    last = saying(calls or [{"text": pieces[-1]}], finishReason="STOP") | usage
    return whole, [*(saying([{"text": piece}]) for piece in pieces[:-1]), last]


def ollama(body, pieces, call):
    def saying(text, **more):
        return {"model": body["model"], "message": {"role": "assistant", "content": text, **more}}

    calls = {"tool_calls": [{"function": {"name": call[1], "arguments": call[2]}}]} if call else {}
    counts = {"prompt_eval_count": INPUT_TOKENS, "eval_count": OUTPUT_TOKENS}
    ending = {"done": True, "done_reason": "stop", **counts}
    events = [saying(piece) | {"done": False} for piece in pieces]
    return saying("".join(pieces), **calls) | ending, [*events, saying("", **calls) | ending]


def converse(_, pieces, call):
    block, at = {"text": "".join(pieces)}, {"contentBlockIndex": 0}
    middle = [{"contentBlockDelta": {**at, "delta": {"text": piece}}} for piece in pieces]
    if call:
        named = {"toolUseId": call[0], "name": call[1]}
        block = {"toolUse": {**named, "input": call[2]}}
        middle = [
            {"contentBlockStart": {**at, "start": {"toolUse": named}}},
            {"contentBlockDelta": {**at, "delta": {"toolUse": {"input": json.dumps(call[2])}}}},
        ]
    usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS}
    told = {"usage": {**usage, "totalTokens": sum(usage.values())}, "metrics": {"latencyMs": 1}}
    ending = {"stopReason": "tool_use" if call else "end_turn"}
    return {"output": {"message": {"role": "assistant", "content": [block]}}, **ending, **told}, [
        {"messageStart": {"role": "assistant"}},
        *middle,
        {"contentBlockStop": at},
        {"messageStop": ending},
        {"metadata": told},
    ]


def amazon_stream(path, events):
    if "/invoke" in path:
        encoded = (base64.b64encode(json.dumps(event).encode()).decode() for event in events)
        events = [{"chunk": {"bytes": each}} for each in encoded]
    frames = [amazon_frame(*each) for event in events for each in event.items()]
    return "application/vnd.amazon.eventstream", frames


def amazon_frame(kind, payload, message="event"):
    headers = b""
    for name, value in ((":message-type", message), (f":{message}-type", kind)):
        headers += bytes([len(name)]) + name.encode() + b"\x07"
        headers += len(value).to_bytes(2, "big") + value.encode()
    data = json.dumps(payload).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    frame += zlib.crc32(frame).to_bytes(4, "big") + headers + data
    return frame + zlib.crc32(frame).to_bytes(4, "big")
