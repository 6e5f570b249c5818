"""A span tells which line made it, and a failure where it was raised."""

import asyncio
import functools
import json
import runpy
import zipfile
from contextlib import suppress

import pytest
from opentelemetry import trace
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

from workbench import ChatCall, Workbench
from workbench.analysis.state import RunState


@pytest.fixture
def wb():
    with Workbench() as wb:
        yield wb


def spans(run):
    return {span.name: span for span in RunState.read(run.reader, run.id).spans}


def sources(run):
    return {name: span.place and span.place.source for name, span in spans(run).items()}


async def test_each_way_to_make_a_span(wb):
    @wb.trace("traced")
    @functools.lru_cache
    def traced(): ...

    def pay(amount): ...

    class Tool:
        def __call__(self): ...

    async def in_a_task(call):
        await asyncio.create_task(call.arun(lambda: asyncio.sleep(0, "Hi")))

    wb.instrument()
    with wb.record("all") as run:
        traced()
        wb.effect("effect")(functools.partial(pay, 1))()
        wb.trace("object")(Tool())()
        with wb.span("block"):
            wb.tracer.end_span(wb.tracer.start_span("by hand"))
        async with wb.span("tool", kind="tool"):
            trace.get_tracer("mine").start_span("otel").end()
        ChatCall("a", {"messages": []}).run(lambda: "Hi")
        await in_a_task(ChatCall("b", {"messages": []}))
    assert sources(run) == {
        "traced": "def traced(): ...",
        "effect": "def pay(amount): ...",
        "object": "def __call__(self): ...",
        "block": 'with wb.span("…"):',
        "by hand": 'wb.tracer.end_span(wb.tracer.start_span("…"))',
        "tool": 'async with wb.span("…", kind="…"):',
        "otel": 'trace.get_tracer("…").start_span("…").end()',
        "chat a": 'ChatCall("…", {"…": []}).run(lambda: "…")',
        "chat b": None,
    }


async def test_a_frameworks_tool_and_its_failure(wb):
    def refund(order: int):
        return json.loads("not JSON")

    wb.instrument()
    with suppress(ValueError), wb.record("refund") as run:
        await Agent(TestModel(), tools=[refund]).run("Refund it")
    tool = spans(run)["execute_tool refund"]
    assert tool.place.source == "def refund(order: int):"
    assert tool.error.place.source == 'return json.loads("not JSON")'
    assert tool.error.place.text.endswith(f"line {tool.place.line + 1}, in refund")


async def test_a_failure_in_a_group_or_in_a_span_of_opentelemetry(wb):
    async def member():
        raise KeyError("city")

    wb.instrument()
    with suppress(ExceptionGroup), trace.get_tracer("mine").start_as_current_span("otel"):
        async with wb.span("group"), asyncio.TaskGroup() as group:
            group.create_task(member())
    found = [span.error.place.source for span in spans(wb.run).values()]
    assert found == ['raise KeyError("city")'] * 2


@pytest.mark.parametrize(
    ("folder", "shown"),
    [("ada/shop", "agent.py"), ("ada/other", "~/shop/agent.py"), (".", "~/shop/agent.py")],
)
def test_an_export_gets_no_home_folder_or_key(wb, tmp_path, monkeypatch, folder, shown):
    for name in ("shop", "other"):
        (tmp_path / "ada" / name).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "ada"))
    monkeypatch.chdir(tmp_path / folder)
    key = "sk-proj-" + "a1B2" * 10
    (script := tmp_path / "ada/shop/agent.py").write_text(f"with wb.span('a'): len('{key}')")
    with wb.record("script") as run:
        runpy.run_path(str(script), {"wb": wb})
    with zipfile.ZipFile(bundle := run.export(tmp_path / "run.wbrun")) as archive:
        data = b"".join(map(archive.read, archive.namelist())).decode(errors="replace")
    assert str(tmp_path / "ada") not in data
    assert key not in data
    place = spans(wb.load(bundle))["a"].place
    assert (place.file, place.source) == (shown, "with wb.span('…'): len('…')")


def test_code_that_has_moved_replays_and_compares_as_the_same(wb):
    def first():
        with wb.span("step"):
            wb.effect("ask")(lambda: 1)()

    def moved():
        with wb.span("step") as _:
            wb.effect("ask")(lambda: 2 - 1)()

    with wb.record("first") as run:
        first()
    with wb.record("moved") as other:
        moved()
    with wb.replay(run) as again:
        moved()
    assert sources(run) != sources(other)
    assert again.report().matched
    assert run.diff(other).same
