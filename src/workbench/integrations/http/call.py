"""One HTTP request, as a `Call`.

A result is `{"status", "headers", "body"}`. A stream's events are the call's items instead of a
body. Of the request no header is kept, of a model's response only a few, and of any other
those that are no secret.
"""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from workbench.calls.call import Attributes
from workbench.calls.kinds import ChatCall
from workbench.calls.recording import RecordingContext
from workbench.calls.runner import begin, emit
from workbench.calls.usage import Usage
from workbench.integrations.http import background
from workbench.integrations.http.framing import parsed
from workbench.integrations.http.request import Changed, Request
from workbench.integrations.http.response import Response
from workbench.integrations.http.signing import headers_for
from workbench.integrations.wire import answers
from workbench.integrations.wire.bedrock import COUNT_HEADERS
from workbench.journal.records import EffectKind
from workbench.util.patching import guarded
from workbench.values.canonical import canonical
from workbench.values.interning import decode_object
from workbench.values.lenient import as_dict
from workbench.values.redaction import REDACTED
from workbench.values.secrets.hints import searcher
from workbench.values.secrets.names import kind_of, looks_like_secret

_KEPT_HEADERS = frozenset(
    {"content-type", "content-encoding", "location", "request-id", "x-request-id"}
    | {"x-should-retry", "x-amzn-errortype", "x-amzn-requestid", *COUNT_HEADERS}
)
_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_CREDENTIAL_FIELDS = frozenset({"authorization_token", "authorization", "headers"})
_SIGNING = re.compile(
    r"(?i)key|sig|signature|x-(amz|goog)-(signature|credential|date|security-token)"
)
_OF_THE_MOMENT = ("date", "set-cookie", "connection", "content-length", "transfer-encoding")
# Servers of one model take any name for it.
_NO_MODEL = (None, "tgi", "default")
_OF_SERVERS = ("server_url", "authorization_token", '"authentication"')
# Strands gives a tool call that the program makes itself a random id.
_MADE_UP_ID = re.compile(r'(?<=")tooluse_\w+_\d{9}(?=")')
_MODEL_IN_FORM = re.compile(rb'name="model"\r\n\r\n([\w./:-]{1,200})\r\n')
_PROVIDERS = {"google": "gcp.gen_ai", "aws": "aws.bedrock"}


class HttpCall(ChatCall):
    """Its `arguments` are the body."""

    kind: EffectKind = "http"
    may_stream = takes_any_argument = True

    def __init__(self, request: Request, recording: RecordingContext | None) -> None:
        super().__init__("", None)
        self.request, self.recording = request, recording
        keys = (request.headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS)
        redacts = recording is None or recording.journal.redactor.enabled
        self._keys = [key.encode() for key in keys if redacts and looks_like_secret(key)]
        del self.arguments  # Most calls never need a copy that can be changed.
        self._sent, route = self._body(_without_credentials, decode_object), request.route
        model = route and (route.model(self._sent) or self._model_in_form())
        self.route = route = route if route and route.format.fits(self._sent, model) else None
        self.response = Response(route and route.format, request.host)
        self.is_incidental = route is None
        # Without the host, so that a run can be replayed where the server has another address.
        self._host = None if route or request.is_of_sdk else request.host
        self._path = route.path if route else request.path
        self.name = f"{request.method} {self._host or ''}{self._path}"
        if route and not route.format.is_free:
            api, self.model, self._operation = route.format.api, model or "", route.format.operation
            self.provider = _PROVIDERS.get(api, api)
            fields = (name for name in route.format.prompt_fields if name in as_dict(self._sent))
            self.history_field = next(fields, self.history_field)
            self.title = f"{self._operation} {self.model}".strip() if self._operation else None
        else:
            self.span_kind = "step" if route else "tool"
            self.operation, self.is_always_traced = None, False

    @cached_property
    def arguments(self) -> Any:
        return self._body(_without_credentials)

    def change(self, arguments: Any) -> None:
        super().change(arguments)
        self._sent = arguments
        self.model = (self.route and self.route.model(arguments)) or self.model

    def as_changed(self) -> Changed | None:
        """What was left as it was is sent as it came, with the credentials that it may hold."""
        if not self.is_changed:
            return None
        is_packed = self.request.headers.get("content-encoding") == "gzip"
        came = self.request.body or b""
        whole = as_dict(parsed(gzip.decompress(came) if is_packed else came))
        shown, new = as_dict(self._body(_without_credentials)), self.arguments
        kept = {name: whole[name] for name in new if name in whole and shown[name] == new[name]}
        body = json.dumps({**new, **kept}).encode()
        body = gzip.compress(body) if is_packed else body
        return Changed(body, headers_for(self.request.url.geturl(), self.request.headers, body))

    def _body(
        self,
        hook: Callable[[dict[str, Any]], Any],
        decode: Callable[[bytes], Any] = msgspec.json.decode,
    ) -> Any:
        data = self.request.body or b""
        if self.request.route and self.request.headers.get("content-encoding") == "gzip":
            with suppress(EOFError, OSError, zlib.error):
                data = gzip.decompress(data)
        data = self._without_keys(data)
        kind, _, boundary = self.request.content_type.partition("boundary=")
        if data and ("json" in kind or (self.request.route and not boundary)):
            with suppress(RecursionError, ValueError):
                if not searcher(*_OF_SERVERS)(data):
                    return decode(data)
            # Slower, but it has a hook, and reads the NaN and lone surrogates that clients send.
            with suppress(RecursionError, ValueError):
                return json.loads(data, object_hook=hook)
        steady = data.replace(boundary.encode(), b"") if boundary else data
        return {"sha256": sha256(steady).hexdigest()} if data else None

    def _model_in_form(self) -> str | None:
        takes_forms = self.request.route and self.request.route.format.takes_forms
        found = _MODEL_IN_FORM.search(self.request.body or b"") if takes_forms else None
        return found[1].decode() if found else None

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

    def note_head(self, status: int, headers: Iterable[tuple[str, str]]) -> dict[str, Any]:
        told = {name.lower(): value for name, value in headers}
        others = (name for name in told if name not in _OF_THE_MOMENT and not kind_of(name))
        names = _KEPT_HEADERS.intersection(told) if self.route else set(others)
        kept = {name: value for name, value in told.items() if name in names}
        self.response.head = {"status": status, "headers": kept}
        return self.response.head

    def key(self) -> Any:
        pairs = parse_qsl(self.request.url.query, keep_blank_values=True)
        query = sorted(pair for pair in pairs if not _is_credential(pair[0]))
        whose: dict[str, Any] = (
            {"sdk": self.route.format.api} if self.route else {"host": self._host}
        )
        if self.route and self.span_kind == "llm" and self.route.model(self._sent) in _NO_MODEL:
            whose["server"] = self.request.path.removesuffix(self._path).removesuffix("/v1")
        where = {**whose, "method": self.request.method, "path": self._path}
        body = self._sent
        if self.route and b"tooluse_" in (self.request.body or b""):
            body = json.loads(_MADE_UP_ID.sub("tooluse", json.dumps(body)))
        return canonical({**where, "query": query, "body": body})

    def earlier_keys(self) -> Iterator[tuple[str, Any]]:
        """An SDK's request had the SDK's name, and what its path added to the client's base URL."""
        if self.request.is_of_sdk:
            query = [pair for pair in self.canonical["query"] if "key" not in pair[0].lower()]
            body = canonical(self._body(_without_servers_keys))
            rest = {"method": self.request.method, "query": query, "body": body}
            for slash in re.finditer("/", self.request.path):
                path = self.request.path[slash.start() :]
                for sdk in ("openai", "anthropic"):
                    yield f"{self.request.method} {path}", {**rest, "sdk": sdk, "path": path}

    def prompt(self) -> Any:
        return self.route and self.route.format.prompt(as_dict(self._sent))

    def describe(self) -> Attributes:
        if not self.route or self.span_kind != "llm":
            return {"input": self._sent}
        wire = self.route.format
        in_prompt = (*wire.prompt_fields[:1], *wire.system_fields)
        rest = {k: v for k, v in as_dict(self._sent).items() if k not in in_prompt}
        return {
            "gen_ai.operation.name": self._operation,
            "gen_ai.request.model": self.model,
            "gen_ai.provider.name": self.provider,
            "server.address": self.request.host,
            "input": {**rest, "messages": self.prompt()},
        }

    def describe_result(self, result: Any) -> Attributes:
        response = self._ended(result)
        guarded(background.follow)(self, response)
        return response.attributes(is_paid=self.span_kind == "llm")

    supplement = describe

    def supplement_result(self, result: Any) -> Attributes:
        refused = self.failure_in(result)
        told = self.describe_result(result).items()
        return {key: value for key, value in told if key != "output" or (value and not refused)}

    def failure_in(self, result: Any) -> str | None:
        return self._ended(result).failure

    def usage(self, result: Any) -> Usage | None:
        return self._ended(result).usage

    def note_item(self, item: Any) -> None:
        self.response.add(item)

    def text_in(self, item: Any) -> str:
        return self.response.latest_text()

    @property
    def has_all_items(self) -> bool:
        return self.response.is_over

    def so_far(self) -> Any:
        return self.response.head if self.has_begun else None

    def start_over(self) -> None:
        self.response = Response(self.route and self.route.format, self.request.host)

    def from_override(self, value: Any) -> Any:
        wire = self.route and self.route.format
        asked = as_dict(self._sent).get("stream", bool(wire and wire.streams_by_default))
        streams = asked or "stream" in self._path.lower()
        if wire and isinstance(value, str) and (made := answers.saying(wire, value, self.model)):
            value, events = made
            if streams:
                kind, items = answers.stream_of(wire, events)
                return {"status": 200, "headers": {"content-type": kind}, "items": items}
        if hasattr(value, "model_dump"):
            value = value.model_dump(mode="json")
        if streams or not isinstance(value, dict):
            raise TypeError(
                "The answer to an HTTP request is text, for a chat model. If it is not streamed, "
                "it may be the JSON of its response, as a dict or the SDK's own object."
            )
        headers = {"content-type": "application/json"}
        return {"status": 200, "headers": headers, "body": json.dumps(value)}

    async def answer(self, value: Any) -> Any:
        head = await super().answer(value)
        if items := head.pop("items", None):
            await begin(self, head)
            for item in items:
                await emit(self, item)
        return head

    def _ended(self, result: Any) -> Response:
        self.response.head = result
        return self.response


def _is_credential(parameter: str) -> bool:
    return bool(_SIGNING.fullmatch(parameter) or re.fullmatch(r"(?i)\w*api[-_]?key", parameter))


def _without_credentials(fields: dict[str, Any]) -> dict[str, Any]:
    """Azure's data sources have theirs under `authentication`."""
    hidden = {"authentication": REDACTED} if "type" in as_dict(fields.get("authentication")) else {}
    return _without_servers_keys(fields) | hidden


def _without_servers_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """A request may hold those of a remote MCP server."""
    remote = "server_url" in fields or "authorization_token" in fields
    return {k: REDACTED if remote and k in _CREDENTIAL_FIELDS else v for k, v in fields.items()}
