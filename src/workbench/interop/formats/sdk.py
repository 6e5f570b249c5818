"""Spans as an OpenTelemetry SDK holds them: Python's `to_json()`, console exporter and the like."""

from collections.abc import Iterator

from workbench.interop.formats.model import Format, ImportedSpan, TraceDocument
from workbench.interop.formats.plain import read_plain_span


def _recognises(document: TraceDocument) -> bool:
    contexts = ("context", "span_context", "spanContext", "_spanContext", "SpanContext")
    return document.has_any(*contexts) and document.has_any("start_time", "startTime", "StartTime")


def _read(document: TraceDocument) -> Iterator[ImportedSpan]:
    yield read_plain_span(document.parsed())


SDK = Format("OpenTelemetry SDK spans", _recognises, _read)
