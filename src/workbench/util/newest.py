"""A dict that holds only its newest entries."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def keep_newest(entries: dict[K, V], key: K, value: V, most: int) -> None:
    """Any thread may call it, without a lock."""
    entries.pop(key, None)
    entries[key] = value
    for old in list(entries)[:-most]:
        entries.pop(old, None)
