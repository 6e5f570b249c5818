import asyncio
from contextlib import suppress

import pytest

from tests.analysis.building import end, start, tokens
from tests.support.needs import shared
from workbench import Workbench
from workbench.journal.records import Failure

BOOM = Failure("ValueError", "boom")


def found(kind, *records):
    wb = Workbench()
    run = wb.get_run(wb.journal.ingest("run", records))
    return [each for each in run.findings() if each.kind == kind]


def span(name, parent, began, ended, attributes=None, *, kind=None, error=None):
    return start(name, parent, attributes, at=began, kind=kind), end(name, at=ended, error=error)


def errors(wb):
    return [(f.title, f.detail, f.recovered) for f in wb.run.findings() if f.kind == "error"]


@pytest.fixture
def wb():
    with Workbench() as wb:
        yield wb


def test_an_error_is_found_once_where_it_began_even_if_wrapped(wb):
    with suppress(RuntimeError), wb.span("agent"):
        try:
            with wb.span("step"), wb.span("fetch"):
                raise KeyError("city")
        except KeyError as error:
            raise RuntimeError("gave up") from error
    detail = "It spread up to “agent”. Not recovered: it ended the trace."
    assert errors(wb) == [("“fetch” failed: KeyError: 'city'", detail, False)]


def test_a_caught_error_is_not_blamed_for_a_later_one(wb):
    with suppress(TypeError), wb.span("agent"):
        with suppress(KeyError), wb.span("fetch"):
            raise KeyError("city")
        raise TypeError("unrelated")
    assert {(title, detail) for title, detail, _ in errors(wb)} == {
        ("“fetch” failed: KeyError: 'city'", "“agent” went on, but failed later."),
        ("“agent” failed: TypeError: unrelated", "Not recovered: it ended the trace."),
    }


def test_retries_are_one_finding_whose_outcome_is_open_until_the_agent_ends(wb):
    with wb.span("agent"):
        for attempt in range(3):
            with suppress(OSError), wb.span("fetch", kind="tool"):
                if attempt < 2:
                    raise OSError("busy")
        assert errors(wb)[0][1:] == ("“agent” has not ended.", None)
    title = "“fetch” failed twice: OSError: busy"
    assert errors(wb) == [(title, "Recovered: a later call succeeded.", True)]


async def test_tasks_that_a_failure_cancels_are_no_findings(wb):
    @wb.trace
    async def wait():
        await asyncio.Event().wait()

    @wb.trace("fail")
    async def fail():
        raise OSError("down")

    with suppress(ExceptionGroup), wb.span("agent"):
        async with asyncio.TaskGroup() as group:
            group.create_task(wait())
            group.create_task(fail())
    assert wb.run.summary().errors == 3
    assert [title for title, *_ in errors(wb)] == ["“fail” failed: OSError: down"]


def test_a_sender_does_not_recover_from_what_fails_after_it_ended():
    (error,) = found("error", *span("send", None, 0, 1), *span("take", "send", 2, 3, error=BOOM))
    assert error.recovered is None


def test_repeats_need_the_same_input_in_one_trace(wb):
    ticks = iter(range(9))
    search = wb.trace("search", kind="tool")(lambda words: len(words))
    clock = wb.trace("clock", kind="tool")(lambda: next(ticks))
    with wb.span("agent"):
        search("a" * 50_000), search("b"), search("a" * 50_000), clock(), clock()
        for _ in range(3):
            with wb.span("unrecorded", kind="tool"):
                pass
    with wb.span("agent"):
        search("b")
    (repeat,) = [each for each in wb.run.findings() if each.kind == "repeated_call"]
    ids = list(wb.run.spans(name="search").span_id)
    assert (repeat.span_id, repeat.span_ids) == (ids[2], (ids[0], ids[2]))
    assert repeat.detail.endswith("The result was the same.")


@pytest.mark.parametrize(
    ("sizes", "openings", "expected"),
    [
        ([1000, 4000, 4500], "aaa", ["1"]),
        ([1000, 4000, 4500], "abc", []),
        ([1000, 4000, 900, 4500], "aaaa", []),
        ([100, 400, 900], "aaa", []),
        ([9000, 10_000, 12_000], "aaa", []),
    ],
)
def test_a_context_grows_within_one_conversation(sizes, openings, expected):
    records = [
        record
        for n, (size, words) in enumerate(zip(sizes, openings, strict=True))
        for record in span(str(n), None, n, n + 1, tokens(size, 1, "m") | {"input": words})
    ]
    assert [each.span_id for each in found("growing_context", *records)] == expected


def test_the_critical_path_leaves_out_what_ran_beside_it_or_only_waited():
    (path,) = found(
        "critical_path",
        *span("root", None, 0, 101),
        *span("listen", "root", 0, 101),
        *span("agent", "root", 1, 100, kind="agent"),
        *span("quick", "agent", 2, 40, kind="tool"),
        *span("slow", "agent", 2, 70, kind="tool"),
        *span("POST", "slow", 3, 69),
        *span("chat", "agent", 70, 99, kind="llm"),
    )
    assert path.span_ids == ("root", "agent", "slow", "POST", "chat")
    assert (path.span_id, path.duration_ms) == ("slow", 68_000)


def test_a_very_deep_error_needs_no_recursion():
    chain = [span(str(n), str(n - 1) if n else None, 0, 1, error=BOOM) for n in range(3000)]
    (error,) = found("error", *(record for pair in chain for record in pair))
    assert error.span_id == "2999"


def test_they_display_as_text_without_ids(wb):
    assert repr(wb.run.findings()) == "No findings."
    with suppress(OSError), wb.span("<img src=x>\x1b"):
        raise OSError
    findings = wb.run.findings()
    assert repr(findings) == (
        "Error    “<img src=x>\ufffd” failed: OSError\n         Not recovered: it ended the trace."
    )
    assert "&lt;img src=x&gt;" in findings._repr_html_()
    assert list(findings.to_frame().span_id) == list(wb.run.spans().span_id)


@pytest.mark.parametrize(
    ("file", "kinds", "slowest"),
    [
        ("jaeger-helm-agent.json", ["error"], "openai.chat"),
        ("tempo-batches-helm-agent.json", [], "openai.chat"),
        ("mlflow-langgraph-research.json", ["repeated_call"] * 2, "ChatOpenAI"),
        ("otlp-lines-strands-qa.jsonl", ["growing_context"], "chat"),
    ],
)
def test_real_traces(wb, file, kinds, slowest):
    *others, path = wb.load(shared("data", "traces", file)).findings()
    assert [each.kind for each in others] == kinds
    assert f"“{slowest}”" in path.title
