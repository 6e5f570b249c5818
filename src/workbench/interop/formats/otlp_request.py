"""The body of one OTLP/HTTP request, as a receiver gets it."""

from workbench.interop.formats import otlp_protobuf
from workbench.interop.formats.documents import split_documents
from workbench.interop.formats.model import ImportedSpan, unobserved
from workbench.interop.formats.otlp import read_otlp


def decode_request(body: bytes, *, protobuf: bool) -> list[ImportedSpan]:
    """All its spans, which may be none. Raises `ValueError`, naming the place, if it is malformed.

    The body is already unpacked, as by `source.read_stream`.
    """
    if protobuf:
        return list(otlp_protobuf.read_message(body, unobserved))
    try:
        text = body.decode("utf-8-sig")
        if not text.lstrip().startswith("{"):
            raise ValueError("it is not a JSON object")
        return [
            span for document in split_documents(text) for span in read_otlp(document, strict=True)
        ]
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None
