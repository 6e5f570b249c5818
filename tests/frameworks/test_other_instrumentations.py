"""Stand-ins that make spans as the instrumentations of OpenInference and OpenLLMetry do."""

import openai
from langchain_openai import ChatOpenAI
from opentelemetry import trace

from tests.frameworks.programs import ASKED, GPT, outline, spans_of
from workbench.integrations import langchain

MODEL_CALL = {"openinference.span.kind": "LLM"}


def test_an_sdks_instrumentation_keeps_its_span_which_replays(wb, server):
    def ask():
        tracer = trace.get_tracer("openinference.instrumentation.openai")
        with tracer.start_as_current_span("ChatCompletion", attributes=MODEL_CALL):
            return openai.OpenAI().chat.completions.create(model=GPT, messages=ASKED)

    with wb.record("live") as run:
        answer = ask()
    server.stop()
    with wb.replay(run) as again:
        assert ask() == answer
    assert [(span.name, span.served) for span in spans_of(again)] == [("ChatCompletion", True)]
    assert again.summary().input_tokens == 1000


def test_a_frameworks_instrumentation_is_exported_but_not_recorded(wb, exporter):
    tracer = trace.get_tracer("opentelemetry.instrumentation.langchain")
    with wb.span("outer"), tracer.start_as_current_span("ChatOpenAI.chat", attributes=MODEL_CALL):
        ChatOpenAI(model=GPT).invoke("Oslo")
        trace.get_tracer("own").start_span("own").end()
    assert outline(spans_of(wb.run)[0]) == {"outer": [f"chat {GPT}", "own"]}
    assert "ChatOpenAI.chat" in [span.name for span in exporter.get_finished_spans()]


def test_a_framework_that_cannot_be_traced_is_named(wb, monkeypatch, caplog):
    with monkeypatch.context() as older:
        older.delattr("langchain_core.runnables.config._set_config_context")
        instrumentation = wb.instrument()
    name = langchain.LangChain.name
    assert f"missing: {name} (AttributeError" in repr(instrumentation)
    assert f"{name} failed: AttributeError" in " ".join(str(instrumentation).split())
    assert wb.instrument().frameworks[name] == "on"
    caplog.clear()
