"""A workbench's own tracer, whose spans live in the journal."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from workbench.journal.context import RecordedSpan, SpanRef
from workbench.journal.ids import new_span_id, new_trace_id
from workbench.journal.journal import Journal
from workbench.journal.numbered import spread
from workbench.journal.places import calling_place
from workbench.journal.records import (
    Attributes,
    Failure,
    Place,
    SpanEnded,
    SpanKind,
    SpanStarted,
    SpanUpdated,
)
from workbench.tracing.open_span import OpenSpan, failure_attributes
from workbench.tracing.span import Span, event_dict, set_end
from workbench.tracing.tracer import JSONTracer
from workbench.values.times import MICROSECOND, from_ns, to_ns


class JournalTracer(JSONTracer):
    """With `keeps_ended` false it holds only open spans, so that memory stays flat."""

    def __init__(self, journal: Journal, *, keeps_ended: bool) -> None:
        super().__init__()
        self._journal = journal
        self._keeps_ended = keeps_ended
        self._cleared_at: dict[str, int] = {}

    def open(
        self,
        name: str,
        kind: SpanKind | None,
        attributes: Mapping[str, Any] | None,
        parent: Span | SpanRef | RecordedSpan | None,
        place: Place | None,
        agent_name: str = "",
    ) -> OpenSpan:
        now = time.time_ns()
        span = Span(
            parent.trace_id if parent else new_trace_id(),
            new_span_id(),
            parent.span_id if parent else None,
            name,
            agent_name,
            from_ns(now),
            None,
            None,
            "ok",
            dict(attributes) if attributes else {},
            [],
        )
        self._spans[span.span_id] = span
        span._recording = recording = OpenSpan(span, self._journal, kind, now, place)  # noqa: SLF001
        return recording

    def close(self, recording: OpenSpan, failure: Failure | None) -> None:
        span = recording.span
        if span.ended_at is None:
            now = time.time_ns()
            # As `set_end` would, at a third of its cost.
            lasted = now // 1000 - recording.started // 1000 if now > recording.started else 0
            span.ended_at = span.started_at + lasted * MICROSECOND
            span.duration_ms = lasted / 1e6 * 1000
        else:
            now = to_ns(span.ended_at)
        recording.finish(now, failure)
        span._recording = None  # noqa: SLF001
        if failure:
            span.events.append(event_dict("exception", now, failure_attributes(failure)))
        if not self._keeps_ended:
            self._spans.pop(span.span_id, None)

    def start_span(self, name: str, *, agent_name: str = "", parent: Span | None = None) -> Span:
        return self.open(name, None, None, parent, calling_place(), agent_name).span

    def end_span(
        self, span: Span, *, status: str = "ok", attributes: dict[str, Any] | None = None
    ) -> None:
        super().end_span(span, status=status, attributes=attributes)
        if span._recording:  # noqa: SLF001
            self.close(span._recording, None)  # noqa: SLF001

    def get_spans(self) -> list[Span]:
        """Those of every run since `clear`, also the ones that came through OpenTelemetry."""
        held = self._spans.copy()
        spans = [span for run_id in self._journal.written.copy() for span in self._read(run_id)]
        return [held.get(span.span_id, span) for span in sorted(spans, key=lambda s: s.started_at)]

    def clear(self) -> None:
        """Forget the spans so far. Their runs keep them."""
        super().clear()
        for run_id in self._journal.written.copy():
            if info := self._journal.info(run_id):
                self._cleared_at[run_id] = info.last_seq

    def _read(self, run_id: str) -> Iterator[Span]:
        spans: dict[str | None, Span] = {}
        for record in self._journal.read(run_id, self._cleared_at.get(run_id, 0)):
            if isinstance(record, SpanStarted) and record.span:
                spans[record.span] = Span(
                    record.trace,
                    record.span,
                    record.parent,
                    record.name,
                    record.agent,
                    from_ns(record.time),
                    attributes=self._resolved(record.attributes),
                )
            elif isinstance(record, SpanUpdated | SpanEnded) and record.span in spans:
                self._apply(record, spans[record.span])
        yield from spans.values()

    def _apply(self, record: SpanUpdated | SpanEnded, span: Span) -> None:
        span.name = record.name or span.name
        span.attributes.update(self._resolved(record.attributes))
        span.events += [
            event_dict(event.name, event.time, self._resolved(event.attributes))
            for event in record.events
        ]
        if isinstance(record, SpanEnded):
            span.status = record.status
            set_end(span, from_ns(record.time))
            if record.error and all(event["name"] != "exception" for event in span.events):
                failure = failure_attributes(record.error)
                span.events.append(event_dict("exception", record.time, failure))

    def _resolved(self, attributes: Attributes) -> Attributes:
        resolve = self._journal.resolve
        return {key: resolve(value) for key, value in spread(attributes, resolve).items()}
