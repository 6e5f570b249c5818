"""Zipkin's JSON, version 2 and version 1. A span may come in several parts."""

from collections.abc import Iterator
from typing import Any

import msgspec

from workbench.analysis.conventions import otel
from workbench.interop.formats.enums import is_error, read_kind
from workbench.interop.formats.model import Format, ImportedSpan, TraceDocument
from workbench.interop.formats.scalars import (
    SPAN_ID_DIGITS,
    TRACE_ID_DIGITS,
    keep_own_ids,
    read_id,
    read_microseconds,
    read_parent_id,
)
from workbench.journal.records import SpanEvent
from workbench.values.lenient import as_text, decoded

_Microseconds = int | float | str | None
_Endpoint = dict[str, Any] | None

# Version 1 tells a span's kind, and often its times, only by such annotations.
_KIND_MARKS = {"cs": "client", "sr": "server", "ms": "producer", "mr": "consumer"}
_END_MARKS = {"cr", "ss"}
_ADDRESS_KEYS = {"ca", "sa", "ma"}
_ONE_WAY = {"producer", "consumer"}


class _Annotation(msgspec.Struct):
    value: str = ""
    timestamp: _Microseconds = None
    endpoint: _Endpoint = None


class _BinaryAnnotation(msgspec.Struct):
    key: str
    value: Any = None
    endpoint: _Endpoint = None


class _Span(msgspec.Struct, rename="camel"):
    trace_id: str
    id: str
    parent_id: str | None = None
    name: str | None = None
    kind: str | None = None
    timestamp: _Microseconds = None
    duration: _Microseconds = None
    shared: bool | None = None
    local_endpoint: _Endpoint = None
    remote_endpoint: _Endpoint = None
    annotations: list[_Annotation] | None = None
    tags: dict[str, Any] | None = None
    binary_annotations: list[_BinaryAnnotation] | None = None


def _recognises(document: TraceDocument) -> bool:
    return document.has("traceId", "id") and not document.has_any("attributes", "startTime", "type")


def _read(document: TraceDocument) -> Iterator[ImportedSpan]:
    span = msgspec.convert(document.parsed(), _Span)
    try:
        _upgrade(span)
        yield _span(span)
    except ValueError as error:
        raise ValueError(f"{error}, in span {span.id[:50]!r}") from None


def _upgrade(span: _Span) -> None:
    """From version 1, where each annotation names the service that made it."""
    marks = [each for each in span.annotations or () if each.endpoint]
    values = {each.value for each in marks}
    span.kind = span.kind or next((k for mark, k in _KIND_MARKS.items() if mark in values), None)
    tags = span.tags = span.tags or {}
    endpoints = [each.endpoint for each in sorted(marks, key=lambda each: each.value != "cs")]
    for each in span.binary_annotations or ():
        if each.key in _ADDRESS_KEYS:
            span.remote_endpoint = span.remote_endpoint or each.endpoint
        else:
            tags[each.key] = each.value
            endpoints.append(each.endpoint)
    span.local_endpoint = span.local_endpoint or next(filter(None, endpoints), None)


def _span(span: _Span) -> ImportedSpan:
    if not span.trace_id or not span.id:
        raise ValueError("an id is empty")
    attributes = span.tags or {}
    if kind := read_kind(span.kind):
        attributes[otel.SPAN_KIND] = kind
    for key, value in _endpoint(span.remote_endpoint, "peer.service", "network.peer").items():
        attributes.setdefault(key, value)
    resource = _endpoint(span.local_endpoint, "service.name", "network.local")
    if span.shared:
        attributes["zipkin.shared"] = resource
    events = [_event(each) for each in span.annotations or ()]
    start = read_microseconds(span.timestamp) or min((each.time for each in events), default=0)
    end = max((each.time for each in events if each.name in _END_MARKS), default=None)
    if start and (span.duration is not None or kind in _ONE_WAY):
        end = start + read_microseconds(span.duration)
    failed = "error" in attributes or is_error(attributes.get("otel.status_code"))
    description = as_text(attributes.get("error"))
    imported = ImportedSpan(
        trace=read_id(span.trace_id, TRACE_ID_DIGITS),
        id=read_id(span.id, SPAN_ID_DIGITS),
        parent=read_parent_id(span.parent_id),
        name=span.name or "",
        start=start,
        end=end,
        attributes=attributes,
        events=events,
        resource=resource,
        error=("" if description == "true" else description) if failed else None,
        part=1 if span.shared or kind == "server" else 0,
    )
    return keep_own_ids(imported, span.trace_id, span.id)


def _endpoint(endpoint: _Endpoint, service_key: str, network: str) -> dict[str, Any]:
    given = endpoint or {}
    fields = {
        service_key: given.get("serviceName"),
        f"{network}.address": given.get("ipv4") or given.get("ipv6"),
        f"{network}.port": given.get("port"),
    }
    return {key: value for key, value in fields.items() if value}


def _event(annotation: _Annotation) -> SpanEvent:
    """OpenTelemetry's exporters write an event as `"name": {…}`, with or without braces."""
    time, text = read_microseconds(annotation.timestamp), annotation.value
    parsed = decoded(f"{{{text}}}" if text.startswith('"') else text)
    match list(parsed.items()) if isinstance(parsed, dict) else None:
        case [(name, dict(attributes))]:
            return SpanEvent(name, time, attributes)
    return SpanEvent(text, time)


ZIPKIN = Format("Zipkin JSON", _recognises, _read)
