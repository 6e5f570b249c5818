"""Code that is unusual but right does the same with Workbench as without it."""

import asyncio
import functools
import gc
import threading

import openai
import pytest
from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool

from workbench import BudgetExceeded


def ask(server, kind=openai.AsyncOpenAI, **options):
    client = kind(base_url=f"{server.url}/v1", api_key="made-up", max_retries=0)
    messages = [{"role": "user", "content": "Hi"}]
    return client.chat.completions.create(model="gpt-4o", messages=messages, **options)


async def collect():
    for _ in range(3):
        gc.collect()
        await asyncio.sleep(0.02)


def passing_on(function):
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


def result_of(text):
    return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])


async def test_a_generator_that_is_collected_in_a_cycle_still_cleans_up(wb):
    closed = []

    @wb.effect
    async def pages():
        try:
            yield 1
        finally:
            await asyncio.sleep(0)
            closed.append(True)

    with wb.record("left") as run:
        cycle = [pages()]
        cycle.append(cycle)
        await anext(cycle[0])
        del cycle
        await collect()
    assert (closed, list(wb.effects(run).outcome)) == ([True], ["abandoned"])


@pytest.mark.parametrize("kind", [openai.OpenAI, openai.AsyncOpenAI])
async def test_a_stream_that_is_collected_before_its_usage_stops_a_budget(wb, server, kind):
    asked, rest = threading.Event(), wb.record("left", max_cost_usd=1)
    server.before_last_event = lambda: not asked.wait(30)
    server.pieces = ["word "] * 3
    with pytest.raises(BudgetExceeded), rest as run:  # noqa: PT012
        stream = ask(server, kind, stream=True)
        next(stream) if kind is openai.OpenAI else await anext(await stream)
        del stream
        await collect()
        asked.set()
        await ask(server)
    assert (len(server.requests), list(wb.effects(run).outcome)) == (1, ["abandoned"])


async def test_a_request_that_outlasts_its_block_keeps_its_answer(wb, server):
    with wb.record("slow", max_cost_usd=1) as run:
        task = asyncio.create_task(ask(server))
        while wb.effects(run).empty:
            await asyncio.sleep(0)
        assert not task.done()
    await task
    assert list(wb.effects(run).outcome) == ["returned"]
    assert run.summary().input_tokens > 0


def test_an_error_that_is_falsy_is_raised(wb):
    class Problems(Exception):
        def __len__(self):
            return 0

    @wb.effect
    def check():
        raise Problems

    with pytest.raises(Problems), wb.record("checked") as run:
        check()
    assert (list(wb.effects(run).outcome), list(run.spans().status)) == (["raised"], ["error"])


def test_a_decorator_may_supply_an_argument_or_wait_for_a_coroutine(wb):
    def with_database(function):
        return functools.wraps(function)(lambda *args: function("database", *args))

    def blocking(function):
        return functools.wraps(function)(lambda *args: asyncio.run(function(*args)))

    @with_database
    def look_up(database, topic):
        return f"{topic} in {database}"

    @blocking
    async def shout(text):
        return text.upper()

    with wb.with_healing() as runner:
        assert runner.protect(look_up)("owls") == "owls in database"
        assert runner.protect(shout)("owls") == "OWLS"
    assert wb.effect(look_up)("bats") == "bats in database"


class Echo(BaseTool):
    name: str = "echo"
    description: str = "Says it again."

    def _run(self, text: str):
        return text


async def test_langchain_methods_under_a_plain_decorator_replay(wb):
    live = []

    class Tool(Echo):
        @passing_on
        async def _arun(self, text: str):
            live.append(text)
            return text

    class Model(BaseChatModel):
        _llm_type = "own"

        def _generate(self, *_, **__):
            raise NotImplementedError

        @passing_on
        async def _agenerate(self, messages, stop=None, run_manager=None):
            live.append("model")
            return result_of("owls")

    async def agent():
        return await Tool().ainvoke({"text": (await Model().ainvoke("Hi")).content})

    with wb.record("decorated") as run:
        await agent()
    with wb.replay(run):
        assert await agent() == "owls"
    assert live == ["model", "owls"]


def test_a_langchain_method_that_is_assigned_later_is_served(wb, monkeypatch):
    live = []

    def send(self, text: str):
        live.append(text)

    with wb.record("sent") as run:
        monkeypatch.setattr(Echo, "_run", send)
        Echo().invoke({"text": "hello"})
    with wb.replay(run) as again:
        Echo().invoke({"text": "hello"})
    assert (live, str(again.report())) == (["hello"], "1 served")


def test_a_retriever_keeps_its_positional_arguments(wb):
    class Repeater(BaseRetriever):
        def _get_relevant_documents(self, query, count=1):
            return [Document(query)] * count

    with wb.record("found"):
        assert len(Repeater()._get_relevant_documents("owls", 3)) == 3


def test_a_langchain_model_of_ones_own_and_its_request_are_one_span(wb, server):
    class Model(BaseChatModel):
        _llm_type = "own"

        def _generate(self, messages, stop=None, run_manager=None):
            return result_of(ask(server, openai.OpenAI).choices[0].message.content)

    wb.instrument()
    Model().invoke("Hi")
    assert list(wb.run.spans().kind) == ["llm"]
    assert wb.run.summary().input_tokens > 0
