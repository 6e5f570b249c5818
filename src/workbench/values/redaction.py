"""Finding secrets in text and JSON values, and replacing them."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any
from zlib import crc32

from workbench.values.chunks import Hider
from workbench.values.interning import interned, may_repeat
from workbench.values.markers import TYPE_TAG, bytes_marker, marker_kind
from workbench.values.secrets import assignments, environment, shapes
from workbench.values.secrets.hints import searcher
from workbench.values.secrets.names import REDACTED as REDACTED
from workbench.values.secrets.names import Kind, is_secret, kind_of
from workbench.values.secrets.stretches import messages_in, outside_media
from workbench.values.text import with_text_changed

Pattern = str | re.Pattern[str]
RedactOption = bool | Pattern | Iterable[Pattern] | None

# Raise it when the rules find more, so that stored artifacts are searched again.
_RULES_VERSION = 2
_BYTES_HINT = r'"\$wb": ?"bytes"'
# No name with its value, and no key, is without one of these.
_LONG_ENOUGH = re.compile(r"[:=>,\s]|[\w.~+-]{19}")
_TYPED_TEXT = ("bytes", "bytearray", "text")
_TYPED_SEQUENCES = ("tuple", "set", "frozenset", "deque")
# In binary data, such as an image, anything shorter is chance.
_TEXT_IN_BINARY = re.compile(r"[\t-\r -~]{16,}")
_SHORTEST_SECRET = 6
_LONG_TEXT, _MOST_REMEMBERED = 256, 200_000


class _Clean:
    """The hashes of the long texts and the messages that hold no secret. An agent resends them."""

    def __init__(self) -> None:
        self._found: tuple[object, set[int]] = None, set()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Clean, ()  # Another process has other hashes.

    def hashes(self) -> set[int]:
        secrets, (known_then, hashes) = environment.known(), self._found
        if known_then is not secrets or len(hashes) > _MOST_REMEMBERED:
            self._found = secrets, (hashes := set())
        return hashes


@dataclass(frozen=True)
class Redactor:
    """Replaces secrets, and what the user's `patterns` match."""

    patterns: tuple[re.Pattern[str], ...] = ()
    enabled: bool = True
    _clean: _Clean = field(default_factory=_Clean, init=False, repr=False, compare=False)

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
        hinted = searcher(assignments.HINT, shapes.HINT, _BYTES_HINT)
        return bool(self.patterns) or hinted(data) or environment.may_be_in(data)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where the secrets are. Each rule sees the original, so none can hide another's match."""
        if not self.enabled:
            return []
        found = [
            match.span("secret" if "secret" in pattern.groupindex else 0)
            for pattern in self.patterns
            for match in pattern.finditer(text)
        ]
        if len(text) >= _SHORTEST_SECRET:
            found += environment.find(text)
            found += _by_rules(text) if len(text) < _LONG_TEXT else self._in_long_text(text)
        return sorted(found)

    def _in_long_text(self, text: str) -> Iterator[tuple[int, int]]:
        clean = self._clean.hashes()
        for at, message in messages_in(text):
            # Not its plain hash, which says that no other rule finds anything either.
            if (key := hash(("rules", message))) not in clean:
                found = [
                    (at + offset + start, at + offset + end)
                    for offset, stretch in outside_media(message)
                    for start, end in _by_rules(stretch)
                ]
                yield from found
                if not found:
                    clean.add(key)

    @property
    def hider(self) -> Hider:
        return Hider(self.spans, REDACTED)

    @property
    def fingerprint(self) -> str:
        """Differs if the rules do. It is a hash of the patterns, and tells nothing of a secret."""
        own = [(each.pattern, each.flags) for each in self.patterns]
        # The environment's secrets count as rules, by too few bits to guess them against.
        values = crc32(ascii(sorted(environment.known())).encode()) % 4096
        rules = (_RULES_VERSION, own, values) if self.enabled else ()
        return sha256(ascii(rules).encode()).hexdigest()

    def data(self, data: bytes) -> bytes:
        def change(text: str) -> str:
            if self.patterns or "\0" not in text:
                return self.text(text)
            suspect = self.may_match(text.encode(errors="replace"))
            return _TEXT_IN_BINARY.sub(lambda run: self.text(run[0]), text) if suspect else text

        return with_text_changed(data, change) if self.enabled else data

    def text(self, text: str) -> str:
        clean = self._clean.hashes() if len(text) >= _LONG_TEXT else None
        if clean is not None and hash(text) in clean:
            return text
        pieces: list[str] = []
        position = 0
        for start, end in self.spans(text):
            if start < end and (start > position or not pieces):
                pieces += (text[position:start], REDACTED)
            if start < end:
                position = max(position, end)
        if clean is not None and not pieces:
            clean.add(hash(text))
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
            if name and (not name.isidentifier() or name == "Authorization" or name.isupper()):
                return self._item(value)
            return self._items(value) if may_repeat(value) else [self._item(item) for item in value]
        if not isinstance(value, dict):
            return value
        kind = marker_kind(value)
        if kind == "bytes" and (marker := self._bytes(value)):
            return marker
        if kind == "blob":
            return {**value, "preview": self.value(value.get("preview"))}
        redacted: dict[str, Any] = {}
        # A header or a variable, as HAR, Kubernetes and OTLP write them.
        label = value.get("name", value.get("key")) if "value" in value else None
        for position, (key, item) in enumerate(value.items(), 1):
            shown = self.text(key)
            # Two keys that are secrets stay two keys.
            redacted[f"{shown} ({position})" if shown in redacted else shown] = self._field(
                label if key == "value" and isinstance(label, str) else key, item
            )
        return redacted

    def _bytes(self, marker: dict[str, Any]) -> dict[str, Any] | None:
        clean, key = self._clean.hashes(), hash((*marker, *map(str, marker.values())))
        if key in clean:
            return marker
        if (data := _marked_bytes(marker)) is None:
            return None
        if (redacted := bytes_marker(self.data(data))) == marker:
            clean.add(key)
        return redacted

    def _items(self, items: list[Any]) -> list[Any]:
        clean, redacted = self._clean.hashes(), items.copy()
        for index, item in enumerate(items):
            known = interned(item)
            if known is None or known.digest not in clean:
                redacted[index] = self._item(item)
                if known is not None and redacted[index] == item:
                    redacted[index] = item
                    clean.add(known.digest)
        return redacted

    def _item(self, item: Any) -> Any:
        """An item of a list, which may be a field as a pair of its name and its value."""
        if _form(item) == "tuple":
            return self.value({**item, "v": None}) | {"v": self._item(item.get("v"))}
        if name := _secret_name(item):
            # Two words may be two columns.
            kind = Kind.LIKELY if name.islower() and kind_of(name) is Kind.PASSWORD else None
            return [self.value(item[0]), self._field(name, item[1], kind)]
        return self.value(item)

    def _field(self, key: str, value: Any, kind: Kind | None = None) -> Any:
        kind = kind or kind_of(key)
        if not value or kind is None:
            return self.value(value)
        if isinstance(value, list):
            if key == "auth" and len(value) == 2:
                return [self.value(value[0]), self._field(key, value[1], Kind.PASSWORD)]
            # OpenTelemetry gives each HTTP header as a list.
            return [self._field(key, item, kind) for item in value]
        if _form(value) in _TYPED_SEQUENCES:
            return self.value({**value, "v": None}) | {"v": self._field(key, value.get("v"), kind)}
        if (text := _as_text(value, kind)) is not None:
            return REDACTED if is_secret(kind, text) else self.value(value)
        if kind is Kind.COOKIE and isinstance(value, dict) and not _form(value):
            jar = self.value(value).items()
            return {name: self._field(key, item, _in_jar(name)) for name, item in jar}
        return self.value(value)


def _by_rules(text: str) -> list[tuple[int, int]]:
    if not _LONG_ENOUGH.search(text):
        return []
    valid = text if text.isascii() else text.encode(errors="replace")
    finders = (finder for finder in (assignments, shapes) if searcher(finder.HINT)(valid))
    return [span for finder in finders for span in finder.find(text)]


def _in_jar(name: str) -> Kind:
    return Kind.COOKIE if name in ("name", "domain", "path", "expires") else Kind.LIKELY


def _as_text(value: Any, kind: Kind) -> str | None:
    if isinstance(value, str) or (type(value) is int and kind is Kind.PASSWORD and value > 999):
        return str(value)
    if marker_kind(value) == "bytes":
        return (_marked_bytes(value) or b"").decode("latin-1")
    if marker_kind(value) == "cut":
        return _as_text(value.get("preview"), kind)
    return _as_text(value.get("v"), kind) if _form(value) in _TYPED_TEXT else None


def _form(value: Any) -> Any:
    return value.get(TYPE_TAG) if isinstance(value, dict) else None


def _secret_name(pair: Any) -> str | None:
    """The first of two items, as text, if it names a secret field."""
    if not (isinstance(pair, list) and len(pair) == 2):
        return None
    name = _as_text(pair[0], Kind.KEY)
    # Not a sentence that happens to end so.
    return name if name and " " not in name and kind_of(name) else None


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
