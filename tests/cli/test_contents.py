"""`workbench show --transcript`, `--span` and `--findings`, and `workbench diff`."""

import re

import pytest

from tests.cli.stores import HOSTILE, as_json, printed, workbench
from tests.cli.terminal import screen_lines
from tests.support.long_chat import ask, use
from workbench import Workbench


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Workbench(store=(folder := tmp_path_factory.mktemp("store"))) as wb:
        for city in ("Oslo", "Bergen"):
            with wb.record("weather"), wb.span("agent", kind="agent"):
                history = [{"role": "user", "content": f"{'Well, ' * 300}how is {city}?"}]
                use(history, "lookup", {"city": city}, lambda city=city: {"Oslo": "rain"}[city])
                ask(history, {"role": "assistant", "content": HOSTILE})
    return folder


def test_the_transcript_is_whole_and_a_terminal_obeys_none_of_it(store):
    lines = screen_lines(store, "show", "--transcript", width=80)
    assert all(line.isprintable() for line in lines)
    assert [re.sub(r" \(span .*| · .*", "", line) for line in lines[3:] if line] == [
        *("Turn 1", "user:", f"  {'Well, ' * 300}how is Bergen?"),
        *("assistant:", "  [calls lookup] city: Bergen"),
        *("tool lookup", "  Error: 'Bergen'", "  [error] KeyError: 'Bergen'"),
        *("Turn 2", "assistant:", "  [red]x[/red] :smile: �]0;title��[2J�1m��", "  end"),
    ]
    messages = as_json(store, "show", "--transcript")["messages"]
    assert [each["role"] for each in messages] == ["user", "assistant", "tool", "assistant"]
    assert messages[-1]["text"] == HOSTILE


def test_a_finding_leads_to_its_span(store):
    span_id = as_json(store, "show", "--findings")["findings"][0]["span_id"]
    text = printed(store, "show", "weather", "--span", span_id[:8])
    assert "Error:\n  KeyError: 'Bergen'\nTraceback:" in text
    assert "Input:\n  city: Bergen\n" in text
    span = as_json(store, "show", "--span", "lookup")["span"]
    assert (span["span_id"], span["turn"], span["input"]) == (span_id, 1, {"city": "Bergen"})


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [(["--span", "nope"], 1, "No span of the run"), (["--transcript", "-f"], 2, "only one of")],
)
def test_a_wrong_option_is_named(store, options, status, cause):
    done = workbench(store, "show", *options)
    assert (done.returncode, cause in done.stderr) == (status, True)


def test_a_diff_shows_a_long_line_where_it_differs(store):
    text = printed(store, "diff", "weather")
    assert re.search(r"- …[Well, ]{,60}how is Oslo\?\n +\+ …[Well, ]{,60}how is Bergen\?", text)
    assert "    - ok\n    + error · KeyError: 'Bergen'" in text
    diff = as_json(store, "diff", "weather")
    assert not diff["same"]
    assert diff["steps"][diff["first_divergence"]]["changes"] == ["input", "output"]
    assert as_json(store, "diff", diff["b"]["id"], "weather")["same"]
