"""`@wb.trace`: a span around each call of a function, coroutine or generator."""

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from opentelemetry.context import attach, get_current

from workbench.tracing.block import SpanBlock
from workbench.tracing.span import Span
from workbench.values.limits import Limits
from workbench.values.redaction import Redactor
from workbench.values.snapshot import Copied, snapshot, snapshot_mapping

F = TypeVar("F", bound=Callable[..., Any])
W = TypeVar("W")

STREAM_ITEMS = 1000
"""How many of a generator's items its span keeps. It counts them all."""


@dataclass(frozen=True)
class TraceOptions:
    open_block: Callable[[str, Mapping[str, Any] | None], SpanBlock]
    name: str | None
    captures: bool
    limits: Limits
    redactor: Redactor


def traced(function: F, options: TraceOptions) -> F:
    if isinstance(function, staticmethod | classmethod):
        return cast(F, type(function)(traced(function.__func__, options)))
    if not callable(function):
        raise TypeError(f"@trace takes a function, not {function!r}")
    calls = _Calls(function, options)
    wrap: Callable[[_Calls], Callable[..., Any]] = pick_wrapper(
        function, _wrap_function, _wrap_coroutine, _wrap_generator, _wrap_async_generator
    )
    return cast(F, functools.wraps(function)(wrap(calls)))


def pick_wrapper(
    function: Callable[..., Any], plain: W, coroutine: W, generator: W, async_generator: W
) -> W:
    """The one for what a call of `function` gives."""
    # An instance is called through its class's `__call__`.
    direct = inspect.isroutine(function) or isinstance(function, functools.partial | type)
    body = function if direct else type(function).__call__
    if inspect.isasyncgenfunction(body):
        return async_generator
    if inspect.isgeneratorfunction(body):
        return generator
    return coroutine if inspect.iscoroutinefunction(body) else plain


def own_name(function: Callable[..., Any]) -> str:
    qualified: str = getattr(function, "__qualname__", type(function).__name__)
    return qualified.rpartition("<locals>.")[2]


class _Calls:
    """Turns one function's calls into spans."""

    def __init__(self, function: Callable[..., Any], options: TraceOptions) -> None:
        self.function = function
        self._options = options
        self._name = options.name or own_name(function)
        try:
            self._signature: inspect.Signature | None = inspect.signature(function)
        except (TypeError, ValueError):
            self._signature = None

    def block(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> SpanBlock:
        if not self._options.captures:
            return self._options.open_block(self._name, None)
        arguments = snapshot_mapping(self._by_name(args, kwargs), self._options.limits)
        return self._options.open_block(self._name, {"input": Copied(arguments)})

    def _by_name(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Mapping[str, Any]:
        try:
            bound = self._signature.bind(*args, **kwargs) if self._signature else None
        except TypeError:
            # The call is about to raise the real error.
            bound = None
        if bound is None:
            return {"args": args, **kwargs}
        return {name: v for name, v in bound.arguments.items() if name not in ("self", "cls")}

    def returned(self, span: Span, result: object) -> None:
        if self._options.captures:
            copy = snapshot(result, self._options.limits)
            span.attributes["output"] = Copied(copy) if isinstance(copy, dict) else copy

    @contextmanager
    def item_recorder(self, span: Span) -> Iterator[Callable[[object], None]]:
        """The tally is kept apart from the span's attributes, which the generator may set too."""
        kept: list[Any] = []
        count = 0

        def yielded(item: object) -> None:
            nonlocal count
            if span.attributes.get("items", 0) is count:
                span.attributes["items"] = count = count + 1
            if self._options.captures and len(kept) < STREAM_ITEMS:
                kept.append(snapshot(item, self._options.limits))
                span.attributes.setdefault("output", kept)

        try:
            yield yielded
        finally:
            self._options.redactor.hider.in_items(kept)


def _wrap_function(calls: _Calls) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with calls.block(args, kwargs) as span:
            result = calls.function(*args, **kwargs)
            calls.returned(span, result)
            return result

    return wrapper


def _wrap_coroutine(calls: _Calls) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        with calls.block(args, kwargs) as span:
            result = await calls.function(*args, **kwargs)
            calls.returned(span, result)
            return result

    return wrapper


class _TwoContexts:
    """A generator runs in its own span, and its consumer, between items, in the consumer's."""

    def __init__(self) -> None:
        self._other = get_current()

    def switch(self) -> None:
        current = get_current()
        attach(self._other)
        self._other = current

    def leave(self) -> None:
        """The last consumer may be in another span than the first, to which the block returns."""
        attach(self._other)


def _wrap_generator(calls: _Calls) -> Callable[..., Generator[Any, Any, Any]]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        contexts = _TwoContexts()
        try:
            with calls.block(args, kwargs) as span, calls.item_recorder(span) as yielded:
                generator = calls.function(*args, **kwargs)
                resume, given = generator.send, None
                while True:
                    try:
                        item = resume(given)
                    except StopIteration as stop:
                        return stop.value
                    yielded(item)
                    contexts.switch()
                    try:
                        resume, given = generator.send, (yield item)
                    except BaseException as error:
                        resume, given = generator.throw, error
                    contexts.switch()
        finally:
            contexts.leave()

    return wrapper


def first_step(generator: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Start it unknown to the event loop, which would close it while its wrapper is doing so."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _wrap_async_generator(calls: _Calls) -> Callable[..., AsyncGenerator[Any, Any]]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        contexts = _TwoContexts()
        try:
            with calls.block(args, kwargs) as span, calls.item_recorder(span) as yielded:
                generator = calls.function(*args, **kwargs)
                step = first_step(generator)
                while True:
                    try:
                        item = await step
                    except StopAsyncIteration:
                        return
                    yielded(item)
                    contexts.switch()
                    try:
                        step = generator.asend((yield item))
                    except BaseException as error:
                        step = generator.athrow(error)
                    contexts.switch()
        finally:
            contexts.leave()

    return wrapper
