"""Takes one request through the chain, for any HTTP library, sync or async."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from workbench.calls.errors import Halt, HookAbortError
from workbench.calls.runner import CallRunner, Handover, begin, emit
from workbench.integrations.http.call import HttpCall
from workbench.integrations.http.framing import Framing, framing_of, is_stream
from workbench.integrations.http.request import Changed, Request, sending
from workbench.integrations.http.screening import screen

Headers = list[tuple[str, str]]

_OF_THE_CONNECTION = ("content-length", "transfer-encoding")

catches_escapes: ContextVar[bool] = ContextVar("workbench_catches_escapes", default=False)


class Escape(BaseException):
    """Carries a halt past an SDK, which would retry it and then call it a connection error."""

    def __init__(self, halt: Exception) -> None:
        self.halt = halt


class Live(NamedTuple):
    """The real response."""

    status: int
    headers: Headers
    """With `content-encoding` only if the chunks are still encoded."""
    chunks: Any
    close: Callable[[], Any]


def without(headers: Any, *names: str) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]


def exchange_for(request: Request) -> "Exchange | None":
    try:
        call = screen(request)
    except Halt as halt:
        raise _escaping(halt) from None
    return Exchange(call) if call else None


class Passing:
    """Around the sending of a request that is no call."""

    def __init__(self, request: Request) -> None:
        self._request = None if request.is_in_process else request

    def __enter__(self) -> None:
        self._token = sending.set(self._request)

    def __exit__(self, *_: object) -> None:
        sending.reset(self._token)


class Exchange:
    """Once started it has a `status`, `headers`, and a `body` or else chunks."""

    status: int
    headers: Headers
    body: bytes | None = None
    live: Live | None = None

    def __init__(self, call: HttpCall) -> None:
        self.call = call
        self._framing = Framing()
        # The client gets what came, and the chain a copy without the API key.
        self._raw = b""

    def start(self, send: Callable[[Changed | None], Live]) -> None:
        async def real() -> Any:
            self.live = live = send(self.call.as_changed())
            try:
                if not await self._streams(live):
                    chunks: list[bytes] = []
                    try:
                        chunks.extend(live.chunks)
                    except Exception:
                        await self._break_off(chunks)
                        raise
                    return self._whole(b"".join(chunks))
                for chunk in live.chunks:
                    await self._pass_on(chunk)
                return await self._pass_on(None)
            finally:
                live.close()

        self._runner = CallRunner(self.call, real)
        with _halts_escaping():
            self._answer(self._runner.step())

    async def astart(self, send: Callable[[Changed | None], Awaitable[Live]]) -> None:
        async def real() -> Any:
            self.live = live = await send(self.call.as_changed())
            is_collected = False
            try:
                if not await self._streams(live):
                    chunks: list[bytes] = []
                    try:
                        async for chunk in live.chunks:
                            chunks.append(chunk)
                    except Exception:
                        await self._break_off(chunks)
                        raise
                    return self._whole(b"".join(chunks))
                async for chunk in live.chunks:
                    await self._pass_on(chunk)
                return await self._pass_on(None)
            except GeneratorExit:
                is_collected = True  # It can't await.
                raise
            finally:
                if not is_collected:
                    await live.close()

        self._runner = CallRunner(self.call, real)
        with _halts_escaping():
            self._answer(await self._runner.astep())

    def chunks(self) -> Generator[bytes, None, None]:
        if self.body:
            yield self.body
        while self.body is None and (pause := self._runner.step()):
            yield self._bytes_of(pause.value)

    async def achunks(self) -> AsyncGenerator[bytes, None]:
        if self.body:
            yield self.body
        while self.body is None and (pause := await self._runner.astep()):
            yield self._bytes_of(pause.value)

    def close(self) -> None:
        self._runner.close()
        if self.live:
            self.live.close()

    async def aclose(self) -> None:
        await self._runner.aclose()
        if self.live:
            await self.live.close()

    async def _streams(self, live: Live) -> bool:
        head, route = self.call.note_head(live.status, live.headers), self.call.route
        always = route and route.format.always_streams and live.status == 200
        kind = head["headers"].get("content-type", "")
        is_sized = any(name.lower() == "content-length" for name, _ in live.headers)
        may_be_endless = live.status == 200 and not is_sized and "json" not in kind
        if streams := bool(always or is_stream(kind) or may_be_endless):
            await self._begin(head)
        return streams

    async def _begin(self, head: dict[str, Any]) -> None:
        self._framing = framing_of(head["headers"].get("content-type", ""))
        await begin(self.call, head)

    async def _break_off(self, chunks: list[bytes]) -> None:
        """The body becomes a stream, so that the client fails where it reads that."""
        await self._begin(self.call.response.head)
        await self._pass_on(b"".join(chunks))
        await self._pass_on(None)

    def _whole(self, data: bytes) -> dict[str, Any]:
        self._raw = data
        return {**self.call.response.head, "body": self.call.stored(data)}

    async def _pass_on(self, chunk: bytes | None) -> Any:
        """None is the end."""
        rest = bytes(self._framing.rest) if chunk is None else b""
        for raw, readable in [(rest, rest)] if chunk is None else self._framing.cut(chunk):
            if raw:
                self._raw = raw
                await emit(self.call, self.call.stored(readable))
        return self.call.response.head

    def _bytes_of(self, stored: str | bytes) -> bytes:
        return self._raw if self.live and self.call.is_relayed else self._framing.restored(stored)

    def _answer(self, began: Handover | None) -> None:
        self.call.response.head = head = began.value if began else self._runner.result
        if began:
            self._framing = framing_of(head["headers"].get("content-type", ""))
        else:
            self.body = self._bytes_of(head["body"])
        self.status = head["status"]
        # An SDK waits between attempts, and a replay need not.
        stored = [*head["headers"].items(), ("retry-after-ms", "1")]
        given = self.live.headers if self.live and self.call.is_relayed else stored
        if self.call.request.method == "HEAD":
            self.headers = given
        else:
            size = [] if self.body is None else [("content-length", str(len(self.body)))]
            self.headers = without(given, *_OF_THE_CONNECTION) + size


def _escaping(halt: Exception) -> BaseException:
    return Escape(halt) if catches_escapes.get() else halt


@contextmanager
def _halts_escaping() -> Iterator[None]:
    try:
        yield
    except (Halt, HookAbortError) as halt:
        raise _escaping(halt) from None
