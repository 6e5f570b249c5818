"""Grafana Tempo: OTLP's spans under `batches`, or under `trace` in version 2 of its API."""

from collections.abc import Iterator

import msgspec
from msgspec import Raw

from workbench.interop.formats.model import Format, ImportedSpan, TraceDocument
from workbench.interop.formats.otlp import SPANS_KEYS, read_resource_spans


def _find_batches(document: TraceDocument) -> tuple[Raw, str] | None:
    if "batches" in document.fields:
        return document.fields["batches"], "batches"
    try:
        trace = msgspec.json.decode(document.fields.get("trace", b"{}"), type=dict[str, Raw])
    except msgspec.ValidationError:
        return None
    found = ((trace[key], f"trace.{key}") for key in ("batches", *SPANS_KEYS) if key in trace)
    return next(found, None)


def _read(document: TraceDocument) -> Iterator[ImportedSpan]:
    if batches := _find_batches(document):
        yield from read_resource_spans(*batches, document.advance)


TEMPO = Format("Tempo JSON", lambda document: _find_batches(document) is not None, _read)
