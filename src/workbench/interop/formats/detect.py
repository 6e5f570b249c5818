"""Tells a trace's format from its content, and reads it.

Each function raises `ValueError`, with a message that follows "Cannot import it: ".
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.interop.formats import tables
from workbench.interop.formats.console import console_documents, is_console_dump
from workbench.interop.formats.documents import documents_in, split_documents
from workbench.interop.formats.drafts import SpanDraft, spans_of_drafts
from workbench.interop.formats.jaeger import JAEGER
from workbench.interop.formats.langfuse import LANGFUSE
from workbench.interop.formats.langsmith import LangSmith
from workbench.interop.formats.mlflow import MLFLOW
from workbench.interop.formats.model import Format, ImportedSpan, TraceDocument
from workbench.interop.formats.neighbours import Neighbours
from workbench.interop.formats.openinference import OPENINFERENCE
from workbench.interop.formats.otlp import OTLP
from workbench.interop.formats.phoenix import PHOENIX
from workbench.interop.formats.readers import Reader
from workbench.interop.formats.sdk import SDK
from workbench.interop.formats.source import ZSTD_MAGIC, read_text
from workbench.interop.formats.tempo import TEMPO
from workbench.interop.formats.transcripts.atif import Atif
from workbench.interop.formats.transcripts.claude_code import ClaudeCode
from workbench.interop.formats.transcripts.codex import Codex
from workbench.interop.formats.transcripts.inspect_ai import InspectAI
from workbench.interop.formats.transcripts.message_lists import MessageLists
from workbench.interop.formats.transcripts.mini_swe_agent import MiniSweAgent
from workbench.interop.formats.transcripts.pydantic_ai import PydanticAI
from workbench.interop.formats.transcripts.swe_agent import SweAgent
from workbench.interop.formats.zipkin import ZIPKIN
from workbench.interop.progress import Reached

# The more particular come first.
FORMATS = (OTLP, TEMPO, JAEGER, MLFLOW, LANGFUSE, PHOENIX, SDK, OPENINFERENCE, ZIPKIN)
READERS: tuple[type[Reader], ...] = (
    *(LangSmith, ClaudeCode, Codex, Atif, SweAgent, MiniSweAgent),
    *(InspectAI, PydanticAI, MessageLists),
)

_NAMES = [each.name for each in FORMATS] + [each.name for each in READERS]
_KNOWN = f"The formats known are OTLP protobuf, {', '.join(_NAMES)} and .wbrun bundles"
_WRAPPERS = ("spans", "data", "traces", "observations", "result", "trace", "runs", "messages")
_HEAD_BYTES = 4096
# Protobuf's tags for the fields 1 and 2. The first is also a line break; the second is never text.
_FIRST_FIELD, _SECOND_FIELD = b"\x0a", b"\x12"


class _Position:
    """How far reading has come, both between documents and inside one."""

    def __init__(self, size: int, reached: Reached) -> None:
        self.done = 0
        self._size = max(size, 1)
        self._reached = reached

    def advance(self, size: int) -> None:
        self.done += size
        self._reached(min(self.done / self._size, 1))


def read_bytes(data: bytes, limit: int, reached: Reached, file: Path) -> Iterator[ImportedSpan]:
    head = data[:_HEAD_BYTES]
    if head[4:8] == ZSTD_MAGIC:
        raise ValueError("each of its requests is compressed with zstd, which is not read")
    if head.startswith(tables.PARQUET_MAGIC):
        return read_documents(tables.parquet_documents(data, limit), reached)
    if _SECOND_FIELD in head and _FIRST_FIELD in (head[:1], head[4:5]) and _is_binary(head):
        from workbench.interop.formats import otlp_protobuf

        advance = _Position(len(data), reached).advance
        if head[:1] == _FIRST_FIELD:
            return otlp_protobuf.read_message(data, advance)
        return otlp_protobuf.read_length_prefixed(data, advance)
    text = read_text(data)
    if is_console_dump(text):
        return read_documents(console_documents(text, _is_trace), reached, len(text))
    if header := tables.csv_header(text):
        return read_documents(tables.csv_documents(text, *header), reached)
    neighbours = Neighbours(file, limit, len(data))
    return read_documents(_json_documents(text), reached, len(text), neighbours)


def _is_trace(document: TraceDocument) -> bool:
    return any(each.recognises(document) for each in FORMATS)


def _json_documents(text: str) -> Iterator[TraceDocument]:
    try:
        yield from split_documents(text)
    except ValueError as error:
        raise ValueError(f"{error}. {_KNOWN}") from None


def _is_binary(head: bytes) -> bool:
    """UTF-16 text can hold any byte."""
    return not head.startswith((b"\xff\xfe", b"\xfe\xff"))


def read_documents(
    documents: Iterable[TraceDocument],
    reached: Reached,
    size: int | None = None,
    neighbours: Neighbours | None = None,
) -> Iterator[ImportedSpan]:
    """With their `size`, each is read before the next is split off."""
    if size is None:
        documents = list(documents)
        size = sum(document.size for document in documents)
    position = _Position(size, reached)
    readers = [each(neighbours or Neighbours()) for each in READERS]
    spans = [span for document in documents for span in _read(document, position, readers)]
    drafts: list[SpanDraft] = []
    for reader in readers:
        for each in reader.finish():
            if isinstance(each, SpanDraft):
                drafts.append(each)
            else:
                spans.append(each)
    yield from spans
    if drafts:
        yield from spans_of_drafts(drafts, (span.start for span in spans))


def _read(
    document: TraceDocument, position: _Position, readers: list[Reader]
) -> Iterator[ImportedSpan]:
    place, end = document.place or "it", position.done + document.size
    known: Format | Reader | None = next((f for f in FORMATS if f.recognises(document)), None)
    if known := known or next((each for each in readers if each.recognises(document)), None):
        try:
            if isinstance(known, Reader):
                known.add(document._replace(advance=position.advance))
            else:
                yield from known.read(document._replace(advance=position.advance))
        except ValueError as error:
            raise ValueError(f"{place} is not valid as {known.name}: {error}") from None
    elif key := next((key for key in _WRAPPERS if _wraps(document, key)), None):
        for inner in documents_in(document.fields[key], f"{document.place} `{key}`".strip()):
            yield from _read(inner, position, readers)
    else:
        raise ValueError(f"{place} is in no known trace format. {_KNOWN}")
    position.advance(max(end - position.done, 0))


def _wraps(document: TraceDocument, key: str) -> bool:
    return key in document.fields and memoryview(document.fields[key])[0] in b"[{"
