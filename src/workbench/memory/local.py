"""The memory store."""

import asyncio
import copy
import logging
import os
import threading
import weakref
from collections.abc import Iterable
from concurrent.futures import Future
from contextvars import copy_context
from dataclasses import replace
from typing import Any, TypeVar

from workbench.journal.journal import Journal
from workbench.journal.purge import Purge
from workbench.journal.subscribers import Subscribers
from workbench.memory import changes
from workbench.memory.activity import Activity, EntryStored
from workbench.memory.backend import MemorySession
from workbench.memory.backfill import Backfill, EmbeddingProgress
from workbench.memory.conditions import Conditions
from workbench.memory.config import MemoryConfig
from workbench.memory.database import Job, JobRunner, backend_at
from workbench.memory.errors import MemoryStoreError
from workbench.memory.finder import Finder, checked_filter
from workbench.memory.matches import MemoryExplanation, MemoryMatch
from workbench.memory.models import MemoryEntry, MemoryFilter, MemoryType
from workbench.memory.neural.models import LocalEmbedder
from workbench.memory.outbox import Outbox
from workbench.memory.pages import Pages
from workbench.memory.purging import PurgeReport, erase_copies, quoting
from workbench.memory.rows import ENTRY_COLUMNS, to_entry, to_row, vector_row
from workbench.memory.scopes import ScopedMemory
from workbench.memory.search import NEWEST_FIRST
from workbench.memory.transfer import read_file, write_file
from workbench.memory.vectors import Embedder, Reranker, embed, model_of
from workbench.values.paths import expanded
from workbench.values.redaction import DEFAULT_REDACTOR
from workbench.values.snapshot import valid_text

T = TypeVar("T")

logger = logging.getLogger(__name__)

_MOST_LISTED = 500


class LocalMemoryStore:
    """Memory in a SQLite file, in RAM if `db_path` is ":memory:", or at a `postgresql://` URL.

    Any number of threads, event loops and processes may use it at once, and a change is on disk
    when its call returns. `embedder` is a function or coroutine from text to a vector, and
    `reranker` one from a query and a list of texts to a score from 0 to 1 for each.

    `db_path` defaults to `~/.workbench/memory.db`, and the file is created with its folders on
    first use. All methods but `scope` are async. Only access counts, and vectors that are added
    later, may be lost to a power cut. Cancelling a call never leaves part of a change: once handed
    to the database, it completes and is recorded. A database failure raises `MemoryStoreError`.
    """

    def __init__(
        self,
        db_path: str | os.PathLike[str] | None = None,
        *,
        config: MemoryConfig | None = None,
        embedder: Embedder | None = None,
        reranker: Reranker | None = None,
    ) -> None:
        self.config = config or MemoryConfig()
        self.subscribers = Subscribers()
        self.database = JobRunner(
            backend_at(self.config.local_db_path if db_path is None else db_path)
        )
        self.outbox = Outbox(self.subscribers)
        self.pages = Pages(self.database)
        self.backfill = Backfill(self.database)
        self._warned_of_uncounted = False
        weakref.finalize(self, self.database.close).atexit = False
        self.reranker = reranker
        self.embedder = embedder

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.database.backend.shown!r})"

    @property
    def embedder(self) -> Embedder | None:
        return self._embedder

    @embedder.setter
    def embedder(self, embedder: Embedder | None) -> None:
        self._embedder = _checked_model("embedder", embedder)
        self.backfill.stop()
        self._embed_in_background()

    @property
    def reranker(self) -> Reranker | None:
        return self._reranker

    @reranker.setter
    def reranker(self, reranker: Reranker | None) -> None:
        self._reranker = _checked_model("reranker", reranker)

    def scope(self, name: str) -> ScopedMemory:
        """The part of this memory that belongs to one user or project."""
        return ScopedMemory(self, name)

    async def store(self, entry: MemoryEntry) -> str:
        """Save the entry, replacing any with its id, and return the id."""
        [entry_id] = await self._save([to_row(entry)])
        return entry_id

    async def store_many(self, entries: Iterable[MemoryEntry]) -> list[str]:
        """Save all of the entries or none, and return their ids."""
        if isinstance(entries, MemoryEntry | str):
            raise TypeError("store_many() takes a list of MemoryEntry. For one, call store().")
        return await self._save([to_row(entry) for entry in entries])

    async def recall(
        self, query: str, *, k: int = 5, filters: MemoryFilter | None = None
    ) -> list[MemoryEntry]:
        """Return up to `k` entries, best first, or the newest if the query is blank.

        `filters.memory_type` picks the kind of search. Each hit counts as an access.
        """
        finder = self._finder(query, k, filters)
        job = await finder.recall()
        try:
            await self._change(job, durable=False)
        except MemoryStoreError as error:
            # A memory that can't be written, as on a full disk, may still be read.
            finder.counts_accesses = False
            await self._change(job, durable=False)
            if not self._warned_of_uncounted:
                self._warned_of_uncounted = True
                logger.warning("Recalls go on, but their accesses are not counted. %s", error)
        if finder.lacked_vectors:
            self._embed_in_background()
        return [hit.entry for hit in finder.hits]

    async def search(
        self, query: str, *, k: int = 5, filters: MemoryFilter | None = None
    ) -> list[MemoryMatch]:
        """Return what `recall` would, with scores. It counts no access and leaves no record."""
        return await self._finder(query, k, filters).search()

    async def explain(
        self, entry_id: str, query: str, *, k: int = 5, filters: MemoryFilter | None = None
    ) -> MemoryExplanation:
        """Tell why `recall` would or would not return the entry. It leaves no trace either."""
        return await self._finder(query, k, filters).explain(_checked_id(entry_id))

    async def get(self, entry_id: str) -> MemoryEntry | None:
        """Return the entry, if there is one, without counting an access."""
        return next(iter(await self._entries("id = :id", id=_checked_id(entry_id))), None)

    async def edit(self, entry_id: str, **fields: Any) -> MemoryEntry:
        """Change fields of an entry, other than `id` and `scope`, and return it.

        The entry keeps its neighbours.
        """
        entry_id = _checked_id(entry_id)
        if wrong := fields.keys() - (MemoryEntry.model_fields.keys() - {"id", "scope"}):
            raise TypeError(f"edit() can't change {', '.join(sorted(wrong))}")
        fields = copy.deepcopy(fields)
        [edited] = await self._change(lambda db: changes.edit(db, entry_id, fields))
        assert isinstance(edited, EntryStored)
        if "content" in fields and (vectors := await self._vectors([to_row(edited.entry)])):
            await self.backfill.add(vectors)
        return edited.entry

    async def forget(self, entry_id: str) -> None:
        """Delete the entry. An unknown id is ignored."""
        entry_id = _checked_id(entry_id)
        await self._change(lambda db: changes.forget(db, entry_id))

    async def forget_where(self, filters: MemoryFilter) -> int:
        """Delete the entries that pass the filters, and return how many.

        An empty filter is refused, except on a scope.
        """
        wanted = checked_filter(filters)
        conditions = Conditions.of(wanted)
        if ignored := wanted.model_dump(exclude_none=True).keys() - conditions.each.keys():
            raise ValueError(f"Nothing was forgotten: {', '.join(sorted(ignored))} would not apply")
        if not conditions.values:
            raise ValueError("Nothing was forgotten: the filter needs at least one condition")
        return len(await self._change(lambda db: changes.forget_where(db, conditions)))

    async def purge(self, *entry_ids: str, scope: str | None = None) -> PurgeReport:
        """Delete the entries, and erase their text from the memory, every run and artifacts.

        An entry that was forgotten before is erased from the runs too. This can't be undone.
        With `scope`, only that scope's entries are taken.
        """
        name = None if scope is None else valid_text(self.scope(scope).name)
        return await self._purge(Purge(set(map(_checked_id, entry_ids)), name))

    async def purge_scope(self, name: str) -> PurgeReport:
        """Purge every entry that the scope holds or, as far as runs tell, ever held."""
        return await self._purge(Purge(None, valid_text(self.scope(name).name)))

    async def export_file(
        self,
        path: str | os.PathLike[str],
        *,
        filters: MemoryFilter | None = None,
        redact: bool = True,
    ) -> int:
        """Write the entries to a JSON Lines file, and return how many."""
        conditions = Conditions.of(checked_filter(filters))
        sql = f"SELECT {ENTRY_COLUMNS} FROM entries WHERE {conditions.where} ORDER BY seq"
        rows = await self.database.select(sql, **conditions.parameters, model="")
        redactors = {journal.redactor for journal in self._journals()} or {DEFAULT_REDACTOR}
        target = expanded(path)
        if altered := await asyncio.to_thread(
            write_file, target, rows, redactors if redact else ()
        ):
            logger.warning(
                "Secrets were left out of %d exported entries. redact=False keeps them.", altered
            )
        return len(rows)

    async def import_file(self, path: str | os.PathLike[str], *, scope: str | None = None) -> int:
        """Save all the entries of an exported file or none, and return how many.

        With `scope`, they go into that scope, and an entry of another one is an error.
        """
        name = None if scope is None else valid_text(self.scope(scope).name)
        rows = await asyncio.to_thread(read_file, expanded(path), name)
        await self._change(lambda db: changes.save(db, rows, None))
        self._embed_in_background()
        return len(rows)

    async def update_reliability(self, entry_id: str, *, success: bool) -> None:
        """On failure, lower the entry's reliability, and delete it once that is too low."""
        entry_id = _checked_id(entry_id)
        if not success:
            await self._change(lambda db: changes.decay(db, entry_id, self.config))

    async def count(self, *, filters: MemoryFilter | None = None) -> int:
        """Return the number of entries, of all types unless the filters say otherwise."""
        conditions = Conditions.of(checked_filter(filters))
        sql = f"SELECT count(*) AS entries FROM entries WHERE {conditions.where}"
        [found] = await self.database.select(sql, **conditions.parameters)
        return int(found["entries"])

    async def list_recent(
        self,
        *,
        memory_type: MemoryType | None = None,
        limit: int = 50,
        filters: MemoryFilter | None = None,
    ) -> list[MemoryEntry]:
        """Return the newest entries, 1 to 500 of them, without counting an access."""
        wanted = checked_filter(filters)
        if memory_type is not None:
            wanted.memory_type = memory_type
        conditions = Conditions.of(wanted)
        newest = f"SELECT seq FROM entries WHERE {conditions.where} ORDER BY {NEWEST_FIRST}"
        return await self._entries(
            f"seq IN ({newest} LIMIT :limit) ORDER BY {NEWEST_FIRST}",
            **conditions.parameters,
            limit=max(1, min(limit, _MOST_LISTED)),
        )

    async def prune_expired(self) -> int:
        """Delete the entries that are older than their type's `ttl_days`, and return how many.

        It never runs by itself.
        """
        return len(await self._change(lambda db: changes.expire(db, self.config)))

    async def embed_missing(self, *, progress: bool = True) -> int:
        """Embed the entries that have no vector of the embedder's model, and return how many."""
        if (embedder := self._embedder) is None:
            raise MemoryStoreError("The memory has no embedder: set memory.embedder first.")
        self.backfill.stop()
        before = await self.backfill.progress(embedder)
        try:
            return await self.backfill.fill(embedder, before if progress else None)
        finally:
            self._embed_in_background()

    async def embedding_progress(self) -> EmbeddingProgress:
        """Tell how many entries have a vector of the embedder's model."""
        return await self.backfill.progress(self._embedder)

    async def close(self) -> None:
        """Release the file and the thread. The entries stay, and any later call reopens."""
        self.backfill.stop()
        await asyncio.wrap_future(self.database.close())
        self.outbox.deliver()

    def _journals(self) -> list[Journal]:
        return [
            journal
            for subscribers in self.outbox.all_subscribers
            for journal in subscribers.journals()
        ]

    async def _purge(self, purge: Purge) -> PurgeReport:
        await self._change(lambda db: changes.take_out(db, purge))
        # A replay changes only its own copy of the memory.
        journals = [journal for journal in self._journals() if not journal.log_here().isolated]
        report = await asyncio.to_thread(erase_copies, purge, journals, self.database.backend)
        await self.database.run(lambda db: db.compact(), durable=True)
        live = await self.database.run(lambda db: quoting(db, purge.plan))
        return replace(report, quoted_by=list(dict.fromkeys([*live, *report.quoted_by])))

    def _embed_in_background(self) -> None:
        """Unasked, only a local model: another embedder may cost money, or need its own loop."""
        if isinstance(self._embedder, LocalEmbedder) and not self._embedder.problem:
            self.backfill.start(self._embedder)

    async def rank_like(self, real: "LocalMemoryStore") -> None:
        """For the copy in a replay. Runs keep no vectors, so they are borrowed or computed."""
        self._embedder, self._reranker = real.embedder, real.reranker
        if self._embedder is not None:
            await self.backfill.borrow(real.backfill, model_of(self._embedder))
            try:
                await self.backfill.fill(self._embedder)
            except Exception:
                logger.warning("The embedder failed, so some entries have no vector", exc_info=True)

    def _finder(self, query: str, k: int, filters: MemoryFilter | None) -> Finder:
        return Finder(self.database, self._embedder, self._reranker, query, k, filters)

    async def _save(self, rows: list[dict[str, Any]]) -> list[str]:
        vectors = await self._vectors(rows)
        await self._change(lambda db: changes.save(db, rows, self.config, vectors))
        return [row["id"] for row in rows]

    async def _vectors(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if (embedder := self._embedder) is None:
            return []
        # A vector that came with an entry is of no known model, so a named one makes its own.
        model = model_of(embedder)
        rows = [row for row in rows if model or not row["embedding"]]
        found = zip(rows, await embed(embedder, [row["content"] for row in rows]), strict=True)
        return [vector_row(row, model, vector) for row, vector in found if vector]

    async def _entries(self, where: str, **parameters: object) -> list[MemoryEntry]:
        sql = f"SELECT {ENTRY_COLUMNS} FROM entries WHERE {where}"
        rows = await self.database.select(sql, **parameters, model=model_of(self._embedder))
        return list(map(to_entry, rows))

    async def _change(self, change: Job[list[Activity]], *, durable: bool = True) -> list[Activity]:
        for subscribers in self.outbox.all_subscribers:
            subscribers.before_change()
        context = copy_context()

        def job(session: MemorySession) -> list[Activity]:
            activities = change(session)
            self.outbox.put(context, activities)
            return activities

        outcome = self.database.submit(job, durable=durable)
        try:
            activities = await asyncio.wrap_future(outcome)
        except (asyncio.CancelledError, KeyboardInterrupt, GeneratorExit):
            outcome.add_done_callback(self._finish_abandoned)
            raise
        self.outbox.deliver()
        return activities

    def _finish_abandoned(self, outcome: Future[list[Activity]]) -> None:
        """A change goes ahead without its caller, so something else has to record it."""
        if error := outcome.exception():
            logger.warning("A cancelled call on %r failed", self, exc_info=error)
        elif any(self.outbox.all_subscribers):
            threading.Thread(target=self.outbox.deliver, daemon=True).start()


def _checked_model(role: str, model: T) -> T:
    if model is not None and not callable(model):
        raise TypeError(f"{role} must be callable, not {type(model).__name__}")
    return model


def _checked_id(entry_id: str) -> str:
    if not isinstance(entry_id, str):
        raise TypeError(f"entry_id must be a str, such as entry.id, not {type(entry_id).__name__}")
    return valid_text(entry_id)
