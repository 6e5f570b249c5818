"""A short hash of an object's plain data, to tell that it differs without storing it."""

import sys
from collections import deque
from collections.abc import Iterator, Mapping, Set
from datetime import date, time, timedelta
from enum import Enum
from hashlib import sha256
from itertools import chain, islice
from numbers import Number
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

from workbench.util.callers import is_library
from workbench.values.canonical import canonical, is_handle
from workbench.values.classes import field_names
from workbench.values.secrets.names import kind_of

_SCALARS = (str, bytes, Number, Enum, PurePath, UUID, date, time, timedelta, type(None))
_DEEPEST = 6
_MOST_WORDS = 2000
_AT_EACH_END = 100
_MOST_CELLS = 10_000


def fingerprint(value: object) -> str:
    """It takes bounded time: the middle of a long list, for one, is left out. It never raises."""
    try:
        words = "\0".join(islice(_words(value, _DEEPEST), _MOST_WORDS))
    except Exception:
        words = ""
    return sha256(words.encode(errors="replace")).hexdigest()[:8]


def attributes_of(value: object) -> dict[str, Any]:
    """Without secrets, which a replay should not need."""
    kind = type(value)
    names = field_names(kind) or [*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ())]
    shown = (name for name in names if not name.startswith("__") and not kind_of(name))
    return {name: getattr(value, name, None) for name in shown}


def _words(value: Any, depth: int) -> Iterator[str]:
    kind = type(value)
    if isinstance(value, _SCALARS):
        yield str(value) if kind is str else repr(value)
        return
    yield kind.__name__
    if not depth or is_handle(kind):
        return
    if kind.__module__.partition(".")[0] in ("numpy", "pandas"):
        is_small = getattr(value, "size", sys.maxsize) <= _MOST_CELLS
        yield str(canonical(value) if is_small else getattr(value, "shape", ""))
    elif isinstance(value, Set):
        yield from (
            sorted(map(fingerprint, value)) if len(value) <= _MOST_WORDS else [str(len(value))]
        )
    elif isinstance(value, list | tuple | deque | dict):
        yield str(len(value))
        for item in _ends(value):
            yield from _words(item, depth - 1)
            if isinstance(value, Mapping) and not (isinstance(item, str) and kind_of(item)):
                yield from _words(value[item], depth - 1)
    elif kind is SimpleNamespace or field_names(kind) or not is_library(kind.__module__):
        # Another library's object, such as a client, changes in ways that say nothing.
        yield from _words(attributes_of(value), depth - 1)


def _ends(items: Any) -> Any:
    if len(items) <= 2 * _AT_EACH_END:
        return list(items)
    return list(chain(islice(items, _AT_EACH_END), islice(reversed(items), _AT_EACH_END)))
