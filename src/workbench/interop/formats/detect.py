"""Tells a trace's format from its content, and reads it.

Each function raises `ValueError`, with a message that follows "Cannot import it: ".
"""

import json
from collections.abc import Iterable, Iterator

from workbench.interop.formats import tables
from workbench.interop.formats.documents import documents_in, split_documents
from workbench.interop.formats.jaeger import JAEGER
from workbench.interop.formats.langfuse import LANGFUSE
from workbench.interop.formats.mlflow import MLFLOW
from workbench.interop.formats.model import ImportedSpan, TraceDocument
from workbench.interop.formats.openinference import OPENINFERENCE
from workbench.interop.formats.otlp import OTLP
from workbench.interop.formats.phoenix import PHOENIX
from workbench.interop.formats.sdk import SDK
from workbench.interop.formats.tempo import TEMPO
from workbench.interop.formats.zipkin import ZIPKIN
from workbench.interop.progress import Reached

# The more particular come first.
FORMATS = (OTLP, TEMPO, JAEGER, MLFLOW, LANGFUSE, PHOENIX, SDK, OPENINFERENCE, ZIPKIN)

_KNOWN = (
    f"The formats known are OTLP protobuf, {', '.join(each.name for each in FORMATS)} "
    "and .wbrun bundles"
)
_WRAPPERS = ("spans", "data", "traces", "observations", "result", "trace")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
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


def read_bytes(data: bytes, limit: int, reached: Reached) -> Iterator[ImportedSpan]:
    head = data[:_HEAD_BYTES]
    if _ZSTD_MAGIC in (head[:4], head[4:8]):
        raise ValueError("it is compressed with zstd. Of compressed files, only gzip is read")
    if head.startswith(tables.PARQUET_MAGIC):
        return read_documents(tables.parquet_documents(data, limit), reached)
    if _SECOND_FIELD in head and _FIRST_FIELD in (head[:1], head[4:5]) and _is_binary(head):
        from workbench.interop.formats import otlp_protobuf

        advance = _Position(len(data), reached).advance
        if head[:1] == _FIRST_FIELD:
            return otlp_protobuf.read_message(data, advance)
        return otlp_protobuf.read_length_prefixed(data, advance)
    text = _text(data)
    if delimiter := tables.csv_delimiter(text):
        return read_documents(tables.csv_documents(text, delimiter), reached)
    return read_documents(_json_documents(text), reached, len(text))


def _json_documents(text: str) -> Iterator[TraceDocument]:
    try:
        yield from split_documents(text)
    except ValueError as error:
        raise ValueError(f"{error}. {_KNOWN}") from None


def _is_binary(head: bytes) -> bool:
    """UTF-16 text can hold any byte."""
    return not head.startswith((b"\xff\xfe", b"\xfe\xff"))


def _text(data: bytes) -> str:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        if error.reason in ("unexpected end of data", "truncated data"):
            raise ValueError(f"it is cut off inside a character, at byte {len(data):,}") from None
        raise ValueError(f"byte {error.start:,} is not {error.encoding} text. {_KNOWN}") from None
    if not text or text.isspace():
        raise ValueError("it is empty")
    return text


def read_documents(
    documents: Iterable[TraceDocument], reached: Reached, size: int | None = None
) -> Iterator[ImportedSpan]:
    """With their `size`, each is read before the next is split off."""
    if size is None:
        documents = list(documents)
        size = sum(document.size for document in documents)
    position = _Position(size, reached)
    for document in documents:
        yield from _read(document, position)


def _read(document: TraceDocument, position: _Position) -> Iterator[ImportedSpan]:
    place, end = document.place or "it", position.done + document.size
    if known := next((each for each in FORMATS if each.recognises(document)), None):
        try:
            yield from known.read(document._replace(advance=position.advance))
        except ValueError as error:
            raise ValueError(f"{place} is not valid as {known.name}: {error}") from None
    elif key := next((key for key in _WRAPPERS if _wraps(document, key)), None):
        for inner in documents_in(document.fields[key], f"{document.place} `{key}`".strip()):
            yield from _read(inner, position)
    else:
        raise ValueError(f"{place} is in no known trace format. {_KNOWN}")
    position.advance(max(end - position.done, 0))


def _wraps(document: TraceDocument, key: str) -> bool:
    return key in document.fields and memoryview(document.fields[key])[0] in b"[{"
