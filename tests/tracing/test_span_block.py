import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from workbench import JSONTracer, Limits, Workbench
from workbench.journal.binding import carry_into_threads
from workbench.journal.cells import Cell, current_cell
from workbench.journal.context import current_span
from workbench.journal.records import CellEnded, SpanEnded


def failures(wb):
    return [r.error for r in wb.journal.read(wb.run.id) if isinstance(r, SpanEnded) and r.error]


async def test_blocks_nest_and_show_while_open(wb, parents):
    async with wb.span("root", kind="agent"):
        with wb.span("ended"):
            pass
        with wb.span("running"):
            assert list(wb.run.spans().status) == ["running", "ok", "running"]
    assert parents(wb.run) == [("root", None), ("ended", "root"), ("running", "root")]
    assert current_span() is None


def test_an_exception_ends_the_span_as_an_error_and_propagates(wb):
    with pytest.raises(KeyError), wb.span("step") as span:
        {}["missing"]
    (failure,) = failures(wb)
    assert (span.status, failure.type, failure.message) == ("error", "KeyError", "'missing'")
    assert '{}["missing"]' in failure.traceback


def test_an_exception_that_cannot_be_printed_still_propagates(wb):
    class Unprintable(Exception):
        def __str__(self):
            raise RuntimeError

    with pytest.raises(Unprintable), wb.span("step"):
        raise Unprintable
    assert len(failures(wb)) == 1


async def test_cancellation_ends_the_span_as_an_error(wb):
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.01), wb.span("slow"):
            await asyncio.sleep(60)
    assert [failure.type for failure in failures(wb)] == ["CancelledError"]


def test_an_unknown_kind_is_refused(wb):
    for use in (lambda: wb.span("x", kind="chain"), lambda: wb.trace(kind="chain")):
        with pytest.raises(ValueError, match="agent, llm, tool, retriever, step; not 'chain'"):
            use()


def test_methods_record_at_once_and_fields_at_the_end(wb):
    with wb.span("step", attributes={"items": [1]}) as span:
        span.set_attribute("live", 1)
        span.attributes["items"].append(2)
        span.name = "renamed"
        span.events.append({"name": "note", "detail": 3})
        assert wb.run.spans().attributes[0] == {"items": [1], "live": 1}
    row = wb.run.spans().iloc[0]
    assert (row["name"], row.attributes) == ("renamed", {"items": [1, 2], "live": 1})
    (note,) = list(wb.journal.read(wb.run.id))[-1].events
    assert (note.name, note.attributes) == ("note", {"detail": 3})


def test_the_context_is_shared_with_opentelemetry(wb):
    sdk = TracerProvider().get_tracer("test")
    with sdk.start_as_current_span("outer") as outer, wb.span("ours") as ours:
        trace.get_current_span().set_attribute("via", "otel")
        inner = sdk.start_span("inner")
    assert int(ours.parent_span_id, 16) == outer.context.span_id
    assert int(ours.trace_id, 16) == outer.context.trace_id == inner.context.trace_id
    assert inner.parent.span_id == int(ours.span_id, 16)
    assert ours.attributes == {"via": "otel"}


def test_an_abandoned_generator_leaves_the_current_span_alone(wb, parents):
    def items():
        with wb.span("generator"):
            yield 1

    with wb.span("first"):
        abandoned = items()
        next(abandoned)
    with wb.span("second"):
        abandoned.close()
        with wb.span("child"):
            pass
    assert parents(wb.run)[-1] == ("child", "second")
    assert set(wb.run.spans().status) == {"ok"}


@pytest.fixture(params=["bind", "automatic"])
def carry(request, wb):
    undo = carry_into_threads() if request.param == "automatic" else lambda: None
    yield wb.bind if request.param == "bind" else lambda function: function
    undo()


def test_each_run_owns_its_workers_in_a_reused_pool(wb, parents, carry):
    @wb.trace("worker")
    def worker(item):
        return item

    @wb.trace("map")
    def map_items(pool):
        return list(pool.map(carry(worker), [1, 2]))

    with ThreadPoolExecutor(2) as pool:
        for name in ("first", "second"):
            with wb.record(name) as run:
                assert map_items(pool) == [1, 2]
            assert parents(run) == [("map", None), ("worker", "map"), ("worker", "map")]
        assert pool.submit(carry(current_span)).result() is None
    assert len(wb.runs()) == 2


def test_a_thread_keeps_the_span_that_started_it(wb, parents, carry):
    with wb.span("starter"):
        thread = threading.Thread(target=carry(wb.trace("job")(lambda: None)))
        thread.start()
    thread.join()
    assert parents(wb.run) == [("starter", None), ("job", "starter")]


async def test_gathered_tasks_are_siblings_and_concurrent_runs_do_not_mix(wb, parents):
    async def worker(name):
        async with wb.span(name):
            await asyncio.sleep(0.01)
            wb.emit(name)

    async def job(name):
        async with wb.record(name) as run, wb.span("root"):
            await asyncio.gather(worker(name), worker(name))
        return run

    for run in await asyncio.gather(job("a"), job("b")):
        assert parents(run) == [("root", None), (run.name, "root"), (run.name, "root")]
        assert list(run.events().event_type) == [run.name] * 2


def test_an_error_that_python_cannot_format_propagates_as_it_is(wb):
    with pytest.raises(SyntaxError), wb.span("parse"):
        raise SyntaxError("bad", ("file", 1, 3, b"bytes, not text"))
    assert [failure.type for failure in failures(wb)] == ["SyntaxError"]


def test_a_runaway_recursion_ends_every_span_with_a_short_traceback(wb):
    def descend():
        with wb.span("level"):
            descend()

    with pytest.raises(RecursionError):
        descend()
    assert set(wb.run.spans().status) == {"error"}
    assert max(failure.traceback.count("File ") for failure in failures(wb)) <= 10


def test_a_pool_takes_a_proxy_as_its_job(wb):
    class Proxy:
        def __getattr__(self, name):
            return Proxy()

        def __call__(self):
            return current_span().span_id

    undo = carry_into_threads()
    try:
        with wb.span("caller") as span, ThreadPoolExecutor() as pool:
            assert pool.submit(Proxy()).result() == span.span_id
    finally:
        undo()


def test_each_record_holds_only_the_attributes_of_its_moment(wb):
    with wb.span("step", attributes={"a": 1}) as span:
        span.set_attribute("b", 2)
        span.set_attribute("a", 3)
    found = [record.attributes for record in wb.journal.read(wb.run.id, 0)]
    assert found == [{"a": 1}, {"b": 2}, {"a": 3}, {}]


def test_opentelemetry_works_under_a_tracer_whose_ids_are_not_hex():
    class Named(JSONTracer):
        def start_span(self, name, **options):
            span = super().start_span(name, **options)
            span.trace_id, span.span_id = "trace-1", "span-1"
            return span

    sdk = TracerProvider().get_tracer("test")
    with Workbench(tracer=Named()) as wb, wb.span("ours"), sdk.start_as_current_span("a") as child:
        assert child.parent.is_valid


@pytest.mark.parametrize("word", ["é", "word ", "sk-" + "Zq7" * 13 + " "])
def test_an_errors_message_and_traceback_are_cut_to_the_limit(word):
    wb, error = Workbench(limits=Limits(value_bytes=2000)), ValueError(word * 5000)

    @wb.effect
    def fail():
        raise error

    token = current_cell.set(cell := Cell(1, "fail()"))
    with pytest.raises(ValueError, match=word), wb.span("around"):
        fail()
    with wb.span("status"):
        trace.get_current_span().set_status(trace.StatusCode.ERROR, str(error))
    cell.end(error)
    current_cell.reset(token)

    ends = [r.error for r in wb.journal.read(wb.run.id) if isinstance(r, SpanEnded | CellEnded)]
    texts = [text for end in ends for text in (end.message, end.traceback) if text]
    assert len(texts) == 7
    for text in texts:
        assert len(text.encode()) <= 2000
        assert "[cut from " in text
        assert "sk-" not in text
    wb.close()
