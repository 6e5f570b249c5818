"""Jaeger's JSON: its UI's download, its query API's reply, or the spans that it stores."""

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
    read_base64,
    read_id,
    read_integer,
    read_microseconds,
    read_parent_id,
)
from workbench.journal.records import SpanEvent
from workbench.values.lenient import as_text

_IDS = {"trace": "traceID", "span": "spanID", "parent": "parentSpanID", "process_id": "processID"}
_Microseconds = int | float | str | None


class _Tag(msgspec.Struct):
    key: str
    type: str | None = None
    value: Any = None


class _Tagged(msgspec.Struct, kw_only=True, rename="camel"):
    tags: list[_Tag] | None = None
    tag: dict[str, Any] | None = None
    """Elasticsearch's form, with `@` for each dot in a name."""


class _JaegerProcess(_Tagged):
    service_name: str | None = None


class _Log(msgspec.Struct):
    timestamp: _Microseconds = None
    fields: list[_Tag] | None = None


class _Reference(msgspec.Struct, rename=_IDS | {"kind": "refType"}):
    trace: str
    span: str
    kind: str | None = None


class _JaegerSpan(_Tagged, rename=_IDS | {"name": "operationName", "start": "startTime"}):
    trace: str
    span: str
    parent: str | None = None
    name: str | None = None
    references: list[_Reference] | None = None
    start: _Microseconds = None
    duration: _Microseconds = None
    logs: list[_Log] | None = None
    process_id: str | None = None
    process: _JaegerProcess | None = None
    warnings: list[str] | None = None


class _JaegerTrace(msgspec.Struct):
    spans: list[_JaegerSpan] | None = None
    processes: dict[str, _JaegerProcess] | None = None


def _recognises(document: TraceDocument) -> bool:
    return document.has("spanID", "operationName") or (
        document.has("spans") and document.has_any("traceID", "processes")
    )


def _read(document: TraceDocument) -> Iterator[ImportedSpan]:
    fields = document.parsed()
    if "spanID" in fields:
        trace = _JaegerTrace([msgspec.convert(fields, _JaegerSpan)])
    else:
        trace = msgspec.convert(fields, _JaegerTrace)
    resources = {key: _resource(process) for key, process in (trace.processes or {}).items()}
    spans = trace.spans or []
    share = document.size // max(len(spans), 1)
    for span in spans:
        try:
            shared = resources.get(span.process_id or "", {})
            yield _span(span, _resource(span.process) if span.process else shared)
        except ValueError as error:
            raise ValueError(f"{error}, in span {span.span[:50]!r}") from None
        document.advance(share)


def _span(span: _JaegerSpan, resource: dict[str, Any]) -> ImportedSpan:
    if not span.trace or not span.span:
        raise ValueError("an id is empty")
    trace = read_id(span.trace, TRACE_ID_DIGITS)
    attributes = _all_tags(span)
    if kind := read_kind(attributes.get("span.kind")):
        attributes[otel.SPAN_KIND] = kind
    if span.warnings:
        attributes["jaeger.warnings"] = span.warnings
    parent, links = _relatives(span, trace)
    if links:
        attributes[otel.LINKS] = links
    flagged = as_text(attributes.get("error")).lower() == "true"
    failed = flagged or is_error(attributes.get("otel.status_code"))
    start = read_microseconds(span.start)
    events = [_event(log, start) for log in span.logs or ()]
    imported = ImportedSpan(
        trace=trace,
        id=read_id(span.span, SPAN_ID_DIGITS),
        parent=parent,
        name=span.name or "",
        start=start,
        end=start + read_microseconds(span.duration),
        attributes=attributes,
        events=events,
        resource=resource,
        error=_description(attributes, events) if failed else None,
    )
    return keep_own_ids(imported, span.trace, span.span)


def _relatives(span: _JaegerSpan, trace: str) -> tuple[str | None, list[dict[str, Any]]]:
    """The parent is what it is a child of in its own trace, or else what it follows from there."""
    references = sorted(span.references or (), key=lambda each: each.kind == "FOLLOWS_FROM")
    targets = [
        (read_id(each.trace, TRACE_ID_DIGITS), read_id(each.span, SPAN_ID_DIGITS))
        for each in references
    ]
    own = (target for target_trace, target in targets if target_trace == trace)
    parent = read_parent_id(span.parent) or read_parent_id(next(own, None))
    return parent, [otel.link(*target, None) for target in targets if target != (trace, parent)]


def _description(attributes: dict[str, Any], events: list[SpanEvent]) -> str:
    logged = (event.attributes.get("message") for event in events if event.name == "error")
    return as_text(attributes.get("otel.status_description") or next(logged, None))


def _event(log: _Log, span_start: int) -> SpanEvent:
    fields = _tags(log.fields)
    name = as_text(fields.pop("event", None) or fields.get("message") or "log")
    return SpanEvent(name, read_microseconds(log.timestamp) or span_start, fields)


def _resource(process: _JaegerProcess) -> dict[str, Any]:
    named = {"service.name": process.service_name} if process.service_name else {}
    return named | _all_tags(process)


def _all_tags(holder: _Tagged) -> dict[str, Any]:
    as_fields = {key.replace("@", "."): value for key, value in (holder.tag or {}).items()}
    return _tags(holder.tags) | as_fields


def _tags(tags: list[_Tag] | None) -> dict[str, Any]:
    return {tag.key: _value(tag) for tag in tags or ()}


def _value(tag: _Tag) -> Any:
    """Stored spans have every value as text, and so does the API for large integers."""
    if not isinstance(tag.value, str):
        return tag.value
    match (tag.type or "").lower():
        case "int64":
            return read_integer(tag.value)
        case "float64":
            return float(tag.value)
        case "bool":
            return tag.value.lower() == "true"
        case "binary":
            return read_base64(tag.value)
    return tag.value


JAEGER = Format("Jaeger JSON", _recognises, _read)
