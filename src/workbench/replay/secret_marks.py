"""Tells apart calls that differ only in their secrets, though those are not stored.

A mark is keyed with a random key of the user's, so a run that is shared gives nothing to guess at.
"""

import functools
import hmac
import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from platformdirs import user_state_path

from workbench.values.lenient import as_text
from workbench.values.redaction import REDACTED

_KEY_BYTES = 32


def mark_of(original: Any, redacted: Any) -> str:
    """Of the secrets alone, so that `ignore=` holds for the text around them."""
    hidden = "\0".join(_hidden(original, redacted))
    return f"{_digest('')[:4]}:{_digest(f'={hidden}')}"


def are_equal(recorded: str | None, given: str | None) -> bool | None:
    """None if one is missing, or was made with another key."""
    if recorded and given and recorded.partition(":")[0] == given.partition(":")[0]:
        return recorded == given
    return None


def _hidden(original: Any, redacted: Any) -> Iterator[str]:
    if original == redacted:
        return
    if isinstance(original, dict) and isinstance(redacted, dict):
        for key in sorted(original):
            yield from _hidden(original[key], redacted[key]) if key in redacted else [key]
    elif isinstance(original, list) and isinstance(redacted, list):
        for pair in zip(original, redacted, strict=False):
            yield from _hidden(*pair)
    elif isinstance(original, str) and isinstance(redacted, str):
        at = 0
        *pieces, last = redacted.split(REDACTED)
        for piece in pieces:
            found = max(original.find(piece, at), at)
            yield original[at:found]
            at = found + len(piece)
        yield original[at:].removesuffix(last)
    else:
        yield as_text(original)


def _digest(text: str) -> str:
    return hmac.new(_key(), text.encode(errors="replace"), "sha256").hexdigest()[:16]


@functools.cache
def _key() -> bytes:
    """Where it can't be kept, it holds for this process."""
    file, new = user_state_path("workbench") / "replay.key", secrets.token_bytes(_KEY_BYTES)
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with open(file, "xb", opener=functools.partial(os.open, mode=0o600)) as stream:
            stream.write(new)
    with suppress(OSError):
        return kept if len(kept := file.read_bytes()) == _KEY_BYTES else new
    return new
