"""Splits what is to be stored into parts of a bounded size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def in_parts(items: Iterable[T], size_of: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """At least one, even if it is empty. Each ends with the item that takes it past `limit`."""
    part: list[T] = []
    size = 0
    for item in items:
        if size > limit:
            yield part
            part, size = [], 0
        part.append(item)
        size += size_of(item)
    yield part
