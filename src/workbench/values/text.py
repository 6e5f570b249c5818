"""The text in a user's bytes: as its byte order mark says, else UTF-8, else Windows' Western."""

from collections.abc import Callable


def _read(data: bytes) -> tuple[str, str]:
    from bs4 import UnicodeDammit

    if not data.lstrip(b"\xef\xbb\xbf"):
        return "", "utf-8"  # For which it would log a warning.
    # Statistical guesses misread short files, and Latin-1 takes any byte.
    read = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"])
    return read.unicode_markup or "", read.original_encoding or "utf-8"


def text_of(data: bytes) -> str:
    return _read(data)[0]


def with_text_changed(data: bytes, change: Callable[[str], str]) -> bytes:
    """In the same encoding, with the same mark."""
    text, encoding = _read(data)
    if (changed := change(text)) == text:
        return data
    return data.removesuffix(text.encode(encoding)) + changed.encode(encoding)
