"""`@wb.trace`: a span around each call of a function, coroutine or generator."""

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from workbench.journal.places import defining_place
from workbench.tracing.block import SpanBlock
from workbench.tracing.following import Follower, async_following, is_unstarted, open_streams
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
    intercept: Callable[[Callable[..., Any], str | None], Callable[..., Any]] | None = None
    """Given the function and `name`, it gives what to call inside the span."""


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
        self.function = options.intercept(function, options.name) if options.intercept else function
        self._options = options
        self._name = options.name or own_name(function)
        self._place = defining_place(function)
        try:
            self._signature: inspect.Signature | None = inspect.signature(function)
        except (TypeError, ValueError):
            self._signature = None

    def block(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> SpanBlock:
        attributes = None
        if self._options.captures:
            arguments = snapshot_mapping(self._by_name(args, kwargs), self._options.limits)
            attributes = {"input": Copied(arguments)}
        block = self._options.open_block(self._name, attributes)
        block.place = self._place
        return block

    def _by_name(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Mapping[str, Any]:
        try:
            bound = self._signature.bind(*args, **kwargs) if self._signature else None
        except TypeError:
            # The call is about to raise the real error.
            bound = None
        if bound is None:
            return {"args": args, **kwargs}
        return {name: v for name, v in bound.arguments.items() if name not in ("self", "cls")}

    def returned(self, block: SpanBlock, span: Span, result: Any) -> Any:
        """If the result is a stream, the span lasts as long as that."""
        # One that others hold too stays as it is, since a wrapper would close it.
        alone = object()
        if is_unstarted(result) and sys.getrefcount(result) <= sys.getrefcount(alone):
            return self.follower(block, span).follow(result)
        if _is_response(result.__class__) and is_unstarted(
            body := vars(result).get("body_iterator")
        ):
            result.body_iterator = self.follower(block, span).follow(body)
            return result
        if self._options.captures:
            copy = snapshot(result, self._options.limits)
            span.attributes["output"] = Copied(copy) if isinstance(copy, dict) else copy
        if open_streams and (hasattr(result, "__iter__") or hasattr(result, "__aiter__")):
            begun = [each for each in open_streams.get(span.span_id, ()) if each.call.has_begun]
            if begun and not isinstance(result, str | list | dict):
                block.outlast()
                begun[-1].then.append(block.end)
        return result

    def follower(self, block: SpanBlock, span: Span) -> Follower:
        """The tally is kept apart from the span's attributes, which the generator may set too."""
        options = self._options
        kept: list[Any] = []
        count = 0

        def yielded(item: object) -> None:
            nonlocal count
            if span.attributes.get("items", 0) is count:
                span.attributes["items"] = count = count + 1
            if options.captures and len(kept) < STREAM_ITEMS:
                kept.append(snapshot(item, options.limits))
                span.attributes.setdefault("output", kept)

        def finish(_: object, error: BaseException | None) -> None:
            options.redactor.hider.in_items(kept)
            block.end(error)

        return Follower(block.outlast(), finish, yielded)


@functools.lru_cache(256)
def _is_response(kind: type) -> bool:
    """Starlette's, and so FastAPI's."""
    return any(each.__module__ == "starlette.responses" for each in kind.__mro__)


def _wrap_function(calls: _Calls) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with (block := calls.block(args, kwargs)) as span:
            return calls.returned(block, span, calls.function(*args, **kwargs))

    return wrapper


def _wrap_coroutine(calls: _Calls) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        with (block := calls.block(args, kwargs)) as span:
            return calls.returned(block, span, await calls.function(*args, **kwargs))

    return wrapper


def _wrap_generator(calls: _Calls) -> Callable[..., Generator[Any, Any, Any]]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with (block := calls.block(args, kwargs)) as span:
            generator, follower = calls.function(*args, **kwargs), calls.follower(block, span)
        return (yield from follower.items(generator))

    return wrapper


def _wrap_async_generator(calls: _Calls) -> Callable[..., AsyncGenerator[Any, Any]]:
    @async_following
    def wrapper(*args: Any, **kwargs: Any) -> tuple[Follower, Any]:
        with (block := calls.block(args, kwargs)) as span:
            generator = calls.function(*args, **kwargs)
            return calls.follower(block, span), generator

    return wrapper
