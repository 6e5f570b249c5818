"""Replays of code whose calls are not quite the recorded ones."""

import asyncio
import re
import uuid
from contextlib import suppress
from datetime import UTC, date, datetime

import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench import ReplayMiss, ReplayWarning
from workbench.replay.ignored import Ignored

SPELLINGS = [
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%S.%f%z",
    "%Y-%m-%d %H:%M:%S",
    "%Y/%m/%d %H:%M",
    "%d/%m/%Y",
    "%d.%m.%Y, %H:%M",
    "%A, %B %d, %Y",
    "%B %d, %Y at %I:%M %p",
    "%d %b %Y",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%c",
]


@pytest.fixture
def ask(wb):
    def answer(prompt):
        answer.live.append(prompt)
        return f"answer {len(answer.live)}"

    answer.live = []
    effect = wb.effect("ask", kind="llm")(answer)
    effect.live = answer.live
    return effect


@settings(max_examples=200)
@given(
    st.datetimes(datetime.fromisoformat("1990-01-01"), timezones=st.just(UTC)),
    st.sampled_from(SPELLINGS),
)
def test_a_date_is_left_out_whole_however_it_is_spelt(moment, spelling):
    assert Ignored("dates").removed_from(f"Now: {moment:{spelling}}. Go") == "Now: . Go"
    assert Ignored("dates").removed_from(f"log_{moment:{spelling}}.csv") == "log_.csv"


@pytest.mark.parametrize(
    "text", ["pay 2026 euros", "version 3.11.2", "call 555-12-3456789", "you May 3 times", "3:16"]
)
def test_other_numbers_are_no_dates(text):
    assert Ignored(["dates", "uuids"]).removed_from(text) == text


def test_calls_that_differ_only_in_ignored_text_match(wb, ask):
    def prompt(day, ticket):
        return {"on": date(2026, 3, day), "text": [f"{uuid.uuid4()}: ticket {ticket}"]}

    with wb.record("tickets") as run:
        answers = [ask(prompt(1, 7)), ask("other"), ask(prompt(2, 8))]
    with wb.replay(run, ignore=["dates", "uuids", re.compile(r"ticket \d+")]) as again:
        assert [ask(prompt(3, 9)), ask("other"), ask(prompt(4, 10))] == answers
    assert (again.report().matched, len(ask.live)) == (True, 3)

    with pytest.raises(ReplayMiss) as missed, wb.replay(run, ignore=["dates", "uuids"]):
        ask(prompt(3, 9))
    assert 'recorded: ": ticket 7"' in str(missed.value)
    assert "2026" not in str(missed.value)


def test_an_equal_call_goes_before_one_that_is_equal_but_for_ignored_text(wb, ask):
    with wb.record("days") as run:
        first, second = ask("2026-03-01"), ask("2026-03-02")
    with wb.replay(run, ignore="dates"):
        assert [ask("2026-03-02"), ask("2026-03-09")] == [second, first]


@pytest.mark.parametrize("ignore", ["(", [3], None, re.compile(b"x")])
def test_a_bad_pattern_is_refused_before_the_replay_begins(wb, ignore):
    with wb.record("empty") as run:
        pass
    with pytest.raises(ValueError, match="ignore takes 'dates', 'uuids' and regular expressions"):
        wb.replay(run, ignore=ignore)


async def test_the_nearest_call_is_served_and_reported_as_approximate(wb):
    capitals = {"France": "Paris", "Peru": "Lima"}

    @wb.effect(kind="llm")
    async def ask(prompt):
        await asyncio.sleep(0)
        return capitals.pop(prompt.split()[-1])

    with wb.record("capitals") as run:
        await asyncio.gather(ask("The capital of France"), ask("The capital of Peru"))
    with wb.replay(run, on_miss="next") as again:
        prompts = ["Be brief. The capital of Peru", "Be brief. The capital of France"]
        assert await asyncio.gather(*map(ask, prompts)) == ["Lima", "Paris"]
    assert not again.report().matched
    assert str(again.report()) == "2 served, 2 approximate (ask)"


def test_a_redacted_result_is_no_match(wb):
    log_in = wb.effect("log_in")(lambda: {"password": "hunter2-hunter2"})
    with wb.record("logged in") as run:
        log_in()
    with pytest.warns(ReplayWarning, match="served redacted"), wb.replay(run) as again:
        log_in()
    assert not again.report().matched
    assert [call.name for call in again.report().approximate] == ["log_in"]


@pytest.fixture
def send(wb):
    def deliver(to):
        deliver.tried.append(to)
        if to in deliver.down:
            deliver.down.remove(to)
            raise ConnectionError(to)
        return f"sent to {to}"

    deliver.tried, deliver.down = [], []
    return wb.effect("send")(deliver)


def test_only_failed_calls_run_again_and_new_ones_only_on_request(wb, send):
    def mail():
        return [send(to) for to in ("ana", "bo", "cy")]

    send.down.append("bo")
    with suppress(ConnectionError), wb.record("mail") as run:
        mail()
    send.tried.clear()
    advice = "on_miss='live' as well"
    with pytest.raises(ReplayMiss, match=advice), wb.replay(run, retry_errors=True):
        mail()
    assert send.tried == ["bo"]
    with wb.replay(run, retry_errors=True, on_miss="live") as again:
        assert mail() == ["sent to ana", "sent to bo", "sent to cy"]
    assert str(again.report()) == "1 served, 2 live (send)"


def test_a_failure_that_the_run_made_good_is_not_done_twice(wb, send):
    def mail():
        with suppress(ConnectionError):
            return send("ana")
        return send("ana")

    send.down.append("ana")
    with wb.record("mail") as run:
        mail()
    with wb.replay(run, retry_errors=True) as again:
        assert mail() == "sent to ana"
    assert (again.report().matched, send.tried) == (True, ["ana", "ana"])


def test_what_had_worked_inside_a_failed_call_is_still_served(wb, send):
    mail = wb.effect("mail")(lambda: [send("ana"), send("bo")])
    send.down.append("bo")
    with suppress(ConnectionError), wb.record("mail") as run:
        mail()
    with wb.replay(run, retry_errors=True):
        assert mail() == ["sent to ana", "sent to bo"]
    assert send.tried == ["ana", "bo", "bo"]


def test_a_call_that_is_only_like_a_failed_one_does_not_run(wb, send):
    send.down.append("bo")
    with suppress(ConnectionError), wb.record("mail") as run:
        send("ana"), send("bo")
    with pytest.raises(ReplayMiss), wb.replay(run, retry_errors=True, on_miss="next"):
        send("ana"), send("ana")
    assert send.tried == ["ana", "bo"]


def test_a_failure_that_was_made_good_at_another_time_is_not_done_twice(wb, send):
    def mail():
        with suppress(ConnectionError):
            return send("ana 2026-03-01 10:00:01")
        return send("ana 2026-03-01 10:00:02")

    send.down.append("ana 2026-03-01 10:00:01")
    with wb.record("mail") as run:
        mail()
    with wb.replay(run, retry_errors=True, ignore="dates"):
        mail()
    assert len(send.tried) == 2


def test_a_likeness_to_a_call_after_the_fork_does_not_bring_the_fork_forward(wb, ask, ids):
    with wb.record("weather") as run:
        first, _ = ask("Oslo"), ask("the weather in Oslo today, please")
    with wb.replay(run, on_miss="next", fork_at=ids(run)[1]):
        assert [ask("the weather in Oslo today"), ask("and tomorrow")] == [first, "answer 3"]


def test_the_date_in_a_models_name_is_not_ignored(wb, server):
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="made-up")
    messages = [{"role": "user", "content": "Hi"}]
    with wb.record("dated", http=True) as run:
        client.chat.completions.create(model="gpt-4o-2024-08-06", messages=messages)
    with pytest.raises(ReplayMiss, match="2024-11-20"), wb.replay(run, ignore="dates"):
        client.chat.completions.create(model="gpt-4o-2024-11-20", messages=messages)


def test_a_request_that_the_server_refused_is_sent_again(wb, server):
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="made-up", max_retries=0)

    def ask(prompt):
        messages = [{"role": "user", "content": prompt}]
        return client.chat.completions.create(model="gpt-4o", messages=messages)

    with suppress(openai.APIStatusError), wb.record("refused", http=True) as run:
        first = ask("one")
        server.failures.append(500)
        ask("two")
    with wb.replay(run, retry_errors=True) as again:
        assert ask("one") == first
        assert ask("two").choices[0].message.content.endswith("to two")
    assert (len(again.report().live), len(server.requests)) == (1, 3)
