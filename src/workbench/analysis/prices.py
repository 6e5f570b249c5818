"""The user's own prices. They are in a file, so that every process of that user sees them."""

import logging
import math
import os
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from platformdirs import user_config_path

from workbench.values.paths import expanded

logger = logging.getLogger(__name__)

_TOKENS_PER_PRICE = 10**6
_Rate = Annotated[float, msgspec.Meta(ge=0)]


class Price(msgspec.Struct, frozen=True, omit_defaults=True):
    """US dollars for a million tokens. A cache price that is None is the input's."""

    input: _Rate
    output: _Rate
    cache_read: _Rate | None = None
    cache_write: _Rate | None = None

    def cost(self, fresh: int, read: int, written: int, output: int) -> float:
        cached = ((read, self.cache_read), (written, self.cache_write))
        total = fresh * self.input + output * self.output
        total += sum(count * (self.input if rate is None else rate) for count, rate in cached)
        return total / _TOKENS_PER_PRICE


class _Line(msgspec.Struct):
    """A stored format. Lines are only ever added, so that two processes lose none."""

    version: Literal[1]
    model: str
    price: Price | None


def set_price(
    model: str,
    *,
    input: float,
    output: float,
    cache_read: float | None = None,
    cache_write: float | None = None,
) -> None:
    """Price a model, in US dollars for a million tokens, in all your runs, past and future.

    `model` may hold `*` wildcards. Cached tokens cost as much as input, unless given. The price
    is saved in `$WORKBENCH_PRICES`, else in your configuration folder.

    Letter case does not matter. An exact name beats a pattern, and a newer pattern an older one. So
    `set_price("llama3*", input=0, output=0)` makes a local model free.
    """
    cache = {"cache_read": cache_read, "cache_write": cache_write}
    rates = {"input": input, "output": output} | {k: v for k, v in cache.items() if v is not None}
    for name, rate in rates.items():
        if isinstance(rate, bool) or not isinstance(rate, int | float) or not 0 <= rate < math.inf:
            raise ValueError(f"{name} must be a number of dollars, zero or more, not {rate!r}")
    _save(model, Price(**{name: float(rate) for name, rate in rates.items()}))


def remove_price(model: str) -> None:
    """Take back `set_price`, so that the model has its list price again, if there is one."""
    _save(model, None)


def own_prices() -> dict[str, Price]:
    """By name or pattern, oldest first."""
    return _read(_file(), prices_revision())


def price_among(prices: dict[str, Price], model: str) -> Price | None:
    """The price under that very name, or else under the newest pattern that matches it."""
    name = model.lower()
    matches = (prices[key] for key in reversed(prices) if "*" in key and fnmatchcase(name, key))
    return prices.get(name) or next(matches, None)


def prices_revision() -> tuple[int, int]:
    """Changes whenever the prices do, for whoever keeps a cost that was worked out from them."""
    try:
        status = _file().stat()
    except OSError:
        return 0, 0
    return status.st_mtime_ns, status.st_size


@cache
def versions() -> str:
    """Another release may count differently, or know other prices."""
    return " ".join(map(metadata.version, ("agent-workbench", "genai-prices")))


def _save(model: str, price: Price | None) -> None:
    if not isinstance(model, str) or not model.strip():
        raise ValueError(f"model must be a model's name, not {model!r}")
    name = model.strip().lower()
    if own_prices().get(name) == price:
        return
    _file().parent.mkdir(parents=True, exist_ok=True)
    with _file().open("ab") as stream:
        # An editor may have left the last line without its end.
        stream.write(b"\n" * bool(stream.tell()) + msgspec.json.encode(_Line(1, name, price)))


def _file() -> Path:
    return _path(os.environ.get("WORKBENCH_PRICES"))


@lru_cache(maxsize=1)
def _path(chosen: str | None) -> Path:
    return expanded(chosen) if chosen else user_config_path("workbench") / "prices.jsonl"


@lru_cache(maxsize=1)
def _read(file: Path, revision: tuple[int, int]) -> dict[str, Price]:
    """A fault is logged rather than raised, as it must not keep a run from being shown."""
    try:
        lines = file.read_text("utf-8-sig").split("\n")
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        logger.warning("The prices in %s can't be read: %s", file, error)
        return {}
    prices: dict[str, Price] = {}
    for number, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            line = msgspec.json.decode(text, type=_Line)
        except msgspec.DecodeError as error:
            logger.warning("Line %d of %s is not a price: %s", number, file, error)
            continue
        prices.pop(line.model.lower(), None)
        if line.price:
            prices[line.model.lower()] = line.price
    return prices
