"""Values as typed JSON, from which `decoding` rebuilds them. This is a stored format.

Plain JSON stands for itself. Anything else is an object whose `$t` names its form, with the data
under `v` and, where a class of the user's is needed, its name under `class`.
"""

import dataclasses
import json
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from io import BytesIO
from math import isfinite
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

from workbench.values.classes import Classes, field_names, name_of
from workbench.values.limits import Limits
from workbench.values.markers import MARKER, TYPE_TAG, bytes_marker
from workbench.values.redaction import REDACTED
from workbench.values.snapshot import valid_text

TAG = TYPE_TAG

SEQUENCES: dict[str, Callable[[Iterable[Any]], Any]] = {
    kind.__name__: kind for kind in (tuple, set, frozenset, deque)
}
MAPPINGS: dict[str, Callable[[Any], Any]] = {
    kind.__name__: kind for kind in (dict, OrderedDict, Counter)
}
FROM_TEXT: dict[str, Callable[[str], Any]] = {
    kind.__name__: kind for kind in (float, complex, Decimal, Fraction, UUID)
}
FACTORIES = {kind.__name__: kind for kind in (list, dict, set, int, float, str)}

_ITEM_BYTES = 4
# What built-in errors keep outside both `args` and `__dict__`.
_ERROR_SLOTS = {
    OSError: ("errno", "strerror", "filename", "filename2"),
    ImportError: ("name", "path"),
    AttributeError: ("name",),
    NameError: ("name",),
}


def tagged(form: str, value: Any, **more: Any) -> dict[str, Any]:
    return {TAG: form, "v": value, **more}


def awaitable_form(items: Any) -> str | None:
    """In place of a stream's items, a plain function's call may tell that it gave an awaitable."""
    match items:
        case [{"$t": "awaitable", "v": str(form)}]:
            return form
    return None


class _TooLarge(Exception):
    pass


class Encoder:
    """For the values of one call, which share its size limit. It never raises."""

    def __init__(self, limits: Limits, classes: Classes, *, for_key: bool = False) -> None:
        self._for_key = for_key
        """Stored keys hash what it gives, so for them the forms never change."""
        self.lost: str | None = None
        """What could not be kept, if anything."""
        self._limits = limits
        self._classes = classes
        self._bytes_left = limits.value_bytes
        self._ancestors: set[int] = set()

    def encode(self, value: object, convert: Callable[[Any], Any] | None = None) -> Any:
        try:
            return self.value(convert(value) if convert else value)
        except _TooLarge:
            return self._lose(f"a value over the limit of {self._limits.value_bytes:,} bytes")
        except Exception as error:
            return self._lose(f"a {type(value).__name__} that raised {type(error).__name__}")

    def value(self, value: Any) -> Any:
        kind = type(value)
        self._bytes_left -= len(value) if kind in (str, bytes, bytearray) else _ITEM_BYTES
        if self._bytes_left < 0:
            raise _TooLarge
        if kind is str:
            return value if valid_text(value) == value else tagged("text", json.dumps(value))
        if value is None or kind is bool or (kind is float and isfinite(value)):
            return value
        if kind is int:
            return value if value.bit_length() < 64 else tagged("int", hex(value))
        if id(value) in self._ancestors:
            return self._lose("a value that contains itself")
        if len(self._ancestors) >= self._limits.value_depth:
            return self._lose(f"a value over {self._limits.value_depth} levels deep")
        self._ancestors.add(id(value))
        try:
            if kind is list:
                return [self.value(item) for item in value]
            if kind is dict and all(map(_is_plain_key, value)):
                return {key: self.value(item) for key, item in value.items()}
            return self._standard(value, kind) or self._object(value, kind)
        finally:
            self._ancestors.discard(id(value))

    def _lose(self, what: str) -> Any:
        self.lost = self.lost or what
        return tagged("lost", what)

    def _standard(self, value: Any, kind: type) -> Any:
        name = kind.__name__
        if kind in (bytes, bytearray):
            return tagged(name, bytes_marker(bytes(value)))
        if SEQUENCES.get(name) is kind:
            bound = {"maxlen": value.maxlen} if kind is deque and value.maxlen is not None else {}
            return tagged(name, [self.value(item) for item in value], **bound)
        if MAPPINGS.get(name) is kind:
            return tagged(name, self._pairs(value))
        if kind is defaultdict:
            factory = getattr(value.default_factory, "__name__", None)
            return tagged(name, self._pairs(value), factory=factory)
        if FROM_TEXT.get(name) is kind:
            return tagged(name, str(value))
        if kind in (datetime, date, time):
            zone = getattr(getattr(value, "tzinfo", None), "key", None)
            more = {"zone": zone, "fold": 0 if self._for_key else getattr(value, "fold", 0)}
            return tagged(name, value.isoformat(), **{k: v for k, v in more.items() if v})
        if kind is timedelta:
            return tagged(name, [value.days, value.seconds, value.microseconds])
        if kind is range:
            return tagged(name, [value.start, value.stop, value.step])
        if isinstance(value, PurePath):
            return tagged("Path" if isinstance(value, Path) else "PurePath", self.value(str(value)))
        return None

    def _pairs(self, mapping: Mapping[Any, Any]) -> Any:
        # An object where it can be, so that redaction still sees which key a value is under.
        if all(map(_is_plain_key, mapping)):
            return {key: self.value(item) for key, item in mapping.items()}
        return [
            {key: self.value(item)} if _is_plain_key(key) else [self.value(key), self.value(item)]
            for key, item in mapping.items()
        ]

    def _object(self, value: Any, kind: type) -> Any:
        named = {"class": name_of(kind)}
        if isinstance(value, Enum):
            return tagged("enum", self.value(value.value), **named)
        if isinstance(value, BaseException):
            return self._error(value)
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return tagged("namedtuple", self._pairs(value._asdict()), **named)  # type: ignore[attr-defined]
        if hasattr(kind, "__pydantic_fields_set__"):
            return tagged(
                "model",
                self._pairs({name: getattr(value, name, None) for name in field_names(kind) or ()}),
                set=sorted(value.__pydantic_fields_set__),
                extra=self.value(value.__pydantic_extra__),
                private=self._best_effort(value.__pydantic_private__ or {}),
                **named,
            )
        if (names := field_names(kind)) is not None:
            fields = {name: getattr(value, name) for name in names if hasattr(value, name)}
            others = {k: v for k, v in getattr(value, "__dict__", {}).items() if k not in fields}
            form = "dataclass" if dataclasses.is_dataclass(kind) else "struct"
            return tagged(form, self._pairs(fields) | self._best_effort(others), **named)
        return self._of_library(value, kind) or self._plain_object(value, kind)

    def _of_library(self, value: Any, kind: type) -> Any:
        library = kind.__module__.partition(".")[0]
        if library in ("numpy", "pandas"):
            from workbench.values.arrays import encode_array

            return encode_array(value, self.value, for_key=self._for_key)
        if library == "PIL" and hasattr(value, "getpixel") and not self._for_key:
            is_png = value.mode in ("1", "L", "LA", "P", "RGB", "RGBA")
            value.save(data := BytesIO(), "PNG" if is_png else "TIFF")
            return tagged("image", self.value(data.getvalue()))
        if pydantic := sys.modules.get("pydantic") if library == "pydantic" else None:
            if isinstance(value, pydantic.SecretStr):
                return tagged("SecretStr", REDACTED)
            if isinstance(value, pydantic.AnyUrl):
                return tagged("url", str(value), **{"class": name_of(kind)})
        return None

    def _plain_object(self, value: Any, kind: Any) -> Any:
        """Only an annotation makes it safe to set the attributes of any other class."""
        named = {"class": name_of(kind)}
        plain = kind.__new__ is object.__new__ and hasattr(value, "__dict__")
        if plain and self._classes.annotated.get(kind.__qualname__) is kind:
            return tagged("object", self._pairs(vars(value)), **named)
        return self._lose(f"an object of class {kind.__qualname__}")

    def _error(self, error: BaseException) -> Any:
        state = dict(vars(error))
        for kind, names in _ERROR_SLOTS.items():
            if isinstance(error, kind):
                state |= {name: value for name in names if (value := getattr(error, name))}
        if name_of(type(error)).endswith("_pydantic_core:ValidationError"):
            invalid: Any = error
            problems = invalid.errors(include_url=False, include_context=False)
            state = {"title": invalid.title, "problems": problems}
        message = valid_text(str(error))
        return tagged(
            "error",
            dict.fromkeys(name for name in state if name[:2] != "__") | self._best_effort(state),
            args=self._best_effort({"args": list(error.args)}).get("args", [message]),
            message=message,
            **{"class": name_of(type(error))},
        )

    def _best_effort(self, attributes: Mapping[str, Any]) -> dict[str, Any]:
        """Those that can be kept. The others, such as an error's connection, are left out."""
        kept, lost_before = {}, self.lost
        for name, value in attributes.items():
            self.lost = None
            encoded = self.value(value)
            if self.lost is None and _is_plain_key(name) and not name.startswith("__"):
                kept[name] = encoded
        self.lost = lost_before
        return kept


def _is_plain_key(key: object) -> bool:
    return type(key) is str and key not in (TAG, MARKER) and valid_text(key) == key
