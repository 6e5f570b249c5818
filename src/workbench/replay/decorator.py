"""`@wb.effect`: a function, coroutine or generator whose calls are effects."""

import asyncio
import functools
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Generator
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from workbench.journal.records import SpanKind
from workbench.replay.call import Call
from workbench.replay.canonical import canonical
from workbench.replay.classes import Classes
from workbench.replay.effect import Effect, perform_async
from workbench.replay.recorder import Recorder
from workbench.tracing.decorator import STREAM_ITEMS, first_step, own_name, pick_wrapper
from workbench.values.snapshot import snapshot

F = TypeVar("F", bound=Callable[..., Any])

Describe = Callable[[tuple[Any, ...], dict[str, Any]], Call]


@dataclass(frozen=True)
class EffectOptions:
    recorder: Callable[[], Recorder]
    """Through its workbench, which so lasts as long as the function, and is pickled with it."""
    name: str | None
    kind: SpanKind
    ignore: Collection[str]


def as_effect(function: F, options: EffectOptions) -> F:
    if isinstance(function, staticmethod | classmethod):
        return cast(F, type(function)(as_effect(function.__func__, options)))
    if not callable(function):
        raise TypeError(f"@effect takes a function, not {function!r}")
    # SDKs put their async methods behind plain wrappers.
    plain = (
        _wrap_coroutine if inspect.iscoroutinefunction(inspect.unwrap(function)) else _wrap_function
    )
    wrap = pick_wrapper(function, plain, _wrap_coroutine, _wrap_generator, _wrap_async_generator)
    wrapper = wrap(function, options.recorder, _describer(function, options))
    return cast(F, functools.wraps(function)(wrapper))


def _describer(function: Callable[..., Any], options: EffectOptions) -> Describe:
    inner = function.func if isinstance(function, functools.partial) else function
    name = options.name or own_name(inner)
    if name == "<lambda>":
        # All lambdas share that name, so a replay would serve one the results of another.
        raise TypeError('A lambda needs a name to be an effect: wb.effect("name")(lambda …)')
    try:
        signature: inspect.Signature | None = inspect.signature(function)
    except (TypeError, ValueError):
        signature = None
    ignored = {options.ignore} if isinstance(options.ignore, str) else set(options.ignore)
    rest = next(
        (p.name for p in signature.parameters.values() if p.kind is p.VAR_KEYWORD)
        if signature
        else iter(()),
        None,
    )
    if signature and not rest and (unknown := ignored - signature.parameters.keys()):
        raise ValueError(f"ignore names {min(unknown)!r}, which is no parameter of {name}")
    classes = Classes(inner)

    def describe(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        given: dict[str, Any] = {"args": args, **kwargs}
        if signature:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            given = {k: v for k, v in bound.arguments.items() if k not in ("self", "cls")}
            given = {**given.pop(rest or "", {}), **given}
        if inner is not function:
            given["partial"] = cast("functools.partial[Any]", function).args
        arguments = canonical({k: v for k, v in given.items() if k not in ignored})
        return Call(
            name,
            "function",
            arguments,
            options.kind,
            before=lambda: {"input": arguments},
            classes=classes,
        )

    return describe


def _wrap_function(
    function: Any, recorder: Callable[[], Recorder], describe: Describe
) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        effect = Effect(recorder(), describe(args, kwargs))
        serving = effect.serving
        with effect.running():
            if serving is None:
                result = function(*args, **kwargs)
            elif serving.awaitable == "future":
                result = asyncio.ensure_future(serving.await_result())
            else:
                result = serving.await_result() if serving.awaitable else serving.wait_for_result()
        if inspect.iscoroutine(result):
            effect.awaits("coroutine")
            return _awaited(effect, result)
        if asyncio.isfuture(result):
            effect.awaits("future")
            _end_when_done(effect, result)
        else:
            effect.returned(result)
        return result

    return wrapper


async def _awaited(effect: Effect, coroutine: Awaitable[Any]) -> Any:
    with effect.running():
        result = await coroutine
    effect.returned(result)
    return result


def _end_when_done(effect: Effect, future: asyncio.Future[Any]) -> None:
    def end(_: object = None) -> None:
        if error := asyncio.CancelledError() if future.cancelled() else future.exception():
            effect.raised(error)
        else:
            effect.returned(future.result())

    if future.done():
        end()
    else:
        future.add_done_callback(end)


def _wrap_coroutine(
    function: Any, recorder: Callable[[], Recorder], describe: Describe
) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        call = describe(args, kwargs)
        return await perform_async(recorder(), call, lambda: function(*args, **kwargs))

    return wrapper


class _Stream:
    """An effect that yields, and the first of its items for its span."""

    def __init__(self, recorder: Recorder, call: Call) -> None:
        self.effect = Effect(recorder, call)
        self.effect.streams()
        self._shown: list[Any] = []
        self._redactor = recorder.journal.redactor

    def yielded(self, item: object) -> None:
        self.effect.yielded(item)
        if len(self._shown) < STREAM_ITEMS:
            self._shown.append(snapshot(item))

    def end(self, result: object = None, *, complete: bool = True) -> None:
        self._redactor.hider.in_items(self._shown)
        self.effect.returned(result, shown=self._shown, complete=complete)


def _wrap_generator(
    function: Any, recorder: Callable[[], Recorder], describe: Describe
) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        stream = _Stream(recorder(), describe(args, kwargs))
        effect = stream.effect
        generator = effect.serving.stream() if effect.serving else function(*args, **kwargs)
        resume, given = generator.send, None
        while True:
            with effect.running():
                try:
                    item = resume(given)
                except StopIteration as stop:
                    stream.end(stop.value)
                    return stop.value
            stream.yielded(item)
            try:
                resume, given = generator.send, (yield item)
            except GeneratorExit:
                with effect.running():
                    generator.close()
                stream.end(complete=False)
                raise
            except BaseException as error:
                resume, given = generator.throw, error

    return wrapper


def _wrap_async_generator(
    function: Any, recorder: Callable[[], Recorder], describe: Describe
) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        stream = _Stream(recorder(), describe(args, kwargs))
        effect = stream.effect
        generator = effect.serving.stream_async() if effect.serving else function(*args, **kwargs)
        step = first_step(generator)
        while True:
            with effect.running():
                try:
                    item = await step
                except StopAsyncIteration:
                    stream.end()
                    return
            stream.yielded(item)
            try:
                step = generator.asend((yield item))
            except GeneratorExit:
                with effect.running():
                    await generator.aclose()
                stream.end(complete=False)
                raise
            except BaseException as error:
                step = generator.athrow(error)

    return wrapper
