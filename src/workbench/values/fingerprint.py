"""A short hash of an object's plain data, to tell that it differs without storing it."""

import inspect
import re
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from datetime import date, time, timedelta
from enum import Enum
from functools import partial
from hashlib import sha256
from io import BytesIO, StringIO
from itertools import islice
from numbers import Number
from pathlib import PurePath
from types import SimpleNamespace
from typing import Any
from uuid import UUID

import msgspec

from workbench.util.callers import is_library
from workbench.values.canonical import canonical, has_repr, is_handle
from workbench.values.classes import field_names
from workbench.values.secrets.names import kind_of

_SCALARS = (str, bytes, Number, Enum, PurePath, UUID, date, time, timedelta, type(None))
_DEEPEST = 6
_MOST_WORDS = 20_000
_MOST_WALKED = 20
_MOST_ITEMS = 20_000
_MOST_CELLS = 1_000_000
# Their objects change in ways that say nothing of a call.
_VOLATILE = frozenset(
    {"_thread", "threading", "asyncio", "_asyncio", "queue", "concurrent", "multiprocessing"}
    | {"logging", "socket", "ssl", "sqlite3", "unittest", "itertools", "builtins", "workbench"}
)
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")
_encode = msgspec.json.Encoder(
    enc_hook=lambda value: fingerprint(value, 2), order="deterministic"
).encode


def fingerprint(value: object, depth: int = _DEEPEST) -> str:
    """It takes bounded time: the middle of a very long list is left out. It never raises."""
    try:
        words = "\0".join(islice(_words(value, depth), _MOST_WORDS))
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
    package = kind.__module__.partition(".")[0]
    if package in ("numpy", "pandas") and hasattr(value, "shape"):
        yield from (str(value.shape), str(getattr(value, "columns", "")), _cells(value))
    elif isinstance(value, Set | list | tuple | deque | dict):
        yield from _items(value, depth)
    elif isinstance(value, type | StringIO | BytesIO | partial) or inspect.isroutine(value):
        yield str(canonical(value))
    elif kind is SimpleNamespace or field_names(kind) or not is_library(kind.__module__):
        yield from _items(attributes_of(value), depth, is_walked=True)
    elif package not in _VOLATILE and has_repr(kind):
        yield _ADDRESS.sub("", repr(value))
    elif package in sys.stdlib_module_names and package not in _VOLATILE:
        # Any other library's object, such as a client, has settings that a replay may lack.
        yield from _items(attributes_of(value), 1)


def _items(items: Any, depth: int, is_walked: bool = False) -> Iterator[str]:
    yield str(len(items))
    if not is_walked and len(items) > _MOST_WALKED:
        with suppress(Exception):
            yield sha256(_encode(items if len(items) <= _MOST_ITEMS else _ends(items))).hexdigest()
            return
    if isinstance(items, Set):
        yield from sorted(fingerprint(each, depth - 1) for each in islice(items, _MOST_ITEMS))
        return
    for item in list(islice(items, _MOST_ITEMS)):
        yield from _words(item, depth - 1)
        if isinstance(items, Mapping) and not (isinstance(item, str) and kind_of(item)):
            yield from _words(items[item], depth - 1)


def _ends(items: Any) -> list[Any]:
    whole, half = items.items() if isinstance(items, dict) else items, _MOST_ITEMS // 2
    return [*islice(whole, half), *islice(reversed(whole), half)]


def _cells(array: Any) -> str:
    """Of a very large one, rows at even steps."""
    rows = array[:: array.size // _MOST_CELLS + 1] if array.ndim else array
    if hasattr(rows, "tobytes"):
        return sha256(rows.tobytes()).hexdigest()
    with suppress(TypeError):
        return str(sys.modules["pandas"].util.hash_pandas_object(rows).sum())
    return ""


def own_attributes(owner: object) -> dict[str, Any]:
    """Of an object of the user's own class, as `self.name`, without a framework's fields."""
    kind = type(owner)
    if owner is None or isinstance(owner, type) or is_library(kind.__module__):
        return {}
    inherited = (field_names(each) for each in kind.__mro__ if is_library(each.__module__))
    theirs = {"is_initialized", *(name for names in inherited for name in names or ())}
    return {f"self.{k}": v for k, v in attributes_of(owner).items() if k not in theirs}
