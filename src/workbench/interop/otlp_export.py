"""Spans as an OTLP request, for a file or for an endpoint."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import IO, Any

from msgspec.json import decode, encode

from workbench.analysis.conventions import message_events, otel
from workbench.analysis.conventions.meaning import Resolve, resolved
from workbench.analysis.conventions.native import KIND
from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.interop.excerpt import Excerpt
from workbench.interop.formats.enums import OTLP_ERROR, OTLP_INTERNAL, OTLP_KINDS
from workbench.interop.formats.scalars import SPAN_ID_DIGITS, TRACE_ID_DIGITS, read_free_id
from workbench.journal.records import Attributes, SpanEvent
from workbench.values.lenient import as_dict, as_list, as_text
from workbench.values.markers import marker_kind

Json = dict[str, Any]

# Protobuf parsers stop at 100 messages deep, and each level of a value takes up to three.
_DEEPEST_VALUE = 28
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_OPERATIONS = {
    "agent": "invoke_agent",
    "llm": "chat",
    "tool": "execute_tool",
    "retriever": "retrieval",
}


def write_otlp_json(excerpt: Excerpt, stream: IO[bytes]) -> None:
    """A span at a time. Those that follow each other share their resource and scope."""
    groups = RunState(keeps_events=False).stream(excerpt.records())
    resolve, service = excerpt.content.resolve, excerpt.info.name
    placed = (each for spans in groups for each in _placed(spans, resolve, service))
    stream.write(b'{"resourceSpans":[')
    for at, (resource, own) in enumerate(groupby(placed, itemgetter(0))):
        stream.write(b'%s{"resource":%s,"scopeSpans":[' % (b"," * (at > 0), resource))
        for at, (scope, spans) in enumerate(groupby(own, itemgetter(1))):
            stream.write(b'%s{"scope":%s,"spans":[' % (b"," * (at > 0), scope))
            stream.writelines(b"," * (at > 0) + encode(s) for at, (_, _, s) in enumerate(spans))
            stream.write(b"]}")
        stream.write(b"]}")
    stream.write(b"]}\n")


def otlp_request(spans: Iterable[SpanState], resolve: Resolve, *, service: str) -> Json:
    """An `ExportTraceServiceRequest` in its JSON form. `service` is for spans that name none."""
    groups: dict[bytes, dict[bytes, list[Json]]] = {}
    for resource, scope, span in _placed(spans, resolve, service):
        groups.setdefault(resource, {}).setdefault(scope, []).append(span)
    batches = [
        {
            "resource": decode(resource),
            "scopeSpans": [{"scope": decode(key), "spans": own} for key, own in scopes.items()],
        }
        for resource, scopes in groups.items()
    ]
    return {"resourceSpans": batches}


def _placed(
    spans: Iterable[SpanState], resolve: Resolve, service: str
) -> Iterator[tuple[bytes, bytes, Json]]:
    """Each after the JSON of its resource and of its scope."""
    inherited: dict[SpanState, Any] = {}
    for span in spans:
        attributes = resolved(span.attributes, resolve)
        attributes.pop(otel.RESOURCE, None)
        resource = as_dict(resolve(_resource(span, inherited))) or {"service.name": service}
        scope = encode(_take_scope(attributes))
        yield encode({"attributes": _pairs(resource)}), scope, _span(span, attributes, resolve)


def as_protobuf(request: Json) -> bytes:
    """The same request, for an endpoint that takes only protobuf."""
    from google.protobuf.json_format import ParseDict
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    return ParseDict(_with_base64_ids(request), TracesData()).SerializeToString()


def _with_base64_ids(value: Any) -> Any:
    """Hex ids are where OTLP's JSON departs from protobuf's. Users' keys are never JSON keys."""
    if isinstance(value, list):
        return [_with_base64_ids(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: b64encode(bytes.fromhex(item)).decode() if key[-2:] == "Id" else _with_base64_ids(item)
        for key, item in value.items()
    }


def _resource(span: SpanState, inherited: dict[SpanState, Any]) -> Any:
    passed = []
    while span not in inherited and otel.RESOURCE not in span.attributes and span.parent:
        passed.append(span)
        span = span.parent
    resource = inherited.get(span) or span.attributes.get(otel.RESOURCE)
    inherited.update(dict.fromkeys(passed, resource))
    return resource


def _take_scope(attributes: Attributes) -> Json:
    name, version, own = (
        attributes.pop(otel.SCOPE_PREFIX + field, None)
        for field in ("name", "version", "attributes")
    )
    return _given(name=as_text(name), version=as_text(version), attributes=_pairs(as_dict(own)))


def _span(span: SpanState, attributes: Attributes, resolve: Resolve) -> Json:
    kind = OTLP_KINDS.get(as_text(attributes.pop(otel.SPAN_KIND, None)), OTLP_INTERNAL)
    links = [_link(as_dict(link)) for link in as_list(attributes.pop(otel.LINKS, None))]
    attributes.pop(otel.ORIGINAL_SPAN_ID, None)
    said = message_events.scattered(attributes.pop(message_events.GATHERED, None), span.started_at)
    if span.kind != span.facts.kind:
        attributes[KIND] = span.kind
        if span.kind in _OPERATIONS:
            attributes.setdefault("gen_ai.operation.name", _OPERATIONS[span.kind])
    if span.agent and not span.facts.agent:
        attributes["gen_ai.agent.name"] = span.agent
    parent = _original_id(span.parent) if span.parent else span.parent_id
    failed = span.end_status == "error"
    return _given(
        # A bundle's ids may be empty, which OTLP's may not.
        traceId=read_free_id(span.trace or "none", TRACE_ID_DIGITS),
        spanId=read_free_id(_original_id(span) or "none", SPAN_ID_DIGITS),
        parentSpanId=parent and read_free_id(parent, SPAN_ID_DIGITS),
        name=span.name,
        kind=kind,
        startTimeUnixNano=str(span.started_at),
        endTimeUnixNano=span.ended_at and str(span.ended_at),
        attributes=_pairs(attributes),
        events=[_event(event, resolve) for event in _events(span, said)],
        links=links,
        status=failed and _given(code=OTLP_ERROR, message=span.error and span.error.message),
    )


def _original_id(span: SpanState) -> str:
    return as_text(span.attributes.get(otel.ORIGINAL_SPAN_ID)) or span.id


def _events(span: SpanState, said: Iterable[SpanEvent]) -> Iterator[SpanEvent]:
    """With an exception event, if the failure is more than the status and the others tell."""
    yield from message_events.with_prompt(span.events, said)
    error = span.error
    if error and otel.failure(error.message, span.attributes, span.events) != error:
        thrown = _given(type=error.type, message=error.message, stacktrace=error.traceback)
        attributes = {f"exception.{key}": value for key, value in thrown.items()}
        yield SpanEvent("exception", span.ended_at or span.started_at, attributes)


def _event(event: SpanEvent, resolve: Resolve) -> Json:
    attributes = _pairs(resolved(event.attributes, resolve))
    return _given(name=event.name, timeUnixNano=str(event.time), attributes=attributes)


def _link(link: Json) -> Json:
    return _given(
        traceId=read_free_id(as_text(link.get("trace_id")) or 0, TRACE_ID_DIGITS),
        spanId=read_free_id(as_text(link.get("span_id")) or 0, SPAN_ID_DIGITS),
        attributes=_pairs(as_dict(link.get("attributes"))),
    )


def _given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}


def _pairs(values: Mapping[str, Any], depth: int = 0) -> list[Json]:
    return [{"key": key, "value": _value(value, depth)} for key, value in values.items()]


def _value(value: Any, depth: int) -> Json:
    match value:
        case str():
            return {"stringValue": value}
        case None:
            return {}
        case bool():
            return {"boolValue": value}
        case int() if -(2**63) <= value < 2**63:
            return {"intValue": str(value)}
        case float():
            return {"doubleValue": value}
        case {"value": "nan" | "inf" | "-inf" as name} if marker_kind(value) == "float":
            return {"doubleValue": _NOT_FINITE[name]}
        case {"base64": str(data)} if marker_kind(value) == "bytes":
            return {"bytesValue": data}
        case list() if depth < _DEEPEST_VALUE:
            return {"arrayValue": {"values": [_value(item, depth + 1) for item in value]}}
        case dict() if depth < _DEEPEST_VALUE:
            return {"kvlistValue": {"values": _pairs(value, depth + 1)}}
    return {"stringValue": as_text(value)}
