"""Prices a call from genai-prices' list, whose own calculation takes too long for each of many.

Below its first tier a price is linear in the counts, so the library is asked for the rates once.
"""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

import genai_prices
from genai_prices.types import ModelPrice, TieredPrices

from workbench.analysis.sellers import find_listing
from workbench.calls.usage import Usage


class _Rates(NamedTuple):
    source: ModelPrice
    """Kept, so that its id stays its own."""
    up_to: float
    """The most input tokens for which these hold."""
    call: Decimal
    fresh: Decimal
    read: Decimal
    written: Decimal
    output: Decimal


_rates_by_id: dict[int, _Rates] = {}


def list_cost(
    usage: Usage, model: str, provider: str | None, host: str | None, time_ns: int
) -> float | None:
    if (listing := find_listing(model, provider, host)) is None:
        return None
    seller, listed = listing
    try:
        if usage.details or usage.context:
            total = listed.calc_price(
                _amounts(*usage.split(), **usage.details),
                seller,
                genai_request_timestamp=_moment(time_ns),
                price_context=usage.context,
            ).total_price
        elif isinstance(listed.prices, list):
            total = linear_cost(listed.get_prices(_moment(time_ns)), *usage.split())
        else:
            total = linear_cost(listed.prices, *usage.split())
    except (ArithmeticError, OSError, TypeError, ValueError):
        return None
    # A model that is listed without prices comes out as zero.
    return float(total) or None


def _moment(time_ns: int) -> datetime:
    return datetime.fromtimestamp(time_ns / 1e9, UTC)


def linear_cost(prices: ModelPrice, fresh: int, read: int, written: int, output: int) -> Decimal:
    if (rates := _rates_by_id.get(id(prices))) is None:
        rates = _rates_by_id[id(prices)] = _rates(prices)
    if fresh + read + written > rates.up_to:
        return calculated(prices, fresh, read, written, output)
    cached = read * rates.read + written * rates.written if read or written else 0
    return rates.call + fresh * rates.fresh + cached + output * rates.output


def calculated(prices: ModelPrice, fresh: int, read: int, written: int, output: int) -> Decimal:
    return prices.calc_price(_amounts(fresh, read, written, output))["total_price"]


def _amounts(fresh: int, read: int, written: int, output: int, /, **details: float) -> Any:
    whole = {unit: int(n) if n.is_integer() else n for unit, n in details.items()}
    return genai_prices.Usage(
        input_tokens=fresh + read + written,
        output_tokens=output,
        cache_read_tokens=read or None,
        cache_write_tokens=written or None,
        **whole,
    )


def _rates(prices: ModelPrice) -> _Rates:
    tiered = [each for each in vars(prices).values() if isinstance(each, TieredPrices)]
    up_to = min((tier.start for each in tiered for tier in each.tiers), default=float("inf"))
    call = calculated(prices, 0, 0, 0, 0)
    one_each = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))
    fresh, read, written, output = (calculated(prices, *counts) - call for counts in one_each)
    return _Rates(prices, up_to, call, fresh, read, written, output)
