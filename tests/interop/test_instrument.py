"""A process can set its global provider only once, so each test here runs in a new one."""

import asyncio
import functools
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import workbench
from tests.support.environment import isolated_environment
from tests.support.needs import ROOT
from workbench.analysis.state import RunState
from workbench.calls.messages import Message, TextPart, ToolCallPart


def in_new_process(scenario):
    def test(tmp_path):
        code = f"import tests.interop.test_instrument as m; m.{scenario.__name__}.scenario()"
        environment = isolated_environment(tmp_path)
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=ROOT, env=environment, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stderr

    test.scenario = scenario
    return test


def spans(wb):
    return list(RunState.read(wb.journal, wb.run.id).spans)


def outline(span):
    return {span.name: [outline(child) for child in span.children]} if span.children else span.name


def exporting_provider():
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, exporter


def weather_agent(during_call=lambda: None, during_tool=lambda: None):
    from pydantic_ai import Agent, ModelResponse, RequestUsage
    from pydantic_ai import TextPart as Text
    from pydantic_ai import ToolCallPart as Call
    from pydantic_ai.models.function import FunctionModel

    def answer(messages, info):
        during_call()
        if len(messages) == 1:
            usage = RequestUsage(input_tokens=100, output_tokens=7)
            return ModelResponse([Call("weather", {"city": "Oslo"}, "c1")], usage=usage)
        return ModelResponse([Text("Wet.")], usage=RequestUsage(input_tokens=50, output_tokens=3))

    agent = Agent(FunctionModel(answer, model_name="toy"), name="guide", instructions="Be brief.")

    @agent.tool_plain
    def weather(city: str) -> str:
        during_tool()
        return "rain"

    return agent


@in_new_process
def test_an_agent_gives_one_tree_under_and_over_our_spans():
    wb = workbench.Workbench()
    first = wb.instrument()
    assert wb.instrument() is first
    assert repr(first).startswith(
        "<Instrumentation: recording OpenTelemetry, models over HTTP; other"
    )
    assert first.frameworks["Pydantic AI"] == first.frameworks["httpx"] == "on once imported"
    assert not {"pydantic_ai", "agents", "langchain_core", "openai", "anthropic"} & set(sys.modules)

    def look_up():
        with wb.span("look up"):
            pass

    with wb.span("outer"):
        weather_agent(during_tool=look_up).run_sync("Rain?")

    outer, agent, call, tool, _, _ = spans(wb)
    steps = ["chat toy", {"execute_tool weather": ["look up"]}, "chat toy"]
    assert outline(outer) == {"outer": [{"invoke_agent guide": steps}]}
    assert [agent.kind, call.kind, tool.kind, agent.agent] == ["agent", "llm", "tool", "guide"]
    summary = wb.run.summary()
    assert (summary.traces, summary.input_tokens, summary.output_tokens) == (1, 150, 10)
    of_agent, of_call, of_tool = (each.exchange(wb.journal.resolve) for each in (agent, call, tool))
    assert (of_agent.input, of_agent.output) == ("Rain?", "Wet.")
    assert (of_tool.input, of_tool.output) == ({"city": "Oslo"}, "rain")
    assert of_call.input_messages == [
        Message("system", [TextPart("Be brief.")]),
        Message("user", [TextPart("Rain?")]),
    ]
    assert of_call.output_messages[0].parts == [ToolCallPart("weather", {"city": "Oslo"}, "c1")]


@in_new_process
def test_a_running_or_failed_call_shows_its_model_and_prompt():
    wb = workbench.Workbench()
    seen = []

    def look_and_fail():
        seen.extend(spans(wb))
        raise TimeoutError("no answer")

    agent = weather_agent(during_call=look_and_fail)
    wb.instrument()
    with pytest.raises(TimeoutError):
        agent.run_sync("Rain?")
    assert [span.status() for span in seen] == ["running", "running"]
    assert [span.error.type for span in spans(wb)] == ["TimeoutError", "TimeoutError"]
    for call in (seen[1], spans(wb)[1]):
        assert call.facts.model == "toy"
        assert call.exchange(wb.journal.resolve).input_messages[-1].parts == [TextPart("Rain?")]


@in_new_process
def test_a_streamed_run_counts_its_tokens_once():
    from pydantic_ai import Agent
    from pydantic_ai.models.test import TestModel

    wb = workbench.Workbench()
    wb.instrument()

    async def stream():
        async with Agent(TestModel(custom_output_text="a b c")).run_stream("Go") as result:
            assert [span.status() for span in spans(wb)] == ["running", "running"]
            await result.get_output()
        return result.usage

    usage = asyncio.run(stream())
    summary = wb.run.summary()
    assert (summary.spans, summary.roots, summary.errors) == (2, 1, 0)
    assert (summary.input_tokens, summary.output_tokens) == (
        usage.input_tokens,
        usage.output_tokens,
    )
    assert usage.output_tokens > 0
    assert spans(wb)[1].exchange(wb.journal.resolve).output_messages[0].parts == [TextPart("a b c")]


@in_new_process
def test_the_users_exporter_still_receives_also_after_undo():
    provider, exporter = exporting_provider()
    trace.set_tracer_provider(provider)
    wb = workbench.Workbench()
    instrumentation = wb.instrument()
    weather_agent().run_sync("Rain?")
    assert trace.get_tracer_provider() is provider
    assert len(exporter.get_finished_spans()) == len(spans(wb)) == 4

    instrumentation.undo()
    weather_agent().run_sync("Rain?")
    trace.get_tracer("own").start_span("own").end()
    assert (len(exporter.get_finished_spans()), len(spans(wb))) == (5, 4)

    wb.instrument()
    instrumentation.undo()
    assert repr(instrumentation) == "<Instrumentation: off>"
    weather_agent().run_sync("Rain?")
    assert len(spans(wb)) == 8


@in_new_process
def test_the_users_settings_stand():
    from pydantic_ai import Agent, InstrumentationSettings

    provider, exporter = exporting_provider()
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider, include_content=False))
    wb = workbench.Workbench()
    instrumentation = wb.instrument()
    weather_agent().run_sync("A private question")
    assert len(exporter.get_finished_spans()) == len(spans(wb)) == 4
    assert "private" not in repr(list(wb.journal.read(wb.run.id)))
    instrumentation.undo()
    weather_agent().run_sync("Rain?")
    assert (len(exporter.get_finished_spans()), len(spans(wb))) == (8, 4)


@in_new_process
def test_a_span_goes_to_the_workbench_whose_block_it_is_in():
    one, two = workbench.Workbench(), workbench.Workbench()
    one.instrument()
    two.instrument()
    tracer = trace.get_tracer("own")
    tracer.start_span("shared").end()
    with one.span("mine"):
        weather_agent().run_sync("Rain?")
    with two.record("named") as named:
        tracer.start_span("recorded").end()
    assert [span.name for span in spans(one) if not span.parent] == ["shared", "mine"]
    assert len(spans(one)) == 6
    assert [span.name for span in spans(two)] == ["shared"]
    assert list(named.spans().name) == ["recorded"]


@in_new_process
def test_threads_keep_their_parent():
    wb = workbench.Workbench()
    wb.instrument()
    tracer = trace.get_tracer("own")
    work = functools.partial(tracer.start_span, "work")
    with ThreadPoolExecutor(1) as pool, tracer.start_as_current_span("root"):
        pool.submit(work).result()
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    assert outline(spans(wb)[0]) == {"root": ["work", "work"]}


@in_new_process
def test_a_provider_without_processors_is_refused():
    trace.set_tracer_provider(trace.NoOpTracerProvider())
    with pytest.raises(workbench.WorkbenchError, match="NoOpTracerProvider"):
        workbench.Workbench().instrument()


@in_new_process
def test_tracing_and_pricing_use_no_network():
    attempts = []

    def refuse_network(event, args):
        if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
            attempts.append(args)
            raise OSError("This test allows no network")

    sys.addaudithook(refuse_network)
    wb = workbench.Workbench()
    wb.instrument()
    weather_agent().run_sync("Rain?")
    usage = {"gen_ai.request.model": "gpt-4o-mini", "gen_ai.usage.input_tokens": 1000}
    with wb.span("priced", attributes=usage):
        pass
    assert wb.run.summary().cost_usd == 0.00015
    assert attempts == []
