"""Which bytes are a picture."""

import re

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
