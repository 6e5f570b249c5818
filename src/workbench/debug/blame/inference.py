"""A Bayesian bisection: which call decided, and which fork would tell most. It runs nothing.

A fork at position k is served the calls before k. So if call c decided, forks at 0 to c pass at
one rate, and later ones at a lower one. Position n, after the last call, is a plain replay.
Two rival explanations blame nothing: the rate falls over several calls, or it does not fall.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

SURE = 0.95
"""The probability of an answer at which the search ends."""
ENOUGH = 0.8
"""The least with which a call is blamed, when no more forks may be made."""

_NEVER = 0.005
# The pass rates before and after the fall, with their prior weights.
_BEFORE = {0.2: 1, 0.35: 1, 0.5: 1.5, 0.65: 2, 0.8: 2, 0.9: 2, 0.98: 2}
_AFTER = {_NEVER: 8, 0.05: 3, 0.12: 2, 0.25: 1, 0.4: 0.5}
_PRIOR_ONE_CALL, _PRIOR_GRADUAL, _PRIOR_FLAT = 0.7, 0.15, 0.15
_NARROWEST_SLOPE = 4
_MOST_SLOPES = 32
_MOST_POSITIONS = 64


class Bisection:
    """Holds a probability for each pair of a curve's shape and its two rates."""

    def __init__(self, calls: int) -> None:
        self.calls = calls
        self._passes = np.zeros(calls + 1)
        self._counted = np.zeros(calls + 1)
        self._tried = np.zeros(calls + 1)
        rates = [(a, b) for a in _BEFORE for b in _AFTER if a >= 2 * b]
        before, self._after = np.array(rates).T
        self._gap = before - self._after
        by_rates = _normalized(np.array([_BEFORE[a] * _AFTER[b] for a, b in rates]))
        # A shape falls over `width` calls, down to the position `end`. The first n are steps.
        shapes = [(c + 1.0, 1, _PRIOR_ONE_CALL / calls) for c in range(calls)] + _slopes(calls)
        self._end, self._width, by_shape = np.array(shapes).T
        self._falling = np.outer(by_shape, by_rates)
        # Half of it is for a task that never passes.
        self._flat_rates = np.array([_NEVER, 0.1, *_BEFORE])
        self._flat = _PRIOR_FLAT * _normalized(np.array([len(_BEFORE) + 1, 1, *[1] * len(_BEFORE)]))
        self._normalize()

    def observe(self, position: int, passed: bool | None) -> None:
        """None is a fork that counts for neither side. It only makes that place less inviting."""
        self._tried[position] += 1
        if passed is None:
            return
        self._counted[position] += 1
        self._passes[position] += passed
        rates = self._after + np.outer(self._height(np.array([position])), self._gap)
        if position == self.calls:
            rates = np.full_like(rates, _NEVER)
        self._falling *= rates if passed else 1 - rates
        self._flat *= self._flat_rates if passed else 1 - self._flat_rates
        self._normalize()

    @property
    def probabilities(self) -> Floats:
        """For each call, that it decided. The rest, up to 1, is that no one call did."""
        return np.asarray(self._falling[: self.calls].sum(axis=1))

    @property
    def is_settled(self) -> bool:
        chances = self.probabilities
        return bool(max(chances.max(), 1 - chances.sum()) >= SURE)

    @property
    def blamed(self) -> int | None:
        """Never without a fork that made that call afresh and passed."""
        chances = self.probabilities
        best = int(chances.argmax())
        return best if chances[best] >= ENOUGH and self._passes[: best + 1].any() else None

    def next_position(self) -> int:
        """Where a fork is expected to tell most about the answer, if it counts at all."""
        positions = self._positions()
        mass = self._falling.sum(axis=1)
        after, gap = self._falling @ self._after, self._falling @ self._gap
        passing = after[:, None] + gap[:, None] * self._height(positions)
        passing[:, positions == self.calls] = _NEVER * mass[:, None]
        # All that blames nothing is one answer.
        n = self.calls
        mass = np.append(mass[:n], mass[n:].sum() + self._flat.sum())
        passing = np.vstack([passing[:n], passing[n:].sum(axis=0) + self._flat @ self._flat_rates])
        given_answer = _entropy(passing / np.maximum(mass, 1e-300)[:, None])
        information = _entropy(passing.sum(axis=0)) - mass @ given_answer
        return int(positions[(information * self._chance_to_count(positions)).argmax()])

    def _height(self, positions: NDArray[np.intp]) -> Floats:
        """By shape and position: 1 before the fall, and 0 after it."""
        return np.asarray(np.clip((self._end[:, None] - positions) / self._width[:, None], 0, 1))

    def _positions(self) -> NDArray[np.intp]:
        """In a long run, only those around the quantiles, so that a choice takes linear time."""
        if self.calls <= _MOST_POSITIONS:
            return np.arange(self.calls + 1)
        below = np.cumsum(self.probabilities)
        at = np.searchsorted(below, np.linspace(0, below[-1], _MOST_POSITIONS // 2))
        return np.unique(np.concatenate([at, at + 1, [0, self.calls]]))

    def _chance_to_count(self, positions: NDArray[np.intp]) -> Floats:
        """From the forks so far, the nearest weighing most."""
        tried = np.flatnonzero(self._tried)
        near = 1 / (1 + np.abs(positions[:, None] - tried)) ** 2
        return np.asarray((1 + near @ self._counted[tried]) / (1 + near @ self._tried[tried]))

    def _normalize(self) -> None:
        total = self._falling.sum() + self._flat.sum()
        self._falling /= total
        self._flat /= total


def _slopes(calls: int) -> list[tuple[float, int, float]]:
    """The end, width and prior of each gradual fall. Widths double, up to the whole run."""
    if calls < _NARROWEST_SLOPE:
        return []
    widths = [_NARROWEST_SLOPE]
    while widths[-1] < calls:
        widths.append(min(2 * widths[-1], calls))
    slopes = []
    for width in widths:
        ends = np.linspace(width, calls, min(calls - width + 1, _MOST_SLOPES))
        slopes += [(end, width, _PRIOR_GRADUAL / len(widths) / len(ends)) for end in ends]
    return slopes


def _normalized(weights: NDArray[np.number]) -> Floats:
    return np.asarray(weights / weights.sum(), dtype=float)


def _entropy(chance: Floats) -> Floats:
    p = np.clip(chance, 1e-12, 1 - 1e-12)
    return np.asarray(-p * np.log(p) - (1 - p) * np.log1p(-p))
