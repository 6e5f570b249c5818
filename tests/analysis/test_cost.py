import subprocess
import sys

import pytest

from tests.analysis.building import NEW_YEAR, fold, start, tokens
from workbench.analysis.cost import Cost, price
from workbench.calls.usage import Usage

MILLION = 10**6


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("gpt-4o-mini", "openai"),
        ("gpt-4o-mini-2024-07-18", None),
        ("gpt-4o-mini", "some-framework"),
        ("openai/gpt-4o-mini", "litellm"),
    ],
)
def test_list_price(model, provider):
    assert price(Usage(MILLION, MILLION), model, provider, NEW_YEAR) == pytest.approx(0.15 + 0.6)


def test_cached_tokens_cost_less_whether_or_not_the_input_count_includes_them():
    for sent in (MILLION, 200_000):
        usage = Usage(sent, cache_read_tokens=800_000)
        assert price(usage, "gpt-4o-mini", None, NEW_YEAR) == pytest.approx(
            0.2 * 0.15 + 0.8 * 0.075
        )


@pytest.mark.parametrize(
    ("model", "provider"),
    [("my-own", "openai"), (None, "openai"), ("gpt-4o-mini", "ollama"), ("/" * 5000, None)],
)
def test_an_unknown_price_is_none(model, provider):
    assert price(Usage(10, 10), model, provider, NEW_YEAR) is None


def test_a_total_says_what_it_leaves_out():
    state = fold(start("a", None, tokens(10, model="my-own")))
    assert state.totals.cost() == Cost(None, unpriced=1)
    reported = tokens(10, model="my-own") | {"gen_ai.usage.cost": 2}
    fold(
        start("b", None, tokens(MILLION, model="gpt-4o-mini")),
        start("c", None, reported),
        state=state,
    )
    assert state.totals.cost() == Cost(2.15, unpriced=1)
    assert state.totals.cost().partial


def test_folding_loads_neither_prices_nor_pandas():
    code = (
        "import sys, workbench.analysis.summary, workbench.interop.load;"
        "print({'genai_prices', 'pandas', 'pydantic_ai'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
