"""Finds and orders the entries for a query. It changes nothing."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from workbench.journal.records import ScoreParts
from workbench.memory.backend import MemorySession
from workbench.memory.conditions import Conditions
from workbench.memory.models import MemoryFilter
from workbench.memory.terms import fold, query_terms

if TYPE_CHECKING:
    from workbench.memory.catalog import EntrySelection
    from workbench.memory.ranking import Integers

NEWEST_FIRST = "created_at DESC, seq DESC"
RERANKED = 20
"""How many of the best entries a reranker is shown, unless more are asked for."""
RERANKER_SHARE = 0.3


class Ranked(NamedTuple):
    seq: int
    score: float | None = None
    parts: ScoreParts | None = None


@dataclass
class Ranking:
    """Best first."""

    entries: list[Ranked]
    words: list[str] = field(default_factory=list)
    searched: int | None = None
    model: str | None = None

    def rerank(self, verdicts: Mapping[int, float]) -> None:
        """Mix in a reranker's scores, by `seq`. An entry that it didn't see gets none."""
        kept = 1 - RERANKER_SHARE
        for index, (seq, score, parts) in enumerate(self.entries):
            if score is not None and parts is not None:
                added = RERANKER_SHARE * verdicts[seq] if seq in verdicts else None
                mixed = replace(
                    parts,
                    words=kept * parts.words,
                    neighbours=kept * parts.neighbours,
                    vector=parts.vector and kept * parts.vector,
                    reranker=added,
                )
                self.entries[index] = Ranked(seq, kept * score + (added or 0), mixed)
        self.entries.sort(key=lambda ranked: -round(ranked.score or 0, 9))


@dataclass
class Search:
    query: str
    filters: MemoryFilter
    model: str = ""
    vector: list[float] | None = None
    lacked_vectors: bool = False
    """Whether the last ranking met entries that it could compare by words only."""

    @property
    def is_by_relevance(self) -> bool:
        return self.filters.memory_type in (None, "semantic") and bool(self.query.strip())

    def ranking(self, session: MemorySession, count: int, about: int | None = None) -> Ranking:
        """The first `count` entries; with `about`, all that match, but explaining only that one."""
        limit = count if about is None else sys.maxsize
        if not self.query.strip():
            return self._ordered(session, "TRUE", NEWEST_FIRST, limit)
        match self.filters.memory_type:
            case "procedural":
                return self._ordered(
                    session,
                    "instr(coalesce(fold(skill_trigger), fold(content)), :needle) > 0",
                    "reliability_score DESC, version DESC, last_accessed DESC, seq DESC",
                    limit,
                )
            case "tool":
                return self._ordered(
                    session,
                    "instr(fold(name), :needle) > 0 OR instr(fold(content), :needle) > 0",
                    "coalesce(fold(name) = :needle, FALSE) DESC, last_accessed DESC, seq DESC",
                    limit,
                )
            case _:
                return self._by_words(session, count, about)

    def _ordered(self, session: MemorySession, match: str, order: str, limit: int) -> Ranking:
        conditions = Conditions.of(self.filters)
        rows = session.rows(
            f"""
            SELECT seq FROM entries WHERE {conditions.where} AND ({match})
            ORDER BY {order} LIMIT :limit
            """,
            {**conditions.parameters, "limit": limit, "needle": fold(self.query.strip())},
        )
        return Ranking([Ranked(row["seq"]) for row in rows])

    def _by_words(self, session: MemorySession, count: int, about: int | None) -> Ranking:
        # NumPy is slow to load, and a workbench that never recalls doesn't need it.
        import numpy as np

        from workbench.memory.ranking import relevance, shortest_and_newest

        words, conditions = query_terms(self.query), Conditions.of(self.filters)
        selection = session.catalog.select(session, conditions)
        holders = _holders(session, words, selection)
        cosines = None
        if self.vector is not None:
            cosines = session.catalog.cosines(session, conditions, self.model, self.vector)
            self.lacked_vectors = cosines is None or bool(np.isnan(cosines).any())
        if len(words) == 1 and cosines is None and self.is_by_relevance and about is None:
            # Each holder answers the whole query, so there is nothing to weigh or to borrow.
            best = shortest_and_newest(holders[words[0]], selection.length, count)
            whole = ScoreParts(words=1.0, matched=words)
            equals = [Ranked(seq, 1.0, whole) for seq in selection.seq[best].tolist()]
            return Ranking(equals, words, len(selection.seq))
        scores = relevance(holders, selection.slots, cosines, count if about is None else None)

        wanted = count if about is None else len(scores.candidates)
        if self.is_by_relevance:
            order = scores.best(wanted, selection.length)
        else:
            order = np.argsort(selection.created_at[scores.candidates], kind="stable")
            order = order[::-1][:wanted]
        seqs = selection.seq[scores.candidates[order]].tolist()
        entries = list(map(Ranked, seqs))
        explained = [index for index, seq in enumerate(seqs) if index < count or seq == about]
        for index, parts in zip(explained, scores.parts(order[explained]), strict=True):
            entries[index] = self._explained(seqs[index], parts)
        return Ranking(entries, words, len(selection.seq), None if cosines is None else self.model)

    def _explained(self, seq: int, parts: ScoreParts) -> Ranked:
        if not self.is_by_relevance:
            return Ranked(seq, None, ScoreParts(matched=parts.matched))
        return Ranked(seq, round(parts.words + parts.neighbours + (parts.vector or 0), 9), parts)


def _holders(
    session: MemorySession, words: list[str], selection: "EntrySelection"
) -> dict[str, "Integers"]:
    """For each word, the indices of the selected entries that hold it."""
    from workbench.memory.catalog import integers, positions

    found = (positions(selection.seq, integers(seqs)) for seqs in session.holders(words))
    return {word: at[there] for word, (at, there) in zip(words, found, strict=True)}
