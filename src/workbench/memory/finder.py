"""Runs a search from end to end: the query's vector, the ranking, the reranker, the entries."""

import operator
import sys
from dataclasses import dataclass, field

from workbench.memory import changes
from workbench.memory.activity import Activity, Recalled
from workbench.memory.backend import MemorySession
from workbench.memory.conditions import Conditions
from workbench.memory.database import Job, JobRunner
from workbench.memory.errors import no_such_entry
from workbench.memory.explaining import filtered_out, placed
from workbench.memory.matches import MemoryExplanation, MemoryMatch
from workbench.memory.models import MemoryEntry, MemoryFilter
from workbench.memory.rows import COLUMNS_WITHOUT_VECTOR, ENTRY_COLUMNS, to_entry
from workbench.memory.search import RERANKED, Ranking, Search
from workbench.memory.vectors import Embedder, Reranker, embed, model_of, rerank
from workbench.values.snapshot import valid_text

NEAR_MISSES = 3


@dataclass
class Finder:
    """One call of `recall`, `search` or `explain`."""

    database: JobRunner
    embedder: Embedder | None
    reranker: Reranker | None
    query: str
    k: int
    filters: MemoryFilter | None
    hits: list[MemoryMatch] = field(default_factory=list)
    counts_accesses: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.query, str):
            raise TypeError(f"The query must be a str, not {type(self.query).__name__}")
        self.k = min(operator.index(self.k), sys.maxsize - NEAR_MISSES)
        if self.k < 0:
            raise ValueError(f"k must be 0 or more, not {self.k}")
        self._search = Search(valid_text(self.query), checked_filter(self.filters))

    @property
    def lacked_vectors(self) -> bool:
        return self._search.lacked_vectors

    async def recall(self) -> Job[list[Activity]]:
        """The job that fills `hits` and, while `counts_accesses`, counts them."""
        ranked = await self._prepare()

        def job(session: MemorySession) -> list[Activity]:
            ranking = ranked(session)
            seqs = [each.seq for each in ranking.entries[: self.k + NEAR_MISSES]]
            read = changes.access if self.counts_accesses else _entries
            hits = read(session, seqs[: self.k], self._search.model)
            self.hits = _matches(ranking, hits)
            misses = _matches(ranking, _entries(session, seqs[self.k :], None))
            search = self._search
            return [Recalled(search.query, self.k, search.filters, self.hits, misses, ranking)]

        return job

    async def search(self) -> list[MemoryMatch]:
        ranked = await self._prepare()

        def job(session: MemorySession) -> list[MemoryMatch]:
            ranking = ranked(session)
            seqs = [each.seq for each in ranking.entries[: self.k]]
            return _matches(ranking, _entries(session, seqs, self._search.model))

        return await self.database.run(job)

    async def explain(self, entry_id: str) -> MemoryExplanation:
        conditions = Conditions.of(self._search.filters)
        tests = "".join(f", {sql} AS passes_{name}" for name, sql in conditions.each.items())
        parameters = {**conditions.parameters, "id": entry_id, "model": model_of(self.embedder)}
        sql = f"SELECT {ENTRY_COLUMNS} {tests} FROM entries WHERE id = :id"
        row = next(iter(await self.database.select(sql, **parameters)), None)
        if row is None:
            raise no_such_entry(entry_id)
        if failed := [name for name in conditions.each if not row[f"passes_{name}"]]:
            return filtered_out(to_entry(row), self._search, failed)
        ranked = await self._prepare(about=row["seq"])
        ranking = await self.database.run(ranked)
        return placed(to_entry(row), row["seq"], self._search, ranking, self.k)

    async def _prepare(self, about: int | None = None) -> Job[Ranking]:
        """Call the user's models, which a job must not. Returns what gives a job the ranking."""
        search = self._search
        search.model = model_of(self.embedder)
        if self.embedder is not None and search.is_by_relevance:
            for_queries = getattr(self.embedder, "embed_query", self.embedder)
            [search.vector] = await embed(for_queries, [search.query])
        count = self.k + NEAR_MISSES
        if self.reranker is None or not search.is_by_relevance:
            return lambda session: search.ranking(session, count, about)

        count = max(count, RERANKED)
        ranking = await self.database.run(lambda session: search.ranking(session, count, about))
        seqs = [each.seq for each in ranking.entries[:count]]
        shown = await self.database.run(lambda session: _entries(session, seqs, None))
        texts = [entry.content for entry in shown.values()]
        if texts and (scores := await rerank(self.reranker, search.query, texts)):
            ranking.rerank(dict(zip(shown, scores, strict=True)))
        return lambda _: ranking


def checked_filter(filters: MemoryFilter | None) -> MemoryFilter:
    """A copy, which later changes to the caller's don't reach."""
    return MemoryFilter.model_validate(filters).model_copy() if filters else MemoryFilter()


def _entries(session: MemorySession, seqs: list[int], model: str | None) -> dict[int, MemoryEntry]:
    """Without a `model`, they come without vectors."""
    if not seqs:
        return {}
    columns = COLUMNS_WITHOUT_VECTOR if model is None else ENTRY_COLUMNS
    sql = f"SELECT {columns} FROM entries WHERE seq IN :seqs ORDER BY seq"
    rows = session.rows(sql, {"seqs": seqs, "model": model})
    return {row["seq"]: to_entry(row) for row in rows}


def _matches(ranking: Ranking, entries: dict[int, MemoryEntry]) -> list[MemoryMatch]:
    """An entry that another process has since deleted or replaced drops out."""
    return [
        MemoryMatch(entries[seq], rank, score, parts)
        for rank, (seq, score, parts) in enumerate(ranking.entries, 1)
        if seq in entries
    ]
