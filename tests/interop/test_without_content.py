"""In a process of its own, since that can set its global provider only once."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
from pydantic_ai import Agent
from workbench import Workbench

provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
trace.set_tracer_provider(provider)
if sys.argv[1] == "True":
    Agent.instrument_all()
wb = Workbench()
wb.instrument()
agent = Agent("test", instructions="confidential orders")

@agent.tool_plain
def look_up(topic: str):
    return "confidential result"

agent.run_sync("confidential question")
for text in ("orders", "result", "question"):
    assert len(wb.spans(text=f"confidential {text}")), text
"""


@pytest.mark.parametrize("asked_for", [False, True])
def test_an_exporter_gets_pydantic_ais_content_only_if_the_user_asked_for_it(asked_for):
    command = [sys.executable, "-c", PROGRAM, str(asked_for)]
    exported = subprocess.check_output(command, text=True, timeout=200)
    assert exported.count('"span_id"') == 4
    assert "gen_ai.usage.input_tokens" in exported
    assert ("confidential" in exported) is asked_for
