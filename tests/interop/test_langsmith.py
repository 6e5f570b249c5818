import pandas as pd
import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler

from tests.interop.reading import (
    answered,
    as_lines,
    asked,
    calls_of,
    counts_of,
    import_value,
    outline,
    spans_of,
)
from workbench import TraceFileError, Workbench

ROOT = "20260101T100000000000Zroot"
POSTS = [
    {"id": "root", "name": "app", "run_type": "chain", "start_time": "2026-01-01T10:00:00"},
    {"id": "call", "name": "ask", "run_type": "llm", "inputs": {"messages": [["user", "hi"]]}},
]
REPLY = {"choices": [{"message": {"role": "assistant", "content": "hello"}}], "model": "gpt-4o"}
PATCHES = [
    {"id": "root", "dotted_order": ROOT, "end_time": 1767261603000, "prompt_tokens": 9},
    {
        "id": "call",
        "dotted_order": f"{ROOT}.20260101T100001500000Zcall",
        "inputs": None,
        "outputs": REPLY | {"usage": {"prompt_tokens": 9, "completion_tokens": 2}},
        "end_time": "2026-01-01T10:00:02Z",
    },
]
MERGED = [patch | post for post, patch in zip(POSTS, PATCHES, strict=True)]


@pytest.mark.parametrize(
    "content",
    [
        MERGED,
        {"runs": MERGED[::-1], "cursors": {}},
        MERGED[0] | {"child_runs": MERGED[1:]},
        {"post": POSTS, "patch": PATCHES},
        as_lines([each | {"operation": "patch"} for each in PATCHES] + POSTS),
        pd.DataFrame(MERGED).drop(columns="prompt_tokens").to_csv(index=False),
    ],
)
def test_each_shape_gives_the_same_run(imported, content):
    run = imported(content)
    (call,) = calls_of(run)
    assert (outline(run), counts_of(run)) == (["app", " ask"], (2, 1, 1, 0, 9, 2))
    assert (asked(run, call), answered(run, call)) == (["user: hi"], ["assistant: hello"])
    assert (call.duration_ms(0), call.facts.model) == (500, "gpt-4o")


def test_the_runs_of_a_real_chain():
    @tool
    def divide(x: int) -> float:
        """Divides."""
        return 1 / x

    usage = {"input_tokens": 7, "output_tokens": 2, "total_tokens": 9}
    calls = [{"name": "divide", "args": {"x": x}, "id": f"c{x}"} for x in (1, 0)]
    model = GenericFakeChatModel(
        messages=iter([AIMessage("", tool_calls=calls, usage_metadata=usage)])
    )
    chain = RunnableLambda(
        lambda q: [divide.invoke(c) for c in model.invoke(q).tool_calls], name="app"
    )
    collector = RunCollectorCallbackHandler()
    with pytest.raises(ZeroDivisionError):
        chain.invoke("hi", {"callbacks": [collector], "metadata": {"thread_id": "t1"}})
    run = import_value(iter(collector.traced_runs))
    assert outline(run) == ["app (error)", " GenericFakeChatModel", " divide", " divide (error)"]
    root, call, good, bad = spans_of(run)
    assert (root.kind, asked(run, call), counts_of(run)[-2:]) == (
        "agent",
        ["user: Human: hi"],
        (7, 2),
    )
    assert (good.attributes["gen_ai.tool.call.id"], good.exchange(run[0].resolve).output) == (
        "c1",
        "1.0",
    )
    assert bad.error.text == "ZeroDivisionError: division by zero"
    assert "1 / x" in bad.error.traceback
    assert set(Workbench().load(collector.traced_runs).spans().session) == {"t1"}


def test_a_bad_time_is_named(imported):
    with pytest.raises(TraceFileError, match=r"line 2 .*in run 'call', 'noon' is not a time"):
        imported(as_lines([POSTS[0], POSTS[1] | {"start_time": "noon"}]))
