"""The stretches of a long text that can be searched for secrets apart, each with its offset."""

import re
from collections.abc import Iterator

_NEXT_MESSAGE = ('},{"role":', '}, {"role":')
_SHORTEST_MEDIA = 4096
_BASE64 = re.compile(rf"(?<![\w+/-])[A-Za-z0-9+/_-]{{{_SHORTEST_MEDIA},}}")
# How PNG, JPEG, GIF, RIFF, MP3 and PDF begin.
_SIGNATURE = re.compile(r"iVBORw0KGg|[/_]9j[/_]|R0lGOD|UklGR|SUQz|JVBERi0")
_DATA_URL = re.compile(r"data:(?:image|audio|video)/[\w.+-]{1,20};base64,\Z")


def messages_in(text: str) -> Iterator[tuple[int, str]]:
    """If it is the JSON of a conversation. Any other text is one."""
    mark = next((mark for mark in _NEXT_MESSAGE if mark in text), None)
    start = 0
    while mark and (end := text.find(mark, start)) >= 0:
        yield start, text[start : end + 2]
        start = end + 2
    yield start, text[start:]


def outside_media(text: str) -> Iterator[tuple[int, str]]:
    """The Base64 of a picture holds no secret, and searching it would take 0.1 s for each MB."""
    start = 0
    for run in _BASE64.finditer(text) if len(text) >= _SHORTEST_MEDIA else ():
        at = run.start()
        if _SIGNATURE.match(text, at) or _DATA_URL.search(text, max(at - 50, 0), at):
            yield start, text[start:at]
            start = run.end()
    yield start, text[start:]
