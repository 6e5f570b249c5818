"""Memory as a cockpit lists it: entries, and what each recall found."""

from workbench.journal import records
from workbench.views.clipping import Clipper, shorten
from workbench.views.protocol.rows import Entry, Hit, RecallRow

_ENTRY = 4_000
_HIT = 500
_WORD = 60
_WORDS = 40


def entry_of(item: records.MemoryItem, blobs: set[str]) -> Entry:
    extra = {"structured_content": item.structured_content, "metadata": item.metadata}
    return Entry(
        content=item.content[:_ENTRY],
        size=len(item.content),
        memory_type=item.memory_type,
        source_agent=item.source_agent,
        confidence=item.confidence,
        reliability=item.reliability_score,
        created_at=item.created_at,
        access_count=item.access_count,
        extra=_small({name: value for name, value in extra.items() if value}, blobs),
        scope=item.scope,
    )


def recall_row(recall: records.MemoryRecalled, blobs: set[str]) -> RecallRow:
    def hits(found: list[records.RecallHit]) -> list[Hit]:
        return [hit_of(h.id, h.content, h.score, h.access_count, h.parts) for h in found]

    return RecallRow(
        seq=recall.seq,
        time=recall.time / 1e6,
        cell=recall.cell,
        span=recall.span,
        query=shorten(recall.query, _ENTRY),
        k=recall.k,
        filters=_small(recall.filters, blobs),
        hits=hits(recall.hits),
        near_misses=hits(recall.near_misses),
        words=_few(recall.words),
        searched=recall.searched,
        model=recall.model,
    )


def hit_of(
    entry_id: str,
    content: str,
    score: float | None,
    access_count: int,
    parts: records.ScoreParts | None,
) -> Hit:
    hit = Hit(entry_id, shorten(content, _HIT), score, access_count, {}, [], [])
    if parts:
        every = {
            "words": parts.words,
            "neighbours": parts.neighbours or None,
            "vector": parts.vector,
            "reranker": parts.reranker,
        }
        hit.parts = {name: part for name, part in every.items() if part is not None}
        hit.matched, hit.nearby = _few(parts.matched), _few(parts.nearby)
    return hit


def _few(words: list[str]) -> list[str]:
    return [shorten(word, _WORD) for word in words[:_WORDS]]


def _small(fields: records.Attributes, blobs: set[str]) -> object:
    return Clipper(1_000, _ENTRY, blobs)(fields) if fields else None
