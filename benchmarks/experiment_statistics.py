"""False alarms, coverage and power of `paired_difference`, beside a paired t-test, by simulation.

A population gives each case a level under the old agent and under the new one, and draws trials
from a level. Equal agents both draw from the old one.
"""

import argparse
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from workbench.experiments.statistics import LEVEL, estimate, paired_difference

SIZES = (10, 30, 200)
REPEATS = ((1, 1), (5, 5), (1, 5))


def passes(rng, level):
    return (rng.random(level.shape) < level).astype(float)


def grades(rng, level):
    return 1.0 + rng.binomial(4, level)


def costs(rng, level):
    return level * rng.lognormal(-0.125, 0.5, level.shape)


def noisy(rng, level):
    return rng.normal(level, 1)


def similarities(rng, level):
    """Near 0.85, but 0 for a trial that fails."""
    return passes(rng, level) * rng.beta(34, 6, level.shape)


def exact(rng, level):
    return level


def flat(old, new):
    return lambda rng, shape: (np.full(shape, old), np.full(shape, new))


def kinds(*rows):
    """Each row is a share of the cases, with its old and new level."""
    shares, old, new = np.array(rows).T

    def levels(rng, shape):
        kind = rng.choice(len(rows), shape, p=shares)
        return old[kind], new[kind]

    return levels


def drawn(draw, change):
    return lambda rng, shape: (old := draw(rng, shape), change(old))


class Population(NamedTuple):
    levels: Callable
    trial: Callable = passes


POPULATIONS = {
    "Passes, 50% to 70%": Population(flat(0.5, 0.7)),
    "Passes, 90% to 99%": Population(flat(0.9, 0.99)),
    "Passes, 2% to 15%": Population(flat(0.02, 0.15)),
    "Cases from easy to hopeless": Population(drawn(lambda r, s: r.beta(0.3, 0.3, s), np.sqrt)),
    "Deterministic, 25% fixed, 5% broken": Population(
        kinds((0.5, 1, 1), (0.2, 0, 0), (0.25, 0, 1), (0.05, 1, 0))
    ),
    "Deterministic, 2% broken": Population(kinds((0.98, 1, 1), (0.02, 1, 0))),
    "Only 10% of cases gain": Population(kinds((0.9, 0.9, 0.9), (0.1, 0.1, 0.9))),
    "Most gain a little, 10% break": Population(kinds((0.9, 0.6, 0.75), (0.1, 1, 0))),
    "Grades from 1 to 5": Population(drawn(lambda r, s: r.beta(6, 2, s), np.sqrt), grades),
    "Log-normal costs, 50% more": Population(
        drawn(lambda r, s: r.lognormal(-5, 1, s), lambda old: 1.5 * old), costs
    ),
    "Normal scores": Population(drawn(lambda r, s: r.normal(0, 1, s), lambda x: x + 0.5), noisy),
    "Similarity, failures 10% to 2%": Population(flat(0.9, 0.98), similarities),
}
# Ten cases often hold none that breaks, and then look just like a gain on every case.
BEYOND_REACH = {
    "Deterministic, 90% gain 0.05, 10% lose 0.8": Population(
        kinds((0.9, 0.8, 0.85), (0.1, 0.8, 0)), exact
    ),
}


class Rates(NamedTuple):
    false_alarms: float
    coverage: float
    mean_coverage: float
    power: float
    t_false_alarms: float
    t_coverage: float
    t_power: float
    width_to_t: float


@cache
def true_means(population):
    rng = np.random.default_rng(0)
    levels = population.levels(rng, 400_000)
    return [population.trial(np.random.default_rng(1), level).mean() for level in levels]


@cache
def t_quantile(freedom):
    x = np.linspace(0, 60, 60_001)
    density = (1 + x * x / freedom) ** (-(freedom + 1) / 2)
    return x[np.searchsorted(density.cumsum() / density.sum(), 1 - LEVEL)]


def t_intervals(a, b):
    changes = b.mean(axis=2) - a.mean(axis=2)
    cases = changes.shape[1]
    half = t_quantile(cases - 1) * changes.std(axis=1, ddof=1) / np.sqrt(cases)
    return changes.mean(axis=1) - half, changes.mean(axis=1) + half


def simulate(population, cases, repeats, experiments):
    rng = np.random.default_rng([cases, *repeats])
    old, new = population.levels(rng, (experiments, cases))
    a, same, b = (
        population.trial(rng, np.repeat(level[..., None], count, axis=2))
        for level, count in ((old, repeats[0]), (old, repeats[1]), (new, repeats[1]))
    )
    before, after = true_means(population)
    truth = after - before
    rows = []
    for sides in zip(a, same, b, strict=True):
        first, equal, second = (side.tolist() for side in sides)
        alarm = paired_difference(first, equal).p_value < LEVEL
        rows.append((alarm, *paired_difference(first, second)[1:3], *estimate(first)[1:]))
    alarms, low, high, mean_low, mean_high = np.array(rows).T
    (t_low, t_high), (equal_low, equal_high) = t_intervals(a, b), t_intervals(a, same)
    return Rates(
        alarms.mean(),
        np.mean((low <= truth) & (truth <= high)),
        np.mean((mean_low <= before) & (before <= mean_high)),
        np.mean(low > 0 if truth > 0 else high < 0),
        np.mean((equal_low > 0) | (equal_high < 0)),
        np.mean((t_low <= truth) & (truth <= t_high)),
        np.mean(t_low > 0 if truth > 0 else t_high < 0),
        np.mean(high - low) / np.mean(t_high - t_low),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", type=int, default=2000, help="for each row")
    parser.add_argument("--cases", type=int, nargs="+", default=SIZES)
    parser.add_argument("--only", default="", help="the start of a population's name")
    options = parser.parse_args()
    print("Population", "cases", "repeats", *Rates._fields, sep=" | ")
    for cases in options.cases:
        table = []
        for name, population in (POPULATIONS | BEYOND_REACH).items():
            for repeats in REPEATS if name.startswith(options.only) else ():
                rates = simulate(population, cases, repeats, options.experiments)
                print(name, cases, repeats, *(f"{rate:.3f}" for rate in rates), sep=" | ")
                if name in POPULATIONS:
                    table.append(rates)
        for name, of in (("Least", np.min), ("Mean", np.mean), ("Most", np.max)) if table else ():
            print(name, cases, "", *(f"{rate:.3f}" for rate in of(table, axis=0)), sep=" | ")


if __name__ == "__main__":
    main()
