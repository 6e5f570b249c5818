"""An HTTP transport that takes one request of an SDK through the chain."""

import functools
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing
from typing import Any

from workbench.calls.errors import Halt
from workbench.calls.runner import CallRunner, Pause, begin, emit
from workbench.integrations import recent
from workbench.integrations.sdks.requests import HttpCall

_DECODED_HEADERS = ("content-encoding", "content-length")


class Escape(BaseException):
    """Carries a halt past an SDK, which would retry it and then call it a connection error."""

    def __init__(self, halt: Halt) -> None:
        self.halt = halt


class Transport:
    """For one request, sync or async."""

    def __init__(self, library: Any, real: Any, sdk: str, client: Any) -> None:
        self._library, self._real, self._sdk, self._client = library, real, sdk, client
        self.live: Any = None
        # The SDK gets what came, and the chain a copy without the API key.
        self._raw = self._unfinished = b""

    def handle_request(self, request: Any) -> Any:
        if not self._is_intercepted(request):
            return self._real.handle_request(request)
        request.read()
        self._call.read_body()
        runner = CallRunner(self._call, lambda: self._send(request))
        try:
            return self._response(runner, runner.step())
        except Halt as halt:
            raise Escape(halt) from None

    async def handle_async_request(self, request: Any) -> Any:
        if not self._is_intercepted(request):
            return await self._real.handle_async_request(request)
        await request.aread()
        self._call.read_body()
        runner = CallRunner(self._call, lambda: self._asend(request))
        try:
            return self._response(runner, await runner.astep())
        except Halt as halt:
            raise Escape(halt) from None

    def _is_intercepted(self, request: Any) -> bool:
        self._call = call = HttpCall(self._sdk, self._client, request)
        if call.recording:
            recent.remember(self._sdk, self._client)
        return call.is_intercepted

    async def _send(self, request: Any) -> Any:
        with closing(self._real.handle_request(self._as_changed(request))) as live:
            if not await self._streams(live, request):
                return self._whole(live.read())
            for chunk in live.iter_bytes():
                await self._pass_on(chunk)
            return await self._pass_on(None)

    async def _asend(self, request: Any) -> Any:
        live = await self._real.handle_async_request(self._as_changed(request))
        async with aclosing(live):
            if not await self._streams(live, request):
                return self._whole(await live.aread())
            async with aclosing(live.aiter_bytes()) as chunks:
                async for chunk in chunks:
                    await self._pass_on(chunk)
            return await self._pass_on(None)

    def _as_changed(self, request: Any) -> Any:
        if not self._call.is_changed:
            return request
        headers = [pair for pair in request.headers.multi_items() if pair[0] != "content-length"]
        kept = {"headers": headers, "extensions": request.extensions}
        return self._library.Request(request.method, request.url, json=self._call.arguments, **kept)

    async def _streams(self, live: Any, request: Any) -> bool:
        self.live, live.request = live, request
        head = self._call.note_head(live)
        if streams := "event-stream" in head["headers"].get("content-type", ""):
            await begin(self._call, head)
        return streams

    def _whole(self, data: bytes) -> dict[str, Any]:
        self._raw = data
        return {**(self._call.head or {}), "body": self._call.stored(data)}

    async def _pass_on(self, chunk: bytes | None) -> Any:
        """By whole lines, so that no character or secret is cut in two. None is the end."""
        data = self._unfinished + (chunk or b"")
        end = len(data) if chunk is None else max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        self._raw, self._unfinished = data[:end], data[end:]
        if self._raw:
            await emit(self._call, self._call.stored(self._raw))
        return self._call.head

    def bytes_of(self, stored: str | bytes) -> bytes:
        if self.live is not None:
            return self._raw
        return stored.encode() if isinstance(stored, str) else stored

    def _response(self, runner: CallRunner, began: Pause | None) -> Any:
        library, live = self._library, self.live
        self._call.head = head = began.value if began else runner.result
        if began:
            body = _events_class(library)(self, runner)
        else:
            body = library.ByteStream(self.bytes_of(head["body"]))
        if live is None:
            # The SDK waits between attempts, and a replay need not.
            headers: Any = {**head["headers"], "retry-after-ms": "1"}
            return library.Response(head["status"], headers=headers, stream=body)
        headers = [(n, v) for n, v in live.headers.multi_items() if n not in _DECODED_HEADERS]
        return library.Response(
            live.status_code, headers=headers, stream=body, extensions=live.extensions
        )


@functools.cache
def _events_class(library: Any) -> Any:
    class Events(library.SyncByteStream, library.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, transport: Transport, runner: CallRunner) -> None:
            self._transport, self._runner = transport, runner

        def __iter__(self) -> Iterator[bytes]:
            while pause := self._runner.step():
                yield self._transport.bytes_of(pause.value)

        async def __aiter__(self) -> AsyncIterator[bytes]:
            while pause := await self._runner.astep():
                yield self._transport.bytes_of(pause.value)

        def close(self) -> None:
            self._runner.close()
            if self._transport.live is not None:
                self._transport.live.close()

        async def aclose(self) -> None:
            await self._runner.aclose()
            if self._transport.live is not None:
                await self._transport.live.aclose()

    return Events
