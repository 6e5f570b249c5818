"""Text in users' bytes. Excel's "Unicode text" and PowerShell's redirections are UTF-16."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable

_BY_MARK = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}


def encoding_of(data: bytes) -> str:
    """Decoding with it keeps a byte order mark, so that encoding gives the same bytes back."""
    return _BY_MARK.get(data[:2], "utf-8")


def wide_text(data: bytes) -> str:
    """Empty, unless the data says that it is UTF-16."""
    return data.decode("utf-16", "replace") if data[:2] in _BY_MARK else ""


def with_wide_text_changed(data: bytes, change: Callable[[str], str]) -> bytes:
    text = wide_text(data)
    left = change(text)
    return data if left == text else f"\ufeff{left}".encode(encoding_of(data))
