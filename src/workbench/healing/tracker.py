"""Feeds watchdogs each tool call once, whether it was seen on the bus, as a span or at the gate."""

import threading
from collections import defaultdict
from collections.abc import Awaitable
from typing import Any, Literal

from workbench.events.bus import EventBus
from workbench.events.event import AgentEvent
from workbench.healing.delivery import Unfinished, deliver, finish
from workbench.healing.observed import (
    AFTER,
    BEFORE,
    ERROR,
    LATE_ARGUMENTS,
    CallEvent,
    ObservedCall,
    OpenCalls,
    call_begun_by,
    data_of,
    hash_of,
)

Source = Literal["bus", "span", "gate"]


class CallTracker:
    def __init__(self) -> None:
        self.feed = EventBus()
        """What watchdogs subscribe to: the workbench's events, and the calls that it lacks."""
        self._open: dict[Source, OpenCalls] = defaultdict(OpenCalls)
        self._lock = threading.RLock()

    def on_event(self, event: AgentEvent) -> Awaitable[None] | None:
        if event.event_type == BEFORE:
            _, unfinished = self.begin("bus", call_begun_by(event), event)
        elif event.event_type in (AFTER, ERROR):
            with self._lock:
                call = self._open["bus"].take(event)
            unfinished = self.end("bus", call, event.event_type, event) if call else []
        else:
            unfinished = deliver(self.feed, event)
        return finish(unfinished) if unfinished else None

    def begin(
        self, source: Source, seen: ObservedCall, event: AgentEvent | None = None
    ) -> tuple[ObservedCall, Unfinished]:
        """Returns the call as it is known, which may be from an earlier sighting."""
        with self._lock:
            call = self._same_as(seen, source) or seen
            call.sources.add(source)
            self._open[source].add(call)
        if call is seen:
            return call, self._tell(BEFORE, call, event, args=call.args)
        if source != "bus":
            call.origin, call.agent_run = seen.origin, seen.agent_run
            call.on_thread |= seen.on_thread
        return call, [] if seen.args_hash is None else self.learn_arguments(call, seen.args)

    def learn_arguments(self, call: ObservedCall, args: Any) -> Unfinished:
        if call.args_hash is not None:
            return []
        call.args, call.args_hash = args, hash_of(args)
        return self._tell(LATE_ARGUMENTS, call, None, args=args)

    def end(
        self,
        source: Source,
        call: ObservedCall,
        how: str,
        event: AgentEvent | None = None,
        **data: Any,
    ) -> Unfinished:
        with self._lock:
            self._open[source].discard(call)
            # A tool may report on itself from inside, before it is really done.
            if call.ended or (source == "bus" and call.sources != {"bus"}):
                return []
            call.ended = True
        return self._tell(how, call, event, **data)

    def _same_as(self, seen: ObservedCall, source: Source) -> ObservedCall | None:
        others = [
            call
            for other, calls in self._open.items()
            if other != source
            for call in calls.all()
            if call.name == seen.name and source not in call.sources and not call.ended
        ]
        best = max(others, key=lambda call: _likeness(call, seen), default=None)
        return best if best and any(_likeness(best, seen)) else None

    def _tell(
        self, kind: str, call: ObservedCall, event: AgentEvent | None, **data: Any
    ) -> Unfinished:
        data = {"tool_name": call.name, **data, **(data_of(event) if event else {})}
        origin = call.origin
        told = CallEvent(
            kind,
            event.agent_name if event else "",
            data={**data, "call_id": call.id},
            span_id=origin.span_id,
            trace_id=origin.trace_id,
            call=call,
        )
        return deliver(self.feed, told)


def _likeness(one: ObservedCall, other: ObservedCall) -> tuple[bool, ...]:
    """Signs that two sightings of one tool are of one call, the strongest first."""
    span_id = one.origin.span_id
    return (
        one.id == other.id,
        one.args_hash is not None and one.args_hash == other.args_hash,
        span_id is not None and span_id == other.origin.span_id,
        one.worker == other.worker,
    )
