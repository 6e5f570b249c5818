import pytest

from tests.analysis.building import end, start, tokens
from workbench import Workbench, set_price
from workbench.analysis.conventions.native import UNDATED, UNTIMED
from workbench.journal.records import Failure

DAY = 86_400


def add(wb, name, day, user, model, *, error=None, seconds=2, told=None):
    at, told = day * DAY, told or {}
    whose = {"user.id": user, "metadata": {"prompt": f"v{day}"}}
    records = [
        start("agent", None, whose | told, at=at, kind="agent"),
        start("search", "agent", told, at=at, kind="tool"),
        start("outer", "search", tokens(100, 10, model) | told, at=at, kind="llm"),
        start("inner", "outer", tokens(100, 10, model) | told, at=at, kind="llm"),
        *(end("inner", at=at + 1), end("outer", at=at + 1)),
        *(end(each, at=at + seconds, error=error) for each in ("search", "agent")),
    ]
    return wb.get_run(wb.journal.ingest(name, records))


@pytest.fixture
def wb():
    set_price("priced", input=1000, output=0)
    wb = Workbench()
    add(wb, "chat", 0, "ada", "priced").score("good", True)
    add(wb, "chat", 0, "bob", "priced", error=Failure("Oops", ""), seconds=6).score("good", False)
    add(wb, "batch", 4, "ada", "unheard-of", seconds=10).score("good", True)
    return wb


def rows(figure):
    return dict(zip(figure.layout.yaxis.ticktext, figure.data[0].x, strict=True))


def days(figure):
    return {t.name: {x.day: y for x, y in zip(t.x, t.y, strict=True)} for t in figure.data}


def test_a_call_counts_once_and_an_unknown_cost_is_not_zero(wb):
    assert rows(wb.plot.cost("model")) == {"priced · 2 calls": 0.2, "unheard-of · 1 call": None}
    assert rows(wb.plot.tokens("tool")) == {"search · 3 calls": 300}
    assert rows(wb.plot.tokens("tag:prompt", limit=1)) == {"v0 · 2 calls": 200}
    assert days(figure := wb.plot.cost()) == {"": {1: 0.2, 5: None}}
    assert "1 call of unknown cost" in figure.layout.title.subtitle.text
    assert days(wb.plot.tokens()) == {"input": {1: 200, 5: 100}, "output": {1: 20, 5: 10}}
    assert days(wb.plot.tokens("user", every="month", limit=1)) == {
        "ada": {1: 220},
        "(others)": {1: 110},
    }


def test_latency_and_failures_are_of_runs_or_of_calls(wb):
    assert rows(wb.plot.latency("name")) == {"batch · 1 run": 10, "chat · 2 runs": 4}
    assert days(wb.plot.latency()) == {"median": {1: 4, 5: 10}, "95th percentile": {1: 6, 5: 10}}
    assert rows(wb.plot.failures("user")) == {"bob · 1 run": 100, "ada · 2 runs": 0}
    assert rows(wb.plot.failures("model")) == {"priced · 2 calls": 0, "unheard-of · 1 call": 0}
    assert rows(wb.plot.failures("tool", user="bob")) == {"search · 1 call": 100}


def test_scores_are_averaged_and_labels_counted(wb):
    assert days(wb.plot.score("good")) == {"": {1: 0.5, 5: 1}}
    assert rows(wb.plot.score("good", "model")) == {
        "unheard-of · 1 score": 1,
        "priced · 2 scores": 0.5,
    }
    for name, tone in (("chat", "rude"), ("batch", "kind")):
        wb.get_run(name).score("tone", tone, span="search")
    assert days(wb.plot.score("tone")) == {"kind": {5: 1}, "rude": {1: 1}}
    assert "They have: good, tone" in wb.plot.score("god").layout.annotations[0].text


def test_unknown_times_are_left_out_and_names_stay_text(wb):
    add(wb, "<b>$x$</b>", 9, "cy", "priced", told={UNDATED: True, UNTIMED: True})
    assert "1 call of unknown time" in wb.plot.tokens().layout.title.subtitle.text
    assert rows(wb.plot.latency("name"))["&lt;b&gt;&#36;x&#36;&lt;/b&gt; · 1 run"] is None
    assert "do not tell when" in wb.plot.cost(user="cy").layout.annotations[0].text
    assert wb.plot.cost(user="nobody").layout.annotations[0].text == "No run matches."


@pytest.mark.parametrize("wrong", [{"by": "prompt"}, {"every": "year"}, {"limit": 0}, {"usr": 1}])
def test_a_wrong_argument_is_named(wb, wrong):
    with pytest.raises((TypeError, ValueError), match=next(iter(wrong))):
        wb.plot.cost(**wrong)
