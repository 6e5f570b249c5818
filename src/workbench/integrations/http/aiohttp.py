"""aiohttp. Each request is given one more middleware, the innermost."""

import asyncio
import inspect
from collections.abc import Callable
from http import HTTPStatus
from types import SimpleNamespace
from typing import Any

import aiohttp
from multidict import CIMultiDict, CIMultiDictProxy

from workbench.calls.chain import abandon
from workbench.integrations.base import Integration
from workbench.integrations.http.exchange import Exchange, Live, Passing, exchange_for, without
from workbench.integrations.http.request import Changed, Request
from workbench.integrations.http.screening import is_watched, needs_body

_BUFFER = 2**22


def install(integration: Integration) -> None:
    integration.patch(aiohttp.ClientSession, "_request", _request)


def _request(request: Callable[..., Any], session: Any, /, *args: Any, **options: Any) -> Any:
    if not is_watched(str(args[1] if args[1:] else options.get("str_or_url"))):
        return request(session, *args, **options)
    theirs, decodes = options.get("middlewares"), options.get("auto_decompress")
    theirs = session._middlewares if theirs is None else theirs  # noqa: SLF001
    ours = _Middleware(session.auto_decompress if decodes is None else decodes)
    return request(session, *args, **options | {"middlewares": (*(theirs or ()), ours)})


class _Middleware:
    def __init__(self, decodes: bool) -> None:
        self._decoded_headers = ("content-encoding",) if decodes else ()

    async def __call__(self, given: Any, handler: Callable[..., Any]) -> Any:
        url = given.url
        request = Request(given.method, url.path, url.__str__, given.headers)
        if needs_body(request):
            request.body = await given.body.as_bytes() if given.body else b""
        if not (exchange := exchange_for(request)):
            with Passing(request):
                return await handler(given)
        response: Any = None

        async def send(changed: Changed | None) -> Live:
            nonlocal response
            if changed:
                await given.update_body(changed.body)
                given.headers.update(changed.headers)
            response = await handler(given)
            headers = without(response.headers.items(), *self._decoded_headers)

            async def close() -> None:
                if not source.at_eof():
                    # Or the reader would be told that it was closed, in place of the real error.
                    read, response.content = response.content, source
                    response.close()
                    response.content = read

            source = response.content
            return Live(response.status, headers, source.iter_any(), close)

        await exchange.astart(send)
        content = _Content(exchange)
        if response is None:
            return await _served(given, exchange, content)
        response.content = content
        return response


class _Content(aiohttp.StreamReader):
    """Takes the next chunk only when its reader waits for one, as a replay may have no more."""

    def __init__(self, exchange: Exchange) -> None:
        super().__init__(_Idle(), _BUFFER, loop=asyncio.get_running_loop())  # type: ignore[arg-type]
        self._exchange, self._chunks = exchange, exchange.achunks()
        self._next: asyncio.Future[bytes | None] | None = None
        if exchange.body is not None:
            self.feed_data(exchange.body)
            self.feed_eof()

    async def _wait(self, func_name: str) -> None:
        # A reader that is cancelled may come back, so the stream must outlive that.
        self._next = self._next or asyncio.ensure_future(anext(self._chunks, None))
        await asyncio.wait([self._next])
        taken, self._next = self._next, None
        if taken.cancelled():
            raise self.exception() or asyncio.CancelledError
        if (chunk := taken.result()) is None:
            self.feed_eof()
        else:
            self.feed_data(chunk)

    def set_exception(self, *args: Any, **kwargs: Any) -> None:
        """A response that is closed or released calls this."""
        super().set_exception(*args, **kwargs)
        abandon(self._exchange.call)
        if self._next:
            self._next.cancel()


class _Idle:
    """Stands in for the connection, and its protocol, of a response that has none."""

    upgraded = _reading_paused = False
    connected = True

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *_, **__: None


async def _served(given: Any, exchange: Exchange, content: _Content) -> Any:
    kind = given.response_class
    known = {
        "timer": None,
        "request_info": given.request_info,
        "traces": [],
        "loop": asyncio.get_running_loop(),
        "session": given.session,
        "stream_writer": SimpleNamespace(output_size=0),
    }
    names = list(inspect.signature(aiohttp.ClientResponse).parameters)[2:]
    response = kind(given.method, given.original_url, **{name: known.get(name) for name in names})
    message = SimpleNamespace(
        version=aiohttp.HttpVersion11,
        code=exchange.status,
        reason=next((each.phrase for each in HTTPStatus if each == exchange.status), ""),
        headers=CIMultiDictProxy(CIMultiDict(exchange.headers)),
        raw_headers=tuple((name.encode(), value.encode()) for name, value in exchange.headers),
    )

    async def read() -> Any:
        return message, content

    connection = _Idle()
    vars(connection).update(protocol=connection, read=read)
    return await response.start(connection)
