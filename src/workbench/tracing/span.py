"""A span, and what a tracer has to do."""

from __future__ import annotations

import time
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from workbench.journal.ids import new_span_id, new_trace_id
from workbench.values.snapshot import snapshot, snapshot_mapping
from workbench.values.times import iso_time

if TYPE_CHECKING:
    from workbench.tracing.open_span import OpenSpan


@dataclass
class Span:
    """Changes to its fields are recorded when it ends; those made by its methods, at once."""

    trace_id: str
    span_id: str
    parent_span_id: str | None
    name: str
    agent_name: str
    started_at: datetime
    ended_at: datetime | None = None
    duration_ms: float | None = None
    status: str = "ok"
    attributes: dict[str, Any] = field(default_factory=dict)
    events: list[dict[str, Any]] = field(default_factory=list)

    if TYPE_CHECKING:
        _recording: OpenSpan | None = field(init=False)
    else:
        # Not a field: it is no part of the span's data.
        _recording = None

    def set_attribute(self, key: str, value: object) -> None:
        self.set_attributes({key: value})

    def set_attributes(self, attributes: Mapping[str, object]) -> None:
        self.attributes.update(attributes)
        if self._recording:
            self._recording.update(attributes)

    def add_event(self, name: str, attributes: Mapping[str, object] | None = None) -> None:
        self.events.append(event_dict(name, time.time_ns(), attributes or {}))
        if self._recording:
            self._recording.update({})

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@runtime_checkable
class Tracer(Protocol):
    def start_span(
        self, name: str, *, agent_name: str = "", parent: Span | None = None
    ) -> Span: ...

    def end_span(
        self, span: Span, *, status: str = "ok", attributes: dict[str, Any] | None = None
    ) -> None: ...

    def get_spans(self) -> list[Span]: ...


def new_span(name: str, agent_name: str, parent: Span | None) -> Span:
    trace_id = parent.trace_id if parent else new_trace_id()
    parent_id = parent.span_id if parent else None
    return Span(trace_id, new_span_id(), parent_id, name, agent_name, datetime.now(UTC))


def set_end(span: Span, ended_at: datetime) -> None:
    """A clock that steps back gives a duration of zero, never a negative one."""
    span.ended_at = ended_at = max(ended_at, span.started_at)
    span.duration_ms = (ended_at - span.started_at).total_seconds() * 1000


def event_dict(name: str, time: int, attributes: Mapping[str, object]) -> dict[str, Any]:
    return {"name": name, "timestamp": iso_time(time), "attributes": dict(attributes)}


def span_json(span: Span) -> dict[str, Any]:
    """A deep copy of its eleven fields that passes a strict JSON parser."""
    copied = {field.name: getattr(span, field.name) for field in fields(Span)}
    return {
        key: deepcopy(snapshot_mapping(value)) if key == "attributes" else snapshot(value)
        for key, value in copied.items()
    }
