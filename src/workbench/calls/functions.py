"""Makes calls of a function, coroutine or generator of the user's own."""

import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable, Collection, Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from workbench.calls.call import Attributes
from workbench.calls.kinds import ToolCall
from workbench.calls.recording import RecordingContext
from workbench.calls.runner import CallRunner, arelay, async_stream, defer, invoke, relay
from workbench.journal.records import EffectKind, SpanKind
from workbench.tracing.decorator import STREAM_ITEMS, own_name, pick_wrapper
from workbench.values.fingerprint import attributes_of
from workbench.values.snapshot import snapshot

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class FunctionOptions:
    recording: Callable[[], RecordingContext] | None = None
    """Through its workbench, which so lasts as long as the function, and is pickled with it."""
    name: str | None = None
    kind: SpanKind = "tool"
    ignore: Collection[str] = ()
    watcher: object = None
    """The healing runner that watches it, if not the one around the caller."""


class KnownFunction:
    def __init__(self, function: Callable[..., Any], options: FunctionOptions) -> None:
        self.function, self.options = function, options
        self.inner = function.func if isinstance(function, functools.partial) else function
        self.name = options.name or own_name(self.inner)
        if self.name == "<lambda>" and options.recording:
            # All lambdas share that name, so a replay would serve one the results of another.
            raise TypeError('A lambda needs a name to be an effect: wb.effect("name")(lambda …)')
        try:
            self.signature: inspect.Signature | None = inspect.signature(function)
        except (TypeError, ValueError):
            self.signature = None
        self.ignored = {options.ignore} if isinstance(options.ignore, str) else set(options.ignore)
        parameters = self.signature.parameters if self.signature else {}
        self.rest = next((p.name for p in parameters.values() if p.kind is p.VAR_KEYWORD), "")
        unknown = {name for name in self.ignored if name.partition(".")[0] != "self"}
        if self.signature and not self.rest and (unknown := unknown - parameters.keys()):
            raise ValueError(f"ignore names {min(unknown)!r}, which is no parameter of {self.name}")

    def _bound(self, args: Any, kwargs: Any) -> inspect.BoundArguments | None:
        try:
            bound = self.signature.bind(*args, **kwargs) if self.signature else None
        except TypeError:
            # A decorator may supply an argument, and still show the signature of what it wraps.
            if hasattr(self.inner, "__wrapped__"):
                return None
            raise
        if bound is not None:
            bound.apply_defaults()
        return bound

    def by_name(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        given: dict[str, Any] = {"args": args, **kwargs}
        if (bound := self._bound(args, kwargs)) is not None:
            given = {k: v for k, v in bound.arguments.items() if k not in ("self", "cls")}
            given = {**given.pop(self.rest, {}), **given}
        if isinstance(self.function, functools.partial):
            given["partial"] = self.function.args
        return {key: value for key, value in given.items() if key not in self.ignored}

    def settings(self, args: tuple[Any, ...]) -> dict[str, Any]:
        """Those of the object whose method it is."""
        function = self.inner
        if self.signature and next(iter(self.signature.parameters), "") == "self" and args:
            owner = args[0]
        elif inspect.ismethod(function):
            owner = function.__self__
        else:
            owner = None if inspect.isroutine(function) else function
        if owner is None or isinstance(owner, type) or "self" in self.ignored:
            return {}
        named = {f"self.{name}": value for name, value in attributes_of(owner).items()}
        named["self.__class__"] = type(owner).__name__
        return {name: value for name, value in named.items() if name not in self.ignored}

    def call_with(self, args: Any, kwargs: Any, changed: dict[str, Any]) -> Any:
        changed = {key: value for key, value in changed.items() if key != "partial"}
        if (bound := self._bound(args, kwargs)) is None:
            return self.function(*changed.pop("args", args), **kwargs | changed)
        for key, value in changed.items():
            named = key in bound.arguments and key != self.rest
            (bound.arguments if named else bound.arguments[self.rest])[key] = value
        return self.function(*bound.args, **bound.kwargs)


class FunctionCall(ToolCall):
    kind: EffectKind = "function"
    operation = None
    is_always_traced = is_on_thread = False

    def __init__(
        self, known: KnownFunction, args: Any, kwargs: Any, is_stream: bool = False
    ) -> None:
        options, function = known.options, known.function
        tool = options.name or getattr(function, "__name__", type(function).__name__)
        super().__init__(tool, known.by_name(args, kwargs), code=known.inner)
        self.name, self.span_kind, self.watcher = known.name, options.kind, options.watcher
        self._own_recording = options.recording() if options.recording else None
        self.is_recorded, self.is_stream = options.recording is not None, is_stream
        # A generator has no one result to stand in for.
        self.is_watched = options.kind == "tool" and not is_stream
        self._known, self._given = known, (args, kwargs)
        self._shown: list[Any] = []

    def real(self) -> Any:
        if self.is_changed:
            return self._known.call_with(*self._given, self.arguments)
        return self._known.function(*self._given[0], **self._given[1])

    def describe(self) -> Attributes:
        return {"input": self.canonical}

    def state(self) -> Mapping[str, Any]:
        return {**self.arguments, **self._known.settings(self._given[0])}

    def note_item(self, item: Any) -> None:
        if len(self._shown) < STREAM_ITEMS:
            self._shown.append(snapshot(item))

    def start_over(self) -> None:
        self._shown.clear()

    def describe_result(self, result: Any) -> Attributes:
        if self.is_stream and self.recording:
            self.recording.journal.redactor.hider.in_items(self._shown)
        return {"output": self._shown if self.is_stream else result}


def intercepted(
    function: F, options: FunctionOptions, make: type[FunctionCall] = FunctionCall
) -> F:
    if isinstance(function, staticmethod | classmethod):
        return cast(F, type(function)(intercepted(function.__func__, options, make)))
    if not callable(function):
        raise TypeError(f"@effect takes a function, not {function!r}")
    known = KnownFunction(function, options)

    def plain(*args: Any, **kwargs: Any) -> Any:
        call = make(known, args, kwargs)
        call.may_defer = True
        runner = CallRunner(call, functools.partial(_result_or_awaitable, call))
        pause = runner.step()
        return _deferred(runner, pause.value) if pause else runner.result

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        call = make(known, args, kwargs)
        runner = CallRunner(call, call.real)
        await runner.astep()
        return runner.result

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        call = make(known, args, kwargs, is_stream=True)
        return (yield from CallRunner(call, lambda: relay(call, call.real())).items())

    @async_stream
    def async_generator(*args: Any, **kwargs: Any) -> CallRunner:
        call = make(known, args, kwargs, is_stream=True)
        return CallRunner(call, lambda: arelay(call, call.real()))

    # SDKs put their async methods behind plain wrappers, and a recording has to be awaited alike.
    is_async = options.recording and inspect.iscoroutinefunction(inspect.unwrap(function))
    wrapper: Any = pick_wrapper(
        function, coroutine if is_async else plain, coroutine, generator, async_generator
    )
    return cast(F, functools.wraps(function)(wrapper))


async def _result_or_awaitable(call: FunctionCall) -> Any:
    """The outcome of an awaitable that a plain function gives is the call's."""
    result = await invoke(call, call.real)
    if inspect.iscoroutine(result):
        await defer(call, "coroutine")
        return await result
    if asyncio.isfuture(result):
        await defer(call, "future", result)
        return result.result()
    return result


def _deferred(runner: CallRunner, own: "asyncio.Future[Any] | None") -> Awaitable[Any]:
    async def rest() -> Any:
        await runner.astep()
        return runner.result

    def finish(_: object = None) -> None:
        with suppress(Exception, asyncio.CancelledError):  # The future holds it for the caller.
            runner.step()

    if own is None:
        return asyncio.ensure_future(rest()) if runner.call.deferred_as == "future" else rest()
    if own.done():
        finish()
    else:
        own.add_done_callback(finish)
    return own
