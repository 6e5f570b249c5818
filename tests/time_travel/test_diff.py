import asyncio
import sys
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import md5

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from workbench import MemoryEntry, Workbench


@pytest.fixture
def wb():
    with Workbench() as wb:
        yield wb


def step(name, *children, kind="step", **attributes):
    return name, kind, attributes, children


def chat(model, output="ok", tokens=100):
    usage = {"gen_ai.request.model": model, "gen_ai.usage.input_tokens": tokens}
    return step(f"chat {model}", kind="llm", input="Go on", output=output, **usage)


def play(wb, steps):
    for each in steps:
        name, kind, attributes, children = step(each) if isinstance(each, str) else each
        with wb.span(name, kind=kind, attributes=attributes):
            play(wb, children)


def recorded(wb, *steps, name="run"):
    with wb.record(name) as run:
        play(wb, steps)
    return run


def diff_of(wb, a, b):
    return recorded(wb, *a, name="a").diff(recorded(wb, *b, name="b"))


def outline(diff):
    signs = {"same": "", "changed": "~", "added": "+", "removed": "-"}
    return " ".join(signs[pair.status] + pair.name for pair in diff.steps)


@pytest.fixture
def research(wb):
    def agent(model, *middle, answer, tokens):
        steps = step("plan", chat(model)), *middle, step("answer", chat(model, answer, tokens))
        return [step("research", *steps, output=answer)]

    return diff_of(
        wb,
        agent("gpt-4o", "search", answer="It is Oslo.", tokens=50),
        agent("claude-sonnet-4-5", "lookup", "search", answer="It is Bergen.", tokens=80),
    )


def test_like_steps_pair_across_models_and_only_the_new_one_is_added(research):
    assert [pair.name for pair in research.added] == ["lookup"]
    assert research.removed == []
    assert research.first_divergence is research.added[0]
    assert (research.a.answer, research.b.answer) == ("It is Oslo.", "It is Bergen.")
    assert research.input_tokens.change == 30
    assert research.cost_usd.change == pytest.approx((180 * 3 - 150 * 2.5) / 1e6)
    assert research.duration_ms.change == (
        research.b.summary.duration_ms - research.a.summary.duration_ms
    )


def test_the_repr_has_no_ids_times_or_costs(research):
    assert repr(research).splitlines() == [
        "Diff 'a' → 'b': 1 added, 3 changed, 3 same",
        "~ research (output)",
        "    plan",
        "~     chat gpt-4o → chat claude-sonnet-4-5 (model)",
        "+   lookup",
        "    search",
        "    answer",
        "~     chat gpt-4o → chat claude-sonnet-4-5 (output, model)",
        "First divergence: lookup (added)",
        'Answer: "It is Oslo." → "It is Bergen."',
        "Tokens: in 150 → 180 (+30), out 0",
    ]


def test_the_frame_has_both_sides(research):
    frame = research.to_frame()
    assert list(frame.depth) == [0, 1, 2, 1, 1, 1, 2]
    assert list(frame.span_id_a.isna()) == list(frame.status == "added")
    last = frame.iloc[-1]
    assert (last.model_a, last.output_a, last.input_tokens_a) == ("gpt-4o", "It is Oslo.", 50)
    assert (last.output_b, last.changes) == ("It is Bergen.", ("output", "model"))


def test_tokens_that_a_parent_repeats_count_once(wb):
    def agent(second):
        calls = step("step", chat("m", tokens=100), chat("m", tokens=second))
        return [step("agent", calls, kind="agent", **{"gen_ai.usage.input_tokens": 100 + second})]

    diff = diff_of(wb, agent(50), agent(70))
    assert (diff.input_tokens.a, diff.input_tokens.b) == (150, 170)
    assert [pair.a.input_tokens for pair in diff.steps] == [150, 150, 100, 50]


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("c s c", "c l c s c", "c +l +c s c"),
        ("c s c s c", "c s c", "c s c -s -c"),
        ("x c s c s y", "p c s l c s q", "-x +p c s +l c s -y +q"),
        ("a b c d", "b c d a", "~a b c d"),
        ("a b", "", "-a -b"),
        ("", "", ""),
    ],
)
def test_repeated_inserted_and_moved_steps(wb, a, b, expected):
    assert outline(diff_of(wb, a.split(), b.split())) == expected


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([1, 2, 3], [1, 9, 2, 3], "s +s s s"),
        ([1, 2, 3], [1, 9, 3], "s ~s s"),
        ([1, 2], [2, 3], "-s s +s"),
        ([0, 0, 0], [0, 9, 0, 0], "s +s s s"),
    ],
)
def test_calls_of_one_tool_pair_by_their_inputs(wb, a, b, expected):
    calls = [[step("s", input=number) for number in side] for side in (a, b)]
    assert outline(diff_of(wb, *calls)) == expected


def test_renamed_steps_pair_by_their_children_but_other_tools_do_not(wb):
    diff = diff_of(
        wb,
        [step("v1", "plan", step("ask gpt", kind="llm"), "execute_tool search")],
        [step("v2", "plan", step("ask claude", kind="llm"), "execute_tool lookup")],
    )
    assert outline(diff) == "~v1 plan ~ask gpt -execute_tool search +execute_tool lookup"


async def test_concurrent_siblings_in_another_order_are_the_same(wb):
    async def worker(topic):
        with wb.span("worker"):
            await asyncio.sleep(0)
            play(wb, [step("fetch", input=topic, output=topic * 2)])

    runs = []
    for topics in ("abc", "cab"):
        with wb.record(topics) as run, wb.span("gather"):
            await asyncio.gather(*map(worker, topics))
        runs.append(run)
    diff = runs[0].diff(runs[1])
    assert diff.same
    assert diff.first_divergence is None
    assert repr(diff) == "Diff 'abc' → 'cab': no differences in 7 steps"


def test_the_first_divergence_is_the_cause_and_not_the_parent_that_passes_it_on(wb):
    def agent(found):
        return [
            step(
                "agent",
                "plan",
                step("search", output=found),
                step("use", input=found),
                output=found,
            )
        ]

    first = diff_of(wb, agent("x"), agent("y")).first_divergence
    assert (first.name, first.changes, first.a.output, first.b.output) == (
        "search",
        ("output",),
        "x",
        "y",
    )


def test_ids_and_timestamps_are_no_difference(wb):
    def busy(name):
        with wb.record(name) as run:
            noise = {
                "call": f"call_9{uuid.uuid4().hex[:20]}",
                "log": f"{datetime.now(UTC).isoformat()} got {object()!r}",
                "at": [time.time(), time.time_ns()],
            }
            job = str(uuid.uuid4())
            noise["messages"] = [{"id": str(uuid.uuid4()), "content": "Hi"}]
            play(wb, [step("submit", output=job), step(f"job {job}", input=noise, output=[job])])
            wb.workspace.write("log.txt", noise["log"])
        return run

    assert busy("a").diff(busy("b")).same


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ({"id": 5}, {"id": 6}),
        ("2001-03-01T10:00:00Z", "2001-03-01T11:00:00Z"),
        ("order 1234567812345678", "order 1234567812345679"),
        ("call_the_customer", "call_the_supplier"),
        (float("nan"), float("inf")),
        (1, True),
        (0, None),
        ("x" * 50_000 + "a", "x" * 50_000 + "b"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_data_that_only_looks_like_them_is(wb, a, b):
    [pair] = diff_of(wb, [step("s", input=a)], [step("s", input=b)]).steps
    assert pair.changes == ("input",)


def test_own_attributes_settings_and_errors_are_compared(wb):
    def attempt(name, warmth, fails):
        with wb.record(name) as run:
            play(wb, [step("a", query=name), step("b", **{"gen_ai.request.temperature": warmth})])
            with suppress(ZeroDivisionError), wb.span("c"):
                _ = 1 / (not fails)
        return run

    diff = attempt("x", 0, False).diff(attempt("y", 1, True))
    assert [pair.changes for pair in diff.steps] == [("attributes",), ("attributes",), ("status",)]
    assert diff.steps[2].b.error == "ZeroDivisionError: division by zero"


async def test_memory_and_artifacts_compare_what_each_run_did(wb):
    for entry_id in ("tea", "old"):
        await wb.memory.store(MemoryEntry(id=entry_id, content=f"likes {entry_id}"))
    with wb.record("a") as a:
        await wb.memory.recall("tea")
        await wb.memory.store(MemoryEntry(content="shared"))
        await wb.memory.store(MemoryEntry(id="city", content="Oslo"))
        for name in ("same.md", "report.md", "only-a.md", "gone.md"):
            wb.workspace.write(name, "one")
    with wb.record("b") as b:
        await wb.memory.store(MemoryEntry(content="shared"))
        await wb.memory.store(MemoryEntry(id="city", content="Bergen"))
        await wb.memory.forget("old")
        wb.workspace.write("same.md", "one")
        wb.workspace.write("report.md", "two")
        wb.workspace.delete("gone.md")
    diff = a.diff(b)
    assert [(change.action, change.a, change.b) for change in diff.memory] == [
        ("stored", "Oslo", "Bergen"),
        ("recalled", "likes tea", None),
        ("forgot", None, "likes old"),
    ]
    report, only_a, gone = diff.artifacts
    assert (report.name, report.a.content, report.b.content) == ("report.md", "one", "two")
    assert (only_a.name, only_a.status) == ("only-a.md", "removed")
    assert (gone.a.deleted, gone.b.deleted) == (False, True)


async def test_a_run_equals_its_copy_in_another_store_and_shows_no_secret(tmp_path):
    with Workbench(redact="hunter2") as wb, Workbench(store=tmp_path / "other") as other:
        empty = recorded(wb)
        with wb.record("a") as run:
            play(wb, [step("s", output="is hunter2")])
            await wb.memory.store(MemoryEntry(content="is hunter2"))
            wb.workspace.write("a.txt", "is hunter2")
        assert run.diff(other.load(run.export(tmp_path / "a.wbrun"))).same
        diff = empty.diff(run)
        assert diff._repr_html_().count("is [REDACTED]") == 3
        assert "hunter2" not in repr(diff) + diff._repr_html_() + diff.to_frame().to_csv()


async def test_a_real_agent_on_two_models(wb):
    async def ask(model, city):
        def reply(messages, _):
            if len(messages) == 1:
                return ModelResponse(parts=[ToolCallPart("weather", {"city": city})])
            return ModelResponse(parts=[TextPart(messages[-1].parts[0].content)])

        def weather(city: str) -> str:
            return f"Rain in {city}"

        agent = Agent(FunctionModel(reply, model_name=model), name="forecast", tools=[weather])
        with wb.record(model) as run:
            await agent.run("Weather?")
        return run

    wb.instrument()
    first = await ask("one", "Oslo")
    assert first.diff(await ask("one", "Oslo")).same
    assert first.diff(await ask("two", "Oslo")).first_divergence is None
    diff = first.diff(await ask("two", "Bergen"))
    assert not diff.added + diff.removed
    assert (diff.first_divergence.name, diff.first_divergence.changes) == (
        "chat one",
        ("output", "model"),
    )
    assert (diff.a.answer, diff.b.answer) == ("Rain in Oslo", "Rain in Bergen")


trees = st.lists(
    st.recursive(
        st.builds(lambda name, n: step(name, input=n), st.sampled_from("abc"), st.integers(0, 2)),
        lambda inner: st.lists(inner, max_size=5).map(lambda below: step("p", *below)),
        max_leaves=10,
    ),
    max_size=6,
)


@given(trees, trees)
def test_each_span_is_in_one_row_under_its_parent(a, b):
    with Workbench() as wb:
        runs = {"a": recorded(wb, *a), "b": recorded(wb, *b)}
        assert runs["a"].diff(recorded(wb, *a)).same
        diff = runs["a"].diff(runs["b"])
    assert (diff.first_divergence is None) == diff.same == (a == b)
    for side, run in runs.items():
        spans = run.spans()
        ids = {pair.index: s.span_id for pair in diff.steps if (s := getattr(pair, side))}
        rows = [(span_id, ids.get(diff.steps[i].parent, "")) for i, span_id in ids.items()]
        assert sorted(rows) == sorted(
            zip(spans.span_id, spans.parent_span_id.fillna(""), strict=True)
        )


def test_a_tree_deeper_than_pythons_stack(wb):
    def deep(last):
        with wb.record("deep") as run:
            blocks = [wb.span("s") for _ in range(sys.getrecursionlimit() + 100)] + [wb.span(last)]
            for block in blocks:
                block.__enter__()
            for block in reversed(blocks):
                block.__exit__(None, None, None)
        return run

    diff = deep("x").diff(deep("y"))
    assert diff.first_divergence.name == "x"
    assert "First divergence: x (removed)" in repr(diff)


def test_a_long_comparison_shows_its_differences_and_counts_the_rest(wb):
    steps = ["think", "act"] * 1000
    diff = diff_of(wb, [step("loop", *steps)], [step("loop", *steps[:700], "new", *steps[700:])])
    assert repr(diff).splitlines()[1:5] == [
        "  loop",
        "  … 700 steps, the same",
        "+   new",
        "  … 1,300 steps, the same",
    ]


def test_only_a_run_can_be_compared(wb):
    with pytest.raises(TypeError, match=r"takes a Run, such as wb\.get_run\(name\), not str"):
        wb.run.diff("other")


A, B, C, D = (str(uuid.UUID(int=n, version=4)) for n in range(4))


@pytest.mark.parametrize(
    "steps",
    [
        lambda id: [step("refund", kind="tool", input={"customer": id}, output=f"refunded {id}")],
        lambda id: [step(f"refund {id}")],
        lambda id: [chat("m", output=f"refund {id}")],
        lambda id: [step("find_customer", kind="tool", output=id), step("refund", input=id)],
        lambda id: [step("checksum", output=md5(id.encode()).hexdigest())],
        lambda id: [step("open_two", output=[A, B]), step("close", input=id)],
    ],
)
def test_an_id_that_a_run_did_not_generate_is_a_difference(wb, steps):
    assert not recorded(wb, *steps(A)).diff(recorded(wb, *steps(B))).same


def test_generated_ids_are_told_apart_by_where_they_came_from(wb):
    def run(first, second, closed):
        return recorded(wb, step("open_two", output=[first, second]), step("close", input=closed))

    assert run(A, B, A).diff(run(C, D, C)).same
    assert not run(A, B, A).diff(run(C, D, D)).same
