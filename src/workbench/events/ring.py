"""The last few items of a stream, for readers that need to know what they missed."""

import threading
from collections import deque
from collections.abc import Iterable
from typing import Any, TypeVar

from workbench.util.forking import freed_in_child

T = TypeVar("T")


class Ring(deque[T]):
    """A bounded deque that numbers what is appended to it, from 1."""

    def __init__(self, maxlen: int) -> None:
        if maxlen < 0:
            raise ValueError(f"buffer_size can't be negative, and is {maxlen}")
        super().__init__(maxlen=maxlen)
        self.total = 0
        self._lock = freed_in_child(threading.RLock())

    def append(self, item: T) -> None:
        with self._lock:
            self.total += 1
            super().append(item)

    def since(self, seen: int) -> tuple[list[T], int]:
        """The items after number `seen`, and how many of those have already fallen out."""
        with self._lock:
            items, new = list(self), max(self.total - seen, 0)
        return items[max(len(items) - new, 0) :], max(new - len(items), 0)

    # deque's own copying calls the constructor with other arguments. A copy is a plain deque.
    def copy(self) -> deque[T]:  # type: ignore[override]
        return deque(self, self.maxlen)

    __copy__ = copy  # type: ignore[assignment]

    def __reduce__(self) -> tuple[Any, tuple[Iterable[T], int | None]]:  # type: ignore[override]
        return deque, (list(self), self.maxlen)
