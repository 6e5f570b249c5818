import asyncio

import pytest

from workbench import ReplayMiss


@pytest.fixture
def executed():
    return []


@pytest.fixture
def step(wb, executed):
    @wb.effect
    def step(name):
        executed.append(name)
        wb.workspace.write("trail", (wb.workspace.read("trail") or "") + name)
        return f"{name}{len(executed)}"

    return step


def test_a_fork_goes_live_from_what_the_agent_knew_then(wb, ids, step, executed):
    with wb.record("walk") as run:
        list(map(step, "abcd"))
    with wb.replay(run, fork_at=ids(run)[2]) as fork:
        assert list(map(step, "abXd")) == ["a1", "b2", "X5", "d6"]
        assert wb.workspace.read("trail") == "abXd"
    assert str(fork.report()) == "2 served, 2 live (step)"
    origin = wb.journal.origin_of(fork.id)
    assert (origin.source, origin.at, fork.name) == (run.id, ids(run)[2], "walk (fork)")
    marks = [each["workbench.effect"] for each in fork.spans().attributes]
    assert marks == ["served", "served", "live", "live"]
    with wb.replay(fork, fork_at=ids(fork)[3]):
        assert list(map(step, "abXY")) == ["a1", "b2", "X5", "Y7"]
    assert wb.workspace.read("trail") == "abcd"


def test_a_change_before_the_fork_is_a_miss_and_nothing_runs_after_it(wb, ids, step, executed):
    with wb.record("walk") as run:
        list(map(step, "abc"))

    def walk():
        with pytest.raises(ReplayMiss):
            step("X")
        step("c")

    with pytest.raises(ReplayMiss), wb.replay(run, fork_at=ids(run)[2]):
        walk()
    assert executed == list("abc")


def test_an_override_is_served_without_what_the_call_did(wb, ids, step, executed):
    with wb.record("walk") as run:
        list(map(step, "abc"))
    _, second, third = ids(run)
    with wb.replay(run, overrides={second: "mine", third: TimeoutError("late")}) as changed:
        assert [step("a"), step("b")] == ["a1", "mine"]
        with pytest.raises(TimeoutError, match="late"):
            step("c")
        assert wb.workspace.read("trail") == "a"
    with wb.replay(changed):
        assert [step("a"), step("b")] == ["a1", "mine"]
    with wb.replay(run, overrides={second: "mine"}, fork_at=second):
        assert list(map(step, "abZ")) == ["a1", "mine", "Z4"]


def test_the_effect_around_a_fork_or_an_override_runs_again(wb, ids, step, executed):
    outer = wb.effect("outer")(lambda: [step("a"), step("b")])
    with wb.record("nested") as run:
        outer(), step("c")
    _, first, second, _ = ids(run)
    with wb.replay(run, overrides={first: "mine"}) as changed:
        assert [outer(), step("c")] == [["mine", "b2"], "c3"]
    assert list(wb.effects(changed)["mode"]) == ["live", "overridden", "served", "served"]
    with wb.replay(run, fork_at=second):
        assert [outer(), step("c")] == [["a1", "b4"], "c5"]
        assert wb.workspace.read("trail") == "abc"


def test_a_fork_at_a_plain_span_goes_live_from_its_start(wb, step):
    def walk():
        first = step("a")
        with wb.span("rest") as span:
            return span.span_id, [first, step("b")]

    with wb.record("walk") as run:
        rest, _ = walk()
    with wb.replay(run, fork_at=rest[:8]):
        assert walk()[1] == ["a1", "b3"]


async def test_concurrent_calls_that_began_before_the_fork_are_served_in_any_order(wb, ids):
    executed = []

    @wb.effect
    async def fetch(name):
        executed.append(name)
        await asyncio.sleep(0)

    with wb.record("fan") as run:
        await asyncio.gather(*map(fetch, "abc"))
    executed.clear()
    with wb.replay(run, fork_at=ids(run)[1]):
        await asyncio.gather(*map(fetch, "cba"))
    assert executed == ["c", "b"]


def test_nothing_runs_live_after_a_stream_has_run_out(wb, ids):
    paid = []
    pay = wb.effect("pay")(lambda: paid.append(1))

    @wb.effect
    def count():
        yield from range(3)

    with wb.record("left early") as run:
        stream = count()
        next(stream)
        stream.close()
        pay()

    def fall_back():
        try:
            list(count())
        except ReplayMiss:
            pay()

    with pytest.raises(ReplayMiss, match="only 1 of"), wb.replay(run, fork_at=ids(run)[1]):
        fall_back()
    assert paid == [1]
