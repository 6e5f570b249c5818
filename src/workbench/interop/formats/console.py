"""A program's output, with the spans of OpenTelemetry's console exporter among its own prints."""

import re
from collections.abc import Callable, Iterator

from workbench.interop.formats.documents import document_at, split_documents
from workbench.interop.formats.model import TraceDocument

_SPAN = re.compile(r'\{\s*"name": "(?:[^"\\\n]|\\.)*+",\s*"context": \{')
_INSIDE_JSON = re.compile(r'(?:[\[{]|\}\s*,|"\s*:)\s*\Z')
_CUT_SPAN = re.compile(r'^\{\s*(?:"n?a?m?e?|"name":[^\n]*(?:\s*"[context": ]*)?)?\s*\Z', re.M)
_NEARBY = 1000


def is_console_dump(text: str) -> bool:
    first = _SPAN.search(text) if '"context": {' in text else None
    if first is None:
        return False
    return not _INSIDE_JSON.search(text, max(first.start() - _NEARBY, 0), first.start())


def console_documents(
    text: str, is_known: Callable[[TraceDocument], bool]
) -> Iterator[TraceDocument]:
    """The spans, and whole documents between them that are of another trace format."""
    line, counted, end = 1, 0, 0
    while found := _SPAN.search(text, end):
        yield from filter(is_known, _documents_if_json(text[end : found.start()]))
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        document, end = document_at(text, found.start(), f"line {line}")
        yield document
    if stump := _CUT_SPAN.search(text, max(end, len(text) - _NEARBY)):
        line += text.count("\n", counted, stump.start())
        raise ValueError(f"it is cut off in the span at line {line}")
    yield from filter(is_known, _documents_if_json(text[end:]))


def _documents_if_json(text: str) -> list[TraceDocument]:
    try:
        return list(split_documents(text)) if text.strip() else []
    except ValueError:
        return []
