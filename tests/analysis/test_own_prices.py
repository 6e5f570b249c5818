import json
import subprocess
import sys

import pytest

from tests.analysis.building import NEW_YEAR, tokens
from workbench import Workbench, remove_price, set_price
from workbench.analysis.cost import price
from workbench.calls.usage import Usage

MILLION = 10**6


@pytest.fixture(autouse=True)
def prices(tmp_path, monkeypatch):
    path = tmp_path / "settings" / "prices.jsonl"
    monkeypatch.setenv("WORKBENCH_PRICES", str(path))
    return path


def million_of(model, provider=None):
    return price(Usage(MILLION), model, provider, NEW_YEAR)


def test_cached_tokens_have_their_own_rates_or_else_the_inputs():
    usage = Usage(6 * MILLION, MILLION, 2 * MILLION, 3 * MILLION)
    set_price("mine", input=1, output=10, cache_read=0.5, cache_write=2)
    assert price(usage, "mine", None, NEW_YEAR) == 1 + 10 + 1 + 6
    set_price("mine", input=1, output=10)
    assert price(usage, "mine", None, NEW_YEAR) == 6 + 10


def test_a_name_beats_a_pattern_which_beats_the_list():
    set_price("GPT-4o", input=7, output=0)
    set_price("gpt-*", input=9, output=0)
    assert [million_of("gpt-4o"), million_of("gpt-4o-mini")] == [7, 9]
    remove_price("gpt-*")
    assert million_of("gpt-4o-mini") == 0.15


def test_a_local_model_can_be_free():
    set_price("llama3", input=0, output=0)
    assert million_of("llama3", "ollama") == 0


def test_another_process_sees_a_price_that_was_set_after_the_run(tmp_path):
    store = tmp_path / "store"
    with Workbench(store=store) as wb, wb.span("ask", attributes=tokens(MILLION, model="mine")):
        run = wb.run
    assert run.summary().cost_usd is None
    set_price("mine", input=3, output=0)
    command = [sys.executable, "-m", "workbench", "runs", "--json", "--store", store]
    assert json.loads(subprocess.check_output(command))[0]["cost_usd"] == 3


def test_running_a_cell_again_adds_nothing(prices):
    for _ in range(3):
        set_price("mine", input=1, output=2)
    assert len(prices.read_text().splitlines()) == 1


def test_a_damaged_line_is_reported_and_the_others_hold(prices, caplog):
    set_price("mine", input=1, output=2)
    prices.write_text(f"\ufeff\r\n{prices.read_text()}\r\noops")
    set_price("other", input=5, output=2)
    assert [million_of("mine"), million_of("other")] == [1, 5]
    assert "Line 3 of" in caplog.text


@pytest.mark.parametrize("rate", [-1, float("nan"), float("inf"), "3", None, True])
def test_a_bad_rate(rate, prices):
    with pytest.raises(ValueError, match="input must be a number of dollars"):
        set_price("mine", input=rate, output=1)
    assert not prices.exists()
