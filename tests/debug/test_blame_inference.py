"""The bisection against simulated forks. `benchmarks/blame.py` does the same with real ones."""

import random
from statistics import median

import pytest

from workbench.debug.blame.inference import Bisection


def search(rate, rng, calls=30, counts=lambda position: True):
    """As `wb.blame` does, with one fork spent on the first replay."""
    bisection, forks = Bisection(calls), 1
    while forks < 60 and not bisection.is_settled:
        position = bisection.next_position()
        bisection.observe(position, rng.random() < rate(position) if counts(position) else None)
        forks += 1
    return bisection.blamed, forks


def planted(bad, before, after, calls=30):
    return lambda position: before if position <= bad else after * (position < calls)


@pytest.mark.parametrize(("before", "after"), [(0.9, 0.1), (0.7, 0)])
def test_a_planted_call_is_found_nine_times_in_ten_within_30_forks(before, after):
    rng, places = random.Random(0), list(range(30)) * 3
    found = [search(planted(bad, before, after), rng) for bad in places]
    assert sum(blamed == bad for (blamed, _), bad in zip(found, places, strict=True)) >= 81
    assert median(forks for _, forks in found) <= 30


@pytest.mark.parametrize(
    "rate",
    [lambda _: 0.2, lambda _: 0.6, lambda position: 0.9 * (1 - position / 30)],
    ids=["seldom", "often", "gradual"],
)
def test_with_none_planted_nothing_is_blamed_nine_times_in_ten(rate):
    rng = random.Random(0)
    assert sum(search(rate, rng)[0] is None for _ in range(40)) >= 36


def test_it_gives_up_early_when_nothing_passes():
    blamed, forks = search(lambda _: 0, random.Random(0))
    assert blamed is None
    assert forks <= 20


@pytest.mark.parametrize(
    ("calls", "bad"), [(1, 0), (2, 0), (2, 1), (65, 64), (1000, 0), (1000, 617)]
)
def test_runs_of_any_length(calls, bad):
    blamed, forks = search(planted(bad, 1, 0, calls), random.Random(0), calls)
    assert blamed == bad
    assert forks <= 30


def test_forks_move_away_from_where_they_do_not_count():
    blamed, forks = search(planted(25, 1, 0), random.Random(0), counts=lambda at: at > 20)
    assert blamed == 25
    assert forks <= 30


def test_forks_that_do_not_count_are_no_evidence():
    bisection = Bisection(30)
    before = bisection.probabilities
    bisection.observe(7, None)
    assert (bisection.probabilities == before).all()


def test_a_call_is_not_told_from_neighbours_at_which_no_fork_counts():
    blamed, _ = search(planted(10, 1, 0), random.Random(0), counts=lambda at: not 8 < at < 13)
    assert blamed is None
