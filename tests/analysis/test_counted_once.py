import json

import pytest

from tests.support.needs import shared
from workbench import Workbench
from workbench.analysis.conventions.meaning import read_exchange, read_facts
from workbench.calls.messages import TextPart, ToolCallPart
from workbench.calls.usage import Usage


@pytest.fixture
def wb():
    with Workbench() as wb:
        yield wb


def used(sent, **more):
    return {"gen_ai.usage.input_tokens": sent, "gen_ai.request.model": "gpt-4o", **more}


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        (
            {"input": 1000, "input_cache_read": 9000, "output": 100, "output_reasoning": 4900},
            (10_000, 5000),
        ),
        (
            {"input": 1000, "cache_read_input_tokens": 9000, "output": 100, "total": 10_100},
            (10_000, 100),
        ),
        ({"input": 1000, "input_cached_tokens": 900, "output": 100, "total": 1100}, (1000, 100)),
    ],
)
def test_langfuses_kinds_of_tokens_add_up(counts, expected):
    usage = read_facts({"langfuse.observation.usage_details": json.dumps(counts)}).usage
    assert (usage.input_tokens, usage.output_tokens) == expected


def test_a_real_export_with_cached_tokens(wb):
    summary = wb.load(shared("data", "transcripts", "langfuse-cached-tokens.jsonl")).summary()
    assert (summary.input_tokens, summary.output_tokens) == (14_940, 8646)


def test_cache_writes_under_their_newest_name():
    facts = read_facts(used(100, **{"gen_ai.usage.cache_write.input_tokens": 60}))
    assert facts.usage == Usage(100, cache_write_tokens=60)


def test_the_vercel_ai_sdk(wb):
    run = wb.load(shared("data", "transcripts", "vercel-ai-sdk.json"))
    assert (run.summary().input_tokens, run.summary().output_tokens) == (152, 297)
    assert "Logic dances through the night" in str(list(run.spans(kind="llm").output))
    call = {
        "ai.operationId": "ai.streamText.doStream",
        "ai.usage.inputTokens": 100,
        "ai.usage.cachedInputTokens": 80,
        "ai.prompt.messages": '[{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]',
        "ai.response.toolCalls": '[{"toolCallId": "1", "toolName": "look", "input": "{}"}]',
    }
    told = read_exchange("llm", call, [], lambda value: value)
    assert (read_facts(call).kind, read_facts(call).usage) == ("llm", Usage(100, 0, 80))
    assert told.input_messages[0].parts == [TextPart("Hi")]
    assert told.output_messages[0].parts == [ToolCallPart("look", {}, "1")]
    tool = {
        "ai.operationId": "ai.toolCall",
        "ai.toolCall.args": '{"a": 1}',
        "ai.toolCall.result": '"b"',
    }
    told = read_exchange(read_facts(tool).kind, tool, [], lambda value: value)
    assert (told.input, told.output) == ({"a": 1}, "b")


@pytest.mark.parametrize(
    ("kind", "scope"),
    [("agent", "agent_framework"), ("llm", "openinference.instrumentation.llama_index")],
)
def test_a_span_that_repeats_the_calls_beside_it_does_not_count(wb, kind, scope):
    tracer = wb.tracer
    with wb.span("request") as request:
        for sizes in ((10, 20), ()):
            outer = tracer.start_span("outer", parent=request)
            for size in sizes:
                with wb.span("chat", kind="llm", attributes=used(size)):
                    pass
            told = {"workbench.kind": kind, "otel.scope.name": scope}
            tracer.end_span(outer, attributes=used(sum(sizes) or 5, **told))
    assert wb.run.summary().input_tokens == wb.run.spans().input_tokens.sum() == 35


def test_a_tools_fee_is_in_the_total_once(wb):
    with wb.span("agent", kind="agent", attributes={"gen_ai.usage.cost": 3}):
        with wb.span("search", kind="tool", attributes={"gen_ai.usage.cost": 0.5}):
            pass
        with wb.span("chat", kind="llm", attributes=used(10**6)):
            pass
    assert wb.run.summary().cost_usd == wb.run.spans().cost_usd.sum() == 3
    assert list(wb.run.spans().cost_usd.fillna(0)) == [0, 0.5, 2.5]
