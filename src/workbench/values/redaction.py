"""Finding secrets in text and JSON values, and replacing them."""

import re
from base64 import b64decode
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from workbench.values.markers import TYPE_TAG, bytes_marker, marker_kind

REDACTED = "[REDACTED]"

Pattern = str | re.Pattern[str]
RedactOption = bool | Pattern | Iterable[Pattern] | None

# A key starts a word, or follows an escape: JSON's \n, a URL's %20 or a terminal's colour.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\d\[]m))"
_QUOTE = r"\\?[\"']"
# From a name to its value: `name: v`, `env["name"] = "v"`, `name: str = "v"`, `("name", "v")`.
_IS = (
    rf"(?:(?:{_QUOTE}\]?|: str)?\s{{0,3}}[:=]\s{{0,3}}(?:b?{_QUOTE})?"
    rf"|{_QUOTE}, ?b?{_QUOTE})"
)
# Not a plain word, so that "bearer securities" is left alone.
_TOKEN = r"(?P<secret>(?![A-Za-z][a-z]{0,18}(?![\w~+/=-]))[\w.~+/-]{6,}=*)"
_KEY_SHAPES = (
    r"(?:sk|xai|pplx)-[\w-]{20,}",
    r"xox[abprs]-[\w-]{10,}",
    r"(?:[sr]k_(?:live|test)|gh[pousr]|github_pat|gsk|hf)_[A-Za-z0-9]{16,}\w*",
    r"A[KS]IA[0-9A-Z]{16}\b",
    r"AIza[\w-]{30,}",
    r"eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]*",
)
# Of these, only the group named `secret` goes.
_LABELLED_SHAPES = (
    rf"{_WORD_START}(?i:bearer) +{_TOKEN}",
    rf"(?i:authorization{_IS}(?:basic|token)) +{_TOKEN}",
    r"://[^\s:/@\"']{0,256}:(?P<secret>[^\s/\"']{1,256})@",
    r"[?&](?:ssl)?password=(?P<secret>[^\s&\"']{1,256})",
    rf"(?i:api[_-]?key){_IS}(?P<secret>(?=[\w-]{{0,99}}\d)[\w-]{{16,}})",
)
_DEFAULT_PATTERNS = tuple(
    re.compile(shape, re.ASCII)
    for shape in (f"{_WORD_START}(?:{'|'.join(_KEY_SHAPES)})", *_LABELLED_SHAPES)
)
_SECRET_FIELD = re.compile(r"(?:^|[._'-]|(?<=[a-zI])(?=A))(?i:api[_-]?key|authorization)'?$")
_TYPED_TEXT = ("bytes", "bytearray", "text")
_TYPED_SEQUENCES = ("tuple", "set", "frozenset", "deque")

# Whatever the defaults match holds one of these, once lower-cased, in JSON too. Each starts with
# fixed text, which `re` finds some thirty times faster than it tries the patterns themselves, and
# looks behind it last, since that is slow.
_HINTS = tuple(
    re.compile(hint)
    for hint in (
        rb"-[\w-]{10}(?:(?<=sk-.{10})|(?<=xai-.{10})|(?<=pplx-.{10})|(?<=xox.-.{10}))",
        rb"_[a-z0-9]{16}(?:(?<=(?:live|test|_pat)_.{16})|(?<=(?:gh.|gsk)_.{16})|(?<=hf_.{16}))",
        rb"key(?:(?<=api.key)|(?<=apikey))",
        rb"za(?:(?<=aiza)|(?<=authoriza)tion)",
        rb"bearer ",
    )
)
_AWS_HINT = re.compile(rb"IA(?<=A[KS]IA)")


def _hints_at_secret(data: bytes) -> bool:
    lower = data.lower()
    return (
        any(hint.search(lower) for hint in _HINTS)
        # A search for one byte is nearly free, so it guards the longer ones.
        or (b"J" in data and b".eyJ" in data)
        or (b"I" in data and _AWS_HINT.search(data) is not None)
        or (b"@" in data and b"://" in data)
        or (b"=" in data and b"password=" in data)
        or (b"$" in data and b'"$wb"' in data)
    )


@dataclass(frozen=True)
class Redactor:
    """Replaces the usual shapes of keys and tokens, and what the user's `patterns` match."""

    patterns: tuple[re.Pattern[str], ...] = ()
    enabled: bool = True

    @classmethod
    def from_option(cls, redact: RedactOption) -> "Redactor":
        """True or None: the defaults. False: off. Regular expressions: those and the defaults."""
        if redact is None or isinstance(redact, bool):
            return cls(enabled=redact is not False)
        patterns = [redact] if isinstance(redact, str | re.Pattern) else redact
        return cls(tuple(map(_compile, patterns)))

    def may_match(self, data: bytes) -> bool:
        """A quick look at UTF-8 text or JSON. False means that it holds no secret."""
        if not self.enabled:
            return False
        return bool(self.patterns) or _hints_at_secret(data)

    def text(self, text: str) -> str:
        if not self.enabled:
            return text
        suspect = _hints_at_secret(text.encode(errors="replace"))
        # All patterns see the original, so that one's replacement can't hide another's match.
        found = sorted(
            match.span("secret" if "secret" in pattern.groupindex else 0)
            for pattern in (*self.patterns, *(_DEFAULT_PATTERNS if suspect else ()))
            for match in pattern.finditer(text)
        )
        pieces: list[str] = []
        position = 0
        for start, end in found:
            if start < end and (start > position or not pieces):
                pieces += (text[position:start], REDACTED)
            if start < end:
                position = max(position, end)
        return "".join([*pieces, text[position:]]) if pieces else text

    def value(self, value: Any) -> Any:
        """Redact the text and keys of a snapshot."""
        if not self.enabled:
            return value
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            # A list of two names, such as a schema's `required`, is no header.
            name = _secret_name(value)
            if name and (not name.isidentifier() or name.lower() == "authorization"):
                return self._item(value)
            return [self._item(item) for item in value]
        if not isinstance(value, dict):
            return value
        kind = marker_kind(value)
        if kind == "bytes" and (data := _marked_bytes(value)) is not None:
            # Latin-1 maps bytes to characters one to one.
            return bytes_marker(self.text(data.decode("latin-1")).encode("latin-1"))
        if kind == "blob":
            return {**value, "preview": self.value(value.get("preview"))}
        redacted: dict[str, Any] = {}
        for position, (key, item) in enumerate(value.items(), 1):
            shown = self.text(key)
            # Two keys that are secrets stay two keys.
            redacted[f"{shown} ({position})" if shown in redacted else shown] = self._field(
                key, item
            )
        return redacted

    def _item(self, item: Any) -> Any:
        """An item of a list, which may be a field as a pair of its name and its value."""
        if _form(item) == "tuple":
            return self.value({**item, "v": None}) | {"v": self._item(item.get("v"))}
        if name := _secret_name(item):
            return [self.value(item[0]), self._field(name, item[1])]
        return self.value(item)

    def _field(self, key: str, value: Any) -> Any:
        if not value or not _SECRET_FIELD.search(key):
            return self.value(value)
        # OpenTelemetry gives each HTTP header as a list.
        if isinstance(value, list):
            return [self._field(key, item) for item in value]
        if _form(value) in _TYPED_SEQUENCES:
            return self.value({**value, "v": None}) | {"v": self._field(key, value.get("v"))}
        secret = isinstance(value, str) or marker_kind(value) == "bytes"
        return REDACTED if secret or _form(value) in _TYPED_TEXT else self.value(value)


def _form(value: Any) -> Any:
    return value.get(TYPE_TAG) if isinstance(value, dict) else None


def _secret_name(pair: Any) -> str | None:
    """The first of two items, as text, if it names a secret field."""
    if not (isinstance(pair, list) and len(pair) == 2):
        return None
    name = pair[0].get("v") if _form(pair[0]) == "bytes" else pair[0]
    if marker_kind(name) == "bytes":
        name = (_marked_bytes(name) or b"").decode("latin-1")
    # Not a sentence that happens to end so.
    named = isinstance(name, str) and " " not in name and _SECRET_FIELD.search(name)
    return str(name) if named else None


def _compile(pattern: Pattern) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
        compiled.search("")
    except (re.error, TypeError) as error:
        # The pattern may well quote the secret, so the message doesn't quote the pattern.
        raise ValueError(f"redact= takes regular expressions for text: {error}") from None
    return compiled


def _marked_bytes(marker: dict[str, Any]) -> bytes | None:
    try:
        return b64decode(marker["base64"], validate=True)
    except (KeyError, TypeError, ValueError):
        return None


DEFAULT_REDACTOR = Redactor()
