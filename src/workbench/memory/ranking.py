"""How relevant each entry is to a query. Arithmetic only: entries are indices into arrays.

A score is the share of the query that an entry answers, where a rare word is a larger share than
a common one. A word that the entry lacks counts in part if an entry stored next to it has it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.journal.records import ScoreParts

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Cosines = NDArray[np.float32]

REACH = 3
"""How many entries on each side are neighbours."""
# What is left of a word per step. More carries forward, since an entry goes on from the last one:
# an answer from its question, a result from its command, a pronoun from its name.
FORWARD, BACKWARD = 0.8, 0.6
VECTOR_SHARE = 0.4

_CARRIED = sorted(
    (decay**steps, direction * steps)
    for decay, direction in ((FORWARD, 1), (BACKWARD, -1))
    for steps in range(1, REACH + 1)
)
_OFFSETS = [*(offset for _, offset in _CARRIED), 0]
_STRENGTHS = np.array([0, *(strength for strength, _ in _CARRIED), 0])
_WINDOW = np.arange(-REACH, REACH + 1)


class Slots(NamedTuple):
    """Tells neighbours: each entry has a number, and theirs are the next ones."""

    of: Integers
    extent: int
    """Above all of them, and their neighbours'."""


@dataclass
class Relevance:
    """The scores of the entries that match at all. Each array has one value per candidate."""

    holders: Mapping[str, Integers]
    slots: Slots
    candidates: Integers
    words: Floats
    neighbours: Floats
    vector: Floats | None
    """NaN for a candidate without a comparable vector."""

    def best(self, count: int, length: Integers) -> Integers:
        """Indices of candidates, best first. Of equals, the shorter and then the newer wins."""
        if not len(self.candidates):
            return self.candidates
        own = self.words if self.vector is None else self.words + np.nan_to_num(self.vector)
        total = own + self.neighbours

        def ordered(among: Integers, count: int) -> Integers:
            if 0 < count < len(among):
                scores = total[among]
                among = among[scores >= np.partition(scores, -count)[-count]]
            keys = (-among, length[self.candidates[among]], -own[among], -total[among])
            return among[np.lexsort(keys)][:count]

        # Neighbours never lift an entry over the one that matches best by itself.
        [first] = ordered(np.flatnonzero(own == own.max()), 1)
        rest = ordered(np.arange(len(total)), count)
        self.neighbours[rest] = np.minimum(self.neighbours[rest], total[first] - own[rest])
        return np.concatenate([[first], rest[rest != first]])[:count]

    def parts(self, chosen: Integers) -> list[ScoreParts]:
        entries = self.candidates[chosen]
        around = self.slots.of[entries][:, None] + _WINDOW
        matched: list[list[str]] = [[] for _ in entries]
        nearby: list[list[str]] = [[] for _ in entries]
        for word, holders in self.holders.items():
            marked = np.zeros(self.slots.extent, dtype=bool)
            marked[self.slots.of[holders]] = True
            for index, window in enumerate(marked[around].tolist()):
                if any(window):
                    (matched if window[REACH] else nearby)[index].append(word)
        vector = np.full(len(chosen), np.nan) if self.vector is None else self.vector[chosen]
        return [
            ScoreParts(
                words=words,
                neighbours=lent,
                vector=None if math.isnan(near) else near,
                matched=own,
                nearby=by if lent else [],
            )
            for words, lent, near, own, by in zip(
                self.words[chosen].tolist(),
                self.neighbours[chosen].tolist(),
                vector.tolist(),
                matched,
                nearby,
                strict=True,
            )
        ]


def relevance(
    holders: Mapping[str, Integers], places: Slots, cosines: Cosines | None, count: int | None
) -> Relevance:
    """`holders` has the entries that hold each word of the query.

    With `count`, entries that can't be among that many of the best may be left out.
    """
    slots, extent = places
    found = np.zeros(len(slots), dtype=bool)
    if cosines is not None:
        found = _within_reach(holders, slots, extent, cosines, count) & ~np.isnan(cosines)
    for entries in holders.values():
        found[entries] = True
    candidates = np.flatnonzero(found)
    at = slots[candidates]

    rarities = {word: _rarity(len(entries), len(slots)) for word, entries in holders.items()}
    whole = sum(rarities.values()) / (1 if cosines is None else 1 - VECTOR_SHARE)
    words, neighbours = np.zeros(len(candidates)), np.zeros(len(candidates))
    for word, entries in holders.items():
        if len(entries):
            held, level = slots[entries], np.zeros(extent, dtype=np.int8)
            # From the weakest to the word itself, so that the strongest is left.
            for index, offset in enumerate(_OFFSETS, 1):
                level[held + offset] = index
            levels, share = level[at], rarities[word] / whole
            words += share * (levels == len(_STRENGTHS) - 1)
            neighbours += (share * _STRENGTHS).take(levels)

    vector = None
    if cosines is not None:
        vector = VECTOR_SHARE * cosines[candidates].astype(np.float64)
        # An entry that shares no word is helped only as far as it is near the query in meaning.
        if (nearest := np.nanmax(vector)) > 0:
            nearness = np.sqrt(np.fmax(vector, 0) / nearest)
            neighbours *= np.where(words > 0, 1, nearness)
        else:
            neighbours *= words > 0
    return Relevance(holders, places, candidates, words, neighbours, vector)


def shortest_and_newest(entries: Integers, length: Integers, count: int) -> Integers:
    """The order that `Relevance.best` gives to entries of equal scores."""
    return entries[np.lexsort((-entries, length[entries]))[:count]]


def _within_reach(
    holders: Mapping[str, Integers],
    slots: Integers,
    extent: int,
    cosines: Cosines,
    count: int | None,
) -> NDArray[np.bool_]:
    """An entry that no word helps has to be among the nearest in meaning."""
    if count is None or count >= len(slots):
        return np.ones(len(slots), dtype=bool)
    helped = np.zeros(extent, dtype=bool)
    for entries in holders.values():
        held = slots[entries]
        for _, offset in _CARRIED:
            helped[held + offset] = True
    too_far: NDArray[np.bool_] = cosines < -np.partition(-cosines, count)[count]
    return helped[slots] | ~too_far


def _rarity(holders: int, entries: int) -> float:
    """BM25's inverse document frequency, in the form that stays above 0."""
    return math.log((max(entries, 1) + 1) / (max(holders, 1) + 0.5))
