"""One copy of each message. An agent resends its history, and copying that would be quadratic."""

import copy
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from msgspec import Raw
from msgspec.json import Decoder, Encoder, decode, encode

from workbench.util.cache import Cache

T = TypeVar("T")

DEEPEST = 30
"""How far an `Interned` may be nested."""
_DEEPEST_HOLDER = 3
_FEWEST_ITEMS = 3
_MOST_PARTS = 2_000
_OVERHEAD_BYTES = 500


class Interned(dict[str, Any]):
    """Plain JSON that many records may hold, so nobody may change it. A copy is a plain dict."""

    __slots__ = ("digest", "has_numbers", "json", "size", "sorted_json")
    digest: int
    has_numbers: bool
    size: int
    json: Raw
    sorted_json: Raw

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


_known, _by_address = Cache[int, Interned](), Cache[int, Interned]()
_sorted_json = Encoder(order="sorted").encode
_fields, _items = Decoder(dict[str, Raw]).decode, Decoder(list[Raw]).decode


def may_repeat(items: Any) -> bool:
    """Whether it is a list such as a history, or the tools that go with each call."""
    return type(items) is list and len(items) >= _FEWEST_ITEMS and isinstance(items[0], dict)


def interned(item: Any, longest: int | None = None) -> Interned | None:
    """The copy of a dict that holds only plain JSON. None for anything else.

    `longest` is for a user's value, which may be huge or hold itself: the most text in it.
    """
    if type(item) is not dict:
        return item if type(item) is Interned else None
    try:
        if (found := _by_address.get(id(item))) is not None and found == item:
            return found
        if longest is not None and not _is_small(item, longest):
            return None
        found = _of_json(encode(item))
        # A tuple or bytes can be encoded too, but come back as something else.
        if type(found) is not Interned or found != item:
            return None
    except Exception:
        return None
    # Equality is the quicker test, but takes 1, 1.0 and True for one another.
    return found if found.has_numbers else _by_address.keep(id(item), found, found.size)


def decode_object(data: bytes) -> dict[str, Any]:
    """Of a JSON object. It is not to be changed, since its lists hold what is interned."""
    return {
        name: [_of_json(bytes(item)) for item in _items(raw)]
        if bytes(memoryview(raw)[:2]) == b"[{"
        else decode(raw)
        for name, raw in _fields(data).items()
    }


def _of_json(data: bytes) -> Any:
    # Inverted, since equal text and bytes have one hash, and a redactor keeps both kinds.
    if (found := _known.get(digest := ~hash(data))) is not None:
        return found
    if type(value := decode(data)) is not dict or _is_deeper(value, DEEPEST):
        return value
    found, own, ordered = Interned(value), encode(value), _sorted_json(value)
    found.digest, found.size, found.json = digest, len(own), Raw(own)
    found.has_numbers = _has_numbers(value)
    found.sorted_json = found.json if ordered == own else Raw(ordered)
    return _known.keep(digest, found, 3 * len(own) + _OVERHEAD_BYTES)


def holds_interned(value: Any, depth: int = _DEEPEST_HOLDER) -> bool:
    if type(value) is list:
        return bool(value) and Interned in (type(value[0]), type(value[-1]))
    is_holder = depth > 0 and isinstance(value, dict)
    return is_holder and any(holds_interned(item, depth - 1) for item in value.values())


def to_json(value: Any, *, sort: bool = False) -> bytes:
    """What is interned is not encoded again."""

    def spliced(part: Any) -> Any:
        if not holds_interned(part):
            return part
        if isinstance(part, dict):
            return {key: spliced(item) for key, item in part.items()}
        if sort:
            return [item.sorted_json if type(item) is Interned else item for item in part]
        return [item.json if type(item) is Interned else item for item in part]

    return (_sorted_json if sort else encode)(spliced(value))


def _is_small(item: Any, longest: int) -> bool:
    """Encoding can't be stopped halfway, and repeats a shared part wherever it is named."""
    parts = [item]
    for part in parts:
        if (kind := type(part)) is str:
            longest -= len(part)
        elif kind is dict or kind is list or kind is Interned:
            if len(parts) + len(part) > _MOST_PARTS:
                return False
            parts += part if kind is list else part.values()
        elif not (part is None or isinstance(part, int | float | str)):
            return False
    return longest >= 0


def _is_deeper(value: Any, depth: int) -> bool:
    items = value.values() if isinstance(value, dict) else value
    inner = (item for item in items if type(item) in (dict, list))
    return depth == 0 or any(_is_deeper(item, depth - 1) for item in inner)


def _has_numbers(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_numbers, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float)


class Conversions(Generic[T]):
    """Converts each of a framework's message objects once, unless its fields have changed."""

    def __init__(self, convert: Callable[[Any], T]) -> None:
        self._convert = convert
        self._known: dict[int, tuple[dict[str, Any], T, object]] = {}

    def __call__(self, message: Any) -> T:
        known, key = self._known, id(message)
        try:
            if (found := known.get(key)) and found[0] == message.__dict__:
                return found[1]
            fields = _structure_of(message.__dict__)
            watcher = weakref.ref(message, lambda _: known.pop(key, None))
        except Exception:  # Such as an array, which has no plain equality.
            return self._convert(message)
        known[key] = fields, (converted := self._convert(message)), watcher
        return converted


def _structure_of(value: Any) -> Any:
    """A copy of what may be changed in place, with the same texts and other objects in it."""
    if type(value) is dict:
        return {key: _structure_of(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(_structure_of, value))
    if hasattr(type(value), "__dataclass_fields__") and hasattr(value, "__dict__"):
        (twin := copy.copy(value)).__dict__.update(_structure_of(vars(value)))
        return twin
    return value
