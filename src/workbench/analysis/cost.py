"""What tokens cost."""

import re
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from workbench.analysis.prices import Price, own_prices, price_among
from workbench.calls.usage import Usage

if TYPE_CHECKING:
    from collections.abc import Callable
    from decimal import Decimal

    from genai_prices.types import ModelInfo, ModelPrice, Provider

# These run a model on the user's own machine, so its maker's list price does not apply.
_UNPRICED_PROVIDERS = frozenset({"function", "llama.cpp", "lmstudio", "ollama", "test", "vllm"})
_BEDROCK_MODEL = re.compile(r"([a-z-]+\.)?(amazon|anthropic|cohere|deepseek|meta|mistral)\.")


class Cost(Struct, frozen=True, gc=False):
    """The cost of several calls."""

    usd: float | None = None
    """None if no call has a known price."""
    unpriced: int = 0
    """How many calls `usd` leaves out, because their price is unknown."""

    @property
    def partial(self) -> bool:
        return self.usd is not None and self.unpriced > 0


class Pricing:
    """The user's own prices as they are now, and the list's. Make one for many calls."""

    def __init__(self) -> None:
        self._own_prices: dict[str, Price] | None = None
        self._own_by_model: dict[str, Price | None] = {}

    def price(
        self, usage: Usage, model: str | None, provider: str | None, time_ns: int
    ) -> float | None:
        """US dollars, at the user's own price or else the list's at that time. None if unknown."""
        if not model:
            return None
        read, written = usage.cache_read_tokens, usage.cache_write_tokens
        # Some libraries pass on a provider's input count that leaves the cached tokens out.
        apart = usage.cache_apart or read + written > usage.input_tokens
        fresh = usage.input_tokens if apart else usage.input_tokens - read - written
        if model not in self._own_by_model:
            if self._own_prices is None:
                self._own_prices = own_prices()
            self._own_by_model[model] = price_among(self._own_prices, model)
        if own := self._own_by_model[model]:
            return own.cost(fresh, read, written, usage.output_tokens)
        listing = _find_listing(model, provider)
        if listing is None:
            return None
        try:
            prices = listing[1].prices
            if isinstance(prices, list):
                prices = listing[1].get_prices(datetime.fromtimestamp(time_ns / 1e9, UTC))
            total = _list_cost()(prices, fresh, read, written, usage.output_tokens)
        except (ArithmeticError, OSError, ValueError):
            return None
        # A model that is listed without prices comes out as zero.
        return float(total) or None


def price(usage: Usage, model: str | None, provider: str | None, time_ns: int) -> float | None:
    return Pricing().price(usage, model, provider, time_ns)


@cache
def _list_cost() -> "Callable[[ModelPrice, int, int, int, int], Decimal]":
    """Loaded late, with the price list, and once: an import statement costs more than a price."""
    from workbench.analysis.list_prices import list_cost

    return list_cost


@lru_cache(maxsize=1024)
def _find_listing(model: str, provider: str | None) -> "tuple[Provider, ModelInfo] | None":
    if provider and provider.lower() in _UNPRICED_PROVIDERS:
        return None
    from genai_prices.data_snapshot import find_provider_by_id, get_snapshot

    prices = get_snapshot()
    if _BEDROCK_MODEL.match(model):
        provider = "aws"
    # Gemini's API names a model so, and Pydantic AI and LangChain put a colon after its provider.
    model = re.sub(r"^([a-z-]+):(?=[a-z]+-)", r"\1/", model.removeprefix("models/"))
    if not provider and model.startswith(("text-embedding-3", "text-embedding-ada")):
        provider = "openai"
    # Frameworks often give their own name as the provider's. Then the model has to tell.
    seller = find_provider_by_id(prices.providers, provider) if provider else None
    if seller is None and "/" in model:
        # A router's way to name both, as in `openai/gpt-4o`.
        named, _, model = model.partition("/")
        seller = find_provider_by_id(prices.providers, named)
        if seller is None:
            return None
    elif seller is not None and "/" in model:
        # The provider may only be the API that a router speaks.
        return _listed(model, seller) or _find_listing(model, None)
    return _listed(model, seller)


def _listed(model: str, seller: "Provider | None") -> "tuple[Provider, ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot

    try:
        found, listed = get_snapshot().find_provider_model(model, seller, None, None)
    except LookupError:
        return None
    return found, listed
