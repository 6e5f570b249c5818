"""Flat span records, with their ids at the top level, as OpenInference's users save them."""

from collections.abc import Iterator
from typing import Any

from workbench.interop.formats.model import Format, ImportedSpan, TraceDocument
from workbench.interop.formats.plain import Fields, mapping, read_plain_span
from workbench.values.lenient import first_text

_KIND = "openinference.span.kind"
# Trees under these names are values of their own.
_WHOLE = ("metadata", "put.value", "put.messages", "parameters", "json_schema", "arguments")
_STARTS = ("start_time", "startTime", "start_time_unix_nano", "startTimeUnixNano")


def _recognises(document: TraceDocument) -> bool:
    has_ids = document.has("trace_id", "span_id") or document.has("traceId", "spanId")
    return has_ids and document.has_any(*_STARTS)


def _read(document: TraceDocument) -> Iterator[ImportedSpan]:
    yield read_record(document.parsed())


def read_record(record: Fields) -> ImportedSpan:
    """Attributes that were stored as a tree get their dotted names back."""
    attributes: Fields = {}
    for key, value in mapping(record.get("attributes"), "attributes").items():
        _flatten(key, value, attributes)
    if kind := first_text(record, "span_kind", "spanKind"):
        attributes.setdefault(_KIND, kind)
    return read_plain_span(record | {"attributes": attributes})


def _flatten(key: str, value: Any, into: Fields) -> None:
    if value is None:
        return
    if not value or key.endswith(_WHOLE):
        into[key] = value
    elif isinstance(value, dict):
        for name, item in value.items():
            _flatten(f"{key}.{name}", item, into)
    elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            _flatten(f"{key}.{index}", item, into)
    else:
        into[key] = value


OPENINFERENCE = Format("OpenInference spans", _recognises, _read)
