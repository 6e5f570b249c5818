"""A memory's database, which any thread and any event loop can use.

Jobs run one at a time on a daemon thread of our own. So a caller that is cancelled, blocked or gone
never stalls a transaction half-way, and a synchronous caller can always wait for a result. That
holds as long as jobs run no code of the user or the journal. A whole job is handed over at once,
since each change of thread costs more than most statements.
"""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import Context
from queue import SimpleQueue
from typing import Any, TypeVar

from workbench.db.address import is_postgres_url
from workbench.db.sql import Row
from workbench.memory.backend import MemoryBackend, MemorySession
from workbench.memory.sqlite import SqliteBackend
from workbench.values.paths import expanded

T = TypeVar("T")
Job = Callable[[MemorySession], T]


def backend_at(location: str | os.PathLike[str]) -> MemoryBackend:
    where = os.fspath(location)
    if is_postgres_url(where):
        from workbench.memory.postgres.backend import PostgresBackend

        return PostgresBackend(where)
    # Absolute, so that a later change of directory doesn't move the store.
    return SqliteBackend(None if where == ":memory:" else expanded(where).absolute())


class _Worker:
    """Its thread runs from the first work until a last one that nothing has been queued after."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Callable[[], Any], Future[Any], bool]] = SimpleQueue()
        self._lock = threading.RLock()  # Re-entrant, since a finalizer may queue work.
        self._running = False

    def queue(self, work: Callable[[], T], *, last: bool = False) -> Future[T]:
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()
        with self._lock:
            if not self._running:
                thread = threading.Thread(target=self._serve, name="workbench-memory", daemon=True)
                Context().run(thread.start)
                self._running = True
            self._queue.put((work, outcome, last))
        return outcome

    def _serve(self) -> None:
        while True:
            if self._do_next():
                with self._lock:
                    if self._queue.empty():
                        self._running = False
                        return

    def _do_next(self) -> bool:
        """A function of its own, so that an idle thread keeps no store alive."""
        work, outcome, last = self._queue.get()
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)
        return last


class JobRunner:
    """Opens on the first job, and again on the first after `close()`."""

    def __init__(self, backend: MemoryBackend) -> None:
        self.backend = backend
        # By process, since a forked child inherits a worker without its thread.
        self._workers: dict[int, _Worker] = {}

    @property
    def exists(self) -> bool:
        return bool(self._workers) or self.backend.exists()

    def submit(self, job: Job[T], *, durable: bool | None = True) -> Future[T]:
        """Queue a job. It can't be cancelled. `durable` is as in `Backend.session`."""

        def work() -> T:
            with self.backend.session(durable=durable) as session:
                return job(session)

        return self._worker().queue(work)

    async def run(self, job: Job[T], *, durable: bool | None = None) -> T:
        return await asyncio.wrap_future(self.submit(job, durable=durable))

    async def select(self, sql: str, **parameters: object) -> list[Row]:
        return await self.run(lambda session: session.rows(sql, parameters))

    def close(self) -> Future[None]:
        """Release the connection and the thread, after the jobs already queued."""
        if worker := self._workers.get(os.getpid()):
            return worker.queue(self.backend.close, last=True)
        self.backend.close()
        nothing_to_do: Future[None] = Future()
        nothing_to_do.set_result(None)
        return nothing_to_do

    def _worker(self) -> _Worker:
        process = os.getpid()
        return self._workers.get(process) or self._workers.setdefault(process, _Worker())
