import enum
import functools

import pytest

from workbench import Parallel, Pipeline, Route, Router, RouterError


def double(number):
    return number * 2


async def negate(number):
    return -number


async def is_large(number):
    return number > 10


class Named:
    step_name = "custom"

    async def execute(self, input):
        return f"got {input}"


@pytest.mark.parametrize(
    ("step", "name", "output"),
    [
        (double, "double", 6),
        (negate, "negate", -3),
        (Named(), "custom", "got 3"),
        (functools.partial(pow, 2), "pow", 8),
        (lambda number: negate(number), "<lambda>", -3),
    ],
)
async def test_what_can_be_a_step(wb, step, name, output):
    assert await Pipeline([step]).run(3) == output
    assert list(wb.run.spans().name) == ["pipeline", name]


@pytest.mark.parametrize(
    "make",
    [Pipeline, Parallel, lambda steps: Router([Route("a", s) for s in steps], classifier=str)],
)
def test_steps_must_be_steps_and_there_must_be_one(make):
    with pytest.raises(TypeError, match="A step is"):
        make([42])
    with pytest.raises(ValueError, match="at least one"):
        make([])


async def test_the_first_true_condition_wins():
    router = Router(
        [
            Route("never", str),
            Route("large", negate, condition=is_large),
            Route("positive", double, condition=lambda number: number > 0),
        ]
    )
    assert [await router.run(20), await router.run(2)] == [-20, 4]


async def test_a_classifier_overrides_conditions():
    class Kind(enum.Enum):
        B = "b"

    async def classify(_):
        return Kind.B

    routes = [Route("a", double, condition=bool), Route("b", negate)]
    assert await Router(routes, classifier=classify).run(1) == -1
    assert await Router(routes, classifier=lambda _: "b").run(1) == -1


@pytest.mark.parametrize(
    ("classifier", "why"), [(None, "no route's condition holds"), (str, "chose '0'.*none of 'a'")]
)
async def test_no_match_runs_the_fallback_or_raises(wb, classifier, why):
    routes = [Route("a", double, condition=bool)]
    assert await Router(routes, classifier=classifier, fallback=Named()).run(0) == "got 0"
    (chosen,) = [e.data for e in wb.recent_events if e.event_type == "router.route"]
    assert chosen == {"route": None, "fallback": True, "not_taken": ["a"]}
    with pytest.raises(RouterError, match=why):
        await Router(routes, classifier=classifier).run(0)


async def test_an_error_of_the_step_propagates_and_does_not_fall_back():
    with pytest.raises(ZeroDivisionError):
        await Router([Route("a", lambda n: n / 0, condition=bool)], fallback=double).run(1)


def test_routes_need_distinct_names_and_a_way_to_choose():
    with pytest.raises(ValueError, match="'a' is used 2 times"):
        Router([Route("a", double), Route("a", negate)], classifier=str)
    with pytest.raises(ValueError, match="needs a classifier"):
        Router([Route("a", double)])
