"""Keeps a span open, and current, for as long as what a function has returned is being read."""

import inspect
import opcode
import sys
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from opentelemetry.context import Context, attach, get_current

from workbench.journal.context import inside

Finish = Callable[[Any, BaseException | None], None]
"""Is given the result, or a stream's last item, and any error."""

_RESUME = opcode.opmap["RESUME"]

open_streams: dict[str, list[Any]] = {}
"""By span id, the spans of the requests below it that may still be streaming."""


def first_step(generator: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Start it unknown to the event loop, which would close it while its wrapper is doing so."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def is_generator(value: object) -> bool:
    return type(value) in (GeneratorType, AsyncGeneratorType)


def is_unstarted(value: Any) -> bool:
    """Whether it is a generator that has yet to run."""
    if type(value) is GeneratorType:
        return inspect.getgeneratorstate(value) == inspect.GEN_CREATED
    frame = value.ag_frame if type(value) is AsyncGeneratorType else None
    # It stands before its first `RESUME`.
    return frame is not None and frame.f_lasti <= frame.f_code.co_code[::2].index(_RESUME) * 2


class Follower:
    """The work runs in `context`, and its reader, between items, in the reader's own."""

    def __init__(
        self, context: Context, finish: Finish, on_item: Callable[[Any], None] | None = None
    ) -> None:
        self._context, self._on_item = context, on_item
        self._finish: Finish | None = finish
        self._last: Any = None
        self.unstarted = 0

    def call(self, function: Callable[[], Any]) -> Any:
        try:
            with inside(self._context):
                result = function()
        except BaseException as error:
            self.end(error)
            raise
        return self.follow(result)

    def follow(self, result: Any) -> Any:
        """A coroutine or a generator is wrapped. Anything else is the end."""
        followed: Any
        if inspect.iscoroutine(result):
            followed = self._awaited(result)
        elif inspect.isgenerator(result):
            # A proxy of one, as instrumentations make, notes only `next`.
            followed = self.items(result if is_generator(result) else (each for each in result))
        elif inspect.isasyncgen(result):
            items = result if is_generator(result) else (each async for each in result)
            followed = async_following(lambda: (self, items))()
        else:
            self._last = result
            self.end(None)
            return result
        # One that is never started runs no `finally`.
        self.unstarted = id(result)
        weakref.finalize(followed, self._end_if_unstarted, id(result))
        return followed

    def _end_if_unstarted(self, which: int) -> None:
        if self.unstarted == which:
            self.end(None)

    async def _awaited(self, coroutine: Awaitable[Any]) -> Any:
        self.unstarted = 0
        try:
            with inside(self._context):
                result = await coroutine
        except BaseException as error:
            self.end(error)
            raise
        return self.follow(result)

    def items(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        self.unstarted = 0
        resume: Callable[[Any], Any] = generator.send
        given: Any = None
        while True:
            try:
                self.switch()
                item = self.note(resume(given))
            except StopIteration as stop:
                self.end(None)
                return stop.value
            except BaseException as error:
                self.end(error)
                raise
            finally:
                given = None
                self.switch()
            try:
                resume, given = generator.send, (yield item)
            except BaseException as error:
                resume, given = generator.throw, error

    def switch(self) -> None:
        self._context, other = get_current(), self._context
        attach(other)

    def note(self, item: Any) -> Any:
        self._last = item
        if self._on_item:
            self._on_item(item)
        return item

    def end(self, error: BaseException | None) -> None:
        finish, self._finish = self._finish, None
        if finish:
            finish(self._last, None if isinstance(error, GeneratorExit) else error)


def async_following(
    start: Callable[..., tuple[Follower, AsyncGenerator[Any, Any]]],
) -> Callable[..., AsyncGenerator[Any, Any]]:
    """An async generator function, whose arguments `start` is given."""

    async def items(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        follower, generator = start(*args, **kwargs)
        follower.unstarted, step = 0, first_step(generator)
        while True:
            try:
                follower.switch()
                item = follower.note(await step)
            except StopAsyncIteration:
                follower.end(None)
                return
            except BaseException as error:
                follower.end(error)
                raise
            finally:
                follower.switch()
            try:
                step = generator.asend((yield item))
            except BaseException as error:
                step = generator.athrow(error)

    return items
