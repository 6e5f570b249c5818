"""A span as a plain object. Several formats write one, and differ only in a few field names."""

import re
from functools import lru_cache
from typing import Any

from workbench.analysis.conventions import otel
from workbench.analysis.conventions.native import UNDATED, UNTIMED
from workbench.interop.formats.enums import is_error, read_kind
from workbench.interop.formats.model import ImportedSpan
from workbench.interop.formats.scalars import (
    SPAN_ID_DIGITS,
    TRACE_ID_DIGITS,
    keep_own_ids,
    read_free_id,
    read_integer,
    read_parent_id,
    read_time,
)
from workbench.journal.records import SpanEvent
from workbench.values.lenient import as_dict, as_list, as_text, decoded, first

Fields = dict[str, Any]

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")


def in_snake_case(fields: Fields) -> Fields:
    """Only the top level, as the keys further down may be the user's."""
    return {_snake(key): value for key, value in fields.items()}


@lru_cache(maxsize=1024)
def _snake(key: str) -> str:
    return _WORD_START.sub("_", key).lower()


def objects(value: Any, what: str) -> list[Fields]:
    if value is None or value == "":
        return []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise ValueError(f"`{what}` is not an array of objects")
    return value


def mapping(value: Any, what: str) -> Fields:
    """An object, which may be given as JSON text or as a list of keys and values."""
    fields = decoded(value) or {}
    if isinstance(fields, list):
        pairs = [in_snake_case(as_dict(pair)) for pair in fields]
        if all(isinstance(pair.get("key"), str) for pair in pairs):
            return {pair["key"]: _untyped(pair.get("value")) for pair in pairs}
    if not isinstance(fields, dict):
        raise ValueError(f"`{what}` is not an object")
    return fields


def _untyped(value: Any) -> Any:
    """Out of OTLP's `{"intValue": "1"}`, or Go's `{"Type": "INT64", "Value": 1}`."""
    if not isinstance(value, dict):
        return value
    given = {key: each for key, each in in_snake_case(value).items() if each is not None}
    match given:
        case {"type": str(), "value": plain}:
            return plain
        case {"int_value": int() | float() | str() as number}:
            return read_integer(number)
        case {"array_value": array}:
            return [_untyped(item) for item in as_list(as_dict(array).get("values"))]
        case {"kvlist_value": pairs}:
            return mapping(as_dict(pairs).get("values"), "kvlistValue")
    return next((each for key, each in given.items() if key.endswith("_value")), value or None)


def read_plain_span(record: Fields) -> ImportedSpan:
    fields = in_snake_case(record)
    try:
        return _span(fields)
    except ValueError as error:
        raise ValueError(f"{error}, in span {as_text(fields.get('name'))[:50]!r}") from None


def _span(fields: Fields) -> ImportedSpan:
    attributes = mapping(fields.get("attributes"), "attributes")
    library = first(fields, "scope", "instrumentation_scope", "instrumentation_library")
    scope = in_snake_case(as_dict(library))
    attributes |= otel.scope_attributes(
        scope.get("name"), scope.get("version"), as_dict(scope.get("attributes"))
    )
    # As a number, the SDKs' enum is one below OTLP's.
    kind = fields.get("kind")
    if isinstance(kind, int) and "start_time_unix_nano" not in fields:
        kind += 1
    if kind := read_kind(kind) or read_kind(_if_number(fields.get("span_kind"))):
        attributes[otel.SPAN_KIND] = kind
    if links := objects(fields.get("links"), "links"):
        attributes[otel.LINKS] = [
            otel.link(*_ids(link), mapping(link.get("attributes"), "attributes"))
            for link in map(in_snake_case, links)
        ]
    end = read_time(first(fields, "end_time", "end_time_unix_nano"))
    start = read_time(first(fields, "start_time", "start_time_unix_nano"))
    if end and not start:
        start, attributes[UNDATED], attributes[UNTIMED] = end, True, True
    events = objects(first(fields, "events", "span_events"), "events")
    resource = fields.get("resource")
    resource = as_dict(resource).get("attributes", resource)
    trace, span_id = _ids(fields)
    imported = ImportedSpan(
        trace=trace,
        id=span_id,
        parent=read_parent_id(_parent(fields)),
        name=as_text(fields.get("name")),
        start=start,
        end=end or None,
        attributes=attributes,
        events=[_event(in_snake_case(event), start) for event in events],
        resource=mapping(resource, "resource") if isinstance(resource, list | dict) else {},
        error=_error(fields),
    )
    return keep_own_ids(
        imported,
        *_given_ids(fields),
    )


def _if_number(kind: Any) -> int | None:
    """Go's `SpanKind`. As text, that field is OpenInference's kind."""
    return kind if isinstance(kind, int) else None


def _ids(fields: Fields) -> tuple[str, str]:
    trace, span_id = _given_ids(fields)
    return read_free_id(trace, TRACE_ID_DIGITS), read_free_id(span_id, SPAN_ID_DIGITS)


def _given_ids(fields: Fields) -> tuple[Any, Any]:
    context = (
        in_snake_case(as_dict(first(fields, "context", "span_context", "_span_context"))) or fields
    )
    return context.get("trace_id"), context.get("span_id")


def _parent(fields: Fields) -> Any:
    parent = first(fields, "parent_span_id", "parent_id", "parent", "parent_span_context")
    return in_snake_case(parent).get("span_id") if isinstance(parent, dict) else parent


def _event(fields: Fields, span_start: int) -> SpanEvent:
    return SpanEvent(
        as_text(first(fields, "name", "event_name")),
        read_time(first(fields, "timestamp", "time_unix_nano", "time")) or span_start,
        mapping(fields.get("attributes"), "attributes"),
    )


def _error(fields: Fields) -> str | None:
    status = fields.get("status")
    if isinstance(status, dict):
        status = in_snake_case(status)
        code = first(status, "status_code", "code")
        message = first(status, "description", "message")
    else:
        code, message = first(fields, "status_code", "status"), fields.get("status_message")
    return as_text(message) if is_error(code) else None
