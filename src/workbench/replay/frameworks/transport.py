"""An HTTP transport that traces, records or serves one request of an SDK.

A result is `{"status", "headers", "body"}`. Server-sent events are the effect's items instead of a
body. Of the request no header is kept, and of the response only a few.
"""

import functools
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from hashlib import sha256
from typing import Any, NamedTuple

from opentelemetry.context import get_current

from workbench.interop.frameworks.base import guarded
from workbench.interop.frameworks.live_span import inside
from workbench.replay.call import Call
from workbench.replay.canonical import canonical
from workbench.replay.effect import Effect
from workbench.replay.errors import Halt, ReplayError
from workbench.replay.frameworks import wire
from workbench.replay.frameworks.request_span import RequestSpan
from workbench.replay.recorder import Recorder
from workbench.values.redaction import REDACTED
from workbench.values.secrets.names import looks_like_secret

_KEPT_HEADERS = ("content-type", "request-id", "x-request-id", "x-should-retry", "location")
_DECODED_HEADERS = ("content-encoding", "content-length")
_KEY_HEADERS = ("authorization", "x-api-key", "api-key")
_MODEL_ROUTES = ("/completions", "/responses", "/messages", "/embeddings", "/count_tokens")
_CREDENTIAL_FIELDS = frozenset({"authorization_token", "authorization", "headers"})


class SdkCall(NamedTuple):
    recorder: Recorder | None
    """None if it is only traced."""
    sdk: str
    client: Any
    traced: bool
    models_only: bool

    def covers(self, request: Any) -> bool:
        """Unless asked for, no upload, download or sound is held up by being read."""
        if not self.models_only:
            return True
        is_json = "json" in request.headers.get("content-type", "")
        return is_json and request.url.path.endswith(_MODEL_ROUTES)


class _Unrecorded:
    """Stands in for the effect of a request that is only traced."""

    serving = None
    ended = False

    def __init__(self) -> None:
        self._context = get_current()

    def running(self) -> AbstractContextManager[None]:
        return inside(self._context)

    def streams(self, so_far: object) -> None: ...

    def yielded(self, item: object) -> None: ...

    def returned(self, result: object, *, complete: bool = True) -> None:
        self.ended = True


class Escape(BaseException):
    """Carries a halt past an SDK, which would retry it and then call it a connection error."""

    def __init__(self, halt: Halt) -> None:
        self.halt = halt


@contextmanager
def _escaping() -> Iterator[None]:
    try:
        yield
    except Halt as halt:
        raise Escape(halt) from None


class _Exchange:
    """One request and its response."""

    def __init__(self, library: Any, sdk_call: SdkCall, request: Any) -> None:
        self._library = library
        self._request = request
        keys = (request.headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS)
        redacts = sdk_call.recorder is None or sdk_call.recorder.journal.redactor.enabled
        self._keys = [key.encode() for key in keys if redacts and looks_like_secret(key)]
        self._head: dict[str, Any] = {}
        self._events: list[str | bytes] = []
        self._unfinished = b""
        body = self._body()
        call = self._call(sdk_call, body)
        self._span: RequestSpan | None = None
        if sdk_call.traced and call.span_kind == "llm":
            self._span = guarded(RequestSpan)(sdk_call.sdk, body, call.title or call.name)
        recorder = sdk_call.recorder
        with self._failing(), inside(self._span.context if self._span else get_current()):
            self.effect = Effect(recorder, call) if recorder else _Unrecorded()

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._failing(), self.effect.running():
            yield

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if self._span:
                self._span.end(self._shown(), error)
            raise

    def _returned(self, *, complete: bool = True) -> None:
        self.effect.returned(self._head, complete=complete)
        if self._span:
            self._span.end(self._shown())

    def _call(self, sdk_call: SdkCall, body: Any) -> Call:
        url = self._request.url
        # Without the host, so that a run can be replayed where the server has another address.
        path = "/" + url.path.removeprefix(sdk_call.client.base_url.path).lstrip("/")
        query = [pair for pair in url.params.multi_items() if "key" not in pair[0].lower()]
        arguments = {"sdk": sdk_call.sdk, "method": self._request.method, "path": path}
        arguments |= {"query": sorted(query), "body": body}
        model = body.get("model") if isinstance(body, dict) else None
        is_model = isinstance(model, str) and not path.endswith("_tokens")
        return Call(
            f"{self._request.method} {path}",
            "http",
            canonical(arguments),
            "llm" if is_model else "tool",
            "chat" if is_model else None,
            lambda: wire.request_attributes(sdk_call.sdk, body) if is_model else {"input": body},
            lambda _: wire.response_attributes(self._shown(), is_model=is_model),
            from_override=functools.partial(_as_response, body),
            is_metered=lambda _: wire.is_metered(self._shown()),
            title=f"chat {model}" if is_model and wire.is_chat(body) else None,
        )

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

    def _stored(self, data: bytes) -> str | bytes:
        data = self._without_keys(data)
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data

    def _shown(self) -> dict[str, Any]:
        return {**self._head, "events": self._events}

    def note_head(self, response: Any) -> bool:
        """Returns whether events follow."""
        headers = {n: response.headers[n] for n in _KEPT_HEADERS if n in response.headers}
        self._head = {"status": response.status_code, "headers": headers}
        if streams := "event-stream" in headers.get("content-type", ""):
            self.effect.streams(lambda: self._head)
        return streams

    def note_body(self, data: bytes) -> None:
        self._head["body"] = self._stored(data)
        self._returned()

    def note_chunk(self, chunk: bytes) -> bytes:
        """Kept by whole lines, so that no character or secret is cut in two."""
        lines, newline, self._unfinished = (self._unfinished + chunk).rpartition(b"\n")
        self._note_event(lines + newline)
        return chunk

    def _note_event(self, data: bytes) -> None:
        if data:
            self._events.append(stored := self._stored(data))
            self.effect.yielded(stored)
            if self._span:
                self._span.stream(stored)

    def note_end(self, *, complete: bool) -> None:
        if not self.effect.ended:
            self._note_event(self._unfinished)
            self._returned(complete=complete)

    def relayed(self, live: Any, body: Any) -> Any:
        headers = [(n, v) for n, v in live.headers.multi_items() if n not in _DECODED_HEADERS]
        return self._library.Response(
            live.status_code, headers=headers, stream=body, extensions=live.extensions
        )

    def served(self, head: dict[str, Any], events: Any = None) -> Any:
        # The SDK waits between attempts, and a replay need not.
        headers = {**head["headers"], "retry-after-ms": "1"}
        if events is not None:
            response = self._library.Response(head["status"], headers=headers, stream=events)
            self.note_head(response)
            return response
        self._head = head
        self._returned()
        body = self._library.ByteStream(_as_bytes(head["body"]))
        return self._library.Response(head["status"], headers=headers, stream=body)


def _as_bytes(stored: str | bytes) -> bytes:
    return stored.encode() if isinstance(stored, str) else stored


def _without_credentials(fields: dict[str, Any]) -> dict[str, Any]:
    """A request may hold those of a remote MCP server."""
    remote = "server_url" in fields or "authorization_token" in fields
    return {k: REDACTED if remote and k in _CREDENTIAL_FIELDS else v for k, v in fields.items()}


def _as_response(request: Any, override: object) -> dict[str, Any]:
    if hasattr(override, "model_dump"):
        override = override.model_dump(mode="json")
    if not isinstance(override, dict) or (isinstance(request, dict) and request.get("stream")):
        raise ReplayError(
            "The override of an SDK request is the JSON of its response, as a dict or the SDK's "
            "own object. A streamed request can only be overridden with an error."
        )
    headers = {"content-type": "application/json"}
    return {"status": 200, "headers": headers, "body": json.dumps(override)}


@functools.cache
def _stream_class(library: Any) -> Any:
    class Events(library.SyncByteStream, library.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, exchange: _Exchange, chunks: Any, live: Any = None) -> None:
            self._exchange, self._chunks, self._live = exchange, chunks, live

        def __iter__(self) -> Iterator[bytes]:
            while True:
                with self._exchange.running():
                    chunk = next(self._chunks, None)
                if chunk is None:
                    return self._exchange.note_end(complete=True)
                yield self._exchange.note_chunk(chunk)

        async def __aiter__(self) -> AsyncIterator[bytes]:
            while True:
                with self._exchange.running():
                    chunk = await anext(self._chunks, None)
                if chunk is None:
                    self._exchange.note_end(complete=True)
                    return
                yield self._exchange.note_chunk(chunk)

        def close(self) -> None:
            self._exchange.note_end(complete=False)
            if self._live is not None:
                self._live.close()

        async def aclose(self) -> None:
            self._exchange.note_end(complete=False)
            if self._live is not None:
                await self._live.aclose()

    return Events


class Transport:
    def __init__(self, library: Any, real: Any, call: SdkCall) -> None:
        self._library, self._real, self._call = library, real, call

    @_escaping()
    def handle_request(self, request: Any) -> Any:
        if not self._call.covers(request):
            return self._real.handle_request(request)
        request.read()
        exchange = _Exchange(self._library, self._call, request)
        serving, events = exchange.effect.serving, _stream_class(self._library)
        with exchange.running():
            if serving and serving.was_stream:
                chunks = map(_as_bytes, serving.stream())
                return exchange.served(serving.so_far(), events(exchange, chunks))
            if serving:
                return exchange.served(serving.wait_for_result())
            live = self._real.handle_request(request)
            live.request = request
            if exchange.note_head(live):
                return exchange.relayed(live, events(exchange, live.iter_bytes(), live))
            try:
                exchange.note_body(live.read())
            finally:
                live.close()
            return exchange.relayed(live, self._library.ByteStream(live.content))


class AsyncTransport:
    def __init__(self, library: Any, real: Any, call: SdkCall) -> None:
        self._library, self._real, self._call = library, real, call

    async def handle_async_request(self, request: Any) -> Any:
        if not self._call.covers(request):
            return await self._real.handle_async_request(request)
        await request.aread()
        with _escaping():
            exchange = _Exchange(self._library, self._call, request)
            with exchange.running():
                return await self._respond(exchange, request)

    async def _respond(self, exchange: _Exchange, request: Any) -> Any:
        serving, events = exchange.effect.serving, _stream_class(self._library)
        if serving and serving.was_stream:
            chunks = (_as_bytes(item) async for item in serving.stream_async())
            return exchange.served(serving.so_far(), events(exchange, chunks))
        if serving:
            return exchange.served(await serving.await_result())
        live = await self._real.handle_async_request(request)
        live.request = request
        if exchange.note_head(live):
            return exchange.relayed(live, events(exchange, live.aiter_bytes(), live))
        try:
            exchange.note_body(await live.aread())
        finally:
            await live.aclose()
        return exchange.relayed(live, self._library.ByteStream(live.content))
