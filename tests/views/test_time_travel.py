"""What a feed gives for the timeline, for replays and for comparisons."""

import sys

import openai
import pytest
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.support import model_server
from tests.support.waiting import wait_until
from workbench import Workbench
from workbench.replay.view_commands import Edit, Resend
from workbench.views.feed import Feed
from workbench.views.protocol.frames import RunSource
from workbench.views.protocol.replies import Done, Refusal
from workbench.views.protocol.requests import (
    CommandRequest,
    CompareRequest,
    DetailRequest,
    PromptRequest,
    Request,
    StepRequest,
)
from workbench.widgets.gil_interval import restore_interval, shorten_interval


def ask(feed, request):
    return feed.answer(Request("1", request)).answer


def outcome(feed, run, command):
    assert ask(feed, CommandRequest(run.id, command)) == Done()
    return wait_until(lambda: (frame := feed.poll()) and frame.outcomes.get("1"), "an outcome")


def usage(tokens):
    return {"gen_ai.usage.input_tokens": tokens, "gen_ai.usage.output_tokens": 1}


@pytest.fixture
def server(monkeypatch):
    """Keeps connections open, as real ones do."""
    send_header = model_server._Handler.send_header

    def keep_alive(handler, name, value):
        if name != "connection":
            send_header(handler, name, value)

    monkeypatch.setattr(model_server._Handler, "send_header", keep_alive)
    with model_server.ModelServer() as server:
        yield server


def test_rows_and_details_say_which_record_brought_what(wb):
    with wb.span("agent", kind="agent", attributes={"input": "go"}) as agent:
        with wb.span("chat", kind="llm") as chat:
            chat.attributes.update(usage(10))
        agent.attributes.update(usage(999), output="done")
    feed = Feed(wb.journal)
    feed.poll()
    row = feed.run.all.spans[chat.span_id]
    assert (row.input_tokens, [phase.input_tokens for phase in row.earlier]) == (10, [None])
    until = row.earlier[0].until
    assert [wb.run.at(seq).summary().input_tokens for seq in (until - 1, until)] == [0, 10]
    detail = ask(feed, DetailRequest(agent.span_id, full=False))
    assert (detail.input_seq, detail.late["output"]) == (1, wb.run.last_seq)
    assert "input" not in detail.late
    for html in (wb.run._repr_html_(), wb.runs()._repr_html_()):
        assert "10 → 1 tok" in html
        assert "999 →" not in html


@pytest.mark.filterwarnings("ignore:.*is served redacted")
def test_a_replay_names_its_source_and_compares_with_it(wb):
    @wb.effect
    def fetch(n):
        return "same " * 5000 + f"page {n} hunter2"

    with wb.record("first") as first:
        fetch(1), fetch(2)
    second = wb.effects(first).span_id[1]
    with wb.replay(first, overrides={second: "same " * 5000 + "other"}) as fork:
        fetch(1), fetch(2)
    feed = Feed(wb.journal, fork.id)
    frame = feed.poll()
    assert frame.head.source == RunSource(first.id, "first", "fork")
    assert frame.spans["effect"] == ["served", "overridden"]

    compared = ask(feed, CompareRequest(first.id))
    assert (compared.statuses, compared.first_divergence) == (["same", "changed"], 1)
    step = ask(feed, StepRequest(first.id, fork.id, 1))
    assert step == compared.details[0]
    output = step.texts[-1]
    assert output.skipped > 20_000
    assert "page 2" in output.a
    assert "hunter2" not in output.a
    assert output.b.endswith("same other")
    for refused in (StepRequest(first.id, fork.id, 2), CompareRequest("gone")):
        assert isinstance(ask(feed, refused), Refusal)


@pytest.mark.parametrize("through", ["pydantic-ai", "sdk"])
async def test_a_resend_needs_nothing_of_the_agents_loop(wb, server, through):
    async with openai.AsyncOpenAI(base_url=f"{server.url}/v1", api_key="test") as client:
        agent = Agent(OpenAIChatModel("gpt-4o-mini", provider=OpenAIProvider(openai_client=client)))

        async def chat():
            if through == "pydantic-ai":
                return (await agent.run("cold")).output
            messages = [{"role": "user", "content": "cold"}]
            reply = await client.chat.completions.create(model="gpt-4o-mini", messages=messages)
            return reply.choices[0].message.content

        with wb.record("chat", http=True) as run:
            await chat()
        feed = Feed(wb.journal)
        feed.poll()
        (span,) = (row.id for row in feed.run.all.spans.values() if row.resendable)
        assert [text.text for text in ask(feed, PromptRequest(span)).texts] == ["cold"]
        # Waiting for it blocks this loop, as a busy cell would.
        resent = outcome(feed, run, Resend(span, [Edit(0, "warm")], None))
        assert (resent.message, resent.result["answer"]) == ("", "Answer 2 to warm")
        feed.poll()
        assert feed.head.run.id == run.id
        assert await chat() == "Answer 3 to cold"


def test_a_run_whose_workbench_has_closed_is_resent_by_the_one_that_shows_it(server, tmp_path):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="test") as client:
        with Workbench(store=tmp_path) as old, old.record("old", http=True) as run:
            client.chat.completions.create(model="m", messages=[{"role": "user", "content": "a"}])
        with Workbench(store=tmp_path) as wb:
            feed = Feed(wb.journal, run.id)
            (span,) = feed.poll().spans["id"]
            command = Resend(span, [], "other")
            assert outcome(feed, run, command).result["model"] == "other"
        assert outcome(feed, run, command).state == "unowned"


def test_the_moment_is_a_record_of_the_run_shown(wb):
    cockpit = wb.show()
    wb.emit("one")
    cockpit.moment = 1
    for bad, error in ((2, IndexError), (-1, IndexError), ("1", TypeError)):
        with pytest.raises(error):
            cockpit.moment = bad
    assert cockpit.moment == 1
    wb.reset()
    wait_until(lambda: cockpit.moment is None, "the next run")
    cockpit.close()


def test_the_switch_interval_comes_back_after_the_last_frame():
    usual = wait_until(lambda: (now := sys.getswitchinterval()) > 0.001 and now, "a quiet moment")
    shorten_interval("one"), shorten_interval("two"), restore_interval("one")
    assert sys.getswitchinterval() < usual
    restore_interval("two")
    assert sys.getswitchinterval() == usual
