"""An artifact's content: text, or bytes that are kept as they are."""

import re

from workbench.journal.payload import Payload
from workbench.values.redaction import Redactor

ArtifactContent = str | bytes

_PICTURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
    "image/avif": re.compile(rb".{4}ftypavif", re.DOTALL),
    "image/bmp": re.compile(rb"BM.{4}\0{4}", re.DOTALL),
}


def picture_type(data: bytes) -> str | None:
    """The media type of a raster image that browsers can show."""
    return next((kind for kind, start in _PICTURES.items() if start.match(data)), None)


def decoded(data: bytes, *, binary: bool) -> ArtifactContent:
    return data if binary else data.decode()


def payload_of(content: ArtifactContent, redactor: Redactor) -> Payload:
    """Bytes are searched for secrets too, except pictures, which a chance match would ruin."""
    if isinstance(content, str):
        return Payload.of_text(content, redactor)
    if picture_type(content):
        return Payload.of_bytes(content)
    return Payload.of_bytes(content, redactor.data(content))
