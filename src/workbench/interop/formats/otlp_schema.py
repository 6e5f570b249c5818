"""OTLP's trace messages in their JSON form. A field may be absent or null; others are ignored."""

import re

import msgspec


class OtlpMessage(msgspec.Struct, rename="camel", gc=False):
    pass


class AnyValue(OtlpMessage):
    string_value: str | None = None
    int_value: int | float | str | None = None
    double_value: float | str | None = None
    bool_value: bool | None = None
    bytes_value: str | None = None
    array_value: "ArrayValue | None" = None
    kvlist_value: "KeyValueList | None" = None


class KeyValue(OtlpMessage):
    key: str = ""
    value: AnyValue | None = None


class ArrayValue(OtlpMessage):
    values: list[AnyValue | None] | None = None


class KeyValueList(OtlpMessage):
    values: list[KeyValue] | None = None


Time = int | float | str | None
Enum = float | str | None


class Event(OtlpMessage):
    name: str | None = None
    time_unix_nano: Time = None
    attributes: list[KeyValue] | None = None


class Link(OtlpMessage):
    trace_id: str | None = None
    span_id: str | None = None
    attributes: list[KeyValue] | None = None


class Status(OtlpMessage):
    code: Enum = None
    message: str | None = None


class OtlpSpan(OtlpMessage):
    trace_id: str
    span_id: str
    parent_span_id: str | None = None
    name: str | None = None
    kind: Enum = None
    start_time_unix_nano: Time = None
    end_time_unix_nano: Time = None
    attributes: list[KeyValue] | None = None
    events: list[Event] | None = None
    links: list[Link] | None = None
    status: Status | None = None


class OtlpScope(OtlpMessage):
    name: str | None = None
    version: str | None = None
    attributes: list[KeyValue] | None = None


class ScopeSpans(OtlpMessage):
    spans: list[msgspec.Raw] | None = None
    scope: OtlpScope | None = None
    instrumentation_library: OtlpScope | None = None
    """The name of `scope` before OTLP 0.15."""


class Resource(OtlpMessage):
    attributes: list[KeyValue] | None = None


class ResourceSpans(OtlpMessage):
    resource: Resource | None = None
    scope_spans: list[ScopeSpans] | None = None
    instrumentation_library_spans: list[ScopeSpans] | None = None
    """The name of `scope_spans` before OTLP 0.15."""


_DECODER = msgspec.json.Decoder[list[ResourceSpans] | None](list[ResourceSpans] | None)

# OTLP keeps users' keys in values, so every JSON key is the name of a field. Text cannot match,
# because its quotes are escaped.
_UNDERSCORE_IN_KEY = re.compile(rb'_([a-z])(?=[a-z_]{0,30}+"\s*:)')


def decode_resource_spans(raw: msgspec.Raw) -> list[ResourceSpans]:
    """Field names may also be in snake case, as protobuf's own JSON printers can write them."""
    in_camel_case = _UNDERSCORE_IN_KEY.sub(lambda found: found[1].upper(), memoryview(raw))
    return _DECODER.decode(in_camel_case) or []


decode_span = msgspec.json.Decoder(OtlpSpan).decode
