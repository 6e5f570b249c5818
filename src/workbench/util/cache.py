"""A cache that is bounded by the size of what it holds."""

from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_BYTES = 64 * 1024 * 1024


class Cache(dict[K, V], Generic[K, V]):
    """It starts over when it is full, which keeps a hit as quick as in any dict."""

    _bytes = 0

    def keep(self, key: K, value: V, size: int) -> V:
        if self._bytes > _BYTES:
            self._bytes = 0
            self.clear()
        self._bytes += size
        self[key] = value
        return value
