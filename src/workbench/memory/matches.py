"""What a search found, and why."""

from dataclasses import dataclass
from typing import Literal

from workbench.journal.records import ScoreParts
from workbench.memory.models import MemoryEntry

Verdict = Literal["returned", "outranked", "filtered", "no_match"]


@dataclass(frozen=True, repr=False)
class MemoryMatch:
    """An entry, and how it did in a search.

    The `parts` named `words`, `neighbours`, `vector` and `reranker` add up to the `score`.
    `parts.matched` lists the query's words that the entry holds, and `parts.nearby` those that it
    borrowed.
    """

    entry: MemoryEntry
    rank: int
    """From 1."""
    score: float | None
    """1 at best. None where the order is not by relevance."""
    parts: ScoreParts | None
    """What the score is the sum of. None where the search is not by words."""

    def __repr__(self) -> str:
        why = describe_score(self.score, self.parts)
        return f"{self.rank}. {self.entry.content!r}" + (f"  {why}" if why else "")


@dataclass(frozen=True, repr=False)
class MemoryExplanation:
    """Why a recall would, or would not, return one entry. It prints as a sentence.

    Its `verdict` is "returned" or "outranked" (with `rank`, `score` and `parts`), "filtered" (with
    `filtered_by`) or "no_match".
    """

    entry: MemoryEntry
    verdict: Verdict
    reason: str
    rank: int | None = None
    score: float | None = None
    parts: ScoreParts | None = None
    filtered_by: tuple[str, ...] = ()
    """The fields of the `MemoryFilter` that the entry fails."""

    def __repr__(self) -> str:
        return self.reason


def describe_score(score: float | None, parts: ScoreParts | None) -> str:
    """As in "0.90 = words 0.50 (mesh) + neighbours 0.40 (solver)"."""
    if parts is None:
        return ""
    matched, nearby = (f" ({', '.join(w)})" if w else "" for w in (parts.matched, parts.nearby))
    if score is None:
        return f"shares words{matched}"
    terms = [f"words {parts.words:.2f}{matched}"]
    if parts.neighbours:
        terms.append(f"neighbours {parts.neighbours:.2f}{nearby}")
    if parts.vector is not None:
        terms.append(f"vector {parts.vector:.2f}")
    if parts.reranker is not None:
        terms.append(f"reranker {parts.reranker:.2f}")
    return f"{score:.2f} = {' + '.join(terms)}"
