import json
import subprocess

import pexpect
import pytest

from tests.cli.stores import (
    CALL,
    COMMAND,
    WAITING_AGENT,
    add_run,
    as_json,
    printed,
    span,
    workbench,
)
from tests.cli.terminal import terminal
from tests.support.processes import running_python
from workbench.journal.records import Failure


@pytest.fixture
def agent(tmp_path):
    with running_python(WAITING_AGENT, tmp_path) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def following(store, *options):
    command = [*COMMAND, "show", "live", "--follow", "--store", store, *options]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_the_tree_tells_status_usage_and_errors_in_words(tmp_path):
    records = [
        *span(1, "root", kind="agent"),
        *span(3, "chat", parent=1, kind="llm", attributes=CALL),
        *span(2, "search", parent=1, kind="tool", error=Failure("TimeoutError", "no answer")),
        span(4, "lost", parent=9)[0],
    ]
    add_run(tmp_path, "research", records, run_id="abcdef0123456789", at=records[1].time)
    assert [" ".join(line.split()) for line in printed(tmp_path, "show", "abcd").splitlines()][
        1:
    ] == [
        "✓ root agent ok 2.0 s",
        "├ ✗ search tool error 2.0 s",
        "│ TimeoutError: no answer",
        "└ ✓ chat (gpt-4o-mini) llm ok 2.0 s 1,200 → 80 tok $0.00023",
        "■ lost (parent missing) step interrupted at least 2.0 s",
        "4 spans · 1 error · at least 2.0 s · 1,200 → 80 tok · $0.00023",
    ]
    spans = as_json(tmp_path, "show", "research")["spans"]
    assert [(s["depth"], s["input_tokens"]) for s in spans] == [
        (0, None),
        (1, None),
        (1, 1200),
        (0, None),
    ]


def test_an_unknown_run_is_an_error_that_names_the_known_ones(tmp_path):
    add_run(tmp_path, "research")
    done = workbench(tmp_path, "show", "reserch")
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert "'research'" in line


def test_a_deep_tree_is_shown_whole_in_short_lines(tmp_path):
    add_run(
        tmp_path, "deep", [r for n in range(1, 6001) for r in span(n, "s", parent=n - 1 or None)]
    )
    lines = printed(tmp_path, "show").splitlines()
    assert len(lines) == 6002
    assert "[5999] ✓ s" in lines[-2]
    assert max(map(len, lines)) < 80


def test_following_into_a_pipe_prints_lines_at_once_and_ends_with_the_run(tmp_path, agent):
    with following(tmp_path) as follower:
        try:
            assert "running" in follower.stdout.readline()
            assert follower.stdout.readline().split()[1:] == ["started", "waiting"]
        finally:
            (tmp_path / "go").touch()
        *steps, last = follower.stdout.read().splitlines()
    assert [line.split()[1:3] for line in steps] == [
        ["started", "later"],
        ["ok", "later"],
        ["ok", "waiting"],
    ]
    assert last.startswith("Run finished: 2 spans")
    assert follower.returncode == 0


def test_following_ends_when_the_agent_is_killed(tmp_path, agent):
    with following(tmp_path, "--json") as follower:
        first = follower.stdout.readline()
        agent.kill()
        lines = [json.loads(line) for line in (first, *follower.stdout)]
    assert [(line["event"], line.get("status")) for line in lines] == [
        ("span.start", None),
        ("span.end", "interrupted"),
        ("run.end", "interrupted"),
    ]


def test_following_on_a_terminal_is_live_and_leaves_the_whole_tree(tmp_path, agent):
    with terminal(tmp_path, "show", "-f") as screen:
        screen.expect("waiting.*running")
        (tmp_path / "go").touch()
        screen.expect("finished.*waiting.*later.*2 spans")
        screen.expect(pexpect.EOF)
    assert screen.exitstatus == 0


def test_control_c_stops_following_without_a_traceback(tmp_path, agent):
    with terminal(tmp_path, "show", "-f") as screen:
        screen.expect("waiting")
        screen.sendintr()
        assert "Traceback" not in screen.read()
    assert screen.exitstatus == 130
