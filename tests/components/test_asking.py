"""Input from a view, as events and as the answer to `wb.ask`."""

import asyncio
import threading

import pytest

import workbench as w
from tests.support.gallery import FIELDS, change, show
from tests.support.waiting import TIMEOUT, wait_until
from workbench.components import asking, surface
from workbench.components.view_commands import Interact
from workbench.journal.commands import PendingCommand

KEY = "sk-" + "a1" * 20
FILE = {"name": "a.txt", "type": "text/plain", "size": 2, "base64": "aGk="}
UNFILLED = {"note": "", "seats": None, "pets": False, "class": None, "meals": [], "day": None}


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(asking, "SEEN_WITHIN_SECONDS", TIMEOUT)


@pytest.fixture
def heard(wb):
    events = []
    wb.event_bus.subscribe_all(lambda e: e.agent_name == "user" and events.append(e))
    return events


def send(wb, name, value=None, path=(), control="", run=None):
    ticket = PendingCommand(
        wb.journal, run or wb.run.id, Interact(name, list(path), control, value)
    )
    return wait_until(ticket.poll, "an outcome")


async def put(wb, component, **options):
    task = asyncio.ensure_future(wb.ask(component, **options))
    await asyncio.sleep(0)
    return task


async def answer(wb, component, value=None, **where):
    task = await put(wb, component)
    outcome = await asyncio.to_thread(send, wb, component.component_id, value, **where)
    assert outcome.state == "done", outcome.message
    return await task


@pytest.mark.parametrize(
    ("name", "data", "value", "expected", "event_type", "sent"),
    [
        ("takeover_dialog", {}, True, True, "takeover.responded", {"confirmed": True}),
        ("takeover_dialog", {}, False, False, "takeover.responded", {"confirmed": False}),
        ("takeover_dialog", {"kind": "input"}, "", "", "takeover.responded", {"confirmed": True}),
        ("takeover_dialog", {"kind": "input", "response_event": "e"}, None, None, "e", {}),
        ("takeover_dialog", {"kind": "choice", "choices": [KEY]}, "[REDACTED]", KEY, None, {}),
        ("input", {"name": "n", "default": f"a {KEY}"}, "b [REDACTED]", f"b {KEY}", None, {}),
        ("input", {"name": "n", "kind": "number"}, str(2**70 + 1), 2**70 + 1, None, {}),
        ("button", {"label": "Go"}, None, "Go", "ui.button.clicked", {}),
        ("button", {"label": "Go", "event_payload": {"n": 1}}, None, {"n": 1}, None, {"n": 1}),
        ("input", {"name": "n", "kind": "number"}, 0, 0, "ui.input.changed", {"name": "n"}),
        ("input", {"name": "n", "kind": "file"}, FILE, FILE, None, {"value": FILE}),
        ("form", {"fields": FIELDS}, {"name": "A", "x": 1}, {"name": "A"} | UNFILLED, None, {}),
    ],
)
async def test_an_answer_is_returned_and_put_on_the_bus(
    wb, patient, heard, name, data, value, expected, event_type, sent
):
    component = wb.ui_registry.get(name)(data=data)
    assert await answer(wb, component, value) == expected
    [event] = heard
    assert event.event_type == (event_type or event.event_type)
    assert event.data.items() >= (sent | {"component_id": component.component_id}).items()
    assert send(wb, component.component_id, value).message == "This question is closed."


@pytest.mark.parametrize(
    ("name", "data", "value", "why"),
    [
        ("form", {"fields": FIELDS}, {}, "Name is required"),
        ("form", {"fields": FIELDS}, {"name": "A", "seats": True}, "Seats must be a number"),
        ("form", {"fields": FIELDS}, {"name": "A", "meals": ["tea"]}, "one of the options"),
        ("form", {"fields": FIELDS}, {"name": "A", "day": "soon"}, "Day must be a date"),
        ("input", {"name": "n", "kind": "slider", "min": 1, "max": 5}, 6, "from 1 to 5"),
        ("input", {"name": "n", "kind": "file"}, FILE | {"base64": "a" * 6_000_000}, "4 MiB"),
        ("button", {"label": "Go", "disabled": True}, None, "is disabled"),
        ("button", {}, None, "not valid"),
        ("text", {"content": "a"}, None, "takes no input"),
    ],
)
def test_input_that_does_not_fit_is_refused(wb, heard, name, data, value, why):
    show(wb, name, data)
    outcome = send(wb, name, value)
    assert (outcome.state, heard) == ("failed", [])
    assert why in outcome.message


def test_a_click_goes_to_the_run_that_showed_the_button_as_the_button_is_now(wb, heard):
    first, second = (w.ButtonComponent(label=n, event_payload={"key": KEY}) for n in "ab")
    with wb.record("shown") as run:
        wb.show(w.LayoutComponent(children=[first, second], component_id="layout"))
        change(wb, "layout", "remove", "children.0")
        change(wb, "layout", "replace", "children.0.data.event_name", "mine")
        assert "has changed" in send(wb, "layout", None, [0], first.component_id).message
        assert send(wb, "layout", None, [0], second.component_id).state == "done"
        wb.emit("ui.layout.remove", component_id="layout")
        assert "no longer takes input" in send(wb, "layout").message
    assert [event.data["key"] for event in heard] == [KEY]
    assert "mine" in list(run.events().event_type)


async def test_handlers_run_on_the_loop_that_showed_the_button_unless_it_is_blocked(
    wb, monkeypatch
):
    threads = []
    wb.event_bus.subscribe("ui.button.clicked", lambda _: threads.append(threading.get_ident()))
    show(wb, "button", {"label": "Stop"})
    monkeypatch.setattr(surface, "_BLOCKED_SECONDS", 0.01)
    assert send(wb, "button").state == "done"
    monkeypatch.setattr(surface, "_BLOCKED_SECONDS", TIMEOUT)
    await asyncio.to_thread(send, wb, "button")
    assert [thread == threading.get_ident() for thread in threads] == [False, True]


async def test_only_the_newest_components_and_open_questions_take_input(wb, patient, monkeypatch):
    monkeypatch.setattr(surface, "KEPT", 2)
    task = await put(wb, w.TakeoverDialogComponent(component_id="question"))
    for name in "abc":
        show(wb, "button", {"label": name}, name)
    states = [(await asyncio.to_thread(send, wb, n, True)).state for n in ("a", "c", "question")]
    assert (states, await task) == (["failed", "done", "done"], True)


async def test_a_replay_does_not_ask_again(wb, patient, heard):
    def question(label="Yes"):
        children = [w.InputComponent(name="why"), w.ButtonComponent(label=label)]
        return w.LayoutComponent(children=children)

    with wb.record("asked") as run:
        first = question()
        why, yes = (child["component_id"] for child in first.data.children)
        task = await put(wb, first)
        await asyncio.to_thread(send, wb, first.component_id, "because", [0], why)
        assert not task.done()
        await asyncio.to_thread(send, wb, first.component_id, None, [1], yes)
        assert await task == "Yes"
    with wb.replay(run) as again:
        assert await wb.ask(question(), timeout=1) == "Yes"
    assert [event.event_type for event in heard][1:] == ["ui.button.clicked"] * 2
    assert "Answered" in again.show("ui").freeze().html
    [span] = run.spans().itertuples()
    assert (span.name, span.output) == ("ask", "Yes")
    with wb.replay(run, overrides={span.span_id: "No"}):
        assert await wb.ask(question()) == "No"
    with pytest.raises(w.ReplayMiss), wb.replay(run):
        await wb.ask(question("Sure"))


async def test_a_question_ends_with_its_time_its_task_its_component_or_its_workbench(wb, patient):
    with wb.record("late") as run, pytest.raises(TimeoutError, match=r"within 0\.01 s"):
        await wb.ask("Go on?", timeout=0.01)
    with wb.replay(run), pytest.raises(TimeoutError):
        await wb.ask("Go on?")
    assert "Not answered in time" in run.show("ui").freeze().html

    dialog = w.TakeoverDialogComponent(component_id="dialog")
    task = await put(wb, dialog)
    with pytest.raises(ValueError, match="already waiting"):
        await wb.ask(dialog)
    task.cancel()
    await asyncio.wait([task])
    assert send(wb, "dialog", True).message == "This question is closed."

    task = await put(wb, dialog)
    wb.emit("ui.takeover_dialog.remove", component_id="dialog")
    with pytest.raises(w.NobodyToAskError, match="was removed"):
        await task
    task = await put(wb, dialog)
    wb.close()
    with pytest.raises(w.NobodyToAskError, match="was closed"):
        await task


async def test_it_fails_where_nobody_can_answer(wb, monkeypatch):
    with pytest.raises(w.NobodyToAskError, match="has no store"):
        await w.Workbench().ask("Go on?")
    monkeypatch.setattr(asking, "SEEN_WITHIN_SECONDS", 0.01)
    with pytest.raises(w.NobodyToAskError, match="no page shows the run"):
        await wb.ask("Go on?", timeout=600)
    with pytest.raises(ValueError, match="can't be answered"):
        await wb.ask(w.TextComponent(content="Well?"))
    with pytest.raises(ValueError, match="positive"):
        await wb.ask("Go on?", timeout=-1)
