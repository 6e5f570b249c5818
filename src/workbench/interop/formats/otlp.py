"""OTLP JSON, as exporters send it and the OpenTelemetry Collector writes it."""

from collections.abc import Iterator
from typing import Any

from msgspec import Raw, json

from workbench.analysis.conventions import otel
from workbench.analysis.conventions.native import UNDATED, UNTIMED
from workbench.interop.formats import otlp_schema as schema
from workbench.interop.formats.enums import is_error, read_kind
from workbench.interop.formats.model import Advance, Format, ImportedSpan, TraceDocument
from workbench.interop.formats.scalars import (
    SPAN_ID_DIGITS,
    TRACE_ID_DIGITS,
    keep_own_ids,
    read_base64,
    read_id,
    read_integer,
    read_nanoseconds,
    read_strict_id,
)
from workbench.journal.records import SpanEvent

SPANS_KEYS = ("resourceSpans", "resource_spans")
# The Collector writes all its signals to one file.
_SIGNAL_KEYS = {*SPANS_KEYS, "resourceLogs", "resource_logs", "resourceMetrics", "resource_metrics"}

_SCOPE_KEYS = ("scopeSpans", "scope_spans")

_NO_SPAN = "0" * SPAN_ID_DIGITS


def _recognises(document: TraceDocument) -> bool:
    return not _SIGNAL_KEYS.isdisjoint(document.fields) or document.has_any(*_SCOPE_KEYS)


def read_otlp(document: TraceDocument, *, strict: bool = False) -> Iterator[ImportedSpan]:
    if document.has_any(*_SCOPE_KEYS):
        yield from read_resource_spans(
            Raw(json.encode([document.fields])), "", document.advance, strict=strict
        )
    for key in SPANS_KEYS:
        if key in document.fields:
            yield from read_resource_spans(
                document.fields[key], key, document.advance, strict=strict
            )


def read_resource_spans(
    raw: Raw, path: str, advance: Advance, *, strict: bool = False
) -> Iterator[ImportedSpan]:
    """Reads an array of `ResourceSpans`. `path` says where it is, for error messages.

    With `strict`, ids must be as the protocol has them.
    """
    try:
        batches = schema.decode_resource_spans(raw)
    except ValueError as error:
        raise _located(error, path) from None
    for batch_index, batch in enumerate(batches):
        resource = _attributes(batch.resource.attributes) if batch.resource else {}
        groups = batch.scope_spans or batch.instrumentation_library_spans or ()
        for group_index, group in enumerate(groups):
            scope = group.scope or group.instrumentation_library or schema.OtlpScope()
            shared = otel.scope_attributes(scope.name, scope.version, _attributes(scope.attributes))
            for index, encoded in enumerate(group.spans or ()):
                try:
                    span = schema.decode_span(encoded)
                except ValueError as error:
                    place = f"{path}[{batch_index}].scopeSpans[{group_index}].spans[{index}]"
                    raise _located(error, place) from None
                try:
                    if strict:
                        read_strict_id(span.trace_id, TRACE_ID_DIGITS)
                        read_strict_id(span.span_id, SPAN_ID_DIGITS)
                        read_strict_id(span.parent_span_id or "", SPAN_ID_DIGITS)
                    yield _span(span, resource, shared)
                except ValueError as error:
                    raise ValueError(f"{error}, in span {span.span_id[:50]!r}") from None
                advance(len(encoded))


def _located(error: ValueError, path: str) -> ValueError:
    text = str(error)
    return ValueError(text.replace("`$", f"`{path}") if "`$" in text else f"{text} - at `{path}`")


def _span(span: schema.OtlpSpan, resource: dict[str, Any], shared: dict[str, Any]) -> ImportedSpan:
    if not span.trace_id or not span.span_id:
        raise ValueError("an id is empty")
    attributes = _attributes(span.attributes)
    attributes.update(shared)
    if kind := read_kind(span.kind):
        attributes[otel.SPAN_KIND] = kind
    if span.links:
        attributes[otel.LINKS] = [_link(link) for link in span.links]
    parent = read_id(span.parent_span_id or "", SPAN_ID_DIGITS)
    end = read_nanoseconds(span.end_time_unix_nano)
    start = read_nanoseconds(span.start_time_unix_nano)
    if end and not start:
        start, attributes[UNDATED], attributes[UNTIMED] = end, True, True
    status = span.status
    imported = ImportedSpan(
        trace=read_id(span.trace_id, TRACE_ID_DIGITS),
        id=read_id(span.span_id, SPAN_ID_DIGITS),
        parent=None if parent == _NO_SPAN else parent,
        name=span.name or "",
        start=start,
        end=end or None,
        attributes=attributes,
        events=[_event(event, start) for event in span.events or ()],
        resource=resource,
        error=status.message or "" if status and is_error(status.code) else None,
    )
    return keep_own_ids(imported, span.trace_id, span.span_id)


def _event(event: schema.Event, span_start: int) -> SpanEvent:
    time = read_nanoseconds(event.time_unix_nano) or span_start
    return SpanEvent(event.name or "", time, _attributes(event.attributes))


def _link(link: schema.Link) -> dict[str, Any]:
    return otel.link(
        read_id(link.trace_id or "", TRACE_ID_DIGITS),
        read_id(link.span_id or "", SPAN_ID_DIGITS),
        _attributes(link.attributes),
    )


def _attributes(pairs: list[schema.KeyValue] | None) -> dict[str, Any]:
    # Most values are text, and so need no call.
    return {
        pair.key: (pair.value and pair.value.string_value) or _value(pair.value)
        for pair in pairs or ()
    }


def _value(value: schema.AnyValue | None) -> Any:
    if value is None:
        return None
    if value.int_value is not None:
        return read_integer(value.int_value)
    if value.double_value is not None:
        return float(value.double_value)
    if value.bool_value is not None:
        return value.bool_value
    if value.array_value is not None:
        return [_value(item) for item in value.array_value.values or ()]
    if value.kvlist_value is not None:
        return _attributes(value.kvlist_value.values)
    if value.bytes_value is not None:
        return read_base64(value.bytes_value)
    return value.string_value


OTLP = Format("OTLP JSON", _recognises, read_otlp)
