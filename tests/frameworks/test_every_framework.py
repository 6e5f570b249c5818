import time

import pytest

from tests.frameworks.programs import OWN_LOOPS, PROGRAMS, answer_of, spans_of, weather_tool
from tests.support.model_server import INPUT_TOKENS, OUTPUT_TOKENS
from workbench import ReplayMiss, Workbench
from workbench.calls.messages import TextPart
from workbench.interop.bridged_span import BridgedSpan


@pytest.fixture(params=PROGRAMS)
def name(request):
    return request.param


def totals(run):
    summary = run.summary()
    return summary.roots, summary.errors, summary.input_tokens, summary.output_tokens


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
async def test_an_agent_gives_one_tree_and_replays(wb, server, exporter, name, stream):
    executed = []

    def look_up():
        with wb.span("look up"):
            executed.append(True)

    async def program():
        weather = weather_tool(look_up)
        if name not in OWN_LOOPS:
            return await PROGRAMS[name](weather, stream)
        with wb.span("loop"):
            return await PROGRAMS[name](wb.effect("weather", kind="tool")(weather), stream)

    def check(run):
        assert totals(run) == (1, 0, 2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS)
        assert {span.status() for span in spans_of(run)} == {"ok"}
        (first, last), (tool,) = spans_of(run, "llm"), spans_of(run, "tool")
        assert first.exchange(run.reader.resolve).input_messages[-1].parts == [TextPart("Oslo")]
        assert answer_of(run, last) == "Answer 2 to rain"
        assert [child.name for child in tool.children] == ["look up"]
        exchange = tool.exchange(run.reader.resolve)
        assert (exchange.input, exchange.output) == ({"city": "Oslo"}, "rain")
        said = run.transcript().query("role != 'system'")
        assert said.text.tolist() == ["Oslo", "", "rain", "Answer 2 to rain"]
        assert said.span_id.tolist() == [first.id, first.id, tool.id, last.id]
        assert len(spans_of(run, "agent")) >= (name not in OWN_LOOPS)

    assert await program() == "Answer 2 to rain"
    check(wb.run)
    assert wb.effects(wb.run).shape[0] == (name in OWN_LOOPS)
    exported = [span.attributes for span in exporter.get_finished_spans()]
    assert any(each.get("gen_ai.usage.input_tokens") == INPUT_TOKENS for each in exported)
    assert name.startswith("pydantic") or "Oslo" not in repr([dict(each) for each in exported])

    server.requests.clear()
    with wb.record("live") as run:
        await program()
    check(run)
    server.stop()
    executed.clear()
    with wb.replay(run) as again:
        assert await program() == "Answer 2 to rain"
    check(again)
    assert again.report().matched
    assert (executed, len(wb.effects(again))) == ([], 3)
    assert run.summary().cost_usd > again.summary().cost_usd == 0


async def test_a_running_call_shows_its_prompt_and_its_text_so_far(wb, server, name):
    seen = []

    def look():
        deadline = time.monotonic() + 20
        while len(server.requests) == 2 and time.monotonic() < deadline:
            call = spans_of(wb.run, "llm")[-1]
            if text := answer_of(wb.run, call):
                asked = call.exchange(wb.run.reader.resolve).input_messages
                return seen.append((call.status(), asked[-1].parts[0].result, text[:7]))
            time.sleep(0.01)

    server.before_last_event = look
    await PROGRAMS[name](weather_tool(), True)
    assert seen == [("running", "rain", "Answer ")]


@pytest.mark.filterwarnings("ignore::workbench.ReplayWarning")
async def test_a_key_that_is_split_over_chunks_is_stored_nowhere(wb, server, name, monkeypatch):
    monkeypatch.setattr("workbench.interop.streamed_text.INTERVAL_SECONDS", 0)
    server.pieces = ["Use sk-", "FirstHalf12", "SecondHalf34", " today."]
    with wb.record("leaky") as run:
        assert await PROGRAMS[name](weather_tool(), True) == "".join(server.pieces)
    assert "Half" not in repr([wb.journal.resolve(each) for each in wb.journal.read(run.id)])
    assert "".join(spans_of(run, "llm")[-1].streamed) == "Use [REDACTED] today."
    with wb.replay(run, tools=["weather"]):
        assert await PROGRAMS[name](weather_tool(), True) == "Use [REDACTED] today."


async def test_a_refused_request_is_an_error_with_its_prompt(wb, server, name):
    server.failures = [400]
    with pytest.raises(Exception, match="Refused"):
        await PROGRAMS[name](weather_tool(), False)
    (call,) = spans_of(wb.run, "llm")
    assert call.status() == "error"
    assert call.exchange(wb.journal.resolve).input_messages[-1].parts == [TextPart("Oslo")]
    assert "running" not in {span.status() for span in spans_of(wb.run)}


async def test_a_retry_counts_its_tokens_once_and_replays(wb, server, name):
    server.failures = [500]
    with wb.record("rough") as run:
        answer = await PROGRAMS[name](weather_tool(), False)
    with wb.replay(run, tools=["weather"]) as again:
        assert await PROGRAMS[name](weather_tool(), False) == answer
    assert totals(run)[2:] == totals(again)[2:] == (2 * INPUT_TOKENS, 2 * OUTPUT_TOKENS)


async def test_a_miss_reaches_no_model(wb, server, name):
    with wb.record("empty") as run:
        wb.emit("begun")
    with pytest.raises(ReplayMiss), wb.replay(run) as again:
        await PROGRAMS[name](weather_tool(), False)
    assert server.requests == []
    assert "running" not in {span.status() for span in spans_of(again)}


async def test_nothing_is_recorded_after_undo(wb, name):
    wb.instrument().undo()
    assert await PROGRAMS[name](weather_tool(), True) == "Answer 2 to rain"
    assert spans_of(wb.run) == []


async def test_a_failure_to_record_does_not_reach_the_agent(wb, name, monkeypatch, caplog):
    def fail(*_):
        raise OSError("The recorder is broken")

    for method in ("note", "stream", "end"):
        monkeypatch.setattr(BridgedSpan, method, fail)
    assert await PROGRAMS[name](weather_tool(), True) == "Answer 2 to rain"
    assert "The recorder is broken" in caplog.text
    caplog.clear()


async def test_a_recording_has_its_calls_while_another_workbench_is_instrumented(wb):
    with Workbench() as other, other.record("own") as run:
        await PROGRAMS["pydantic-openai"](weather_tool(), False)
    assert [span.kind for span in spans_of(run)] == ["llm", "tool", "llm"]
