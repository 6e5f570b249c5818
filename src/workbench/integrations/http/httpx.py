"""httpx and httpx2. A client's choice of transport is wrapped, so one of the user's own is too."""

import functools
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from workbench.integrations.base import Integration
from workbench.integrations.http.exchange import Exchange, Live, Passing, exchange_for, without
from workbench.integrations.http.request import Changed, Request
from workbench.integrations.http.screening import is_watched, needs_body

_IN_PROCESS = ("ASGITransport", "WSGITransport", "MockTransport", "_TestClientTransport")


def install(integration: Integration, library: Any) -> None:
    def transport_for_url(choose: Callable[..., Any], client: Any, url: Any) -> Any:
        real = choose(client, url)
        return _Transport(library, real) if is_watched(url.path) else real

    for kind in (library.Client, library.AsyncClient):
        integration.patch(kind, "_transport_for_url", transport_for_url)


class _Transport:
    """For one request, sync or async."""

    def __init__(self, library: Any, real: Any) -> None:
        self._library, self._real = library, real
        self._extensions: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def handle_request(self, given: Any) -> Any:
        request = self._request(given)
        if needs_body(request):
            request.body = given.read()
        if not (exchange := exchange_for(request)):
            with Passing(request):
                return self._real.handle_request(given)

        def send(changed: Changed | None) -> Live:
            live = self._real.handle_request(self._to_send(given, changed))
            return self._live(live, given, live.iter_bytes(), live.close)

        exchange.start(send)
        return self._response(exchange)

    async def handle_async_request(self, given: Any) -> Any:
        request = self._request(given)
        if needs_body(request):
            request.body = await given.aread()
        if not (exchange := exchange_for(request)):
            with Passing(request):
                return await self._real.handle_async_request(given)

        async def send(changed: Changed | None) -> Live:
            live = await self._real.handle_async_request(self._to_send(given, changed))
            chunks = live.aiter_bytes()

            async def close() -> None:
                if not chunks.ag_running:
                    await chunks.aclose()
                await live.aclose()

            return self._live(live, given, chunks, close)

        await exchange.astart(send)
        return self._response(exchange)

    def _request(self, given: Any) -> Request:
        url, is_in_process = given.url, type(self._real).__name__ in _IN_PROCESS
        return Request(
            given.method, url.path, url.__str__, given.headers, is_in_process=is_in_process
        )

    def _to_send(self, given: Any, changed: Changed | None) -> Any:
        if changed is None:
            return given
        new = {"content": changed.body, "headers": changed.headers, "extensions": given.extensions}
        return self._library.Request(given.method, given.url, **new)

    def _live(self, live: Any, given: Any, chunks: Any, close: Callable[[], Any]) -> Live:
        live.request, self._extensions = given, live.extensions
        headers = without(live.headers.multi_items(), "content-encoding")
        return Live(live.status_code, headers, chunks, close)

    def _response(self, exchange: Exchange) -> Any:
        stream = _stream_class(self._library)(exchange)
        headers = [(name.encode(), value.encode()) for name, value in exchange.headers]
        return self._library.Response(
            exchange.status, headers=headers, stream=stream, extensions=self._extensions
        )


@functools.cache
def _stream_class(library: Any) -> Any:
    class Stream(library.SyncByteStream, library.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, exchange: Exchange) -> None:
            self._exchange = exchange

        def __iter__(self) -> Iterator[bytes]:
            return self._exchange.chunks()

        def __aiter__(self) -> AsyncIterator[bytes]:
            return self._exchange.achunks()

        def close(self) -> None:
            self._exchange.close()

        async def aclose(self) -> None:
            await self._exchange.aclose()

    return Stream
