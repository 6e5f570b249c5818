"""A project's tests are recorded once, then run again in several ways. Each is a real pytest."""

import shlex
import shutil

import nbformat
import pytest

from tests.support.kernel import Kernel
from tests.support.model_server import ModelServer
from tests.support.needs import ROOT
from workbench import Workbench

pytest_plugins = ["pytester"]

TESTS = """
import asyncio, os
import pytest
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from workbench import MemoryEntry

CHANGED = "CHANGED" in os.environ

def ask(question):
    provider = OpenAIProvider(os.environ["MODEL_URL"], "key")
    agent = Agent(OpenAIChatModel("gpt-4o", provider=provider))
    @agent.tool_plain
    def look_up(topic: str):
        return topic.upper()
    return agent.run(question)

@pytest.fixture
def greeted():
    yield asyncio.run(ask("hello")).output
    asyncio.run(ask("goodbye"))

@pytest.mark.workbench_replay
def test_sync(greeted):
    assert greeted.endswith("to HELLO")

async def test_async(wb, workbench_run):
    await wb.memory.store(MemoryEntry(content="owls"))
    [entry] = await wb.memory.recall("owls")
    assert (await ask(entry.content)).output.endswith("to OWLS")
    assert workbench_run.summary().input_tokens == 2000

@pytest.mark.workbench_replay
class TestTopics:
    @pytest.mark.parametrize("topic", ["owls", "Owls", "../a b"])
    async def test_one(self, topic):
        assert (await ask(topic)).output.endswith(topic.upper())

@pytest.mark.workbench_replay("kept/prompt.wbrun")
async def test_prompt():
    try:
        await ask("about bats" if CHANGED else "about owls")
    except Exception:
        pass
    assert not CHANGED

@pytest.mark.parametrize("lenient", [
    pytest.param(0, marks=pytest.mark.workbench_replay),
    pytest.param(1, marks=pytest.mark.workbench_replay(allow_unused=True)),
])
def test_fewer(wb, lenient):
    for number in range(1 if CHANGED else 2):
        wb.effect("double")(lambda number: 2 * number)(number)
"""


@pytest.fixture
def server(monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("MODEL_URL", f"{server.url}/v1")
        monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")
        yield server


@pytest.fixture
def run(pytester, monkeypatch):
    """Without the other installed plugins, which take long to load."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makeini("[pytest]\nasyncio_mode = auto\naddopts = -p workbench -p asyncio")
    return pytester.runpytest_subprocess


def recordings(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*.wbrun")}


def test_a_project_records_replays_and_records_again(pytester, run, server, monkeypatch):
    pytester.makepyfile(test_agent=TESTS)
    run("--workbench-record").assert_outcomes(passed=8)
    saved = recordings(pytester.path)
    assert len({name.lower() for name in saved}) == 8
    assert {
        "kept/prompt.wbrun",
        "recordings/test_agent/test_sync.wbrun",
        "recordings/test_agent/TestTopics.test_one[owls].wbrun",
    } < saved.keys()
    assert sum(name.startswith("recordings/test_agent/") for name in saved) == 7

    server.requests.clear()
    monkeypatch.setenv("CHANGED", "1")
    changed = run()
    changed.assert_outcomes(passed=6, failed=2, warnings=1)
    changed.stdout.fnmatch_lines(
        [
            "The test no longer matches kept/prompt.wbrun.",
            '*recorded: "about owls"',
            '*now:      "about bats"',
            "  pytest test_agent.py::test_prompt --workbench-record",
            "It never made 1 of the recorded calls:",
            "  double {'number': 1}",
            "*ReplayWarning: It never made 1 of the recorded calls:",
        ]
    )
    assert server.requests == []

    again = run("--workbench-record", "-k", "test_prompt or test_fewer")
    again.assert_outcomes(passed=2, failed=1)
    assert len(server.requests) == 2
    rewritten = {name for name, data in recordings(pytester.path).items() if saved[name] != data}
    assert rewritten == {f"recordings/test_agent/test_fewer[{case}].wbrun" for case in (0, 1)}


def test_without_a_sound_recording_a_test_fails_before_it_runs(pytester, run):
    pytester.makepyfile(
        test_a="""
        import pytest

        @pytest.mark.workbench_replay
        @pytest.mark.parametrize("case", ["a b"])
        def test_missing(case):
            open("ran", "w").close()

        @pytest.mark.workbench_replay("cut.wbrun")
        def test_damaged():
            open("ran", "w").close()

        @pytest.mark.workbench_replay(unknown=1)
        def test_misspelt():
            open("ran", "w").close()
        """
    )
    wb = Workbench()
    wb.emit("x")
    cut = wb.run.export(pytester.path / "cut.wbrun")
    cut.write_bytes(damaged := cut.read_bytes()[:-40])

    result = run()
    result.assert_outcomes(errors=3)
    result.stdout.fnmatch_lines(
        ["There is no recording at recordings/test_a/*", "Cannot import *", "*argument 'unknown'"]
    )
    assert not (pytester.path / "ran").exists()

    command = next(line for line in result.outlines if line.startswith("  pytest "))
    assert shlex.split(command)[1:] == ["test_a.py::test_missing[a b]", "--workbench-record"]
    result = run("--workbench-record-missing")
    result.assert_outcomes(passed=1, errors=2)
    result.stdout.fnmatch_lines(["Workbench recorded recordings/test_a/test_missing*"])
    assert cut.read_bytes() == damaged


def test_other_projects_load_next_to_nothing(pytester, run):
    pytester.makepyfile(
        """
        import sys

        def test_modules():
            loaded = {name for name in sys.modules if name.startswith(("workbench", "opentel"))}
            assert loaded == {"workbench", "workbench.testing", "workbench.testing.plugin"}
        """
    )
    run().assert_outcomes(passed=1)


def test_the_tutorials_test_passes_and_catches_its_bug(pytester, run):
    tutorial = nbformat.read(ROOT / "notebooks" / "06-fix-a-bug-in-a-fork.ipynb", 4)
    shutil.copy(ROOT / "notebooks" / "refund_desk.py", pytester.path)
    with Kernel(pytester.path) as kernel:
        kernel.run_all(*(cell.source for cell in tutorial.cells if cell.cell_type == "code"))
    fixed = (pytester.path / "test_refund.py").read_text()
    pytester.makepyfile(test_unfixed=fixed.replace(", filters=trusted", ""))
    result = run()
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(['*recorded: *"handbook"*', "FAILED test_unfixed.py*"])


def test_only_new_calls_are_paid_for_and_ignored_text_needs_none(pytester, run, server):
    source = """
        import datetime, os
        import openai, pytest

        @pytest.mark.workbench_replay(ignore="dates")
        def test_topics():
            client = openai.OpenAI(base_url=os.environ["MODEL_URL"], api_key="made-up")
            for topic in {}:
                content = f"{{topic}}, at {{datetime.datetime.now()}}"
                messages = [{{"role": "user", "content": content}}]
                client.chat.completions.create(model="gpt-4o", messages=messages)
    """
    pytester.makepyfile(test_agent=source.format(["owls", "bats", "cats"]))
    run("--workbench-record").assert_outcomes(passed=1)
    server.requests.clear()

    pytester.makepyfile(test_agent=source.format(["owls", "foxes", "cats"]))
    run("--workbench-record-missing").assert_outcomes(passed=1)
    saved = recordings(pytester.path)
    run("--workbench-record-missing").assert_outcomes(passed=1)
    assert recordings(pytester.path) == saved
    assert [body["messages"][0]["content"][:5] for body in server.requests] == ["foxes"]
