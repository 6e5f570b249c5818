"""`benchmarks/experiment_statistics.py` runs every population, and many more experiments."""

import math
import random

import numpy as np
import pytest

from benchmarks.experiment_statistics import POPULATIONS, simulate
from workbench.experiments.statistics import agreement, estimate, holm, paired_difference


def once(values):
    return [[value] for value in values]


@pytest.mark.parametrize(
    ("name", "cases", "repeats", "experiments", "least_power"),
    [
        ("Passes, 50% to 70%", 10, (1, 1), 400, 0.05),
        ("Passes, 50% to 70%", 10, (5, 5), 400, 0.35),
        ("Passes, 90% to 99%", 10, (1, 5), 300, 0),
        ("Log-normal costs, 50% more", 10, (5, 5), 400, 0.75),
        ("Only 10% of cases gain", 30, (1, 1), 300, 0.05),
        ("Cases from easy to hopeless", 30, (5, 5), 300, 0.7),
        ("Deterministic, 2% broken", 200, (1, 1), 150, 0.25),
        ("Passes, 2% to 15%", 200, (1, 5), 100, 0.95),
    ],
)
def test_simulated_experiments(name, cases, repeats, experiments, least_power):
    rates = simulate(POPULATIONS[name], cases, repeats, experiments)
    assert rates.false_alarms <= 0.06
    assert min(rates.coverage, rates.mean_coverage) >= 0.93
    assert rates.power >= least_power


@pytest.mark.parametrize(
    ("passes", "cases", "low", "high"),
    [(10, 10, 0.692, 1), (0, 10, 0, 0.308), (5, 10, 0.187, 0.813), (27, 30, 0.735, 0.979)],
)
def test_a_pass_rate_has_about_clopper_and_pearsons_interval(passes, cases, low, high):
    found = estimate(once([True] * passes + [False] * (cases - passes)))
    assert found == pytest.approx((passes / cases, low, high), abs=0.015)
    assert 0 <= found.low < found.high <= 1


def test_a_case_weighs_one_however_often_it_is_repeated():
    assert estimate([[1] * 9, [0]]).mean == 0.5
    assert estimate([[1] * 50] * 10) == estimate(once([1] * 10))
    assert paired_difference([[0] * 9] * 3, [[1] * 9] * 3).p_value == 0.25


def test_intervals_keep_to_the_scale_of_the_score():
    assert estimate(once([5] * 10)).high == 5
    assert 4 < estimate(once([4] * 10)).high < 5
    costs = [0.001 * (1 + case / 10) for case in range(10)]
    assert 0.0005 < estimate(once(costs)).low < estimate(once(costs)).high < 0.003
    cheaper = paired_difference(once(costs), once(0.8 * cost for cost in costs))
    assert -0.001 < cheaper.low < cheaper.delta < cheaper.high < 0


def test_no_change_is_not_proof_of_none():
    delta, low, high, p_value = paired_difference(once([1] * 10), once([1] * 10))
    assert (delta, p_value, low) == (0, 1, -high)
    assert high > 0.25


def test_rounding_is_no_change():
    assert paired_difference(once([0.3] * 30), once([0.1 + 0.2] * 30)).p_value == 1


@pytest.mark.parametrize(("fixed", "is_different"), [(4, False), (5, True)])
def test_how_many_fixed_cases_it_takes(fixed, is_different):
    found = paired_difference(once([0] * 10), once([1] * fixed + [0] * (10 - fixed)))
    assert found.p_value == 0.5**fixed + 0.5**10
    assert (found.low > 0) == is_different


def test_the_interval_agrees_with_the_test_in_any_order_and_direction():
    rng = random.Random(0)
    verdicts = set()
    for _ in range(200):
        draw = rng.choice([lambda x: float(rng.random() < x), lambda x: rng.gauss(x, 0.2)])
        cases, gain = rng.choice([2, 5, 10, 30]), rng.choice([0, 0.2, 0.6])
        a, b = (
            [[draw(level) for _ in range(rng.randint(1, 3))] for _ in range(cases)]
            for level in (0.3, 0.3 + gain)
        )
        delta, low, high, p_value = found = paired_difference(a, b)
        assert low <= delta <= high
        assert (low > 0 or high < 0) == (p_value < 0.05)
        assert paired_difference(a[::-1], b[::-1]) == found
        assert paired_difference(b, a) == pytest.approx((-delta, -high, -low, p_value))
        verdicts.add(p_value < 0.05)
    assert verdicts == {True, False}


def test_too_little_to_go_on():
    nan = math.nan
    np.testing.assert_equal(estimate([[1, 0], []]), (0.5, nan, nan))
    np.testing.assert_equal(estimate([]), (nan, nan, nan))
    np.testing.assert_equal(estimate([[1], [math.inf]]), (nan, nan, nan))
    np.testing.assert_equal(paired_difference([[0], []], [[1], [1]]), (1, nan, nan, 1))
    np.testing.assert_equal(paired_difference([[0], [0]], [[1], [nan]]), (nan,) * 4)


def test_holm():
    adjusted = holm([0.04, 0.01, math.nan, 0.03, 0.6])
    assert adjusted == pytest.approx([0.09, 0.04, math.nan, 0.09, 0.6], nan_ok=True)
    assert holm([0.7, 0.8]) == [1, 1]


def test_agreement():
    found = agreement([("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "n")] * 15)
    assert found == pytest.approx((50, 0.7, 0.554, 0.821, 0.4), abs=0.005)
    assert math.isnan(agreement([(True, 1)] * 3).kappa)
    np.testing.assert_equal(agreement([]), (0, *[math.nan] * 4))
