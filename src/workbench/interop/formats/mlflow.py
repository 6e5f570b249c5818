"""MLflow 2 and 3: `Trace.to_json()`, the rows of `search_traces()`, or spans on their own."""

from collections.abc import Iterator
from typing import Any

import msgspec

from workbench.analysis.conventions.mlflow import INPUTS, MODEL, OUTPUTS, SPAN_TYPE, USAGE
from workbench.interop.formats.model import Format, ImportedSpan, TraceDocument
from workbench.interop.formats.plain import Fields, mapping, objects, read_plain_span
from workbench.values.lenient import as_dict, decoded, first, first_text

_ON_EVERY_SPAN = b'"mlflow.traceRequestId"'
# Copies of the spans, or of the root's input and output.
_REPEATED = {"trace", "spans", "request", "response", "request_preview", "response_preview"}


def _recognises(document: TraceDocument) -> bool:
    return _is_trace(document) or _is_row(document) or _is_span(document)


def _is_trace(document: TraceDocument) -> bool:
    return document.has("info", "data") and b'"spans"' in bytes(document.fields["data"])


def _is_row(document: TraceDocument) -> bool:
    return document.has("spans") and document.has_any("trace_metadata", "request_metadata")


def _is_span(document: TraceDocument) -> bool:
    return document.has("attributes") and _ON_EVERY_SPAN in bytes(document.fields["attributes"])


def _read(document: TraceDocument) -> Iterator[ImportedSpan]:
    fields = document.parsed()
    if _is_trace(document):
        info, spans = mapping(fields["info"], "info"), mapping(fields["data"], "data").get("spans")
    elif _is_row(document):
        # In a CSV file they are Python's `repr`, of which not all can be read back.
        whole = as_dict(as_dict(decoded(fields.get("trace"))).get("data"))
        info, spans = fields, whole.get("spans") or fields["spans"]
    else:
        info, spans = {}, [fields]
    about = {
        f"mlflow.trace.{key}": value
        for key, value in info.items()
        if value and key and key not in _REPEATED
    }
    for record in objects(spans, "spans"):
        span = _span(record)
        if span.parent is None:
            span.attributes = about | span.attributes
        yield span


def _span(record: Fields) -> ImportedSpan:
    encoded = mapping(record.get("attributes"), "attributes")
    attributes = {key: _decoded(value) for key, value in encoded.items()}
    if attributes.get(SPAN_TYPE) in ("LLM", "CHAT_MODEL", "EMBEDDING"):
        _add_facts_of_old_versions(attributes)
    links = [_with_plain_id(link) for link in objects(record.get("links"), "links")]
    return read_plain_span(_with_plain_id(record) | {"attributes": attributes, "links": links})


def _decoded(value: Any) -> Any:
    """MLflow writes every attribute as JSON text."""
    try:
        return msgspec.json.decode(value) if isinstance(value, str) else value
    except msgspec.DecodeError:
        return value


def _with_plain_id(record: Fields) -> Fields:
    """Some versions write `tr-` before the hex digits, and a location before that."""
    trace = record.get("trace_id")
    if isinstance(trace, str) and trace.startswith(("tr-", "trace:/")):
        return record | {"trace_id": trace.rpartition("/")[2].removeprefix("tr-")}
    return record


def _add_facts_of_old_versions(attributes: Fields) -> None:
    """They leave the model and the usage in the request and the reply, which may be large."""
    reply = as_dict(attributes.get(OUTPUTS))
    reply = as_dict(reply.get("llm_output")) or reply
    sources = (reply, attributes, attributes.get(INPUTS), attributes.get("invocation_params"))
    models = (first_text(as_dict(source), "model", "model_name") for source in sources)
    if model := next(filter(None, models), None):
        attributes.setdefault(MODEL, model)
    if usage := as_dict(first(reply, "usage", "token_usage", "usage_metadata")):
        attributes.setdefault(USAGE, usage)


MLFLOW = Format("MLflow traces", _recognises, _read)
