"""A tool call, however it was noticed, and which open call an event speaks of."""

import asyncio
import contextvars
import re
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

import msgspec

from workbench.events.event import AgentEvent
from workbench.journal.context import current_span
from workbench.journal.ids import new_span_id
from workbench.values.canonical import canonical
from workbench.values.snapshot import as_text

BEFORE, AFTER, ERROR = "tool.before", "tool.after", "tool.error"
LATE_ARGUMENTS = "tool.arguments"
"""For watchdogs alone: a call that began without known arguments now has them."""

# An agent that never reports its calls' ends must not fill the memory.
_MOST_OPEN = 10_000
_CALL_ID = re.compile(rb'"tool_call_id":"[^"]*"')


@dataclass(eq=False)
class Origin:
    """Where something happened, so that a detection is recorded in that run and on that span."""

    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    trace_id: str | None = None
    span_id: str | None = None

    @classmethod
    def here(cls, event: AgentEvent | None = None) -> "Origin":
        if event and event.span_id:
            return cls(trace_id=event.trace_id, span_id=event.span_id)
        trace_id, span_id = current_span() or (None, None)
        return cls(trace_id=trace_id, span_id=span_id)


def _worker() -> int:
    try:
        return id(asyncio.current_task())
    except RuntimeError:
        return threading.get_ident()


@dataclass(eq=False)
class ObservedCall:
    name: str
    args: Any = None
    args_hash: str | None = None
    """None while the arguments are unknown."""
    origin: Origin = field(default_factory=Origin.here)
    agent_run: Hashable = None
    """Tells apart the agents that share a runner. None if the framework does not say."""
    id: str = field(default_factory=new_span_id)
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    running_since: float | None = field(default_factory=time.monotonic)
    """None while the hook holds it, perhaps for a person's answer."""
    holds: int = 0
    """How many calls inside it have a timeout of their own, or wait for a person."""
    cancel: Callable[[], None] | None = None
    on_thread: bool = False
    """If so, cancelling it does not stop it."""
    notice: str = ""
    """What its caller is told, once it is cancelled."""
    result_hash: str | None = None
    """Of its result or error. None while that is unknown."""
    worker: int = field(default_factory=_worker)
    sources: set[str] = field(default_factory=set)
    ended: bool = False


@dataclass(frozen=True)
class CallEvent(AgentEvent):
    """A `tool.*` event of the runner's own, which knows its call."""

    call: ObservedCall | None = None


def hash_of(args: object) -> str:
    """Of all of them, however long, in any order of keys."""
    return sha256(msgspec.json.encode(canonical(args), order="sorted")).hexdigest()[:32]


def hash_of_result(result: object) -> str:
    """Without the id of its call, which a framework's message may repeat."""
    told = f"{type(result).__name__}: {result}" if isinstance(result, BaseException) else result
    return sha256(
        _CALL_ID.sub(b"", msgspec.json.encode(canonical(told), order="sorted"))
    ).hexdigest()


def data_of(event: AgentEvent) -> dict[str, Any]:
    return event.data if isinstance(event.data, dict) else {}


def call_begun_by(event: AgentEvent) -> ObservedCall:
    if isinstance(event, CallEvent) and event.call:
        return event.call
    data = data_of(event)
    args = data.get("args")
    call = ObservedCall(_name_in(data), args, hash_of(args), Origin.here(event))
    call.id = _id_in(data) or call.id
    return call


def _name_in(data: dict[str, Any]) -> str:
    return as_text(data.get("tool_name", "tool"))


def _id_in(data: dict[str, Any]) -> str | None:
    given = data.get("call_id", data.get("tool_call_id"))
    return None if given is None else as_text(given)


class OpenCalls:
    """Oldest first. The caller keeps threads apart."""

    def __init__(self) -> None:
        self._calls: dict[ObservedCall, None] = {}

    def all(self) -> list[ObservedCall]:
        return list(self._calls)

    def add(self, call: ObservedCall) -> None:
        self._calls[call] = None
        if len(self._calls) > _MOST_OPEN:
            del self._calls[next(iter(self._calls))]

    def discard(self, call: ObservedCall) -> None:
        self._calls.pop(call, None)

    def take(self, event: AgentEvent) -> ObservedCall | None:
        """The call that a `tool.after` or `tool.error` ends."""
        call = event.call if isinstance(event, CallEvent) else self._ended_by(event)
        if call:
            self.discard(call)
        return call

    def _ended_by(self, event: AgentEvent) -> ObservedCall | None:
        data = data_of(event)
        given, name = _id_in(data), _name_in(data)
        if given and (exact := next((each for each in self._calls if each.id == given), None)):
            return exact
        args_hash = hash_of(data["args"]) if "args" in data else None
        span_id, worker = Origin.here(event).span_id, _worker()
        named: Iterable[ObservedCall] = (each for each in self._calls if each.name == name)
        return max(
            named,
            key=lambda each: (
                each.args_hash == args_hash,
                each.worker == worker,
                each.origin.span_id == span_id,
            ),
            default=None,
        )
