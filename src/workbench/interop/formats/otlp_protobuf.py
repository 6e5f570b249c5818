"""OTLP protobuf: one request, or the Collector's file of requests that each follow their length."""

from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, TracesData

from workbench.analysis.conventions import otel
from workbench.interop.formats.enums import is_error, read_kind
from workbench.interop.formats.model import Advance, ImportedSpan
from workbench.interop.formats.scalars import SPAN_ID_DIGITS, TRACE_ID_DIGITS, read_nanoseconds
from workbench.journal.records import SpanEvent

_LENGTH_BYTES = 4


def read_length_prefixed(data: bytes, advance: Advance) -> Iterator[ImportedSpan]:
    start = 0
    while start < len(data):
        body = start + _LENGTH_BYTES
        end = body + int.from_bytes(data[start:body], "big")
        if end > len(data):
            raise ValueError(f"it is cut off in the OTLP protobuf message at byte {start:,}")
        yield from read_message(data[body:end], advance, f"the message at byte {start:,}")
        start = end


def read_message(data: bytes, advance: Advance, place: str = "it") -> Iterator[ImportedSpan]:
    """An `ExportTraceServiceRequest`, which is the same on the wire as `TracesData`."""
    try:
        batches = TracesData.FromString(data).resource_spans
    except DecodeError:
        raise ValueError(
            f"{place} is OTLP protobuf that is damaged, or cut off after {len(data):,} bytes"
        ) from None
    groups = [(batch, group) for batch in batches for group in batch.scope_spans]
    share = len(data) // max(sum(len(group.spans) for _, group in groups), 1)
    for batch, group in groups:
        resource, scope = _attributes(batch.resource.attributes), group.scope
        shared = otel.scope_attributes(scope.name, scope.version, _attributes(scope.attributes))
        for span in group.spans:
            try:
                yield _span(span, resource, shared)
            except ValueError as error:
                raise ValueError(
                    f"{place} is not valid OTLP protobuf: {error}, in span {span.name[:50]!r}"
                ) from None
            advance(share)


def _span(span: Span, resource: dict[str, Any], shared: dict[str, Any]) -> ImportedSpan:
    if not span.trace_id or not span.span_id:
        raise ValueError("an id is empty")
    attributes = _attributes(span.attributes) | shared
    if kind := read_kind(span.kind):
        attributes[otel.SPAN_KIND] = kind
    if span.links:
        attributes[otel.LINKS] = [
            otel.link(
                _id(link.trace_id, TRACE_ID_DIGITS),
                _id(link.span_id, SPAN_ID_DIGITS),
                _attributes(link.attributes),
            )
            for link in span.links
        ]
    end = read_nanoseconds(span.end_time_unix_nano)
    start = read_nanoseconds(span.start_time_unix_nano) or end
    return ImportedSpan(
        trace=_id(span.trace_id, TRACE_ID_DIGITS),
        id=_id(span.span_id, SPAN_ID_DIGITS),
        parent=_id(span.parent_span_id, SPAN_ID_DIGITS) if any(span.parent_span_id) else None,
        name=span.name,
        start=start,
        end=end or None,
        attributes=attributes,
        events=[_event(event, start) for event in span.events],
        resource=resource,
        error=span.status.message if is_error(span.status.code) else None,
    )


def _id(data: bytes, digits: int) -> str:
    if len(data) > digits // 2:
        raise ValueError(f"an id has {len(data)} bytes, not {digits // 2}")
    return data.hex().zfill(digits)


def _event(event: Span.Event, span_start: int) -> SpanEvent:
    time = read_nanoseconds(event.time_unix_nano) or span_start
    return SpanEvent(event.name, time, _attributes(event.attributes))


def _attributes(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: AnyValue) -> Any:
    match field := value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
    return getattr(value, field)
