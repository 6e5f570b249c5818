"""What tokens cost."""

from functools import cache
from types import ModuleType

from msgspec import Struct

from workbench.analysis.prices import Price, own_prices, price_among
from workbench.calls.usage import Usage


class Cost(Struct, frozen=True, gc=False):
    """The cost of several calls."""

    usd: float | None = None
    """None if no call has a known price."""
    unpriced: int = 0
    """How many calls `usd` leaves out, because their price or their usage is unknown."""

    @property
    def partial(self) -> bool:
        return self.usd is not None and self.unpriced > 0


class Pricing:
    """The user's own prices as they are now, and the list's. Make one for many calls."""

    def __init__(self) -> None:
        self._own_prices: dict[str, Price] | None = None
        self._own_by_model: dict[str, Price | None] = {}

    def price(
        self,
        usage: Usage,
        model: str | None,
        provider: str | None,
        time_ns: int,
        host: str | None = None,
    ) -> float | None:
        """US dollars, at the user's own price or else the list's at that time. None if unknown."""
        if usage.parts:
            each = [self.price(p, p.model or model, provider, time_ns, host) for p in usage.parts]
            return None if None in each else sum(filter(None, each), 0.0)
        if not model:
            return None
        if model not in self._own_by_model:
            if self._own_prices is None:
                self._own_prices = own_prices()
            self._own_by_model[model] = price_among(self._own_prices, model)
        if own := self._own_by_model[model]:
            return own.cost(*usage.split())
        listed: float | None = _list_prices().list_cost(usage, model, provider, host, time_ns)
        return listed


def price(usage: Usage, model: str | None, provider: str | None, time_ns: int) -> float | None:
    return Pricing().price(usage, model, provider, time_ns)


@cache
def _list_prices() -> ModuleType:
    """Loaded late, with the price list, and once: an import statement costs more than a price."""
    from workbench.analysis import list_prices

    return list_prices
