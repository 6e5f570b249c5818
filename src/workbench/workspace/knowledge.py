"""Keyword search over chunks of named texts."""

import heapq
import itertools
import math
import threading
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from weakref import WeakMethod

import regex

from workbench.util.forking import freed_in_child
from workbench.workspace.chunks import Chunk, check_settings, chunk_text, joined
from workbench.workspace.errors import KnowledgeError

# Unlike that of `re`, this \w includes combining marks, without which Hindi words fall apart.
_WORD = regex.compile(r"\w+")


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", text).casefold())


@dataclass(frozen=True)
class SearchResult:
    chunk: Chunk
    score: float
    """Positive, and higher is better."""


class KnowledgeStore:
    """A keyword index in RAM, safe from any thread. Sizes are in characters.

    In a search, one shared word is enough. Letter case is ignored, and nothing is stemmed. Each
    query word adds `ln(1 + occurrences) * (1 + ln(chunks / chunks with the word))`, so rare words
    count for more. Ties keep the order of indexing. `chunk_text` gives the same windows as strings,
    and `artifact_names`, `total_chunks()` and `len()` tell what is indexed.
    """

    def __init__(self, *, chunk_size: int = 512, chunk_overlap: int = 64) -> None:
        check_settings(chunk_size, chunk_overlap)
        self.chunk_size = chunk_size
        self.chunk_overlap = chunk_overlap
        self._lock = freed_in_child(threading.RLock())
        # Chunks are keyed by a serial number, which is also the order of indexing.
        self._serials = itertools.count()
        self._chunks: dict[int, Chunk] = {}
        self._by_name: dict[str, list[int]] = {}
        self._occurrences: dict[str, dict[int, int]] = {}
        self.on_found: list[WeakMethod[Callable[[str], None]]] = []
        """Of the workspaces that fill it, to which a hit is a read."""

    def __len__(self) -> int:
        return len(self._names())

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} artifacts, {self.total_chunks()} chunks>"

    @property
    def artifact_names(self) -> list[str]:
        return self._names()

    def _names(self) -> list[str]:
        """A method, which a replay can send to its copy as it can't a property or `len`."""
        with self._lock:
            return list(self._by_name)

    def total_chunks(self) -> int:
        return len(self._chunks)

    def add(self, name: str, content: str) -> list[Chunk]:
        """Index the content in place of anything under that name, and return its chunks."""
        if not isinstance(name, str) or not name.strip():
            raise KnowledgeError(f"A text needs a name to be indexed, not {name!r}")
        texts = chunk_text(content, chunk_size=self.chunk_size, chunk_overlap=self.chunk_overlap)
        step = self.chunk_size - self.chunk_overlap
        chunks = [
            Chunk(name, index, text, index * step, index * step + len(text))
            for index, text in enumerate(texts)
        ]
        with self._lock:
            self.remove(name)
            self._by_name[name] = [self._index(chunk) for chunk in chunks]
        return chunks

    def copy(self, *, without: Collection[str] = ()) -> "KnowledgeStore":
        """Another index with the same settings and texts."""
        copy = KnowledgeStore(chunk_size=self.chunk_size, chunk_overlap=self.chunk_overlap)
        with self._lock:
            for name in (name for name in self._by_name if name not in without):
                copy.add(name, joined(KnowledgeStore.get(self, name), self.chunk_overlap))
        return copy

    def remove(self, name: str) -> bool:
        """Drop the name's chunks. Returns whether it was indexed."""
        with self._lock:
            if name not in self._by_name:
                return False
            for serial in self._by_name.pop(name):
                for word in set(_words(self._chunks.pop(serial).content)):
                    del self._occurrences[word][serial]
                    if not self._occurrences[word]:
                        del self._occurrences[word]
            return True

    def get(self, name: str) -> list[Chunk]:
        """Return the name's chunks, in order."""
        with self._lock:
            return [self._chunks[serial] for serial in self._by_name.get(name, [])]

    def get_range(self, name: str, start: int, end: int) -> list[Chunk]:
        """Return the chunks that share a character with the half-open range."""
        return [chunk for chunk in self.get(name) if max(chunk.start, start) < min(chunk.end, end)]

    def search(self, query: str, *, top_k: int = 5) -> list[SearchResult]:
        """Return the chunks that share a word with the query, best first."""
        results = self.rank(query, top_k)
        for reference in self.on_found:
            if tell := reference():
                for result in results:
                    tell(result.chunk.artifact_name)
        return results

    def rank(self, query: str, top_k: int) -> list[SearchResult]:
        if top_k < 0:
            raise KnowledgeError(f"top_k must be 0 or more, not {top_k}")
        scores: defaultdict[int, float] = defaultdict(float)
        with self._lock:
            for word in dict.fromkeys(_words(query)):
                if found := self._occurrences.get(word):
                    rarity = 1 + math.log(len(self._chunks) / len(found))
                    for serial, count in found.items():
                        scores[serial] += rarity * math.log1p(count)
            best = heapq.nsmallest(top_k, scores, key=lambda serial: (-scores[serial], serial))
            return [SearchResult(self._chunks[serial], scores[serial]) for serial in best]

    def _index(self, chunk: Chunk) -> int:
        serial = next(self._serials)
        self._chunks[serial] = chunk
        for word, count in Counter(_words(chunk.content)).items():
            self._occurrences.setdefault(word, {})[serial] = count
        return serial
