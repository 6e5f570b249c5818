"""Takes a call through the chain: sync or async, whole or streamed.

The chain is one coroutine. A sync call steps it by hand, with no event loop. A stream pauses it at
each item, so an interceptor's `proceed` lasts until the stream's end. Each step runs in the call's
own OpenTelemetry context, and between steps the caller is back in its own.
"""

from __future__ import annotations

import functools
import inspect
import types
import weakref
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Generator, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from opentelemetry.context import attach, get_current, set_value

from workbench.calls.chain import BaseCall, Proceed, as_raised, interceptors_of
from workbench.calls.errors import StreamClosed
from workbench.journal.context import CALL_KEY
from workbench.tracing.following import first_step

T = TypeVar("T")


class Handover(NamedTuple):
    value: Any
    is_item: bool = False


class _Invocation(NamedTuple):
    function: Callable[[], Any]


class _Stopped(NamedTuple):
    """Thrown in as it is, it would end the generator that waits for it."""

    error: StopIteration


@types.coroutine
def _hand_up(request: Handover | _Invocation) -> Generator[Any, Any, Any]:
    return (yield request)


async def invoke(call: BaseCall, function: Callable[[], T]) -> T:
    """Call it from the runner's own frame, so that the chain costs it no depth of stack."""
    result: T = await _hand_up(_Invocation(function)) if call.is_blocking else function()
    if isinstance(result, _Stopped):
        raise result.error
    return result


async def begin(call: BaseCall, head: Any) -> None:
    """Items follow. The caller first gets this, such as the headers of a response."""
    await _give(call, Handover(head))


async def defer(call: BaseCall, form: str, awaitable: Any = None) -> None:
    """The caller gets a `coroutine` or a `future` of the result."""
    call.deferred_as = form
    await _hand_up(Handover(awaitable))


async def emit(call: BaseCall, item: Any) -> Any:
    """Give the reader one item. Returns what it sends back, or raises `StreamClosed`."""
    call.note_item(item)
    return await _give(call, Handover(item, is_item=True))


async def release(call: BaseCall) -> None:
    """Give the caller what was held."""
    held, call.held = call.held or (), None
    call.is_relayed &= not held
    for each in held:
        await _give(call, each)


@types.coroutine
def _give(call: BaseCall, given: Handover) -> Generator[Any, Any, Any]:
    if call.held is not None:
        call.held.append(given)
        return None
    if given.is_item:
        for observer in call.observers:
            observer.on_item(given.value)
    else:
        call.has_begun = True
    return (yield given)


async def relay(call: BaseCall, items: Iterable[Any]) -> Any:
    generator = items if isinstance(items, Generator) else (item for item in items)
    resume: Callable[[Any], Any] = generator.send
    given: Any = None
    while True:
        try:
            item = resume(given)
        except StopIteration as stop:
            return stop.value
        try:
            resume, given = generator.send, await emit(call, item)
        except (StreamClosed, GeneratorExit):
            generator.close()
            raise
        except BaseException as error:
            resume, given = generator.throw, error


async def arelay(call: BaseCall, items: AsyncIterable[Any]) -> None:
    generator = items if inspect.isasyncgen(items) else (item async for item in items)
    step = first_step(generator)
    while True:
        try:
            item = await step
        except StopAsyncIteration:
            return
        try:
            step = generator.asend(await emit(call, item))
        except StreamClosed:
            await generator.aclose()
            raise
        except GeneratorExit:
            raise
        except BaseException as error:
            step = generator.athrow(error)


async def _chain(call: BaseCall, proceed: Proceed) -> Any:
    for interceptor in reversed([*interceptors_of(call)]):
        proceed = functools.partial(interceptor, call, proceed)
    try:
        return await proceed()
    finally:
        call.has_ended = True


class CallRunner:
    """A step runs the chain up to its next pause. Once it gives None, `result` is set."""

    def __init__(
        self, call: BaseCall, real: Proceed | None = None, rest: Proceed | None = None
    ) -> None:
        """`rest` is for an interceptor that moves the remainder of a chain to another thread."""
        self.call = call
        self.result: Any = None
        self._is_waiting = False
        self._keeper: weakref.finalize[..., CallRunner] | None = None
        self._steps: Any = _chain(call, real) if real else _awaited(rest)
        self._context = set_value(CALL_KEY, call)

    def step(self, value: Any = None, error: BaseException | None = None) -> Handover | None:
        self.call.is_blocking, steps = True, self._steps
        outer = get_current()
        try:
            attach(self._context)
            while True:
                request = steps.send(value) if error is None else steps.throw(error)
                if isinstance(request, Handover):
                    return request
                try:
                    if not isinstance(request, _Invocation):
                        raise RuntimeError("In a sync call, an interceptor must use call.wait()")
                    value, error = request.function(), None
                except StopIteration as stop:
                    value, error = _Stopped(stop), None
                except BaseException as raised:
                    error = raised
        except StopIteration as stop:
            self.result = stop.value
            return None
        except Exception as raised:
            if (error := as_raised(raised)) is raised:
                raise
        finally:
            self._context = get_current()
            attach(outer)
            # Its traceback holds this frame, and the cycle would hold the agent's.
            value, error = error if isinstance(error, StopIteration) else None, None
        raise value

    @types.coroutine
    def astep(
        self, value: Any = None, error: BaseException | None = None
    ) -> Generator[Any, Any, Handover | None]:
        self.call.is_blocking, steps = False, self._steps
        while True:
            outer = get_current()
            try:
                attach(self._context)
                request = steps.send(value) if error is None else steps.throw(error)
            except StopIteration as stop:
                self.result = stop.value
                return None
            finally:
                self._context, error = get_current(), None
                attach(outer)
            if isinstance(request, Handover):
                self._outlive_reader()
                return request
            try:
                self._is_waiting = True
                value = yield request
            except BaseException as raised:
                error = raised
            self._is_waiting = False

    def _outlive_reader(self) -> None:
        """If collected along with its reader, the chain would be closed where it can't await."""
        if self._keeper is None:
            self._keeper = weakref.finalize(self, id, self._steps)
            self._keeper.atexit = False

    def items(self) -> Generator[Any, Any, Any]:
        """Nothing runs until the first is asked for."""
        pause = self.step()
        while pause:
            try:
                given = yield pause.value
            except GeneratorExit:
                self.close()
                raise
            except BaseException as error:
                pause = self.step(error=error)
            else:
                pause = self.step(given)
        return self.result

    def aitems(self) -> AsyncGenerator[Any, Any]:
        return async_stream(lambda: self)()

    def close(self) -> None:
        if self._is_paused():
            with suppress(StreamClosed):
                self.step(error=StreamClosed())

    async def aclose(self) -> None:
        if self._is_paused():
            with suppress(StreamClosed):
                await self.astep(error=StreamClosed())

    def _is_paused(self) -> bool:
        """If another task or thread is reading, its read ends the call, once the source closes."""
        return self._steps.cr_suspended and not self._is_waiting


async def _awaited(rest: Any) -> Any:
    return await rest()


def async_stream(start: Callable[..., CallRunner]) -> Callable[..., AsyncGenerator[Any, Any]]:
    """An async generator function, whose arguments `start` makes a runner of."""

    async def items(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        runner = start(*args, **kwargs)
        pause = await runner.astep()
        while pause:
            try:
                given = yield pause.value
            except GeneratorExit:
                await runner.aclose()
                raise
            except BaseException as error:
                pause = await runner.astep(error=error)
            else:
                pause = await runner.astep(given)

    return items
