"""A traced function's span lasts as long as the stream that it returns, and owns its work."""

import gc

import openai
from opentelemetry import context, trace
from starlette.responses import StreamingResponse

from tests.frameworks.programs import ASKED, GPT, outline, spans_of


def tree(wb):
    return [outline(span) for span in spans_of(wb.run) if not span.parent]


def statuses(wb):
    return [span.status() for span in spans_of(wb.run) if not span.parent]


def test_a_generator(wb):
    def words():
        for word in "ab":
            with wb.span(word):
                pass
            yield word

    stream = wb.trace("answer")(lambda: words())()
    assert (next(stream), statuses(wb)) == ("a", ["running"])
    with wb.span("reader"):
        assert list(stream) == ["b"]
    assert (tree(wb), statuses(wb)) == ([{"answer": ["a", "b"]}, "reader"], ["ok", "ok"])
    assert spans_of(wb.run)[0].attributes["output"] == ["a", "b"]


def test_one_that_is_dropped_ends_its_span(wb):
    wb.trace("lines")(lambda: (number for number in range(3)))()
    gc.collect()
    assert statuses(wb) == ["ok"]


async def test_one_that_has_begun_or_has_other_readers_is_left_as_it_is(wb):
    def primed():
        def echo():
            yield (yield)

        return next(begun := echo()) or begun

    async def numbers():
        yield 0
        yield 1

    shared = numbers()
    get = wb.trace("get")(lambda: shared)
    assert [await anext(get()), await anext(get())] == [0, 1]
    assert wb.trace(primed)().send(3) == 3


async def test_a_web_frameworks_streaming_response(wb):
    async def body():
        with wb.span("work"):
            yield "a"
        raise OSError("Lost")

    @wb.trace("endpoint")
    async def endpoint():
        return StreamingResponse(body())

    items = (await endpoint()).body_iterator
    assert await anext(items) == "a"
    try:
        await anext(items)
    except OSError:
        assert (tree(wb), statuses(wb)) == ([{"endpoint": ["work"]}], ["error"])
    else:
        raise AssertionError("The error was swallowed")


def test_an_sdks_stream(wb):
    chat = openai.OpenAI().chat.completions
    stream = wb.trace("ask")(lambda: chat.create(model=GPT, messages=ASKED, stream=True))()
    assert statuses(wb) == ["running"]
    list(stream)
    assert (tree(wb), statuses(wb)) == ([{"ask": [f"chat {GPT}"]}], ["ok"])


def test_the_session_that_openinference_puts_in_the_context_is_on_every_span(wb):
    token = context.attach(context.set_value("session.id", "s1"))
    with wb.span("block"), trace.get_tracer("other").start_as_current_span("other"):
        wb.effect("effect")(lambda: None)()
        openai.OpenAI().chat.completions.create(model=GPT, messages=ASKED)
    context.detach(token)
    with wb.span("after"):
        pass
    assert [span.attributes.get("session.id") for span in spans_of(wb.run)] == ["s1"] * 4 + [None]
