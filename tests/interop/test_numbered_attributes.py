"""A history that has an attribute for each field of each message is stored once, and read whole."""

import json
import random

import pytest
from opentelemetry.sdk.trace import SpanLimits, TracerProvider

from tests.support.packed import all_in
from tests.support.waiting import wait_until
from workbench import MemoryEntry, Workbench
from workbench.analysis.state import RunState
from workbench.analysis.transcript.prompts import Messages, PromptReader
from workbench.interop.bridge import Bridge
from workbench.interop.formats.model import ImportedSpan
from workbench.interop.receiver import Receiver

KEY = "sk-ant-api03-" + "a1B2c3D4" * 8
FACT = "The quokka lives on Rottnest"
FORMS = {"OpenInference": "llm.input_messages.{}.message.{}", "OpenLLMetry": "gen_ai.prompt.{}.{}"}
FORM = FORMS["OpenInference"]


def said(number):
    return random.Random(number).randbytes(750).hex()


def history(count, form=FORM, first=0):
    return {
        form.format(number, field): value
        for number in range(first, count)
        for field, value in (("role", "user"), ("content", said(number)))
    }


def tracer_of(wb):
    provider = TracerProvider(span_limits=SpanLimits(max_attributes=1000), shutdown_on_exit=False)
    bridge = Bridge()
    bridge.subscribers.attach(wb.journal)
    bridge.join(provider)
    return provider.get_tracer("lib")


def call(tracer, attributes):
    with tracer.start_as_current_span("chat", attributes={"llm.model_name": "m"}) as span:
        for key, value in attributes.items():
            span.set_attribute(key, value)


def messages_in(attributes):
    return {k: v for k, v in attributes.items() if k.startswith(("llm.input", "gen_ai.prompt"))}


def last_of(run):
    return messages_in(run.spans().attributes.iloc[-1])


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_it_is_stored_once_when_recorded_exported_and_imported(tmp_path, form):
    wb, whole = Workbench(), history(60, form)
    tracer, text = tracer_of(wb), len(json.dumps(whole))
    with wb.record("chat") as run:
        for count in range(2, 61, 2):
            call(tracer, history(count, form))
    assert last_of(run) == messages_in(wb.tracer.get_spans()[-1].attributes) == whole
    assert wb.journal.store.footprint().total < 3 * text
    assert len(wb.spans(text=said(55))) == 3
    for name in ("run.otlp.json", "run.wbrun"):
        other = Workbench()
        assert last_of(other.load(run.export(tmp_path / name))) == whole
        assert other.journal.store.footprint().total < 3 * text


def test_it_is_stored_once_when_received():
    wb = Workbench()
    journal = wb.journal
    receiver = Receiver(journal.store, journal.redactor, journal.limits)
    for count in range(2, 61, 2):
        # An SDK keeps only the newest attributes.
        attributes = history(count, first=max(count - 40, 0))
        same = {"id": "a1", "parent": None, "name": "chat", "start": 1, "end": 2, "error": None}
        own = {"attributes": dict(attributes), "events": [], "resource": {}}
        receiver.receive([ImportedSpan(trace=f"{count:032}", **same, **own)])
    assert last_of(wb.runs()[0]) == attributes
    assert journal.store.footprint().total < 4 * len(json.dumps(history(60)))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("edited", [False, True])
def test_a_transcript_has_each_call_s_messages(form, edited):
    wb = Workbench()
    tracer, messages = tracer_of(wb), Messages()
    for count in range(2, 41, 2):
        with tracer.start_as_current_span("chat") as span:
            span.set_attributes(history(count, form))
            if edited:
                span.set_attribute(form.format(count - 1, "content"), "Edited")
    prompts = PromptReader(wb.journal, messages)
    for turn, span in enumerate(RunState.read(wb.journal, wb.run.id).spans):
        expected = [*map(said, range(2 * turn + 1)), "Edited" if edited else said(2 * turn + 1)]
        assert [messages[at].parts[0].text for at in prompts.read(span).prompt] == expected


def test_a_prompt_shows_while_its_call_waits():
    wb = Workbench()
    with tracer_of(wb).start_as_current_span("chat") as span:
        for key, value in history(20).items():
            span.set_attribute(key, value)
        wait_until(lambda: last_of(wb.run) == history(20), "the prompt")


@pytest.mark.parametrize("bridged", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_the_last_value_of_each_attribute_holds(bridged, seed):
    wb, chance, expected = Workbench(), random.Random(seed), {}

    def some():
        numbers = chance.sample([*range(30), "07", 10**8], chance.choice([1, 3, 25]))
        values = {FORM.format(n, "content"): said(chance.random()) for n in numbers}
        expected.update(values)
        return values

    start = tracer_of(wb).start_as_current_span if bridged else wb.span
    with start("chat", attributes=some()) as span:
        for step in range(6):
            span.set_attributes(some() | ({"step": step} if step % 2 else {}))
    assert last_of(wb.run) == expected


def test_a_list_that_redaction_makes_small_is_still_spread():
    wb = Workbench(redact=r"[0-9a-f]{1500}")
    call(tracer_of(wb), history(8))
    assert set(last_of(wb.run).values()) == {"user", "[REDACTED]"}


async def test_secrets_and_purged_text_leave_it(tmp_path):
    own = {FORM.format(0, "content"): f"{FACT}, {KEY}", FORM.format(0, "password"): "plum-4471"}
    with Workbench(store=tmp_path) as wb:
        await wb.memory.store(MemoryEntry(id="x", content=FACT))
        call(tracer_of(wb), history(20) | own)
        await wb.memory.purge("x")
        left = dict(zip(own, ["[purged], [REDACTED]", "[REDACTED]"], strict=True))
        assert last_of(wb.run) == history(20) | left
    stored = b"".join(all_in(path) for path in tmp_path.rglob("*") if path.is_file())
    assert [word for word in (b"quokka", b"a1B2c3D4", b"plum-4471") if word in stored] == []
