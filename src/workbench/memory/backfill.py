"""Gives vectors to the entries that have none of the embedder's model."""

import atexit
import logging
import threading
from collections.abc import Callable
from contextvars import Context
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any
from weakref import WeakSet

from workbench.db.sql import Row
from workbench.memory.backend import MemorySession
from workbench.memory.changes import add_vectors
from workbench.memory.database import JobRunner
from workbench.memory.rows import vector_row
from workbench.memory.vectors import Embedder, checked_vector, model_of, vector_of
from workbench.util.awaiting import run_on_new_loop
from workbench.util.forking import freed_in_child

logger = logging.getLogger(__name__)

_ENTRIES_PER_STEP = 32
_LACKS_VECTOR = "NOT EXISTS (SELECT 1 FROM vectors WHERE seq = entries.seq AND model = :model)"

_backfills: "WeakSet[Backfill]" = WeakSet()


@dataclass(frozen=True, repr=False)
class EmbeddingProgress:
    """How many entries have a vector of the embedder's model."""

    model: str
    embedded: int
    total: int
    running: bool
    """Whether the rest are being embedded in the background."""
    problem: str | None
    """Why they are not, if something failed."""

    def __repr__(self) -> str:
        counts = f"{self.embedded:,} of {self.total:,} entries embedded"
        state = self.problem or ("The rest are under way." if self.running else "")
        return f"{counts}{self.model and f' with {self.model}'}. {state}".rstrip()


class Backfill:
    def __init__(self, database: JobRunner) -> None:
        self.database = database
        self._problem: str | None = None
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()
        self._lock = freed_in_child(threading.Lock())

    @property
    def running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    async def progress(self, embedder: Embedder | None) -> EmbeddingProgress:
        model, running = model_of(embedder), self.running
        sql = f"""
            SELECT count(*) FILTER (WHERE NOT {_LACKS_VECTOR}) AS embedded, count(*) AS total
            FROM entries
        """
        [counts] = await self.database.select(sql, model=model)
        embedded, total = counts["embedded"], counts["total"]
        problem = getattr(embedder, "problem", None) or self._problem
        return EmbeddingProgress(model, embedded, total, running and embedded < total, problem)

    async def fill(self, embedder: Embedder, shown: EmbeddingProgress | None = None) -> int:
        """In the caller's event loop, with a bar that starts at `shown`. Returns how many."""
        from rich.progress import Progress

        model, after, count = model_of(embedder), 0, 0
        start, total = (shown.embedded, shown.total) if shown else (0, 0)
        with Progress(disable=start == total) as bar:
            task = bar.add_task("Embedding", completed=start, total=total)
            while rows := await self._missing(model, after):
                vectors = [await vector_of(embedder, row["content"]) for row in rows]
                await self.add(list(map(vector_row, rows, repeat(model), vectors)))
                after, count = rows[-1]["seq"], count + len(rows)
                bar.advance(task, len(rows))
        self._problem = None
        return count

    async def borrow(self, other: "Backfill", model: str) -> None:
        """Copy the vectors that another memory has for the same entries."""
        after = 0
        while other.database.exists and (rows := await self._missing(model, after, count=1024)):
            sql = """
                SELECT id, content, model, dimensions, vector FROM entries JOIN vectors USING (seq)
                WHERE id IN :ids AND model = :model
            """
            known = await other.database.select(sql, ids=[row["id"] for row in rows], model=model)
            await self.add(list(map(dict, known)))
            after = rows[-1]["seq"]

    def start(self, embedder: Callable[[str], Any]) -> None:
        """In a thread, unless one is at it already."""
        with self._lock:
            if not self.running and self.database.exists:
                self._stop = threading.Event()
                work = partial(self._fill_until, self._stop, embedder)
                self._thread = threading.Thread(
                    target=lambda: run_on_new_loop(work()), name="workbench-embed", daemon=True
                )
                _backfills.add(self)
                Context().run(self._thread.start)

    def stop(self) -> None:
        """Returns once the text in hand is embedded."""
        with self._lock:
            self._stop.set()
            if self._thread is not None:
                self._thread.join()

    async def _fill_until(self, stop: threading.Event, embedder: Callable[[str], Any]) -> None:
        model, after, self._problem = model_of(embedder), 0, None
        try:
            while not stop.is_set() and (rows := await self._missing(model, after)):
                await self.add(
                    [
                        vector_row(row, model, checked_vector(embedder(row["content"])))
                        for row in rows
                        if not stop.is_set()
                    ]
                )
                after = rows[-1]["seq"]
        except Exception as error:
            self._problem = f"Embedding stopped: {error}"
            logger.warning("Embedding the memory's entries stopped", exc_info=True)

    async def _missing(self, model: str, after: int, count: int = _ENTRIES_PER_STEP) -> list[Row]:
        sql = f"""
            SELECT seq, id, content FROM entries WHERE seq > :after AND {_LACKS_VECTOR}
            ORDER BY seq LIMIT :count
        """
        return await self.database.select(sql, model=model, after=after, count=count)

    async def add(self, vectors: list[dict[str, Any]]) -> None:
        def job(session: MemorySession) -> None:
            with session.transaction():
                add_vectors(session, vectors)

        await self.database.run(job, durable=False)


@atexit.register
def _stop_all() -> None:
    """A daemon thread that is inside a model's native code at exit would abort the process."""
    for backfill in list(_backfills):
        backfill.stop()
