import threading

import anthropic
import openai
import pytest

from tests.support.packed import all_in
from workbench import BudgetExceeded, ReplayError, ReplayMiss, Workbench

KEY = "a key of no known shape".replace(" ", "")


def client_of(sdk, server, kind=""):
    if sdk == "openai":
        return getattr(openai, f"{kind}OpenAI")(base_url=f"{server.url}/v1", api_key=KEY)
    return getattr(anthropic, f"{kind}Anthropic")(base_url=server.url, api_key=KEY)


def ask(client, prompt="Hi", **options):
    messages = [{"role": "user", "content": prompt}]
    if hasattr(client, "chat"):
        return client.chat.completions.create(model="gpt-4o", messages=messages, **options)
    return client.messages.create(
        model="claude-haiku-4-5", max_tokens=99, messages=messages, **options
    )


@pytest.fixture(params=["openai", "anthropic"])
def sdk(request):
    return request.param


async def test_sync_async_and_streamed_requests_replay(wb, server, sdk):
    async def talk():
        plain, awaited = client_of(sdk, server), client_of(sdk, server, "Async")
        return [
            ask(plain),
            list(ask(plain, stream=True)),
            await ask(awaited),
            [event async for event in await ask(awaited, stream=True)],
        ]

    with wb.record("talk", http=True) as run:
        first = await talk()
    server.stop()
    with wb.replay(run) as again:
        assert await talk() == first
    with wb.replay(again) as third:
        assert await talk() == first
    assert third.report().matched
    answers = [wb.model_call(run, span).answer for span in wb.effects(run).span_id]
    assert answers == [f"Answer {number} to Hi" for number in (1, 2, 3, 4)]
    assert run.summary().cost_usd > again.summary().cost_usd == 0


def test_chunks_arrive_as_they_come_and_a_cut_is_replayed(wb, server, sdk):
    client, first_heard = client_of(sdk, server), threading.Event()
    server.before_last_event = lambda: first_heard.wait(30)

    def listen():
        heard = []
        try:
            for event in ask(client, stream=True):
                heard.append(event)
                first_heard.set()
        except Exception as error:
            return heard, type(error)

    with wb.record("cut", http=True) as run:
        first = listen()
    assert first[0]
    with wb.replay(run):
        assert listen() == first


async def test_a_miss_is_neither_retried_nor_wrapped(wb, server, sdk):
    with wb.record("talk", http=True) as run:
        ask(client_of(sdk, server))
    session = wb.replay(run)
    again = session.open()
    try:
        with pytest.raises(ReplayMiss, match=r"body.messages\[0\].content"):
            ask(client_of(sdk, server), "Bye")
        with pytest.raises(ReplayMiss, match=r"body\.stream"):
            await ask(client_of(sdk, server, "Async"), stream=True)
    finally:
        session.close()
    assert (len(again.report().missed), len(server.requests)) == (2, 1)


def test_errors_and_retries_replay_and_no_key_is_stored(tmp_path, server, sdk):
    def talk():
        ask(client)
        with pytest.raises((openai.AuthenticationError, anthropic.AuthenticationError)):
            server.failures.append(401) or ask(client)

    client = client_of(sdk, server)
    server.failures.append(500)
    with Workbench(store=tmp_path) as wb:
        with wb.record("rough", http=True) as run:
            talk()
        with wb.replay(run) as again:
            talk()
        assert len(again.report().served) == len(server.requests) == 3
        assert "Refused for" in str(list(wb.journal.read(run.id)))
    assert not any(KEY.encode() in all_in(p) for p in tmp_path.rglob("*") if p.is_file())


def test_a_plain_recording_without_instrument_holds_no_request(wb, server):
    with wb.record("plain") as plain:
        ask(client_of("openai", server))
    assert len(wb.effects(plain)) == 0
    with pytest.raises(ReplayMiss, match="http=True"), wb.replay(plain):
        ask(client_of("openai", server))


def test_the_budget_gets_through(wb, server, sdk):
    def run_away():
        ask(client_of(sdk, server))
        with pytest.raises(BudgetExceeded):
            ask(client_of(sdk, server))

    with pytest.raises(BudgetExceeded), wb.record("runaway", max_cost_usd=0.001):
        run_away()
    assert len(server.requests) == 1


def test_a_stream_without_usage_is_not_free(wb, server):
    client = client_of("openai", server)
    with pytest.raises(BudgetExceeded, match="include_usage"), wb.record("a", max_cost_usd=9):
        [list(ask(client, stream=True)) for _ in range(2)]


async def test_a_request_is_resent_in_a_linked_run(wb, server, sdk, ids):
    with wb.record("talk", http=True) as run:
        list(ask(client_of(sdk, server), stream=True))
    with wb.record("other") as other, wb.span("plain") as plain:
        pass
    resent = await wb.resend(run, ids(run)[0], edits={-1: "Bye"})
    assert (resent.before.answer, resent.after.answer) == ("Answer 1 to Hi", "Answer 2 to Bye")
    origin = wb.journal.origin_of(resent.run.id)
    assert (origin.reason, origin.source, origin.at) == ("resend", run.id, ids(run)[0])
    with pytest.raises(ReplayError, match="not a recorded model call"):
        await wb.resend(other, plain.span_id)
    with pytest.raises(ReplayError, match="texts 0 to 0"):
        await wb.resend(run, ids(run)[0], edits={4: "Bye"})
