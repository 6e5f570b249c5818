"""Protobuf, which A2A is built on, holds every number as a double. Hashes tell 1 from 1.0."""

from typing import Any

_LARGEST_EXACT = 2**53


def whole_numbers(value: Any) -> Any:
    """A copy with 1 for each 1.0."""
    if isinstance(value, dict):
        return {key: whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [whole_numbers(item) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) <= _LARGEST_EXACT:
        return int(value)
    return value
