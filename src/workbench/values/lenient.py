"""Reading attribute values that may be of any type: a wrong one counts as absent."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from workbench.values.snapshot import snapshot

# More than any call uses, and little enough that sums fit a 64-bit column.
_MOST_TOKENS = 10**12
_MOST_KEY_LEVELS = 16
_SAFE_DEPTH = 400


def first(values: Mapping[str, Any], *keys: str) -> Any:
    """The first of these keys' values that is there and not None."""
    for key in keys:
        if (value := values.get(key)) is not None:
            return value
    return None


def first_text(values: Mapping[str, Any], *keys: str) -> str | None:
    for key in keys:
        if isinstance(value := values.get(key), str) and value:
            return value
    return None


def first_amount(values: Mapping[str, Any], keys: Iterable[str]) -> float:
    """The first positive number, which may be written as text, or else zero."""
    for key in keys:
        value = values.get(key)
        if value is None or isinstance(value, bool):
            continue
        try:
            amount = float(value)
        except (OverflowError, TypeError, ValueError):
            continue
        if math.isfinite(amount) and 0 < amount <= _MOST_TOKENS:
            return amount
    return 0


def decoded(value: Any) -> Any:
    """The object or array that a text holds as JSON. Any other value is returned as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            parsed = msgspec.json.decode(value)
        except (RecursionError, ValueError):
            return value
        # Text escaped the limit on depth, and what can only just be parsed may fail to encode.
        return snapshot(parsed) if value.count("[") + value.count("{") > _SAFE_DEPTH else parsed
    return value


def unquoted(value: Any) -> Any:
    """The text that a text holds as JSON. Any other value is returned as it is."""
    if isinstance(value, str) and value.startswith('"'):
        try:
            return msgspec.json.decode(value)
        except ValueError:
            pass
    return value


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    """A list as it is, numbered entries in their order, and a single value as a list of one."""
    if isinstance(value, list):
        return value
    if isinstance(value, dict) and value and all(key.isdecimal() for key in value):
        return [value[key] for key in sorted(value, key=lambda digits: (len(digits), digits))]
    return [] if value is None else [value]


def nested(attributes: Mapping[str, Any], prefix: str) -> Any:
    """What was flattened into `prefix.0.a.b` keys, as dictionaries; else the value of `prefix`."""
    tree: dict[str, Any] = {}
    start = prefix + "."
    for key in attributes:
        if key.startswith(start):
            *path, leaf = key[len(start) :].split(".", _MOST_KEY_LEVELS)
            branch = tree
            for step in path:
                if not isinstance(branch.get(step), dict):
                    branch[step] = {}
                branch = branch[step]
            branch.setdefault(leaf, attributes[key])
    return tree or decoded(attributes.get(prefix))
