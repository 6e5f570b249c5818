"""Keeps a bus's events in a ring buffer and in the journal."""

import time
from datetime import UTC, datetime
from typing import Any

from workbench.events.bus import EventBus
from workbench.events.event import AgentEvent
from workbench.events.ring import Ring
from workbench.journal.context import current_span
from workbench.journal.journal import Journal
from workbench.journal.records import EventEmitted
from workbench.util.awaiting import run_or_schedule
from workbench.values.snapshot import as_text, snapshot_mapping
from workbench.values.times import to_ns


class EventRecorder:
    def __init__(self, bus: EventBus, journal: Journal, recent: Ring[AgentEvent]) -> None:
        self._bus = bus
        self._journal = journal
        self._recent = recent
        bus.subscribe_all(self._record)

    def detach(self) -> None:
        self._bus.unsubscribe_all(self._record)

    def emit(self, event_type: str, agent_name: str, data: dict[str, Any]) -> None:
        trace_id, span_id = current_span() or (None, None)
        event = AgentEvent(event_type, agent_name, datetime.now(UTC), data, span_id, trace_id)
        if type(self._bus).emit is EventBus.emit:
            self._bus.emit_nowait(event)
        else:
            # A bus with an `emit` of its own must see every event go through it.
            run_or_schedule(self._bus.emit(event), f"Emitting {event_type!r}")

    def emit_fixed(
        self, event_type: str, agent_name: str, data: dict[str, Any], trace_id: str, span_id: str
    ) -> None:
        """`emit` at half the cost, for valid text and a snapshot that nobody will change."""
        if type(self._bus).emit is not EventBus.emit:
            self.emit(event_type, agent_name, data.copy())
            return
        event = AgentEvent(event_type, agent_name, datetime.now(UTC), {**data}, span_id, trace_id)
        self._recent.append(event)
        self._journal.log().append(
            EventEmitted(event_type, agent_name, data, trace_id, time=time.time_ns(), span=span_id)
        )
        self._bus.emit_except(event, self._record)

    def _record(self, event: AgentEvent) -> None:
        self._recent.append(event)
        trace_id, span_id = event.trace_id, event.span_id
        if span_id is None:
            trace_id, span_id = current_span() or (trace_id, None)
        data = event.data if isinstance(event.data, dict) else {"value": event.data}
        self._journal.log().append(
            EventEmitted(
                as_text(event.event_type),
                as_text(event.agent_name),
                snapshot_mapping(data, self._journal.limits),
                trace_id and as_text(trace_id),
                time=to_ns(event.timestamp),
                span=span_id and as_text(span_id),
            )
        )
