"""A loopback stand-in for the APIs of OpenAI, Anthropic, Gemini, Bedrock and Ollama.

It calls the first tool on offer once, then answers with the last thing it was told and the number
of the request. So no two answers are alike, and an equal one can only come from a recording.
"""

import contextlib
import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import other_apis
from tests.support.other_apis import INPUT_TOKENS, OUTPUT_TOKENS


class ModelServer:
    def __init__(self):
        self.requests = []
        """The body of each request so far."""
        self.failures = []
        """Statuses to answer the next requests with."""
        self.before_last_event = lambda: None
        """Called in the middle of each stream. If it returns True, the connection is cut there."""
        self.pieces = None
        """If set, the chunks that every answer in text is made of."""
        self.turns = []
        """If any, the next answers: each a text, or a tool's name and arguments."""
        self.replies = []
        """If any, the next responses: JSON, or a status, a type and chunks, or what makes one."""
        self.others = []
        """The method and path of each request that was no model's."""
        self.protocol = "HTTP/1.1"
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.environment = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_BASE": f"{self.url}/v1",
            "OPENAI_API_KEY": "for-the-loopback-server",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_URL": self.url,
            "ANTHROPIC_API_KEY": "for-the-loopback-server",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GOOGLE_API_KEY": "for-the-loopback-server",
            "OLLAMA_HOST": self.url,
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "loopback",
            "AWS_SECRET_ACCESS_KEY": "for-the-loopback-server",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "LANGSMITH_TRACING": "false",
            "LANGSMITH_TRACING_V2": "false",
            "PYDANTIC_AI_NO_VERSION_CHECK": "1",
        }
        """Sends the SDKs here, and switches off the frameworks' uploads."""

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server.model
        if server.replies:
            return self._send_reply(server.replies.pop(0))
        server.others.append((self.command, self.path))
        return self._send_json({"number": len(server.others)})

    def do_POST(self):
        server, self.protocol_version = self.server.model, self.server.model.protocol
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        speak = next((each for route, each in _ROUTES.items() if route in self.path), None)
        if speak is None:
            return self.do_GET()
        server.requests.append(body := json.loads(data))
        if server.replies:
            reply = server.replies.pop(0)
            return self._send_reply(reply(body) if callable(reply) else reply)
        if server.failures:
            key = self.headers.get("authorization") or self.headers.get("x-api-key")
            error = {"error": {"type": "api_error", "message": f"Refused for {key}"}}
            return self._send_json(error, server.failures.pop(0))
        number = len(server.requests)
        pieces, call = _turn(server.turns.pop(0), number) if server.turns else _reply(body, number)
        whole, events = speak(body, pieces and (server.pieces or pieces), call)
        if not (body.get("stream", speak is other_apis.ollama) or "stream" in self.path.lower()):
            return self._send_json(whole)
        if "/model/" in self.path:
            return self._send_chunks(*other_apis.amazon_stream(self.path, events))
        if speak is other_apis.ollama:
            return self._send_chunks("application/x-ndjson", [f"{json.dumps(e)}\n" for e in events])
        return self._send_chunks("text/event-stream", [server_sent(event) for event in events])

    do_PUT = do_DELETE = do_POST

    def _send_reply(self, reply):
        if isinstance(reply, tuple):
            return self._send_chunks(*reply[1:], status=reply[0])
        return self._send_json(reply)

    def _send_head(self, status, **headers):
        self.send_response(status)
        for name, value in {**headers, "connection": "close", "retry_after_ms": 1}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def _send_json(self, value, status=200):
        data, coding = json.dumps(value).encode(), {}
        if "gzip" in self.headers.get("accept-encoding", ""):
            data, coding = gzip.compress(data), {"content_encoding": "gzip"}
        self._send_head(status, content_type="application/json", content_length=len(data), **coding)
        self.wfile.write(data)

    def _send_chunks(self, content_type, chunks, status=200):
        framing = {"transfer_encoding": "chunked"} if self.protocol_version == "HTTP/1.1" else {}
        self._send_head(status, content_type=content_type, **framing)
        with contextlib.suppress(ConnectionError):
            for index, chunk in enumerate(chunks):
                if index == len(chunks) - 1 and self.server.model.before_last_event():
                    return
                data = chunk.encode() if isinstance(chunk, str) else chunk
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data) if framing else data)
            self.wfile.write(b"0\r\n\r\n" if framing else b"")


def server_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n"


def _turn(turn, number):
    if isinstance(turn, str):
        return [turn[: len(turn) // 2], turn[len(turn) // 2 :]], None
    return [], (f"call_{number}_x", *turn)


def _reply(body, number):
    """The pieces of a text, or a tool call's id, name and arguments."""
    asked = body.get("messages") or body.get("contents") or body.get("input") or body["prompt"]
    last = {"role": "user", "content": asked} if isinstance(asked, str) else asked[-1]
    if last.get("type") == "function_call_output":
        last = {"role": "tool", "content": last["output"]}
    content = last.get("content") or last["parts"]
    block = content[-1] if isinstance(content, list) else {"text": content}
    if body.get("tools") and last["role"] != "tool" and block.get("type") != "tool_result":
        tool = body["tools"][0].get("function", body["tools"][0])
        schema = tool.get("parameters") or tool["input_schema"]
        arguments = dict.fromkeys(schema.get("properties", ()), block["text"])
        return [], (f"call_{number}_x", tool["name"], arguments)
    heard = block.get("text") or block.get("content")
    heard = heard if isinstance(heard, str) else heard[0]["text"]
    return [f"Answer {number}", f" to {heard}"], None


def _openai(body, pieces, call):
    head = {"id": "chatcmpl-1", "created": 1, "model": body["model"]}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    message = {"role": "assistant", "content": "".join(pieces) or None}
    deltas = [{"role": "assistant", "content": piece} for piece in pieces]
    if call:
        function = {"name": call[1], "arguments": json.dumps(call[2])}
        message["tool_calls"] = [
            {"index": 0, "id": call[0], "type": "function", "function": function}
        ]
        deltas = [message]
    ending = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    chunk = {**head, "object": "chat.completion.chunk"}
    events = [{**chunk, "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    events.append({**chunk, "choices": [{**ending, "delta": {}}]})
    if body.get("stream_options", {}).get("include_usage"):
        events.append({**chunk, "choices": [], "usage": usage})
    whole = {**head, "object": "chat.completion", "choices": [{**ending, "message": message}]}
    return {**whole, "usage": usage}, [*events, "[DONE]"]


def _responses(body, pieces, call):
    text = {"type": "output_text", "text": "".join(pieces), "annotations": []}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}
    empty = {**item, "content": []}
    at = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    middle = [
        {"type": "response.content_part.added", **at, "part": {**text, "text": ""}},
        *({"type": "response.output_text.delta", **at, "delta": piece} for piece in pieces),
        {"type": "response.output_text.done", **at, "text": text["text"]},
    ]
    if call:
        item = {"type": "function_call", "id": "fc_1", "call_id": call[0], "name": call[1]}
        item["arguments"] = json.dumps(call[2])
        empty = {**item, "arguments": ""}
        delta = {"item_id": "fc_1", "output_index": 0, "delta": item["arguments"]}
        middle = [{"type": "response.function_call_arguments.delta", **delta}]
    item = {**item, "status": "completed"}
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": body["model"]}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    whole = {**head, "status": "completed", "output": [item], "usage": usage}
    events = [
        {"type": "response.created", "response": {**head, "status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": empty},
        *middle,
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return whole, [{**event, "sequence_number": n} for n, event in enumerate(events)]


def _anthropic(body, pieces, call):
    block = {"type": "text", "text": "".join(pieces)}
    empty = {**block, "text": ""}
    deltas = [{"type": "text_delta", "text": piece} for piece in pieces]
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": call[2]}
        empty = {**block, "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(call[2])}]
    ending = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    head = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": body.get("model", "claude"),
    }
    begun = {**head, "content": [], "usage": {**usage, "output_tokens": 1}}
    return {**head, **ending, "content": [block], "usage": usage}, [
        {"type": "message_start", "message": begun},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


_ROUTES = {
    "/chat/completions": _openai,
    "/v1/completions": other_apis.text_completion,
    "/responses": _responses,
    "/v1/messages": _anthropic,
    "/invoke": _anthropic,
    "/converse": other_apis.converse,
    "enerateContent": other_apis.gemini,
    "/api/chat": other_apis.ollama,
    "/embeddings": other_apis.embeddings,
}
