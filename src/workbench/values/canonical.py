"""The form of a call's arguments that is the same in every process.

Stored keys are made from it, so a change here makes recorded runs miss.
"""

import inspect
import re
import sys
from collections import deque
from collections.abc import Mapping, Set
from datetime import date, time
from enum import Enum
from functools import cached_property
from hashlib import sha256
from io import BytesIO, StringIO
from math import isfinite
from typing import Any

import msgspec

from workbench.values.classes import Classes, field_names
from workbench.values.encoding import Encoder
from workbench.values.interning import DEEPEST, interned, may_repeat
from workbench.values.limits import Limits
from workbench.values.markers import cut_marker
from workbench.values.snapshot import as_text, snapshot, valid_text

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}| 0x[0-9a-fA-F]{6,}(?=>)")
_DEEPEST = 100
_UNLIMITED = Limits(value_bytes=sys.maxsize)
_ENTRY_VARIES = frozenset({"id", "created_at", "last_accessed", "access_count", "embedding"})
_MESSAGE_VARIES = frozenset(
    {"timestamp", "request_timestamp", "duration", "run_id", "conversation_id", "tool_call_id"}
    | {"usage", "provider_url", "provider_response_id", "history_digest", "failed_attempts"}
)
# Handles on something live. What they hold says nothing of the call, and differs between runs.
_HANDLES = frozenset({"Workbench", "Workspace", "Run", "Span", "RunContext", "Agent"})
_HANDLE_HOMES = ("workbench.", "pydantic_ai.")

_sorted_json = msgspec.json.Encoder(order="sorted").encode


def canonical(value: object) -> Any:
    """Plain JSON, not to be changed. This never raises, and never consumes an iterator."""
    return _canonical(value, ())


def _canonical(value: Any, ancestors: tuple[int, ...]) -> Any:
    kind = type(value)
    if kind is str:
        return valid_text(value)
    if kind is int and value.bit_length() < 64:
        return value
    if value is None or kind is bool or (kind is float and isfinite(value)):
        return value
    if id(value) in ancestors or len(ancestors) >= _DEEPEST:
        return cut_marker("cycle" if id(value) in ancestors else "depth")
    try:
        return _composite(value, kind, (*ancestors, id(value)))
    except Exception:
        return f"<{kind.__name__}>"


def _composite(value: Any, kind: Any, ancestors: tuple[int, ...]) -> Any:
    if kind is dict or (kind is not list and isinstance(value, Mapping)):
        # Plain text costs no call, since a conversation is thousands of such fields.
        return {
            key if type(key) is str and key.isascii() else _key(key): (
                item if type(item) is str and item.isascii() else _canonical(item, ancestors)
            )
            for key, item in value.items()
        }
    if may_repeat(value) and len(ancestors) + DEEPEST < _DEEPEST:
        return [interned(item, sys.maxsize) or _canonical(item, ancestors) for item in value]
    if isinstance(value, list | tuple | deque):
        return [_canonical(item, ancestors) for item in value]
    if isinstance(value, Set):
        return sorted((_canonical(item, ancestors) for item in value), key=_sorted_json)
    if isinstance(value, Enum):
        return _canonical(value.value, ancestors)
    if isinstance(value, str | int | float | bytes | bytearray | date | time):
        return snapshot(value, _UNLIMITED)
    if isinstance(value, BytesIO | StringIO):
        return _canonical(value.getvalue(), ancestors)
    if isinstance(value, type) and (fields := field_names(value)):
        return f"<{value.__qualname__}({', '.join(fields)})>"
    if inspect.isroutine(value) or isinstance(value, type):
        return f"<{value.__qualname__}>"
    if is_handle(kind):
        return "<memory>" if hasattr(kind, "recall") else f"<{kind.__name__}>"
    if _package(kind) in ("numpy", "pandas"):
        # Their reprs leave the middle out.
        encoded = _sorted_json(Encoder(_UNLIMITED, Classes(), for_key=True).encode(value))
        shape = getattr(value, "shape", ())
        return f"<{kind.__name__} {shape or value} {sha256(encoded).hexdigest()[:16]}>"
    names = field_names(kind)
    if names is None and has_repr(kind):
        return _ADDRESS.sub("", valid_text(repr(value)))
    if names is None:
        return {"(class)": kind.__name__, **_settings(value, ancestors)}
    names += getattr(value, "__pydantic_extra__", None) or ()
    varying = _varying_fields(kind)
    return {
        "(class)": kind.__name__,
        **{n: _canonical(getattr(value, n, None), ancestors) for n in names if n not in varying},
    }


def has_repr(kind: Any) -> bool:
    return kind.__repr__ is not object.__repr__


def is_handle(kind: type) -> bool:
    if hasattr(kind, "recall") and hasattr(kind, "update_reliability"):
        return True
    return kind.__name__ in _HANDLES and kind.__module__.startswith(_HANDLE_HOMES)


def _varying_fields(kind: type) -> frozenset[str]:
    if kind.__module__ == "pydantic_ai.messages":
        return _MESSAGE_VARIES
    is_entry = kind.__module__ == "workbench.memory.models" and kind.__name__ == "MemoryEntry"
    return _ENTRY_VARIES if is_entry else frozenset()


def _settings(value: object, ancestors: tuple[int, ...]) -> dict[str, Any]:
    """The public attributes of an object of any class, without other packages' such objects."""
    kind = type(value)
    slots = inspect.getmembers_static(kind, inspect.ismemberdescriptor)
    attributes = {name: getattr(value, name, None) for name, _ in slots}
    return {
        name: _canonical(item, ancestors)
        for name, item in (attributes | getattr(value, "__dict__", {})).items()
        if not name.startswith("_")
        and (has_repr(type(item)) or _package(type(item)) == _package(kind))
        # It is there only once it has been used, as the parts of an SDK's client are.
        and not isinstance(inspect.getattr_static(kind, name, None), cached_property)
    }


def _package(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def _key(key: object) -> str:
    # Bytes stay readable, so that redaction knows a header by its name.
    if isinstance(key, str | bytes):
        return as_text(key)
    return f"<{_sorted_json(canonical(key)).decode()}>"
