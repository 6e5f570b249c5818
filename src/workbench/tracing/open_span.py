"""A span from its start to its end, as records."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from opentelemetry.trace import Status, StatusCode

from workbench.journal.context import RecordedSpan
from workbench.journal.failures import describe_failure
from workbench.journal.journal import Journal
from workbench.journal.records import (
    Attributes,
    Failure,
    Place,
    SpanEnded,
    SpanEvent,
    SpanKind,
    SpanStarted,
    SpanUpdated,
)
from workbench.tracing.failed_frames import keep_frames
from workbench.tracing.span import Span
from workbench.values.snapshot import as_text, cut_text, snapshot_mapping
from workbench.values.times import to_ns

_NEVER_RECORDED = object()
# Shared by the queued records, which nobody changes. New ones would keep the collector busy.
_NO_ATTRIBUTES: Attributes = {}
_NO_EVENTS: list[SpanEvent] = []


class OpenSpan(RecordedSpan):
    """Records a `Span`. It is also what OpenTelemetry's `get_current_span()` returns for it."""

    __slots__ = (
        "_ended",
        "_events_recorded",
        "_failure",
        "_limits",
        "_log",
        "_name",
        "_recorded",
        "_shares_recorded",
        "span",
        "span_id",
        "started",
        "trace_id",
    )

    def __init__(
        self, span: Span, journal: Journal, kind: SpanKind | None, started: int, place: Place | None
    ) -> None:
        self.span = span
        self.trace_id = trace_id = span.trace_id
        self.span_id = span_id = span.span_id
        self.started = started
        self._events_recorded = 0
        self._failure: Failure | None = None
        self._ended = False
        self._shares_recorded = True
        self._name = name = span.name
        self._limits = limits = journal.limits
        self._log = log = journal.log()
        self._recorded = recorded = snapshot_mapping(span.attributes, limits)
        log.append(
            SpanStarted(
                trace_id,
                name if type(name) is str and name.isascii() else as_text(name),
                span.parent_span_id,
                kind,
                span.agent_name and as_text(span.agent_name),
                recorded,
                place,
                time=started,
                span=span_id,
            )
        )

    def update(self, attributes: Mapping[str, object]) -> None:
        """Record these attributes, and any new events, now."""
        changed = snapshot_mapping(attributes, self._limits)
        if changed:
            if self._shares_recorded:
                # Once, because the queued start holds the old dict.
                self._recorded, self._shares_recorded = self._recorded.copy(), False
            self._recorded.update(changed)
        now = time.time_ns()
        self._log.append(SpanUpdated(changed, self._new_events(now), time=now, span=self.span_id))

    def fail(self, error: BaseException) -> Failure:
        self.span.status = "error"
        try:
            return self._describe(error)
        except RecursionError:  # The span must end even where the stack has no room for more.
            return Failure(type(error).__qualname__, "")

    def _describe(self, error: BaseException) -> Failure:
        keep_frames(self.span_id, [self._log], error)
        return describe_failure(error, self._limits)

    def finish(self, ended: int, failure: Failure | None = None) -> None:
        """Record the end, with whatever was changed on the span itself."""
        if self._ended:
            return
        self._ended = True
        span, recorded = self.span, self._recorded
        changed: Attributes = {}
        for key, value in span.attributes.copy().items():
            if key not in recorded or recorded[key] is not value:
                changed[key] = value
        if changed:
            copies = snapshot_mapping(changed, self._limits).items()
            changed = {k: v for k, v in copies if recorded.get(k, _NEVER_RECORDED) != v}
        failed = span.status == "error"
        self._log.append(
            SpanEnded(
                "error" if failed else "ok",
                (failure or self._failure) if failed else None,
                changed or _NO_ATTRIBUTES,
                self._new_events(ended) if span.events else _NO_EVENTS,
                None if span.name is self._name else as_text(span.name),
                time=ended if ended > self.started else self.started,
                span=self.span_id,
            )
        )

    def _new_events(self, now: int) -> list[SpanEvent]:
        events = self.span.events[self._events_recorded :]
        self._events_recorded += len(events)
        return [self._event(event, now) for event in events]

    def _event(self, event: object, now: int) -> SpanEvent:
        """`Span.events` holds dicts of any shape. `add_event`'s keys keep their meaning."""
        rest: dict[Any, Any] = dict(event) if isinstance(event, Mapping) else {"value": event}
        name = as_text(rest.pop("name", "event"))
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            moment = rest["timestamp"]
            now = to_ns(moment if isinstance(moment, datetime) else datetime.fromisoformat(moment))
            del rest["timestamp"]
        if isinstance(rest.get("attributes"), Mapping):
            rest.update(rest.pop("attributes"))
        return SpanEvent(name, now, snapshot_mapping(rest, self._limits))

    # OpenTelemetry's span interface. `end` stays a no-op: the span belongs to its `with` block.

    def is_recording(self) -> bool:
        return not self._ended

    def set_attribute(self, key: str, value: object) -> None:
        self.span.set_attribute(key, value)

    def set_attributes(self, attributes: Mapping[str, Any]) -> None:
        self.span.set_attributes(attributes)

    def add_event(self, name: str, attributes: Any = None, timestamp: int | None = None) -> None:
        self.span.add_event(name, attributes)

    def update_name(self, name: str) -> None:
        self.span.name = name

    def set_status(self, status: Status | StatusCode, description: str | None = None) -> None:
        if isinstance(status, Status):
            description, status = status.description, status.status_code
        self.span.status = "error" if status is StatusCode.ERROR else "ok"
        if description:
            self._failure = Failure("Error", cut_text(as_text(description), self._limits))

    def record_exception(self, exception: BaseException, *args: Any, **kwargs: Any) -> None:
        self._failure = self._describe(exception)
        self.span.add_event("exception", failure_attributes(self._failure))


def failure_attributes(failure: Failure) -> Attributes:
    return {
        "exception.type": failure.type,
        "exception.message": failure.message,
        "exception.stacktrace": failure.traceback,
    }
