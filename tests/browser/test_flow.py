"""A flow and a healed agent, watched on the standalone page while they run on a thread."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.support.standalone import Standalone
from tests.support.waiting import TIMEOUT
from workbench import (
    EscalateToUser,
    EvalResult,
    HealingConfig,
    HookAbortError,
    Parallel,
    Pipeline,
    RefinementLoop,
    Route,
    Router,
    StepConfig,
    Workbench,
)

MARKUP = "<img src=x onerror='window.ran=1'>"
LONG = "hand_the_ticket_over_to_somebody_at_the_front_desk"


@pytest.fixture
def watching(tmp_path, page):
    """Gives a workbench, and what runs a coroutine in it and opens its run."""
    with (
        ThreadPoolExecutor() as pool,
        Standalone(tmp_path) as served,
        Workbench(store=tmp_path) as wb,
    ):

        def start(coroutine):
            done = pool.submit(wb.bind(asyncio.run), coroutine)
            page.goto(served.page)
            page.locator(".wb-run").first.click()
            return done

        yield wb, start


def step(name, work=lambda value: value):
    def run(value):
        return work(value)

    run.__name__ = name
    return run


def workflow(go_on):
    tries, scores = iter([0, 0, 1]), iter([0.4, 0.901, 0.896])
    routes = [Route("yes", step("taken"), condition=bool), Route(MARKUP, step("other"))]
    return Pipeline(
        [
            Router(routes, fallback=step(LONG)),
            Parallel([step("quick"), step("held", lambda _: go_on.wait(TIMEOUT))]),
            (step("flaky", lambda _: 1 / next(tries)), StepConfig(on_error="retry", max_retries=2)),
            (step("optional", lambda _: 1 / 0), StepConfig(on_error="skip")),
            RefinementLoop(
                step("draft"),
                lambda _: EvalResult(False, MARKUP, next(scores)),
                state_updater=lambda *_: "again",
                max_iterations=3,
            ),
            Parallel([step(f"{LONG}_{n}") for n in range(6)], name="wide"),
            Parallel([step(f"n{n}", lambda _, n=n: 1 / (n - 55)) for n in range(60)], name="many"),
        ]
    )


def test_the_graph_fills_in_as_the_flow_runs_and_scrubs_back(watching, page):
    (_, start), go_on = watching, threading.Event()
    done = start(workflow(go_on).run(1))
    page.get_by_role("tab", name="Flow").click()
    graph = page.get_by_label("Graph of the flow")

    def shown(*names):
        for name in names:
            expect(graph.get_by_role("button", name=name, exact=True)).to_be_visible()

    shown("taken: ok", "other: not taken", f"{LONG}: not taken")
    shown("quick: ok", "held: running", "flaky: waiting", "draft: waiting")
    quick, held = (graph.get_by_role("button", name=n).bounding_box() for n in ("quick", "held"))
    assert (quick["y"], quick["x"] < held["x"]) == (held["y"], True)

    go_on.set()
    done.result(TIMEOUT)
    shown("pipeline: ok", "flaky: ok", "optional: skipped", "n55: error")
    shown("Iteration 2: not passed, score 0.901, the best", "Iteration 3: not passed, score 0.896")
    for text in ("3 tries", "out of iterations", "and 9 more: 9 ok", MARKUP):
        expect(graph).to_contain_text(text)
    assert page.evaluate("window.ran") is None
    left, right = graph.evaluate(
        "it => [it.scrollLeft, it.scrollWidth - it.clientWidth - it.scrollLeft]"
    )
    assert 0 < left == pytest.approx(right, abs=2)

    page.set_viewport_size({"width": 250, "height": 600})  # As JupyterLab opens its sidebar.
    graph.get_by_role("button", name="Try 2: ZeroDivisionError").click()
    expect(page.get_by_label("Span details")).to_contain_text("division by zero")
    page.get_by_role("tab", name="Spans").click()
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("try 2")
    expect(page.get_by_role("tab").last).to_be_in_viewport(ratio=1)
    page.get_by_role("tab", name="Flow").click()
    expect(graph.get_by_role("button", name="flaky", pressed=True)).to_be_in_viewport()
    assert graph.evaluate("it => it.scrollWidth === it.clientWidth")

    timeline = page.get_by_role("slider", name="Timeline")
    timeline.press("Home")
    timeline.press("ArrowRight")
    shown("pipeline: running", "taken: waiting", "other: waiting")
    expect(graph).not_to_contain_text("out of iterations")


def test_a_person_answers_an_escalation_and_it_is_marked_and_replayed(watching, page, monkeypatch):
    monkeypatch.setattr("workbench.components.asking.SEEN_WITHIN_SECONDS", TIMEOUT)
    wb, start = watching

    @wb.effect
    async def search(words):
        return "nothing"

    async def agent():
        ask = EscalateToUser("Where should I look?", wait=True)
        config = HealingConfig(loop_threshold_k=1, enable_stall=False)
        async with wb.with_healing(config, policy=lambda _: ask), wb.span("agent", kind="agent"):
            heard = [await search("keys") for _ in range(3)]
            with pytest.raises(HookAbortError, match="A person stopped the agent"):
                await search("keys")
            return heard

    async def recorded():
        with wb.record("first"), wb.span("wait for the page"):
            await asyncio.to_thread(opened.wait, TIMEOUT)
            return await agent()

    async def replayed():
        with wb.replay("first"):
            return await agent()

    opened = threading.Event()
    done = start(recorded())
    expect(page.get_by_role("tab", name="Flow")).to_have_count(0)
    page.get_by_role("tab", name="UI").click()
    opened.set()
    question = page.locator("[data-question=waiting]")
    question.get_by_role("textbox").fill("In the hall")
    page.get_by_role("button", name="Tell the agent").click()
    expect(page.get_by_role("button", name="Stop the agent")).to_have_count(2)
    question.get_by_role("button", name="Stop the agent").click()
    stub = {"escalation_question": "Where should I look?", "answer": "In the hall"}
    assert done.result(TIMEOUT) == ["nothing", stub, "nothing"]
    with ThreadPoolExecutor() as pool:
        assert pool.submit(asyncio.run, replayed()).result(TIMEOUT) == done.result()

    page.get_by_role("tab", name="Spans").click()
    page.get_by_role("treeitem").filter(has_text="loop → escalate").first.click()
    note = page.get_by_label("Span details").get_by_role("note").first
    expect(note).to_contain_text("search was called 2 times with the same arguments")
    expect(note).to_contain_text("A person answered “In the hall”")
    page.get_by_role("treeitem").filter(has_text="search").filter(has_text="loop → stopped").click()
    expect(note).to_contain_text("A person stopped the agent")
    expect(page.locator(".wb-mark-healing")).to_have_count(2)
    page.locator(".wb-mark-healing").first.click()
    expect(page.locator(".wb-moment")).to_contain_text("Detected: loop")
