import gc
import weakref

import pytest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.trace import Link, SpanKind

from tests.support.waiting import wait_until
from workbench.analysis.state import RunState
from workbench.interop.bridge import Bridge
from workbench.interop.bridged_span import BridgedSpan
from workbench.journal.journal import Journal


@pytest.fixture
def journal():
    return Journal()


@pytest.fixture
def tracer(journal):
    provider = TracerProvider(
        resource=Resource({"service.name": "shop"}),
        span_limits=SpanLimits(max_events=2),
        shutdown_on_exit=False,
    )
    bridge = Bridge()
    bridge.subscribers.attach(journal)
    bridge.join(provider)
    provider.add_span_processor(bridge)
    return provider.get_tracer("lib", "1.2")


def spans(journal):
    return list(RunState.read(journal, journal.current.id).spans)


def test_changes_appear_while_the_span_is_open_and_only_once(journal, tracer):
    with tracer.start_as_current_span("first", attributes={"a": 1}) as span:
        assert [(each.name, each.status()) for each in spans(journal)] == [("first", "running")]
        span.set_attribute(key="b", value=[1, 2])
        span.set_attributes({"a": True, "c": "half \ud83d"})
        span.update_name("second")
        for number in range(3):
            span.add_event("chunk", {"n": number})
        (shown,) = spans(journal)
        assert (shown.name, shown.status()) == ("second", "running")
        assert [shown.attributes[key] for key in "bc"] == [[1, 2], "half \ufffd"]
        assert shown.attributes["a"] is True
        assert [event.attributes["n"] for event in shown.events] == [0, 1, 2]
    *_, last = journal.read(journal.current.id)
    assert (last.status, last.attributes, last.events, last.name) == ("ok", {}, [], None)


def test_error_resource_scope_and_links_are_kept(journal, tracer):
    with tracer.start_as_current_span("root") as root:
        links = [Link(root.get_span_context())]
        with (
            pytest.raises(ValueError, match="no stock"),
            tracer.start_as_current_span("child", kind=SpanKind.CLIENT, links=links),
        ):
            raise ValueError("no stock")
    parent, child = spans(journal)
    assert (child.parent, child.status()) == (parent, "error")
    assert (child.error.type, child.error.message) == ("ValueError", "no stock")
    assert "Traceback" in child.error.traceback
    assert [event.name for event in child.events] == ["exception"]
    assert parent.attributes["otel.resource"] == {"service.name": "shop"}
    assert child.attributes == {
        "otel.scope.name": "lib",
        "otel.scope.version": "1.2",
        "otel.span_kind": "client",
        "otel.links": [{"trace_id": parent.trace, "span_id": parent.id, "attributes": {}}],
    }


def test_a_span_ends_in_the_run_that_took_its_start(journal, tracer):
    first = journal.current.id
    with tracer.start_as_current_span("long"):
        journal.start_over()
    assert [span.status() for span in RunState.read(journal, first).spans] == ["ok"]
    assert spans(journal) == []


def test_a_failure_is_logged_and_not_raised(journal, tracer, monkeypatch, caplog):
    def fail(record):
        raise RuntimeError("broken")

    with tracer.start_as_current_span("before") as span:
        monkeypatch.setattr(journal.current, "append", fail)
        span.set_attribute("a", 1)
        tracer.start_span("after")
    assert span.attributes["a"] == 1
    assert [record.getMessage().split()[1] for record in caplog.records] == [
        "change",
        "start",
        "end",
    ]


def test_a_span_that_never_ends_is_not_kept_alive(tracer):
    abandoned = weakref.ref(tracer.start_span("abandoned"))
    gc.collect()
    assert abandoned() is None


def test_the_last_words_of_a_stalled_stream_are_shown(journal):
    source = TracerProvider(shutdown_on_exit=False).get_tracer("lib").start_span("chat")
    span = BridgedSpan(source, [journal.log()], journal.limits)
    span.start(None, None, {})
    for word in ("It ", "will ", "rain. "):
        span.stream(word)

    def shown():
        return "".join(getattr(each, "text", "") or "" for each in journal.read(journal.current.id))

    wait_until(lambda: shown() == "It will rain. ", "the last words")
