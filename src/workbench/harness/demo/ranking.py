"""Ranks a catalogue's records by BM25, subject overlap and status."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from workbench.harness.contract.documents import Json
from workbench.memory.terms import fold, index_terms, query_terms

_K1, _B = 1.2, 0.75
_HALF_MARKS = 4.0
"""The BM25 score that earns half of the words' share. A floor needs a fixed scale."""
_WORDS, _SUBJECTS, _STATUS = 0.6, 0.3, 0.1
_READINESS = {"ready": 1.0, "in_development": 0.5}
# They describe every dataset and every standard, and so tell none apart.
_GENERIC = frozenset(
    {"data", "dataset", "standard", "format", "file", "term", "science", "research", "study"}
    # What people write where they have nothing to say.
    | {"untitled", "unnamed", "unknown", "empty", "blank", "none", "tbd", "todo", "placeholder"}
    | {"profile", "title", "description"}
)


def _singular(term: str) -> str:
    if len(term) > 4 and term.endswith("ies"):
        return f"{term[:-3]}y"
    return term[:-1] if len(term) > 3 and term.endswith("s") and not term.endswith("ss") else term


def search_terms(texts: Iterable[str]) -> list[str]:
    terms = (_singular(term) for term in query_terms(" ".join(texts)))
    return [term for term in dict.fromkeys(terms) if term not in _GENERIC]


def labels(record: Json) -> list[str]:
    listed = (record.get(key) for key in ("subjects", "domains"))
    return [str(label) for each in listed if isinstance(each, list) for label in each]


def is_deprecated(record: Json) -> bool:
    return str(record.get("status")).lower() == "deprecated"


def readiness(record: Json) -> float:
    return _READINESS.get(str(record.get("status")).lower(), 0.0)


@dataclass(frozen=True)
class RankedRecord:
    source_id: str
    score: float
    words: list[str]
    subjects: list[str]


class TermIndex:
    def __init__(self, records: dict[str, Json]) -> None:
        self.records = {key: each for key, each in records.items() if not is_deprecated(each)}
        self._postings: dict[str, dict[str, int]] = defaultdict(dict)
        self._lengths: dict[str, int] = {}
        for key, record in self.records.items():
            texts = [str(record.get(k) or "") for k in ("name", "abbreviation", "description")]
            terms = Counter(map(_singular, index_terms(" ".join([*texts, *labels(record)]))))
            self._lengths[key] = terms.total()
            for term, count in terms.items():
                self._postings[term][key] = count
        self._mean_length = sum(self._lengths.values()) / max(len(self._lengths), 1)

    def search(self, terms: list[str], topics: list[str]) -> list[RankedRecord]:
        """Best first. Scores run from 0 to 1."""
        matches: dict[str, dict[str, float]] = defaultdict(dict)
        for term in terms:
            holders = self._postings.get(term, {})
            rarity = math.log(1 + (len(self.records) - len(holders) + 0.5) / (len(holders) + 0.5))
            for key, count in holders.items():
                length = 1 - _B + _B * self._lengths[key] / self._mean_length
                matches[key][term] = rarity * count * (_K1 + 1) / (count + _K1 * length)
        wanted = {fold(topic.strip()) for topic in topics}
        hits = [self._hit(key, scores, wanted) for key, scores in matches.items()]
        return sorted(hits, key=lambda hit: (-hit.score, hit.source_id))

    def _hit(self, key: str, scores: dict[str, float], wanted: set[str]) -> RankedRecord:
        record, bm25 = self.records[key], sum(scores.values())
        shared = [label for label in dict.fromkeys(labels(record)) if fold(label) in wanted]
        score = (
            _WORDS * bm25 / (bm25 + _HALF_MARKS)
            + _SUBJECTS * min(len(shared) / 2, 1)
            + _STATUS * readiness(record)
        )
        words = sorted(scores, key=lambda term: -scores[term])
        return RankedRecord(key, round(score, 3), words, shared)
