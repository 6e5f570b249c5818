"""What the manifest, the commands and the audit need of SQLite or PostgreSQL, and their tables."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from workbench.execution.errors import ExecutionConfigError

Row = Any
"""Its columns, by name."""

WORK = "work"
"""The topic of a command that may be claimed. A command's id is the topic of its own changes."""
STOP = "stop"
"""The topic of a running command that was cancelled or deleted."""

MIGRATIONS = (
    # Times are seconds since the epoch, by the database's clock.
    """
    CREATE TABLE workspaces (
        id TEXT PRIMARY KEY, conversation TEXT NOT NULL, variant TEXT NOT NULL,
        area TEXT NOT NULL, owner TEXT,
        revision BIGINT NOT NULL DEFAULT 0, oldest_revision BIGINT NOT NULL DEFAULT 0,
        expires_at DOUBLE PRECISION, UNIQUE (conversation, variant));
    CREATE INDEX workspaces_by_area ON workspaces (area);
    CREATE TABLE files (
        workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE, path TEXT NOT NULL,
        key TEXT NOT NULL, checksum TEXT NOT NULL, size BIGINT NOT NULL,
        executable INTEGER NOT NULL, mime_type TEXT, command TEXT,
        updated_at DOUBLE PRECISION NOT NULL,
        since BIGINT NOT NULL, until BIGINT, ended_at DOUBLE PRECISION,
        PRIMARY KEY (workspace, since, path));
    CREATE UNIQUE INDEX files_current ON files (workspace, path) WHERE until IS NULL;
    CREATE INDEX files_past ON files (workspace, until) WHERE until IS NOT NULL;
    CREATE TABLE pins (
        workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE, id TEXT NOT NULL,
        key TEXT NOT NULL, checksum TEXT NOT NULL, size BIGINT NOT NULL,
        filename TEXT NOT NULL, mime_type TEXT, path TEXT, kind TEXT,
        created_at DOUBLE PRECISION NOT NULL, PRIMARY KEY (workspace, id));
    CREATE TABLE commands (
        number {serial}, id TEXT NOT NULL UNIQUE,
        workspace TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
        sandbox TEXT NOT NULL, request TEXT NOT NULL, status TEXT NOT NULL,
        attempts INTEGER NOT NULL DEFAULT 0, started INTEGER NOT NULL DEFAULT 0, job BIGINT,
        worker TEXT, token TEXT, lease_until DOUBLE PRECISION,
        outcome TEXT, end_revision BIGINT);
    CREATE INDEX commands_of_workspace ON commands (workspace, number);
    CREATE INDEX commands_open ON commands (workspace, number) WHERE outcome IS NULL;
    CREATE TABLE output (
        command TEXT NOT NULL REFERENCES commands (id) ON DELETE CASCADE,
        number INTEGER NOT NULL, pieces TEXT NOT NULL, PRIMARY KEY (command, number));
    CREATE TABLE workers (
        id TEXT NOT NULL, sandbox TEXT NOT NULL, alive_until DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (id, sandbox));
    CREATE TABLE audit (
        number {serial}, at DOUBLE PRECISION NOT NULL, event TEXT NOT NULL,
        conversation TEXT NOT NULL, metadata TEXT NOT NULL);
    CREATE INDEX audit_of_conversation ON audit (conversation, number);
    CREATE TABLE retired_areas (area TEXT PRIMARY KEY, at DOUBLE PRECISION NOT NULL)
    """,
)


class Transaction(ABC):
    """Queries mark their parameters with `?`, and the database's time with `{now}`."""

    for_update: str
    """Ends a SELECT whose rows must stay as they are until the commit."""

    def __init__(self) -> None:
        self.topics: set[str] = set()
        """Announced, in every process, if it commits."""
        self.after_commit: list[Callable[[], None]] = []

    @abstractmethod
    def rows(self, query: str, *values: object) -> list[Row]: ...

    @abstractmethod
    def many(self, query: str, values: Iterable[Sequence[object]]) -> None: ...

    def row(self, query: str, *values: object) -> Row | None:
        return next(iter(self.rows(query, *values)), None)

    def value(self, query: str, *values: object) -> Any:
        """Of the column `value`."""
        row = self.row(query, *values)
        return None if row is None else row["value"]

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


class Database(ABC):
    """Safe from any thread."""

    serial: str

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

    def _migrate(self, tx: Transaction) -> int:
        """Returns the version that it found."""
        tx.rows("CREATE TABLE IF NOT EXISTS format (version INTEGER NOT NULL)")
        found: int = tx.value("SELECT max(version) AS value FROM format") or 0
        if found > len(MIGRATIONS):
            raise ExecutionConfigError(
                f"The execution database has format {found}, and this Workbench reads only up to "
                f"{len(MIGRATIONS)}. Upgrade Workbench."
            )
        for version, script in enumerate(MIGRATIONS[found:], found + 1):
            for statement in script.replace("{serial}", self.serial).split(";"):
                tx.rows(statement)
            tx.rows("INSERT INTO format VALUES (?)", version)
        return found
