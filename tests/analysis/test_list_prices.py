from datetime import UTC, datetime

from genai_prices.data_snapshot import get_snapshot

from workbench.analysis.list_prices import calculated, linear_cost


def test_the_rates_give_what_the_library_does():
    when = datetime(2026, 1, 1, tzinfo=UTC)
    listed = [m.get_prices(when) for each in get_snapshot().providers for m in each.models]
    # One of each shape: which units have a price, and which of those have tiers.
    shapes = {tuple((k, type(v)) for k, v in vars(prices).items()): prices for prices in listed}
    assert len(shapes) > 10
    for prices in shapes.values():
        for counts in [(1234, 0, 0, 56), (7, 800, 90, 0), (199_000, 999, 1, 5), (10**6, 9, 9, 9)]:
            assert linear_cost(prices, *counts) == calculated(prices, *counts), prices
