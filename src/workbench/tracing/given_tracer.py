"""Records a tracer that the user passed in, and lets `wb.span` go through it."""

import functools
import logging
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from workbench.journal.context import RecordedSpan, SpanRef
from workbench.journal.journal import Journal
from workbench.journal.places import calling_place
from workbench.journal.records import Failure, Place, SpanKind
from workbench.journal.subscribers import Subscribers, tap, untapped
from workbench.tracing.open_span import OpenSpan
from workbench.tracing.span import Span, Tracer, new_span

logger = logging.getLogger(__name__)

# A span is shared by all the workbenches on its tracer, so this is kept on the span.
_RECORDINGS = "_recordings"


class GivenTracer:
    def __init__(self, tracer: Tracer, journal: Journal) -> None:
        if not isinstance(tracer, Tracer):
            raise TypeError("tracer= needs the methods start_span, end_span and get_spans")
        self._tracer = tracer
        self._journal = journal
        self.detach = tap(tracer, journal, {"start_span": _record_start, "end_span": _record_end})

    def open(
        self,
        name: str,
        kind: SpanKind | None,
        attributes: Mapping[str, Any] | None,
        parent: SpanRef | RecordedSpan | None,
        place: Place | None,
    ) -> OpenSpan:
        parent_span = _as_span(parent) if parent else None
        try:
            span: Span = untapped(self._tracer, "start_span")(name, parent=parent_span)
            span.attributes.update(attributes or {})
        except Exception:
            logger.warning("The tracer failed to start a span", exc_info=True)
            span = new_span(name, "", parent_span)
            span.attributes.update(attributes or {})
        return _start(span, [self._journal], kind, place)[0]

    def close(self, recording: OpenSpan, failure: Failure | None) -> None:
        span = recording.span
        try:
            untapped(self._tracer, "end_span")(span, status=span.status)
        except Exception:
            logger.warning("The tracer failed to end a span", exc_info=True)
        _finish(span, failure)


def _as_span(parent: SpanRef | RecordedSpan) -> Span:
    if isinstance(parent, OpenSpan):
        return parent.span
    return Span(parent.trace_id, parent.span_id, None, "", "", datetime.now(UTC))


def _start(
    span: Span, journals: list[Journal], kind: SpanKind | None, place: Place | None
) -> list[OpenSpan]:
    recordings = [OpenSpan(span, journal, kind, time.time_ns(), place) for journal in journals]
    vars(span).update({_RECORDINGS: recordings, "_recording": next(iter(recordings), None)})
    return recordings


def _finish(span: Span, failure: Failure | None) -> None:
    vars(span).pop("_recording", None)
    for recording in vars(span).pop(_RECORDINGS, ()):
        recording.finish(time.time_ns(), failure)


def _record_start(start_span: Callable[..., Span], subscribers: Subscribers) -> Callable[..., Span]:
    @functools.wraps(start_span)
    def recorded(*args: Any, **kwargs: Any) -> Span:
        span = start_span(*args, **kwargs)
        try:
            _start(span, subscribers.addressed(), None, calling_place())
        except Exception:
            logger.warning("A span could not be recorded", exc_info=True)
        return span

    return recorded


def _record_end(end_span: Callable[..., None], subscribers: Subscribers) -> Callable[..., None]:
    @functools.wraps(end_span)
    def recorded(span: Span, *args: Any, **kwargs: Any) -> None:
        end_span(span, *args, **kwargs)
        if hasattr(span, _RECORDINGS):
            _finish(span, None)

    return recorded
