"""What the manifest, the commands and the audit need of SQLite or PostgreSQL."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from workbench.db.migrations import read_migrations
from workbench.db.sql import Sql

MIGRATIONS = read_migrations(__file__, "queue.sql")

WORK = "work"
"""The topic of a command that may be claimed. A command's id is the topic of its own changes."""
STOP = "stop"
"""The topic of a running command that was cancelled or deleted."""


class Transaction(ABC):
    def __init__(self, sql: Sql) -> None:
        self.sql, self.for_update = sql, sql.for_update
        self.rows, self.row, self.value, self.many = sql.rows, sql.row, sql.value, sql.for_each
        self.topics: set[str] = set()
        """Announced, in every process, if it commits."""
        self.after_commit: list[Callable[[], None]] = []

    # The queue, which hands out the commands of one workspace singly and in order.

    @abstractmethod
    def enqueue(self, command: str, workspace: str) -> int | None:
        """Gives the job that stands for the command, where the queue has jobs."""

    @abstractmethod
    def dequeue(self, sandboxes: Sequence[str]) -> str | None:
        """The oldest queued command whose turn it is, locked."""

    @abstractmethod
    def release(self, job: int | None, *, again: bool = False) -> None:
        """Let the workspace's next command have its turn, or this one `again`."""


class QueueDatabase(ABC):
    """Safe from any thread."""

    def __init__(self) -> None:
        self._listeners: dict[str, list[Callable[[], object]]] = {}
        self._listeners_lock = threading.Lock()

    @abstractmethod
    def _transaction(self, *, write: bool) -> AbstractContextManager[Transaction]: ...

    @abstractmethod
    def close(self) -> None: ...

    def read(self) -> AbstractContextManager[Transaction]:
        return self._transaction(write=False)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self._transaction(write=True) as tx:
            yield tx
        for callback in tx.after_commit:
            callback()

    @contextmanager
    def listening(self, topic: str, wake: Callable[[], object]) -> Iterator[None]:
        with self._listeners_lock:
            self._listeners.setdefault(topic, []).append(wake)
        try:
            yield
        finally:
            with self._listeners_lock:
                self._listeners[topic].remove(wake)
                if not self._listeners[topic]:
                    del self._listeners[topic]

    def _wake(self, topics: Iterable[str]) -> None:
        with self._listeners_lock:
            woken = [wake for topic in topics for wake in self._listeners.get(topic, ())]
        for wake in woken:
            wake()
