"""One HTTP request of an SDK, as a `Call`.

A result is `{"status", "headers", "body"}`. Server-sent events are the call's items instead of a
body. Of the request no header is kept, and of the response only a few.
"""

import json
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from typing import Any

from workbench.calls.call import Attributes
from workbench.calls.kinds import ChatCall
from workbench.calls.recording import RecordingContext, instrumented, notebook_recording
from workbench.calls.usage import Usage
from workbench.integrations.sdks import wire
from workbench.journal.records import EffectKind
from workbench.values.canonical import canonical
from workbench.values.redaction import REDACTED
from workbench.values.secrets.names import looks_like_secret

_KEPT_HEADERS = ("content-type", "request-id", "x-request-id", "x-should-retry", "location")
_KEY_HEADERS = ("authorization", "x-api-key", "api-key")
_MODEL_ROUTES = ("/completions", "/responses", "/messages", "/embeddings", "/count_tokens")
_CREDENTIAL_FIELDS = frozenset({"authorization_token", "authorization", "headers"})


class HttpCall(ChatCall):
    """Its `arguments` are the body."""

    kind: EffectKind = "http"
    may_stream = True

    def __init__(self, sdk: str, client: Any, request: Any) -> None:
        super().__init__("", None, provider=sdk)
        # Without the host, so that a run can be replayed where the server has another address.
        self._path = "/" + request.url.path.removeprefix(client.base_url.path).lstrip("/")
        self.name, self._request = f"{request.method} {self._path}", request
        # Unless asked for, no upload, download or sound is held up by being read.
        is_json = "json" in request.headers.get("content-type", "")
        self.is_incidental = not (is_json and self._path.endswith(_MODEL_ROUTES))
        self.span_kind = "tool" if self.is_incidental else "llm"
        self.head: dict[str, Any] | None = None
        self._events: list[str | bytes] = []

    @cached_property
    def recording(self) -> RecordingContext | None:
        session = self.session
        if session and session.http:
            return session.recording
        found = session.recording if session else notebook_recording()
        is_wanted = found and not self.is_incidental and found.journal in instrumented.addressed()
        return found if is_wanted else None

    def read_body(self) -> None:
        keys = (self._request.headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS)
        redacts = self.recording is None or self.recording.journal.redactor.enabled
        self._keys = [key.encode() for key in keys if redacts and looks_like_secret(key)]
        self.arguments = body = self._body()
        model = body.get("model") if isinstance(body, dict) else None
        if isinstance(model, str) and not self._path.endswith("_tokens"):
            self.model, self.span_kind = model, "llm"
            self.title = f"chat {model}" if wire.is_chat(body) else None
        else:
            self.span_kind, self.operation, self.is_always_traced = "tool", None, False

    def _body(self) -> Any:
        data = self._without_keys(self._request.content)
        kind, _, boundary = self._request.headers.get("content-type", "").partition("boundary=")
        if "json" in kind and data:
            with suppress(ValueError):
                return json.loads(data, object_hook=_without_credentials)
        steady = data.replace(boundary.encode(), b"") if boundary else data
        return {"sha256": sha256(steady).hexdigest()} if data else None

    def _without_keys(self, data: bytes) -> bytes:
        for key in self._keys:
            data = data.replace(key, REDACTED.encode())
        return data

    def stored(self, data: bytes) -> str | bytes:
        data = self._without_keys(data)
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data

    def note_head(self, response: Any) -> dict[str, Any]:
        headers = {n: response.headers[n] for n in _KEPT_HEADERS if n in response.headers}
        self.head = {"status": response.status_code, "headers": headers}
        return self.head

    def key(self) -> Any:
        query = [
            pair for pair in self._request.url.params.multi_items() if "key" not in pair[0].lower()
        ]
        where = {"sdk": self.provider, "method": self._request.method, "path": self._path}
        return canonical({**where, "query": sorted(query), "body": self.arguments})

    def prompt(self) -> Any:
        return wire.prompt_in(self.arguments)

    def describe(self) -> Attributes:
        if self.span_kind != "llm":
            return {"input": self.arguments}
        rest = {k: v for k, v in self.arguments.items() if k not in wire.PROMPT_FIELDS}
        described = {**super().describe(), "input": {**rest, "messages": self.prompt()}}
        return described if self.title else {**described, "gen_ai.operation.name": None}

    def describe_result(self, result: Any) -> Attributes:
        return wire.response_attributes(self._whole(result), is_model=self.span_kind == "llm")

    supplement = describe

    def supplement_result(self, result: Any) -> Attributes:
        refused = self.failure_in(result)
        told = self.describe_result(result).items()
        return {key: value for key, value in told if key != "output" or (value and not refused)}

    def failure_in(self, result: Any) -> str | None:
        return wire.refusal_in(result)

    def usage(self, result: Any) -> Usage | None:
        return Usage() if wire.refusal_in(result) else wire.usage_in(self._whole(result))

    def text_in(self, item: Any) -> str:
        return wire.text_in(item)

    def note_item(self, item: Any) -> None:
        self._events.append(item)

    def so_far(self) -> Any:
        return self.head if self.has_begun else None

    def from_override(self, value: Any) -> Any:
        if hasattr(value, "model_dump"):
            value = value.model_dump(mode="json")
        streams = isinstance(self.arguments, dict) and self.arguments.get("stream")
        if streams or not isinstance(value, dict):
            raise TypeError(
                "The override of an SDK request is the JSON of its response, as a dict or the "
                "SDK's own object. A streamed request can only be overridden with an error."
            )
        headers = {"content-type": "application/json"}
        return {"status": 200, "headers": headers, "body": json.dumps(value)}

    def _whole(self, result: Any) -> dict[str, Any]:
        return {**result, "events": self._events}


def _without_credentials(fields: dict[str, Any]) -> dict[str, Any]:
    """A request may hold those of a remote MCP server."""
    remote = "server_url" in fields or "authorization_token" in fields
    return {k: REDACTED if remote and k in _CREDENTIAL_FIELDS else v for k, v in fields.items()}
