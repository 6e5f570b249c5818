import asyncio
import itertools
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.support.packed import all_in
from workbench import ReplayError, ReplayMiss, ReplayWarning, Workbench

KEY = "sk-" + "a1b2c3d4" * 4


def test_equal_calls_are_served_in_order_and_a_third_is_a_miss(wb):
    answers = iter("ab")
    ask = wb.effect("ask")(lambda prompt: next(answers))
    with wb.record("twice") as run:
        assert [ask("hi"), ask("hi")] == ["a", "b"]
    served = []
    with pytest.raises(ReplayMiss, match=r"twice.*both results were used"), wb.replay(run):
        served.extend(ask("hi") for _ in range(3))
    assert served == ["a", "b"]


def test_a_stream_gives_its_chunks_as_they_come_and_then_its_error(wb):
    made = []

    @wb.effect
    def speak():
        for chunk in ("He", "llo"):
            made.append(chunk)
            wb.workspace.write("said", chunk)
            yield chunk
        raise ConnectionError("cut")

    def listen():
        heard = []
        with pytest.raises(ConnectionError, match="cut"):  # noqa: PT012
            for chunk in speak():
                heard.append((chunk, len(made), wb.workspace.read("said")))
        return heard

    with wb.record("stream") as run:
        assert listen() == [("He", 1, "He"), ("llo", 2, "llo")]
    with wb.replay(run):
        assert listen() == [("He", 2, "He"), ("llo", 2, "llo")]


async def test_a_stream_that_was_left_serves_only_what_was_read(wb):
    @wb.effect
    async def count():
        for number in range(9):
            yield number

    async def first(wanted):
        async for number in count():
            if number == wanted:
                return number

    with wb.record("left") as run:
        await first(1)
    with wb.replay(run) as again:
        assert await first(1) == 1
    assert again.report().matched
    with pytest.raises(ReplayMiss, match="only 2 of its items"), wb.replay(run):
        await first(2)


def test_a_miss_shows_the_nearest_call_and_is_raised_again_if_swallowed(wb, ids):
    calls = []
    ask = wb.effect("ask")(lambda prompt, temperature=0: calls.append(prompt))
    with wb.record("asked") as run:
        ask("Name a colour")
        ask("x" * 500 + " in France")
    with pytest.raises(ReplayMiss) as raised, wb.replay(run) as again, suppress(Exception):
        ask("x" * 500 + " in Spain")
    assert raised.value.nearest == ids(run)[1]
    assert 'x in France"\n    now:      …xx' in str(raised.value)
    assert len(calls) == 2
    assert str(again.report()) == "0 served, 1 missed (ask), 2 unused (ask)"


def test_an_unmatched_call_runs_or_takes_the_next_result_only_on_request(wb):
    numbers = itertools.count()
    ask = wb.effect("ask")(lambda prompt: next(numbers))
    with wb.record("asked") as run:
        ask("a"), ask("b")
    with wb.replay(run, on_miss="live") as live:
        assert [ask("changed"), ask("b")] == [2, 1]
    assert [call.name for call in live.report().live] == ["ask"]
    with wb.replay(run, on_miss="next"):
        assert [ask("changed"), ask("too")] == [0, 1]


def test_arguments_match_whatever_their_spelling_address_or_order(wb):
    class Client:
        def __init__(self, model):
            self.model, self.session = model, object()

    @wb.effect(ignore=["request_id"])
    def ask(client, tags, then, request_id, limit=3, **options):
        return "answer"

    with wb.record("spelt") as run:
        ask(Client("small"), {"a", "b", 1}, lambda: 1, "r1", x=1, y=wb.memory)
    assert "0x" not in str(wb.effects(run).arguments[0])
    with wb.replay(run):
        ask(Client("small"), {1, "b", "a"}, lambda: 1, request_id="r2", limit=3, y=wb.memory, x=1)
    with pytest.raises(ReplayMiss, match=r"client\.model"), wb.replay(run):
        ask(Client("large"), {"a", "b", 1}, lambda: 1, "r1", x=1, y=wb.memory)


def test_a_token_is_never_saved_and_a_replay_still_matches(tmp_path):
    def fetch(url, headers):
        return f"page {url}"

    with Workbench(store=tmp_path / "one") as wb:
        with wb.record("fetched") as run:
            wb.effect(fetch)("a", {"Authorization": f"Bearer {KEY}"})
        run.export(tmp_path / "one.wbrun")
    with Workbench(store=tmp_path / "two") as wb:
        with wb.replay(wb.load(tmp_path / "one.wbrun"), on_miss="live") as longer:
            for url in "ab":
                wb.effect(fetch)(url, {"Authorization": f"Bearer {KEY}"})
        assert list(wb.effects(longer)["mode"]) == ["served", "live"]
        longer.export(tmp_path / "two.wbrun")
        with wb.replay(wb.load(tmp_path / "two.wbrun")) as last:
            for url in "ab":
                assert wb.effect(fetch)(url, {"Authorization": f"Bearer {KEY}"}) == f"page {url}"
        assert last.report().matched
    saved = [all_in(path) for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in data for data in saved)


def test_a_redacted_result_warns_and_a_large_one_comes_back_whole(tmp_path):
    with Workbench(store=tmp_path) as wb:
        echo = wb.effect("echo")(lambda text: {"text": text})
        with wb.record("echoed") as run:
            echo("long " * 20_000), echo(f"key {KEY}")
        assert list(wb.effects(run).altered.fillna("")) == ["", "redacted"]
        assert max(len(str(record)) for record in wb.journal.read(run.id)) < 5000
        with wb.replay(run):
            assert echo("long " * 20_000) == {"text": "long " * 20_000}
            with pytest.warns(ReplayWarning, match="held a secret"):
                assert echo(f"key {KEY}") == {"text": "key [REDACTED]"}


async def test_concurrent_calls_finish_in_their_recorded_order(wb):
    gates = {name: asyncio.Event() for name in "abc"}
    finished = []

    @wb.effect
    async def work(name, then):
        await gates[name].wait()
        wb.workspace.write("last", name)
        gates[then].set()

    async def step(name, then):
        await work(name, then)
        finished.append(name)

    async def race():
        await asyncio.gather(step("a", "a"), step("b", "a"), step("c", "b"), open_last())
        return wb.workspace.read("last")

    async def open_last():
        gates["c"].set()

    with wb.record("race") as run:
        assert await race() == "a"
    with wb.replay(run):
        assert await race() == "a"
    assert finished == list("cbacba")


async def test_the_order_holds_on_a_loop_that_stalls(wb):
    gates, finished = {name: asyncio.Event() for name in "abc"}, []

    @wb.effect
    async def fetch(name):
        if name != "c":
            await gates[name].wait()
        return name

    async def branch(name, follower, stall=0):
        time.sleep(stall)
        finished.append(await fetch(name))
        gates[follower].set()

    with wb.record("race") as run:
        await asyncio.gather(branch("a", "c"), branch("b", "a"), branch("c", "b"))
    with wb.replay(run):
        await asyncio.gather(branch("a", "c"), branch("b", "a", stall=0.3), branch("c", "b"))
    assert finished == list("cbacba")


async def test_a_call_that_timed_out_times_out_again(wb):
    @wb.effect
    async def hang():
        await asyncio.Event().wait()

    with wb.record("slow") as run, pytest.raises(TimeoutError):
        await asyncio.wait_for(hang(), 0.01)
    with wb.replay(run), pytest.raises(TimeoutError):
        await asyncio.wait_for(hang(), 0.01)


def test_a_pool_serves_the_replay_and_afterwards_the_real_workspace(wb):
    numbers = itertools.count()
    draw = wb.effect("draw")(lambda seat: next(numbers))
    with wb.record("pool") as run, ThreadPoolExecutor(2) as pool:
        drawn = list(pool.map(draw, range(6)))
    with ThreadPoolExecutor(1) as pool:
        with wb.replay(run):
            assert list(pool.map(draw, range(6))) == drawn
        pool.submit(wb.workspace.write, "after", "real").result()
    assert wb.workspace.read("after") == "real"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fork_at": "nope"}, "fork_at names 'nope'"),
        ({"overrides": {3: "x"}}, "overrides names 3"),
        ({"cell": 4}, "has no cell 4"),
    ],
)
def test_what_the_run_does_not_have_is_refused_before_a_run_begins(wb, options, words):
    with wb.record("empty") as run:
        pass
    with pytest.raises(ReplayError, match=words):
        wb.replay(run, **options)
    assert len(wb.runs()) == 1


def test_streams_that_outlive_their_loop_close_cleanly(wb):
    streams, cleaned, complaints = [], [], []

    @wb.effect
    async def stream():
        try:
            yield 1
        finally:
            await asyncio.sleep(0)
            cleaned.append(True)

    async def main():
        asyncio.get_running_loop().set_exception_handler(lambda _, why: complaints.append(why))
        for _ in range(5):
            streams.append(stream())
            await anext(streams[-1])

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(main())
    assert (complaints, cleaned) == ([], [True] * 5)


@pytest.mark.parametrize(
    "holding",
    [
        lambda secret: [("x-api-key", secret)],
        lambda secret: [["api_key", secret]],
        lambda secret: (("api_key", secret),),
        lambda secret: [(b"x-api-key", secret.encode())],
        lambda secret: {b"authorization": secret.encode()},
        lambda secret: {"api_key": secret.encode()},
        lambda secret: {"authorization": (secret,)},
    ],
)
def test_a_header_of_any_shape_is_not_saved_and_its_call_still_matches(wb, holding):
    send = wb.effect("send")(lambda headers: headers)
    with wb.record("sent") as run:
        send(holding("opaque"))
    saved = repr(list(wb.journal.read(run.id)))
    assert "opaque" not in saved
    assert b64encode(b"opaque").decode() not in saved
    with pytest.warns(ReplayWarning, match="held a secret"), wb.replay(run):
        assert "[REDACTED]" in repr(send(holding("opaque")))


def test_a_key_that_spans_a_streams_chunks_is_not_saved(wb):
    @wb.effect
    def speak():
        yield from ("use ", KEY[:12], KEY[12:], " now")

    with wb.record("split") as run:
        assert list(speak()) == ["use ", KEY[:12], KEY[12:], " now"]
    assert KEY[12:] not in repr(list(wb.journal.read(run.id)))
    with pytest.warns(ReplayWarning, match="held a secret"), wb.replay(run):
        assert "".join(speak()) == "use [REDACTED] now"


def test_a_lambda_needs_a_name_to_be_an_effect(wb):
    with pytest.raises(TypeError, match="needs a name"):
        wb.effect(lambda: 1)
    assert wb.effect("one")(lambda: 1)() == 1
