"""Intervals and tests that hold for ten cases. A case's trials are one cluster, of weight one.

Ten cases often miss a rare kind altogether, and then their spread says too little. So each bound is
found with one more case, as extreme as is plausible, on its side. That is Gaffke's bound, which for
passes and failures is Clopper and Pearson's. `benchmarks/experiment_statistics.py` measures it all.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from math import erfc, fsum, isnan, nan, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Clusters = Sequence[Sequence[float]]
Floats = NDArray[np.float64]

LEVEL = 0.05
_Z = -NormalDist().inv_cdf(LEVEL / 2)
_MOST_ENUMERATED = 14
# Enough for costs, of which ten cases show little of the long tail.
_REACH = 2.5
_ROUNDING = 1e-12
_TOPS_OF_SCALES = (1, 5, 10, 100)


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


class Difference(NamedTuple):
    delta: float
    low: float
    high: float
    p_value: float


class Agreement(NamedTuple):
    count: int  # type: ignore[assignment]  # It hides the tuple's method.
    share: float
    low: float
    high: float
    kappa: float


def estimate(clusters: Clusters) -> Estimate:
    """The mean of the cases' means, with its 95% interval.

    A case without values is left out. One case has no bounds, and none has no mean. Nor have
    values that are not all finite.
    """
    clusters = [trials for trials in clusters if len(trials)]
    values = _values(clusters)
    if not clusters or not np.isfinite(values).all():
        return Estimate(nan, nan, nan)
    means = np.sort(_means(clusters))
    mean = fsum(means) / len(means)
    if len(means) == 1:
        return Estimate(mean, nan, nan)
    return Estimate(mean, *_interval(means, mean, *_scale(values)))


def paired_difference(a: Clusters, b: Clusters) -> Difference:
    """The mean of `b` less that of `a`, whose cases are paired by position.

    The 95% interval excludes 0 exactly when the two-sided p-value is under 0.05. A case without
    values on either side is left out, and what can't be known is NaN, as in `estimate`.
    """
    pairs = [(old, new) for old, new in zip(a, b, strict=True) if len(old) and len(new)]
    a, b = [old for old, _ in pairs], [new for _, new in pairs]
    values = _values([*a, *b])
    if not pairs or not np.isfinite(values).all():
        return Difference(nan, nan, nan, nan)
    before, after = _means(a), _means(b)
    changes = np.sort(np.where(abs(after - before) > _ROUNDING * abs(before), after - before, 0))
    total = fsum(changes)
    if abs(total) <= _ROUNDING * abs(changes).sum():
        total = 0.0
    delta = total / len(changes)
    if len(changes) == 1:
        return Difference(delta, nan, nan, 1.0)

    p_value = _sign_flip_test(changes) if total else 1.0
    if total and any(len(old) != len(new) for old, new in pairs):
        p_value = max(p_value, _shuffle_test(a, b, total))

    bottom, top = _scale(values)
    span = top - bottom
    # An unseen case may gain or lose a usual score whole, or change much more than any seen.
    scored = abs(values[values != 0])
    usual = fsum(scored) / len(scored) if len(scored) else span
    worst = max(-span, min(-usual, _REACH * changes[0]))
    best = min(span, max(usual, _REACH * changes[-1]))
    low, high = _interval(changes, delta, worst, best)
    if delta > 0:
        low = max(-span, _agreeing(low, delta, p_value))
    elif delta < 0:
        high = min(span, -_agreeing(-high, -delta, p_value))
    return Difference(delta, low, high, p_value)


def lowest_p_value(cases: int) -> float:
    """That of a difference in which every case has moved the same way."""
    return 2.0 ** (1 - cases)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjustment for testing them all at once. A NaN is no test, and stays."""
    adjusted = [nan] * len(p_values)
    ranked = sorted((p, place) for place, p in enumerate(p_values) if not isnan(p))
    largest = 0.0
    for rank, (p, place) in enumerate(ranked):
        largest = adjusted[place] = min(1.0, max(largest, p * (len(ranked) - rank)))
    return adjusted


def agreement(pairs: Sequence[tuple[Hashable, Hashable]]) -> Agreement:
    """The share of pairs of labels that are equal, with its 95% interval, and Cohen's kappa."""
    count = len(pairs)
    same = [[float(one == other)] for one, other in pairs]
    share, low, high = estimate(same)
    firsts, seconds = Counter(one for one, _ in pairs), Counter(other for _, other in pairs)
    by_chance = sum(times * seconds[label] for label, times in firsts.items())
    room = count**2 - by_chance
    kappa = (count * same.count([1.0]) - by_chance) / room if room else nan
    return Agreement(count, share, low, high, kappa)


def _values(clusters: Clusters) -> Floats:
    return np.array([value for trials in clusters for value in trials], dtype=float)


def _means(clusters: Clusters) -> Floats:
    return np.array([fsum(trials) / len(trials) for trials in clusters])


def _scale(values: Floats) -> tuple[float, float]:
    """How low and high an unseen case may plausibly score. A failed trial scores 0."""
    least, most = float(values.min()), float(values.max())
    whole = bool((values == values.round()).all())
    spread = max(most - least, 1.0 if whole else 0.0)
    top = max(most + spread, 0.0)
    if least < 0:
        return least - spread, top
    tops = _TOPS_OF_SCALES if whole else _TOPS_OF_SCALES[:1]
    return 0.0, float(min([top, *(each for each in tops if each >= most)]))


def _interval(values: Floats, mean: float, bottom: float, top: float) -> tuple[float, float]:
    low, high = -_upper_bound(-values, -bottom), _upper_bound(values, top)
    return float(min(mean, max(bottom, low))), float(max(mean, min(top, high)))


def _upper_bound(values: Floats, extreme: float) -> float:
    """The quantile of their mean under flat Dirichlet weights, from its first three moments."""
    values = np.append(values, extreme)
    count = len(values)
    mean = values.sum() / count
    away = values - mean
    squares = away * away
    if not (second := squares.sum()):
        return float(mean)
    skew = (_Z**2 - 1) / 3 * (squares * away).sum() / second / (count + 2)
    return float(mean + _Z * sqrt(second / count / (count + 1)) + skew)


def _sign_flip_test(changes: Floats) -> float:
    """Between equal agents, each case is as likely to have changed the other way."""
    moved = changes[changes != 0]
    total = abs(moved.sum())
    if len(moved) > _MOST_ENUMERATED:
        return erfc(total / sqrt(2 * (moved * moved).sum()))
    sizes = np.sort(abs(moved))
    totals = sizes[:1]
    for size in sizes[1:]:
        totals = np.concatenate((totals + size, totals - size))
    beyond, rounding = abs(totals) - total, _ROUNDING * sizes.sum()
    larger, tied = np.count_nonzero(beyond > rounding), np.count_nonzero(abs(beyond) <= rounding)
    # The mid-p value: passes and failures tie so often that whole ties would waste much power.
    # The signs that were seen count in full, or five cases could be called different too often.
    return float((larger + tied / 2) / len(totals) + 0.5 ** len(changes))


def _shuffle_test(a: Clusters, b: Clusters, total: float) -> float:
    """Deals each case's trials to the sides anew.

    With more repeats on one side, signs are no longer even: one trial of a good agent usually
    beats the mean of five.
    """
    variances = []
    for old, new in zip(a, b, strict=True):
        pooled = [*old, *new]
        mean = fsum(pooled) / len(pooled)
        spread = fsum((value - mean) ** 2 for value in pooled) / (len(pooled) - 1)
        variances.append(spread * (1 / len(old) + 1 / len(new)))
    return erfc(abs(total) / sqrt(2 * fsum(variances)))


def _agreeing(low: float, delta: float, p_value: float) -> float:
    """The lower bound of a positive `delta`, on the side of 0 where the test puts it."""
    z = -NormalDist().inv_cdf(max(p_value, 1e-300) / 2)
    # Miettinen's test-based limit.
    implied = delta * (1 - _Z / z) if z else -np.inf
    if p_value < LEVEL:
        return max(low, implied)
    return low if low <= 0 else implied
