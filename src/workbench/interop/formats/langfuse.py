"""Langfuse: its web export, its API's replies, and its SDK's objects.

An observation's fields become the attributes that Langfuse's own SDK puts on a span.
"""

from collections.abc import Iterator
from typing import Any

from workbench.analysis.conventions import otel
from workbench.analysis.conventions.langfuse import COST, MODEL, OBSERVATION, USAGE
from workbench.interop.formats.model import Format, ImportedSpan, TraceDocument
from workbench.interop.formats.plain import Fields, in_snake_case, objects
from workbench.interop.formats.scalars import (
    SPAN_ID_DIGITS,
    TRACE_ID_DIGITS,
    read_free_id,
    read_time,
)
from workbench.values.lenient import as_dict, as_text, decoded, first, unquoted

_RENAMED = {
    "model": MODEL,
    "provided_model_name": MODEL,
    "model_parameters": f"{OBSERVATION}model.parameters",
}
_IN_THE_SPAN = {"name", "start_time", "end_time", "parent_observation_id", "trace_id"}
_AS_JSON_TEXT = {"input", "output", "metadata"}
_OLD_TOKENS = {
    "input": ("input_usage", "prompt_tokens"),
    "output": ("output_usage", "completion_tokens"),
}


def _recognises(document: TraceDocument) -> bool:
    return _is_observation(document) or _is_trace(document) or _is_export(document)


def _is_observation(document: TraceDocument) -> bool:
    return (
        document.has("id", "type")
        and document.has_any("startTime", "start_time")
        and document.has_any("traceId", "trace_id")
    )


def _is_trace(document: TraceDocument) -> bool:
    return document.has("observations") and document.has_any("id", "trace")


def _is_export(document: TraceDocument) -> bool:
    return document.has("trace") and "observations" in as_dict(document.get("trace"))


def _read(document: TraceDocument) -> Iterator[ImportedSpan]:
    fields = document.parsed()
    if _is_observation(document):
        yield _span(fields, {})
        return
    trace = as_dict(fields.get("trace")) or fields
    about = _attributes(in_snake_case(trace), "langfuse.trace.")
    about.pop("langfuse.trace.observations", None)
    # The web export lists each observation in both places, and only the outer has its content.
    for holder in (trace, fields) if trace is not fields else (trace,):
        match listed := holder.get("observations"):
            case [str(), *_]:
                raise ValueError("it has only the ids of its observations: fetch each trace whole")
        for observation in objects(listed, "observations"):
            yield _span(observation, about)


def _span(observation: Fields, about_trace: Fields) -> ImportedSpan:
    fields = in_snake_case(observation)
    own = {key: value for key, value in fields.items() if key not in _IN_THE_SPAN}
    attributes = _attributes(own, OBSERVATION)
    _add_usage_of_old_versions(fields, attributes)
    resource = _lift_opentelemetry(attributes)
    trace = fields.get("trace_id") or about_trace.get("langfuse.trace.id")
    try:
        above = fields.get("parent_observation_id")
        parent = read_free_id(above, SPAN_ID_DIGITS) if above else None
        start, end = read_time(fields.get("start_time")), read_time(fields.get("end_time"))
        failed = as_text(fields.get("level")).upper() == "ERROR"
        return ImportedSpan(
            trace=read_free_id(trace, TRACE_ID_DIGITS),
            id=read_free_id(fields.get("id"), SPAN_ID_DIGITS),
            parent=parent,
            name=as_text(fields.get("name") or fields.get("type")),
            start=start or end,
            end=end or (start if as_text(fields.get("type")).upper() == "EVENT" else None),
            attributes=attributes | {"langfuse.trace.id": trace} | ({} if parent else about_trace),
            events=[],
            resource=resource,
            error=as_text(fields.get("status_message")) if failed else None,
            part=0,
        )
    except ValueError as error:
        raise ValueError(f"{error}, in observation {as_text(fields.get('id'))[:50]!r}") from None


def _attributes(fields: Fields, prefix: str) -> Fields:
    values = {
        _RENAMED.get(key, prefix + key): decoded(unquoted(value)) if key in _AS_JSON_TEXT else value
        for key, value in fields.items()
    }
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}


def _add_usage_of_old_versions(fields: Fields, attributes: Fields) -> None:
    usage = as_dict(fields.get("usage"))
    if USAGE not in attributes and (usage.get("unit") or fields.get("unit")) in (None, "TOKENS"):
        tokens = {key: usage.get(key) or first(fields, *old) for key, old in _OLD_TOKENS.items()}
        if any(tokens.values()):
            attributes[USAGE] = tokens
    if total := first(fields, "total_cost", "calculated_total_cost"):
        attributes.setdefault(COST, {"total": total})


def _lift_opentelemetry(attributes: Fields) -> Fields:
    """Langfuse keeps an OpenTelemetry span's own parts in the metadata. Returns the resource."""
    metadata: Any = attributes.get(f"{OBSERVATION}metadata")
    if "resourceAttributes" not in as_dict(metadata):
        return {}
    scope = as_dict(metadata.pop("scope", None))
    original = as_dict(metadata.pop("attributes", None)) | otel.scope_attributes(
        scope.get("name"), scope.get("version"), as_dict(scope.get("attributes"))
    )
    for key, value in original.items():
        attributes.setdefault(key, value)
    resource = as_dict(metadata.pop("resourceAttributes"))
    if not metadata:
        del attributes[f"{OBSERVATION}metadata"]
    return resource


LANGFUSE = Format("Langfuse traces", _recognises, _read)
