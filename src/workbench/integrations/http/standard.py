"""The standard library's `urllib.request`, and `http.client`, whose requests are only screened."""

import http.client
import io
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote, urlsplit

from workbench.calls.recording import session_here
from workbench.integrations.base import Integration
from workbench.integrations.http.exchange import Exchange, Live, Passing, exchange_for, without
from workbench.integrations.http.request import Changed, Request, sending
from workbench.integrations.http.screening import needs_body
from workbench.values.limits import DEFAULT_LIMITS


def install(integration: Integration, library: Any) -> None:
    integration.patch(library.AbstractHTTPHandler, "do_open", _open)


def path_in(target: str) -> str:
    """A request to a proxy has the whole URL."""
    return unquote(target.partition("?")[0] if target.startswith("/") else urlsplit(target).path)


def in_memory(body: Any, request: Request) -> bytes | None:
    """A file or a generator is used up, so the bytes are to be sent in its place."""
    if isinstance(body, str):
        return body.encode(errors="surrogateescape")
    if isinstance(body, bytes | bytearray | memoryview | None):
        return bytes(body or b"")
    size = request.headers.get("content-length", "")
    if not (request.route or (size.isdecimal() and int(size) <= DEFAULT_LIMITS.value_bytes)):
        return None
    pieces = [body.read()] if hasattr(body, "read") else body
    return b"".join(each.encode() if isinstance(each, str) else each for each in pieces)


def is_used_up(body: Any, request: Request) -> bool:
    return request.body is not None and not isinstance(body, str | bytes | None)


def put_request(
    put: Callable[..., Any], connection: Any, method: str, url: str, *args: Any, **options: Any
) -> Any:
    if sending.get() is None and (session := session_here()) and session.replayer:
        host = f"[{connection.host}]" if ":" in connection.host else connection.host
        whole = url if "://" in url else f"http://{host}:{connection.port}{url}"
        exchange_for(Request(method, path_in(url), lambda: whole, {}))
    return put(connection, method, url, *args, **options)


def _open(do_open: Callable[..., Any], handler: Any, kind: Any, given: Any, **options: Any) -> Any:
    url = given.full_url
    request = Request(given.get_method(), path_in(url), lambda: url, dict(given.header_items()))
    if needs_body(request):
        request.body = in_memory(given.data, request)
        if is_used_up(given.data, request):
            vars(given)["_data"] = request.body  # Its setter would drop the length.
    if not (exchange := exchange_for(request)):
        with Passing(request):
            return do_open(handler, kind, given, **options)

    def send(changed: Changed | None) -> Live:
        if changed:
            given.data = changed.body
            for name, value in changed.headers.items():
                given.add_unredirected_header(name, value)
        live = do_open(handler, kind, given, **options)
        return Live(live.status, live.getheaders(), _chunks(live), live.close)

    exchange.start(send)
    response: Any = as_client_response(exchange)
    response.url, response.msg = url, response.reason
    return response


def _chunks(live: Any) -> Iterator[bytes]:
    yield from iter(live.read1, b"")
    if live.length:
        raise http.client.IncompleteRead(b"", live.length)


def as_client_response(exchange: Exchange) -> http.client.HTTPResponse:
    """A real one, so that it behaves as one: over a socket that the exchange stands in for."""
    socket: Any = SimpleNamespace(makefile=lambda _: io.BufferedReader(_Wire(exchange)))
    response = http.client.HTTPResponse(socket, method=exchange.call.request.method)
    response.begin()
    return response


class _Wire(io.RawIOBase):
    def __init__(self, exchange: Exchange) -> None:
        self._exchange, self._is_chunked = exchange, exchange.body is None
        self._chunks: Any = exchange.chunks()
        headers = without(exchange.headers, "connection")
        headers += [("transfer-encoding", "chunked")] if self._is_chunked else []
        lines = [f"{name}: {' '.join(value.splitlines())}" for name, value in headers]
        status = f"HTTP/1.1 {exchange.status} {http.client.responses.get(exchange.status, '')}"
        self._left = memoryview("\r\n".join([status, *lines, "", ""]).encode("latin-1", "replace"))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._left and self._chunks:
            chunk = next(filter(None, self._chunks), b"")
            self._chunks = self._chunks if chunk else None
            framed = b"%x\r\n%s\r\n" % (len(chunk), chunk) if self._is_chunked else chunk
            self._left = memoryview(framed)
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._exchange.close()
