"""A history that has a span event for each message is stored once, and read whole."""

import json

from opentelemetry.trace import format_span_id

from tests.interop.test_numbered_attributes import KEY, said, tracer_of
from tests.support.packed import all_in
from tests.support.waiting import wait_until
from workbench import Workbench
from workbench.journal.records import SpanUpdated
from workbench.values.limits import Limits
from workbench.values.snapshot import snapshot
from workbench.views.feed import Feed

CHAT = {"gen_ai.operation.name": "chat"}


def tell(span, texts):
    for text in texts:
        span.add_event("gen_ai.user.message", {"content": text})


def test_it_is_stored_once_when_recorded_exported_and_imported(tmp_path):
    wb, texts = Workbench(), [said(number) for number in range(60)]
    tracer = tracer_of(wb)
    with wb.record("chat") as run:
        for count in range(2, 61, 2):
            with tracer.start_as_current_span("chat", attributes=CHAT) as span:
                tell(span, texts[:count])
                span.add_event("gen_ai.choice", {"message": f"Answer {count}"})
    exported = run.export(tmp_path / "run.otlp.json")
    for each in (run, Workbench().load(exported)):
        assert each.transcript().query("role == 'user'").text.tolist() == texts
        assert each.reader.store.footprint().total < 4 * len("".join(texts))
    *_, last = json.loads(exported.read_text())["resourceSpans"][-1]["scopeSpans"][-1]["spans"]
    told = [event["attributes"][0]["value"]["stringValue"] for event in last["events"]]
    assert told == [*texts, "Answer 60"]
    assert len(wb.spans(text=texts[55])) == 3


def test_a_prompt_shows_in_order_and_redacted_while_its_call_waits(tmp_path):
    wb, texts = Workbench(store=tmp_path), []

    def is_shown():
        return wb.run.transcript().query("role == 'user'").text.tolist() == texts

    with tracer_of(wb).start_as_current_span("chat", attributes=CHAT) as span:
        for count in (2, 6, 1):
            texts += [said(len(texts) + number) for number in range(count)]
            tell(span, texts[-count:])
            wait_until(is_shown, "the prompt")
        tell(span, [f"Use {KEY}"])
    assert len(wb.run.transcript().query("role == 'user'")) == 10
    wb.close()
    stored = b"".join(all_in(path) for path in tmp_path.rglob("*") if path.is_file())
    assert texts[-1].encode() in stored
    assert KEY.encode() not in stored


def test_each_message_has_the_limit_to_itself_and_stands_in_for_a_request_that_is_cut():
    wb, texts = Workbench(limits=Limits(value_bytes=10_000)), [said(n) for n in range(20)]
    request = {"messages": [{"role": "user", "content": text} for text in texts]}
    with tracer_of(wb).start_as_current_span("chat", attributes=CHAT) as span:
        tell(span, texts)
        span.set_attribute("server.address", "localhost")
        wb.journal.log().append(sent_in(span, snapshot(request, wb.journal.limits)))
    assert wb.run.transcript().query("role == 'user'").text.tolist() == texts


def sent_in(span, request):
    return SpanUpdated({"input": request}, span=format_span_id(span.context.span_id), time=1)


def test_a_view_shows_the_request_once_that_has_come():
    wb = Workbench()

    def shown():
        return [part.content for each in feed.poll().messages for part in each.parts]

    with tracer_of(wb).start_as_current_span("chat", attributes=CHAT) as span:
        tell(span, ["A picture, left out"])
        span.set_attribute("server.address", "localhost")
        feed = Feed(wb.journal, wb.run.id)
        assert shown() == ["A picture, left out"]
        wb.journal.log().append(sent_in(span, {"messages": [{"role": "user", "content": "Sent"}]}))
        feed.poll()
        assert shown() == ["Sent"]


def test_messages_among_answers_keep_their_order(tmp_path):
    wb, texts = Workbench(), [f"Part {number}" for number in range(30)]
    with wb.record("chat") as run, tracer_of(wb).start_as_current_span("agent") as span:
        for at in range(0, 30, 6):
            tell(span, texts[at : at + 5])
            span.add_event("gen_ai.choice", {"message": texts[at + 5]})
    for each in (run, Workbench().load(run.export(tmp_path / "first.otlp.json"))):
        exported = json.loads(each.export(tmp_path / "again.otlp.json").read_text())
        [span] = exported["resourceSpans"][0]["scopeSpans"][0]["spans"]
        assert [event["attributes"][0]["value"]["stringValue"] for event in span["events"]] == texts
