"""A history that has a span event for each message is stored once, and read whole."""

import json

from tests.interop.test_numbered_attributes import KEY, said, tracer_of
from tests.support.packed import all_in
from tests.support.waiting import wait_until
from workbench import Workbench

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
