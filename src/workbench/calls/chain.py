"""The interceptors, and the order in which a call passes them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar, get_args

from workbench.calls.errors import StreamClosed
from workbench.util.registry import Registry

Stage = Literal["trace", "healing", "replay", "cases", "cache", "budget", "record", "debug"]
"""In order. A call that the budget refuses is no effect, and what a person decides is one."""

Proceed = Callable[[], Awaitable[Any]]
"""The rest of the chain, then the real call. For a stream it lasts until the last item is read."""


class BaseCall:
    """What the chain itself needs of a `Call`."""

    is_incidental = False
    """Traffic that is no model's, and so is recorded only under `http=True`."""
    is_blocking = has_begun = has_ended = False
    deferred_as: str | None = None
    held: list[Any] | None = None
    """While it is a list, what a stream gives waits here, and not even observers hear of it."""
    is_relayed = True
    """Whether the caller gets what the real call gives, as it comes."""
    observers: list[Observer[Any]]

    def so_far(self) -> Any:
        """The result of a stream that does not get to its end."""

    def note_item(self, item: Any) -> None:
        """Called with each item of its stream, whoever gave it."""


C = TypeVar("C", bound=BaseCall)


class Interceptor(Protocol):
    """It may `call.wait`, `call.change` the arguments, or `call.answer` and not proceed."""

    def __call__(self, call: Any, proceed: Proceed, /) -> Awaitable[Any]: ...


class _Link(NamedTuple):
    applies: Callable[[Any], object]
    interceptor: Interceptor


_ORDER = get_args(Stage)
_features = Registry[Stage, _Link]("interceptors")


def interceptor(
    stage: Stage, applies: Callable[[Any], object]
) -> Callable[[Interceptor], Interceptor]:
    """For a feature's `interceptors.py`."""
    return lambda added: _features.register(stage)(_Link(applies, added)).interceptor


def interceptors_of(call: BaseCall) -> Iterator[Interceptor]:
    links = _features.entries
    for stage in _ORDER:
        if links[stage].applies(call):
            yield links[stage].interceptor


class Observer(Generic[C]):
    """An interceptor's part in one call, for those that follow it to its end."""

    def __init__(self, call: C) -> None:
        self.call = call
        self.has_ended = False
        call.observers.append(self)

    def on_item(self, item: Any) -> None:
        """Called before the reader of a stream gets it."""

    def on_pause(self, is_paused: bool) -> None:
        """It, or a call inside it, begins or ends to wait at a breakpoint."""

    def on_end(self, result: Any, error: BaseException | None) -> None:
        """Called once. With an error, `result` is what there was so far."""

    def end(self, result: Any, error: BaseException | None = None) -> None:
        if not self.has_ended:
            self.has_ended = True
            self.on_end(result, error)

    async def observe(self, proceed: Proceed) -> Any:
        try:
            result = await proceed()
        except BaseException as error:
            self.end(self.call.so_far(), _as_seen(self.call, error))
            raise
        self.end(result)
        return result


def abandon(call: BaseCall, reason: BaseException | None = None) -> None:
    """End it for all observers now, though its stream or its thread may go on."""
    for observer in reversed(call.observers):
        observer.end(call.so_far(), StreamClosed() if reason is None else reason)


def _as_seen(call: BaseCall, error: BaseException) -> BaseException:
    if not call.is_blocking:
        return error
    was_collected = isinstance(error, GeneratorExit) and not call.deferred_as
    return StreamClosed() if was_collected else as_raised(error)


def as_raised(error: BaseException) -> BaseException:
    """As if the chain were not there: no coroutine lets a `StopIteration` out as it is."""
    cause = error.__cause__
    if isinstance(cause, StopIteration) and error.args == ("coroutine raised StopIteration",):
        error = cause
    if isinstance(error, Exception):
        while (top := error.__traceback__) and top.tb_frame.f_globals.get(
            "__package__"
        ) == __package__:
            error.__traceback__ = top.tb_next
    return error
