import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from pydantic import BaseModel, Field

from tests.calls.test_chain import each_form, outcome
from tests.support.kernel import Kernel
from tests.support.waiting import wait_until
from workbench import Aborted, ChatCall, HealingConfig, Pause, PauseError, Workbench
from workbench.journal.commands import PendingCommand


@pytest.fixture
def wb():
    with Workbench() as workbench:
        yield workbench


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(wb, paid):
    @wb.effect("refund")
    def refund(order: str, amount: float = 0) -> str:
        if amount < 0:
            raise ValueError("Nothing to refund")
        paid.append(amount)
        return f"Refunded {amount:g}"

    return refund


@pytest.fixture
def later(wb):
    with ThreadPoolExecutor() as pool:
        yield pool.submit
        wb.close()  # Or a test that fails would leave a thread paused.


def pause_of(wb, count=1):
    wait_until(lambda: len(wb.pauses()) == count, "the pause")
    return wb.pauses()[-1]


def command(wb, **asked):
    pending = PendingCommand(wb.journal, wb.run.id, asked)
    return wait_until(pending.poll, "the outcome")


@each_form
@pytest.mark.parametrize(
    ("handler", "expected"),
    [
        (Pause.resume, [1, 2]),
        (lambda pause: pause.resume(arguments={"n": 7}), [7, 8]),
        (lambda pause: pause.answer([5]), [5]),
    ],
    ids=["resume", "edit", "answer"],
)
async def test_a_decision_is_replayed_without_stopping(wb, function, handler, expected):
    tool = wb.effect(function)
    with wb.record("decided") as run, wb.breakpoint(tool=function.__name__, handler=handler):
        assert await outcome(tool(1)) == expected
    assert list(run.events().event_type) == ["debug.paused", "debug.resumed"]
    assert run.spans().input[0] == {"n": 7 if expected[0] == 7 else 1}
    with wb.breakpoint(handler=Pause.abort), wb.replay(run) as again:
        assert await outcome(tool(1)) == expected
    assert again.report().matched


@each_form
async def test_an_abort_is_replayed_and_is_no_error_to_retry(wb, function):
    tool = wb.effect(function)
    with (
        pytest.raises(Aborted),
        wb.record("aborted") as run,
        wb.breakpoint(handler=lambda pause: pause.abort("Too much")),
    ):
        await outcome(tool(1))
    with pytest.raises(Aborted, match="Too much"), wb.replay(run, retry_errors=True) as again:
        await outcome(tool(1))
    assert again.report().matched


@pytest.mark.parametrize(
    ("where", "stops"),
    [
        ({"tool": "ref*"}, True),
        ({"tool": ["pay", "refund"]}, True),
        ({}, True),
        ({"tool": "ref"}, False),
        ({"tool": "r.fund"}, False),
        ({"model": "*"}, False),
        ({"on": "error"}, False),
        ({"when": lambda pause: pause.arguments["amount"] > 5}, False),
        ({"when": lambda _: asyncio.sleep(0, False)}, False),
        ({"when": lambda _: asyncio.sleep(0, True)}, True),
    ],
)
def test_a_breakpoint_stops_only_what_it_names(wb, refund, where, stops):
    with wb.breakpoint(**where, handler=lambda pause: pause.answer("Held")):
        assert refund("a", 5) == ("Held" if stops else "Refunded 5")
    assert refund("a", 5) == "Refunded 5"


@each_form
async def test_a_traced_tool_is_stopped_and_edited_and_stays_no_effect(wb, function):
    tool = wb.trace(kind="tool")(function)
    with wb.record("traced") as run:
        with wb.breakpoint(tool=function.__name__, handler=lambda p: p.resume(arguments={"n": 7})):
            assert await outcome(tool(1)) == [7, 8]
        with wb.breakpoint(handler=lambda pause: pause.answer([5])):
            assert await outcome(tool(1)) == [5]
    assert (list(run.spans().input), len(wb.effects(run))) == ([{"n": 7}, {"n": 1}], 0)


@pytest.mark.parametrize("kind", ["retriever", "step", "agent"])
def test_an_effect_of_any_kind_is_stopped(wb, kind):
    with wb.breakpoint(tool="search", handler=lambda pause: pause.answer("Held")):
        assert wb.effect("search", kind=kind)(lambda: "Ran")() == "Held"


def test_a_view_sets_no_breakpoint_that_would_never_stop(wb):
    with wb.span("log", kind="tool"):
        wb.trace("wire", kind="tool")(lambda: 1)()
    asked = {"type": "debug.set", "model": None, "on": "call"}
    assert "only a span" in command(wb, **asked, tool="log").message
    assert [row["label"] for row in command(wb, **asked, tool="wire").result] == ["tool wire"]


@pytest.mark.parametrize(
    "bad", [{"on": "after"}, {"when": "amount > 5"}, {"timeout": 0}, {"tool": []}, {"model": 4}]
)
def test_a_bad_option_is_named(wb, bad):
    with pytest.raises((TypeError, ValueError), match=f"^{next(iter(bad))} is"):
        wb.breakpoint(**bad)


def test_a_pause_holds_only_its_own_call(wb, refund, paid, later):
    with wb.breakpoint(tool="refund", when=lambda pause: pause.arguments["amount"] > 100):
        first = later(refund, "a", 200)
        pause_of(wb)
        second = later(refund, "b", 300)
        pause_of(wb, 2).resume()
        assert (second.result(), refund("c", 1), paid) == ("Refunded 300", "Refunded 1", [300, 1])
        (pause := pause_of(wb)).abort()
    assert isinstance(first.exception(), Aborted)
    with pytest.raises(PauseError, match="over"):
        pause.resume()


async def test_a_paused_coroutine_leaves_its_loop_free(wb):
    @wb.effect("pay")
    async def pay():
        return "Paid"

    with wb.breakpoint(tool="pay"):
        task = asyncio.create_task(pay())
        while not wb.pauses():
            await asyncio.sleep(0)
        wb.pauses()[0].resume()
        assert await task == "Paid"


def test_a_step_stops_at_the_next_call_alone(wb, refund):
    def handler(pause):
        seen.append(pause.name)
        return pause.step() if pause.name == "refund" else pause.resume()

    seen = []
    with wb.breakpoint(tool="refund", handler=handler):
        refund("a")
        for name in ("mail", "log"):
            wb.effect(name)(lambda: None)()
    assert seen == ["refund", "mail"]


def test_an_error_is_retried_with_other_arguments(wb, refund):
    def handler(pause):
        assert isinstance(pause.error, ValueError)
        pause.retry(arguments={"amount": 3})

    with wb.record("retried") as run, wb.breakpoint(on="error", handler=handler):
        assert refund("a", -3) == "Refunded 3"
    assert run.summary().errors == 0


def test_a_result_can_be_made_to_fail(wb, refund):
    with (
        wb.breakpoint(on="result", handler=lambda pause: pause.fail(OSError(pause.result))),
        pytest.raises(OSError, match="Refunded 2"),
    ):
        refund("a", 2)


@pytest.mark.parametrize(
    "options",
    [
        {"timeout": 0.01},
        {"handler": lambda _: 1 / 0},
        {"handler": lambda _: asyncio.sleep(60), "timeout": 0.01},
        {"handler": lambda pause: time.sleep(0.02) or pause.resume(), "timeout": 0.01},
        {"handler": lambda pause: pause.resume(arguments={"amount": "much"})},
        {"when": lambda pause: pause.arguments["missing"]},
    ],
    ids=["timeout", "handler raises", "handler hangs", "too late", "bad edit", "condition raises"],
)
def test_it_fails_closed(wb, refund, paid, options):
    with wb.breakpoint(**options), pytest.raises(Aborted):
        refund("a", 5)
    assert (paid, wb.pauses()) == ([], [])


@pytest.mark.parametrize("role", ["when", "handler"])
def test_an_async_function_that_is_late_is_called_so(wb, refund, role):
    with (
        wb.breakpoint(**{role: lambda _: asyncio.sleep(60)}, timeout=0.01),
        pytest.raises(Aborted, match=r"did not end within 0\.01 s"),
    ):
        refund("a")


@pytest.mark.parametrize("on_a_thread", [False, True])
def test_an_interrupt_does_not_let_the_call_through(wb, refund, paid, on_a_thread):
    interrupt = threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT])
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job has none.
    pool = ThreadPoolExecutor(1)
    pool.submit(int).result()  # Or the interrupt could land in the start of its thread.
    with (
        wb.breakpoint(handler=lambda _: interrupt.start(), timeout=60),
        pytest.raises(KeyboardInterrupt),
        pool,
    ):
        pool.submit(refund, "a", 5).result() if on_a_thread else refund("a", 5)
    signal.signal(signal.SIGINT, usual)
    assert (paid, wb.pauses()) == ([], [])
    assert wb.run.events().data.iloc[-1]["reason"] == "It was interrupted."


def test_an_agent_that_swallows_an_abort_gets_no_further(wb, refund, paid):
    def agent():
        with wb.record("stubborn"), wb.span("agent"):
            with wb.breakpoint(handler=Pause.abort), pytest.raises(Aborted):
                refund("a", 5)
            with pytest.raises(Aborted):
                refund("a", 6)

    with pytest.raises(Aborted):
        agent()
    assert (paid, len(wb.runs(failed=True))) == ([], 1)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"arguments": {"amount": "much"}}, "amount: Input should be a valid number"),
        ({"arguments": {"amount": "NaN"}}, "amount: Input should be a valid number"),
        ({"arguments": {"amount": True}}, "amount: Input should be a valid number"),
        ({"arguments": {"sum": 1}}, "no argument 'sum'. It has: amount, order"),
        ({"arguments": [1]}, "by name"),
        ({"messages": [{}]}, "takes no messages"),
    ],
)
def test_a_bad_edit_is_explained_and_the_call_waits_on(wb, refund, paid, later, change, told):
    with wb.breakpoint():
        waiting = later(refund, "a", 5)
        with pytest.raises(PauseError, match=told):
            pause_of(wb).resume(**change)
        assert paid == []
        pause_of(wb).resume(arguments={"amount": 2.5})
    assert waiting.result() == "Refunded 2.5"


def refusing(told, **arguments):
    def handler(pause):
        with pytest.raises(PauseError, match=told):
            pause.resume(arguments=arguments)
        pause.answer("Refused")

    return handler


async def test_an_edit_is_held_to_a_frameworks_schema(wb):
    from langchain_core.tools import tool
    from pydantic_ai import Agent

    def pay(amount: float = Field(le=100)):
        """Pay."""

    class Limited(BaseModel):
        amount: float = Field(le=100)

    mail = tool("mail", args_schema=Limited, description="Mail.")(lambda amount: "Sent")
    with (
        wb.record("limits"),
        wb.breakpoint(tool="*", handler=refusing("less than or equal to 100", amount=5000)),
    ):
        assert "Refused" in (await Agent("test", tools=[pay]).run("Pay")).output
        assert mail.invoke({"amount": 5}) == "Refused"
    with wb.record("model"), wb.breakpoint(handler=refusing("no argument 'model'", model="other")):
        assert (await Agent("test").run("Hi")).output == "Refused"


def test_time_paused_is_neither_latency_nor_a_stall(wb, refund, stall_clock):
    def slowly(pause):
        stall_clock.now += 60
        time.sleep(0.3)
        pause.resume()

    async def agent():
        async with wb.with_healing(HealingConfig(stall_timeout_s=0.1, poll_interval_s=0.02)):
            with wb.span("agent"):
                return await asyncio.to_thread(refund, "a", 5)

    began = time.time()
    with wb.record("slow") as run, wb.breakpoint(handler=slowly):
        assert asyncio.run(agent()) == "Refunded 5"
    on_the_clock = (time.time() - began) * 1e3
    spans, events = run.spans(), run.events()
    assert set(events.event_type) >= {"debug.paused"}
    assert "healing.detection" not in set(events.event_type)
    assert max(*spans.duration_ms, run.summary().duration_ms) <= on_the_clock - 300


def test_a_fork_can_pause_at_its_first_live_call(wb, refund, paid, later):
    def agent():
        return [refund(order, 1) for order in "abc"]

    def fork():
        with wb.replay(run, fork_at=run.spans().span_id[1], pause=True):
            return agent()

    with wb.record("first") as run:
        agent()
    forked = later(fork)
    assert pause_of(wb).arguments["order"] == "b"
    pause_of(wb).resume(arguments={"amount": 2})
    assert (forked.result()[1], paid) == ("Refunded 2", [1, 1, 1, 2, 1])


def test_a_fork_pauses_at_each_tool_that_it_enters_and_then_at_its_call(wb, paid, later):
    write = wb.effect("write", kind="llm")(lambda: "Dear customer")
    settle = wb.effect("settle")(lambda amount: paid.append(amount) or write())
    agent = wb.effect("agent", kind="agent")(lambda: [settle(500), settle(1)])

    def fork():
        with wb.replay(run, fork_at=wb.effects(run).span_id[2], pause=True):
            agent()

    with wb.record("first") as run:
        agent()
    paid.clear()
    forked = later(fork)
    assert (pause_of(wb).name, paid) == ("settle", [])
    pause_of(wb).resume(arguments={"amount": 50})
    assert pause_of(wb).name == "write"
    pause_of(wb).resume()
    assert (forked.result(20), paid) == (None, [50, 1])


def test_a_view_never_sees_a_secret_nor_sends_its_mask(wb, refund, paid, later):
    key = "sk-ant-api03-" + "a1B2" * 20
    with wb.breakpoint():
        waiting = later(refund, f"for {key}", 5)
        pause = pause_of(wb).id
        shown = command(wb, type="debug.inspect", pause=pause).result["fields"][0]["text"]
        decide = {"type": "debug.decide", "pause": pause, "action": "resume", "value": ""}
        assert key not in shown
        assert "holds a secret" in command(wb, **decide, edits={"order": f"{shown}!"}).message
        assert command(wb, **decide, edits={"amount": "4"}).state == "done"
    assert (waiting.result(), paid) == ("Refunded 4", [4])


def test_a_view_shows_what_the_user_said_in_a_long_prompt_and_names_the_rest(wb, later):
    photo = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    said = [
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": [{"type": "text", "text": "It broke"}, photo]},
    ]
    for page in range(20):
        asked = {"id": f"c{page}", "function": {"name": f"read_{page}", "arguments": '{"n": 1}'}}
        said.append(answer := {"role": "assistant", "tool_calls": [asked]})
        said.append({"role": "tool", "tool_call_id": f"c{page}", "content": '{"found": false}'})
    with wb.breakpoint(on="result"):
        later(lambda: ChatCall("gpt-4o", {"messages": said}).run(lambda: answer))
        asked = {"type": "debug.inspect", "pause": pause_of(wb).id}
        detail = command(wb, **asked).result
        assert len(command(wb, **asked, newest=50).result["fields"]) == 23
    assert [(f["left_out"], f["label"], f["hint"] or f["text"]) for f in detail["fields"]] == [
        (0, "system", "Be brief"),
        (0, "user", "It broke"),
        (0, "user", "[image/png]"),
        (18, "tool", "read_18"),
        (0, "tool", "read_19"),
    ]
    assert detail["outcome"] == 'read_19({"n":1})'


@pytest.mark.parametrize(("typed", "note"), [("dented", "dented"), ("12", "12"), ('"a"', "a")])
def test_a_view_takes_plain_text_for_an_optional_one_and_shows_no_base64(wb, later, typed, note):
    @wb.effect
    def file(photo: str, note: str | None = None):
        return note

    with wb.breakpoint():
        waiting = later(file, "data:image/png;base64," + "AbCd" * 1000)
        pause = pause_of(wb).id
        photo = command(wb, type="debug.inspect", pause=pause).result["fields"][0]
        assert (photo["text"], photo["is_editable"]) == ("[image/png, 3.0 kB]", False)
        command(
            wb, type="debug.decide", pause=pause, action="resume", value="", edits={"note": typed}
        )
    assert waiting.result(20) == note


def test_a_view_shows_no_base64_in_a_prompts_text(wb, later):
    told = {"role": "tool", "content": '{"photo": "data:image/png;base64,' + "AbCd" * 1000 + '"}'}
    with wb.breakpoint():
        waiting = later(ChatCall("any", {"messages": [told]}).run, str)
        pause = pause_of(wb)
        [field] = command(wb, type="debug.inspect", pause=pause.id).result["fields"]
        pause.resume()
    assert waiting.result(20) == ""
    assert (field["text"], field["is_editable"]) == ('{"photo": "[image/png, 3.0 kB]"}', False)


def test_a_script_says_how_to_attach_and_another_process_decides(tmp_path):
    code = (
        "from workbench import Workbench\n"
        "wb = Workbench(store='runs')\n"
        "wb.breakpoint(tool='pay')\n"
        "print(wb.effect('pay')(lambda amount: amount)(5))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) as script:
        assert "workbench serve --store" in script.stderr.readline()
        with Workbench(store=tmp_path / "runs") as viewer:
            wait_until(lambda: viewer.runs() and len(viewer.runs()[0].events()), "the pause")
            run = viewer.runs()[0]
            asked = {"type": "debug.decide", "action": "resume", "edits": {"amount": "7"}}
            asked |= {"pause": run.events().data[0]["pause"], "value": ""}
            wait_until(PendingCommand(viewer.journal, run.id, asked).poll, "the outcome")
        assert script.stdout.read() == "7\n"


def test_one_breakpoint_lets_no_call_past_another(wb, refund, paid):
    def cap(pause):
        pause.resume(arguments={"amount": 100})

    def hold(pause):
        pause.answer(f"Held {pause.arguments['amount']:g}")

    with wb.breakpoint(handler=cap), wb.breakpoint(tool="refund", handler=hold):
        assert (refund("a", 500), paid) == ("Held 100", [])


@pytest.mark.parametrize(("on", "action"), [("call", Pause.resume), ("result", Pause.retry)])
def test_no_edit_gets_past_a_guard(wb, refund, paid, on, action):
    with (
        wb.breakpoint(when=lambda pause: pause.arguments["amount"] > 100, handler=Pause.abort),
        wb.breakpoint(on=on, handler=lambda pause: action(pause, arguments={"amount": 900})),
        pytest.raises(Aborted),
    ):
        refund("a", 1)
    assert 900 not in paid


def test_a_person_is_asked_once_however_many_breakpoints_hold(wb, refund, later):
    with wb.breakpoint(tool="refund"):
        waiting = later(lambda: [refund("a"), refund("b"), wb.effect("log")(lambda: 1)()])
        pause_of(wb).step()
        pause_of(wb).resume()
        assert len(waiting.result(5)) == 3


def test_a_method_is_stopped_by_the_name_that_its_span_shows(wb):
    class Shop:
        @wb.effect
        def refund(self):
            return "Refunded"

    for name in ("refund", "Shop.refund"):
        with wb.breakpoint(tool=name, handler=lambda pause: pause.answer("Held")):
            assert Shop().refund() == "Held"


def test_a_step_outlasts_a_call_in_another_run(wb, refund):
    def handler(pause):
        seen.append(pause.name)
        return pause.step() if pause.name == "refund" else pause.resume()

    seen = []
    with wb.breakpoint(tool="refund", handler=handler), wb.record("stepped"):
        refund("a")
        with wb.record("other"):
            wb.effect("log")(lambda: None)()
        wb.effect("mail")(lambda: None)()
    assert seen == ["refund", "mail"]


def test_an_abort_holds_for_its_recording_also_without_a_span(wb, refund, paid):
    def agent():
        with wb.record("stubborn"):
            with wb.breakpoint(handler=Pause.abort), suppress(Aborted):
                refund("a", 5)
            refund("a", 6)

    with pytest.raises(Aborted):
        agent()
    assert (refund("a", 7), paid) == ("Refunded 7", [7])


@pytest.mark.parametrize("nested", [False, True])
def test_an_abort_ends_a_bare_agent_that_swallows_errors_and_not_its_thread(
    wb, refund, paid, nested
):
    def agent(*amounts):
        for amount in amounts:
            with suppress(Exception):
                (wb.effect("settle")(refund) if nested else refund)("a", amount)

    def is_large(pause):
        return pause.arguments["amount"] > 100

    with ThreadPoolExecutor(1) as pool, wb.breakpoint(tool="refund", when=is_large, timeout=0.01):
        assert isinstance(pool.submit(agent, 500, 1).exception(), Aborted)
        pool.submit(agent, 2).result()
    assert paid == [2]


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    with Kernel(tmp_path_factory.mktemp("notebook")) as kernel:
        kernel.run("%load_ext workbench")
        yield kernel


def test_a_pause_in_a_notebook_that_nobody_watches_ends(notebook):
    notebook.run("from workbench.debug import waiting\nwaiting._UNATTENDED_SECONDS = 0.05")
    failed = notebook.run("with wb.breakpoint():\n    wb.effect('wait')(lambda: 1)()", check=False)
    assert "without a front end" in failed.traceback


def test_an_abort_holds_for_the_rest_of_its_cell(notebook):
    swallowing = """
        import contextlib
        paid = []
        pay = wb.effect("pay")(lambda amount: paid.append(amount))
        with wb.breakpoint(handler=lambda pause: pause.abort()), contextlib.suppress(Exception):
            pay(1)
        with contextlib.suppress(Exception):
            pay(2)
    """
    notebook.run_all(swallowing, "pay(3)")
    assert notebook.evaluate("paid") == [3]


def test_an_interrupt_of_a_cell_ends_the_pause_of_its_thread(notebook):
    waiting = """
        import threading, time
        def stop(pause):
            print("Paused", flush=True)
        agent = threading.Thread(target=wb.effect("wait")(lambda: 1))
        with wb.breakpoint(handler=stop):
            agent.start()
            while True:
                time.sleep(0.05)  # One long sleep would miss a signal that came just before it.
    """
    cell = notebook.submit(waiting, allow_stdin=True)
    notebook.wait_until(lambda: "Paused" in cell.text, "the pause")
    notebook.interrupt()
    notebook.finish(cell, check=False)
    assert notebook.evaluate("agent.join(20) or len(wb.pauses())") == 0


def test_a_rerun_finds_its_cell_or_none_after_the_history_is_reset(notebook):
    notebook.run_all(
        "from workbench.notebook.rerun import CellRerun\nfrom workbench.replay.tape import Tape",
        "wb.effect('pay')(lambda: 1)()",
        "get_ipython().history_manager.reset()",
        *["pass"] * 5,
        "wb.effect('mail')(lambda: 1)()",
        "wb.flush(); tape = Tape(wb.journal, wb.run.id); *_, paid, mailed = tape.takes",
    )
    assert "mail" in notebook.evaluate("CellRerun(wb.journal, tape, mailed)._source")
    failed = notebook.run("CellRerun(wb.journal, tape, paid)", check=False)
    assert "no longer has the cell" in failed.traceback


def test_a_rerun_that_cannot_work_is_refused_before_it_begins(notebook):
    notebook.run_all(
        "from workbench.notebook.rerun import CellRerun\nfrom workbench.replay.tape import Tape",
        "def rerun(run):\n    tape = Tape(wb.journal, run.id)\n"
        "    CellRerun(wb.journal, tape, [*tape.takes][-1])",
        "pay = wb.effect('pay')(lambda: 1)",
        "with wb.record('ada') as ada: pay()\nwith wb.record('bob') as bob: pay()",
        "with wb.record('wired') as wired: wb.trace('wire', kind='tool')(int)(); pay()",
        "rerun(ada)",
    )
    assert "in the run 'ada' first" in notebook.run("rerun(bob)", check=False).traceback
    assert "result for the tool 'wire'" in notebook.run("rerun(wired)", check=False).traceback


def test_after_a_rerun_a_pause_waits_for_its_view(notebook):
    notebook.run_all(
        "from workbench.notebook.rerun import CellRerun, Tape\nfrom workbench.debug import waiting",
        "with wb.record('paid') as run: wb.effect('pay')(lambda: 1)()",
        "tape = Tape(wb.journal, run.id); assert waiting._is_unattended()",
        "with CellRerun(wb.journal, tape, *tape.takes)._replaying(): pass",
        "assert not waiting._is_unattended(); waiting.watched.clear()",
    )
