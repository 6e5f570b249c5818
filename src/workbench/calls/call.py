"""One call, as an integration describes it and as interceptors see it."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

from opentelemetry.context import get_current

from workbench.calls import chain
from workbench.calls.recording import (
    OpenSession,
    RecordingContext,
    notebook_recording,
    session_here,
)
from workbench.calls.runner import CallRunner, emit, invoke
from workbench.journal.context import CALL_KEY
from workbench.journal.records import EffectKind, SpanKind
from workbench.util.awaiting import run_sync
from workbench.values.canonical import canonical

T = TypeVar("T")

Attributes = Mapping[str, Any]


class Call(chain.BaseCall):
    """A subclass says how to read the arguments and the result of one kind of call."""

    kind: EffectKind = "function"
    span_kind: SpanKind | None = "step"
    """None for a call without a span."""
    title: str | None = None
    """Of its span, if not its name."""
    operation: str | None = None
    """If a framework has just opened a span with this `gen_ai.operation.name`, that is its span."""
    is_always_traced = False
    """If not, it gets a span of its own only where it is recorded."""
    is_recorded = True
    is_stored_in_part = False
    """`to_stored` has left out a part of its result."""
    reads_state = False
    """It reads what its framework keeps between runs, so it is served also after a fork."""
    covers_requests = False
    """If so, the requests that it makes to get its answer are no calls of their own."""
    waits_for_person = False
    takes_any_argument = False
    """Whether a person may add one that it was not given."""
    is_stream = False
    """Its caller takes items, and no result."""
    may_stream = False
    """Its caller takes a result, or a beginning and then items."""
    may_defer = False
    """Its caller also takes an awaitable of the result."""

    def __init__(
        self,
        name: str,
        arguments: Any,
        *,
        code: Callable[..., Any] | None = None,
        recording: RecordingContext | None = None,
    ) -> None:
        """`code` is the function that it runs. `recording` records it also outside sessions."""
        self.name = name
        self.arguments = arguments
        self.code = code
        self.parent = current_call()
        self.observers = []
        self.is_changed = False
        self._own_recording = recording

    def run(self, real: Callable[[], T]) -> T:
        """Pass it through the chain. `real` makes the call, with `arguments` as they are then."""
        if not self.is_intercepted:
            return real()
        runner = CallRunner(self, lambda: invoke(self, real))
        runner.step()
        result: T = runner.result
        return result

    async def arun(self, real: Callable[[], Awaitable[T]]) -> T:
        """`run`, for an async call."""
        if not self.is_intercepted:
            return await real()
        runner = CallRunner(self, real)
        await runner.astep()
        result: T = runner.result
        return result

    # For interceptors.

    def change(self, arguments: Any) -> None:
        """Those that come later in the chain, and the real call, get these instead."""
        self.arguments, self.is_changed = arguments, True
        vars(self).pop("canonical", None)

    async def wait(self, awaited: Awaitable[T] | Future[T]) -> T:
        """The way to wait that holds for a sync call too, which has no event loop."""
        if isinstance(awaited, Future):
            return awaited.result() if self.is_blocking else await asyncio.wrap_future(awaited)
        return run_sync(awaited) if self.is_blocking else await awaited

    async def answer(self, value: Any) -> Any:
        """The result to return for a value of the user's, in place of proceeding."""
        result, self.is_relayed = self.from_override(value), False
        if not self.is_stream:
            return result
        for item in self.items_in(result):
            await emit(self, item)
        return None

    def observer(self, kind: type[T]) -> T | None:
        return next((each for each in self.observers if isinstance(each, kind)), None)

    @property
    def is_intercepted(self) -> bool:
        return any(chain.interceptors_of(self))

    @property
    def is_frameworks_step(self) -> bool:
        """Such as a handoff, which runs in a replay too."""
        return not self.is_recorded

    @property
    def is_in_tool(self) -> bool:
        outer = self.parent
        while outer and (outer.span_kind != "tool" or outer.is_frameworks_step):
            outer = outer.parent
        return outer is not None

    @cached_property
    def session(self) -> OpenSession | None:
        own = self._own_recording
        # A library's own workbench must not let its effects out of the user's replay.
        return (own and session_here(own.journal)) or session_here()

    @cached_property
    def recording(self) -> RecordingContext | None:
        """Who records it, if anyone."""
        if not self.is_recorded:
            return None
        return (
            self.session.recording if self.session else self._own_recording or notebook_recording()
        )

    @cached_property
    def canonical(self) -> Any:
        return self.key()

    # For subclasses to override.

    def key(self) -> Any:
        """What a replay matches it on, beside its name, as plain JSON."""
        return canonical(self.arguments)

    def earlier_keys(self) -> Iterable[tuple[str, Any]]:
        """Each name and key that an earlier release may have stored it under."""
        return ()

    def hints(self) -> Mapping[str, Any]:
        """The types of its arguments, where the annotations of `code` are not what checks them."""
        return {}

    def defaults(self) -> dict[str, Any]:
        """Of the arguments that a model may leave out."""
        with suppress(TypeError, ValueError):
            found = inspect.signature(self.code).parameters.values() if self.code else ()
            return {each.name: each.default for each in found if each.default is not each.empty}
        return {}

    def state(self) -> Mapping[str, Any]:
        """What it may change, by name. Names like `self.size` also tell calls apart."""
        return {}

    @property
    def has_all_items(self) -> bool:
        """Whether its stream has said that it is over."""
        return False

    def describe(self) -> Attributes:
        """The attributes of a span that is opened for it."""
        return {"input": self.canonical}

    def describe_result(self, result: Any) -> Attributes:
        return {"output": result}

    def supplement(self) -> Attributes:
        """What the framework's own span of it leaves out."""
        return {}

    def supplement_result(self, result: Any) -> Attributes:
        return {}

    def failure_in(self, result: Any) -> str | None:
        """Why a call that returned has failed all the same."""
        return None

    def is_metered(self, result: Any) -> bool:
        """False if a model did not say how many tokens it took."""
        return True

    def text_in(self, item: Any) -> str:
        """What an item of its stream adds to the answer."""
        return ""

    def to_stored(self, value: Any) -> Any:
        """Its result or an item, as plain data, dataclasses and Pydantic models."""
        return value

    def from_stored(self, stored: Any) -> Any:
        return stored

    def from_override(self, value: Any) -> Any:
        """Makes a result of a value of the user's, or raises `TypeError`."""
        return value

    def start_over(self) -> None:
        """Forget what the real call gave, since it is made again or answered otherwise."""

    def items_in(self, result: Any) -> Iterable[Any]:
        """A whole answer, for a caller that takes items."""
        items: Iterable[Any] = result
        return items


def current_call() -> Call | None:
    call = get_current().get(CALL_KEY)
    return call if isinstance(call, Call) else None


def in_model_call() -> bool:
    """A call that is seen at two levels, a framework's and then HTTP, is one call."""
    call = current_call()
    return call is not None and call.covers_requests and not call.has_ended
