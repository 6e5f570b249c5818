"""Scripts that know nothing of Workbench, each in a process of its own."""

import os
import shlex
import subprocess
import sys

import pytest

from tests.support.model_server import ModelServer
from workbench import Workbench
from workbench.views.projections import answers
from workbench.views.protocol.requests import StoreRequest

AGENT = """
import atexit, sys, threading, time
from openai import OpenAI
from pydantic_ai import Agent
from neighbour import MODEL

GOODBYE = {"role": "user", "content": "Goodbye"}
agent = Agent(MODEL)

@agent.tool_plain
def look_up(topic: str):
    with open("sent.txt", "a") as file:
        file.write("sent")
    return topic.upper()

def late():
    time.sleep(0.2)
    OpenAI().chat.completions.create(model="gpt-4o", messages=[GOODBYE])

if __name__ == "__main__":
    try:
        print(agent.run_sync(sys.argv[2]).output)
    except Exception:
        print("Swallowed")
    else:
        threading.Thread(target=late).start()
        atexit.register(late)
"""


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def run(tmp_path, server):
    def run(source, *arguments):
        (tmp_path / "code").mkdir(exist_ok=True)
        (tmp_path / "code/neighbour.py").write_text("MODEL = 'openai-chat:gpt-4o'")
        (tmp_path / "code/bot.py").write_text(source)
        command = [sys.executable, "-m", "workbench", "run", "code/bot.py", *arguments]
        environment = {**os.environ, **server.environment, "WORKBENCH_STORE": "store"}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=200
        )

    return run


def test_a_script_is_recorded_and_then_replayed_with_no_request_or_tool(run, server, tmp_path):
    first = run(AGENT, "--", "--topic", "owls")
    assert (first.returncode, first.stdout.endswith("to OWLS\n")) == (0, True), first.stderr
    assert "Recorded bot.py (" in first.stderr

    again = run(AGENT, "--replay", "bot.py", "--", "--topic", "owls")
    assert (again.returncode, again.stdout) == (0, first.stdout)
    assert again.stderr.endswith("): 5 served.\n")

    changed = run(AGENT, "--replay", "bot.py", "--", "--topic", "bats")
    assert (changed.returncode, changed.stdout) == (1, "Swallowed\n")
    assert 'now:      "bats"' in changed.stderr
    assert (len(server.requests), (tmp_path / "sent.txt").read_text()) == (4, "sent")

    wb = Workbench(store=tmp_path / "store")
    assert wb.get_run("bot.py").summary().input_tokens == 4000
    wb.close()


def test_the_scripts_status_and_traceback_are_its_own(run, tmp_path):
    assert run("raise SystemExit(7)").returncode == 7
    failed = run("open('absent.txt')")
    assert failed.returncode == 1
    assert failed.stderr.splitlines()[1].endswith('bot.py", line 1, in <module>')
    assert "FileNotFoundError" in failed.stderr
    with Workbench(store=tmp_path / "store") as wb:
        assert list(wb.get_run("bot.py").spans().status) == ["error"]


def test_a_script_keeps_its_file_its_module_and_its_exporter(run, tmp_path):
    source = """
import atexit, os, pickle
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export

class Note: pass

provider = TracerProvider()
exporter = export.ConsoleSpanExporter(formatter=lambda span: span.name)
provider.add_span_processor(export.SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)
os.chdir("code")
with trace.get_tracer("own").start_as_current_span("work"), open(__file__):
    atexit.register(pickle.dumps, Note())
"""
    done = run(source)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (0, "work", 1)
    with Workbench(store=tmp_path / "store") as wb:
        assert list(wb.get_run("bot.py").spans().name) == ["work"]


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["--repaly", "x"], "No such option"),
        (["--retry-errors"], "need --replay"),
        (["--replay", "absent"], "No run has the name or id 'absent'"),
        (["--max-cost-usd", "-1"], "max_cost_usd"),
    ],
)
def test_nothing_runs_after_a_mistake_in_the_command(run, arguments, told):
    refused = run("print('ran')", *arguments)
    assert (refused.returncode > 0, refused.stdout) == (True, "")
    assert told in " ".join(refused.stderr.replace("│", " ").split())


def test_a_scripts_own_recording_does_not_escape_the_replay(run):
    source = "import workbench\nwith workbench.Workbench().record('own'):\n    print('live')"
    assert run(source).stdout == "live\n"
    refused = run(source, "--replay", "bot.py")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "Another workbench is replaying" in refused.stderr


def test_a_script_that_records_itself_in_the_store_is_forked_and_paused(run, tmp_path):
    source = """
import sys, threading, time, workbench
wb = workbench.Workbench(store="store")
def person():
    while not wb.pauses():
        time.sleep(0.01)
    wb.pauses()[0].resume(arguments={"amount": 7})
threading.Thread(target=person, daemon=True).start()
with wb.record("bot"):
    price = wb.effect("look")(lambda item: print("looked"))(sys.argv[1])
    wb.effect("pay")(lambda amount: print("paid", amount))(price)
    wb.workspace.write("receipt.txt", "Paid")
"""
    with Workbench(store=tmp_path / "store") as wb, wb.record("bot") as first:
        wb.effect("pay")(lambda amount: None)(wb.effect("look")(lambda item: 5)("tea"))
        fork = "--replay", first.id, "--fork-at", wb.effects(first).span_id[1], "--pause"
        (store,) = shlex.split(
            answers.entries[StoreRequest](wb.journal, first.id, StoreRequest()).data
        )
    forked = run(source, *fork, "--store", store, "--", "tea")
    assert (forked.returncode, forked.stdout) == (0, "paid 7\n"), forked.stderr
    with Workbench(store=tmp_path / "store") as wb:
        assert not wb.workspace.list()
