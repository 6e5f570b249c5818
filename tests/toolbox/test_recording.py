"""Calls as spans and effects."""

import json

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

from tests.toolbox.support import ids, run, spec
from workbench import DynamicToolFactory, ReplayMiss, Workbench


async def work(sandbox):
    tool = await DynamicToolFactory(sandbox).spawn(spec())
    failed = await run(sandbox, "print('so far')\nreturn 1 / 0")
    return [
        await tool(n=2),
        failed,
        await sandbox.list_tools(),
        await sandbox.forget_tool("double"),
    ]


async def test_calls_are_spans_and_replay_with_no_sandbox_running(wb, tmp_path):
    with Workbench(store=tmp_path) as first:
        async with first.with_sandbox(**ids(), promotion_policy="eager") as sandbox:
            with first.record("live") as live:
                results = await work(sandbox)
        spans, events = live.spans().set_index("name"), live.events().set_index("event_type")
    assert list(spans.status) == ["error", "ok", "ok", "ok"]
    call = spans.loc["double"]
    assert (call.kind, call.input, call.output) == ("tool", {"n": 2}, 4)
    assert call.attributes["tool.code"] == spec().implementation
    assert events.loc["tool.promoted"].span_id == call.span_id

    with Workbench(store=tmp_path) as second:
        unstarted = second.with_sandbox(**ids())
        with second.replay("live"):
            assert await work(unstarted) == results
        with second.replay("live", overrides={call.span_id: 5}):
            assert (await work(unstarted))[0] == 5
        with pytest.raises(ReplayMiss), second.replay("live"):
            await run(unstarted, "return 'other code'")


async def test_the_transport_adds_no_span_to_an_instrumented_run(wb, monkeypatch):
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", TracerProvider(sampler=ALWAYS_ON))
    monkeypatch.setattr("mcp.shared._otel._tracer", trace.get_tracer("mcp-python-sdk"))
    wb.instrument()
    async with wb.with_sandbox(**ids()) as sandbox:
        await run(sandbox, "return 1")
    assert list(wb.run.spans().name) == ["execute_python"]


async def test_an_agent_calls_a_spawned_tool_and_never_sees_the_ids(wb):
    model = TestModel()
    async with wb.with_sandbox(**ids("private-user")) as sandbox:
        tool = await DynamicToolFactory(sandbox).spawn(spec(implementation="return args['n'] + 7"))
        result = await Agent(model, tools=[tool.as_pydantic_ai_tool()]).run("Go")
    assert json.loads(result.output) == {"double": 7}
    shown = repr((result.all_messages(), model.last_model_request_parameters))
    assert "Doubles n." in shown
    assert "private-user" not in shown
    assert sandbox.session_id not in shown
