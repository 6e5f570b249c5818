import asyncio
import socket

import openai
import pytest
from pydantic import TypeAdapter
from pydantic_ai import Agent
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.test import TestModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.support.model_server import ModelServer
from workbench import BudgetExceeded, EventBus, FallbackModel, HealingConfig, ReplayMiss


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


def model_at(url, name, **options):
    client = openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="test", max_retries=0, **options)
    return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=client))


@pytest.fixture
def chain(server):
    return FallbackModel([model_at(server.url, name) for name in ("first", "second")])


def asked(server):
    return [request["model"] for request in server.requests]


async def answer(model, stream=False):
    if not stream:
        return (await Agent(model).run("hi")).output
    async with Agent(model).run_stream("hi") as result:
        return await result.get_output()


def raising(error):
    async def respond(*_):
        raise error

    return FunctionModel(respond, model_name="broken")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("status", [429, 500])
async def test_it_moves_on_and_stays(wb, heard, server, chain, status, stream):
    wb.instrument()
    server.failures = [status]
    assert await answer(chain, stream) == "Answer 2 to hi"
    await answer(chain, stream)
    assert asked(server) == ["first", "second", "second"]
    (moved,) = heard("model_fallback")
    assert (moved["from"], moved["to"]) == ("openai:first", "openai:second")
    assert moved["error_type"].endswith("Error")
    assert str(status) in moved["error"]
    assert list(wb.run.spans().query("kind == 'llm' and status == 'ok'").model) == ["second"] * 2
    assert wb.run.summary().input_tokens == 2000


async def test_it_moves_on_after_a_timeout(server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        slow = model_at(f"http://127.0.0.1:{silent.getsockname()[1]}", "slow", timeout=0.05)
        assert await answer(FallbackModel([slow, model_at(server.url, "next")])) == "Answer 1 to hi"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("status", [400, 401, 403])
async def test_a_refused_request_never_falls_back(heard, server, chain, status, stream):
    server.failures = [status]
    with pytest.raises(ModelHTTPError) as raised:
        await answer(chain, stream)
    assert (raised.value.status_code, asked(server)) == (status, ["first"])
    assert heard("model_fallback") == []


async def test_an_error_in_mid_stream_never_falls_back(server, chain):
    server.before_last_event = lambda: True
    with pytest.raises(ModelAPIError):
        await answer(chain, stream=True)
    assert (asked(server), chain.active_model.model_name) == (["first"], "first")


async def test_an_exhausted_chain_raises_and_is_tried_again(heard, server, chain):
    server.failures = [500, 503]
    with pytest.raises(RuntimeError, match="Every model failed") as raised:
        await answer(chain)
    assert raised.value.__cause__.status_code == 503
    (told,) = heard("model_chain_exhausted")
    assert told["models_tried"] == ["openai:first", "openai:second"]
    assert told["last_error_type"] == type(raised.value.__cause__).__name__
    assert "503" in told["last_error"]
    await answer(chain)
    assert asked(server) == ["first", "second", "first"]


async def test_which_errors_are_transient_and_that_a_predicate_can_differ():
    spare = TestModel(custom_output_text="spare")
    with pytest.raises(ValueError, match="valid integer") as invalid:
        TypeAdapter(int).validate_python("x")
    assert await answer(FallbackModel([raising(KeyError()), spare])) == "spare"
    for lasting in (invalid.value, PermissionError()):
        with pytest.raises(type(lasting)):
            await answer(FallbackModel([raising(lasting), spare]))
    with pytest.raises(KeyError):
        await answer(
            FallbackModel([raising(KeyError()), spare], transient_predicate=lambda _: False)
        )


@pytest.mark.parametrize("halt", [ReplayMiss, BudgetExceeded])
async def test_a_halt_never_reaches_the_next_model(halt):
    chain = FallbackModel([raising(halt("stop")), TestModel()], transient_predicate=lambda _: True)
    with pytest.raises(halt):
        await answer(chain)


async def test_concurrent_failures_move_the_chain_once_and_tell_the_given_bus():
    bus, events, together = EventBus(), [], asyncio.Barrier(3)
    bus.subscribe_all(events.append)

    async def fail(*_):
        await together.wait()
        raise OSError

    spares = [TestModel(custom_output_text=text) for text in ("second", "third")]
    chain = FallbackModel([FunctionModel(fail), *spares], bus=bus)
    assert await asyncio.gather(*(answer(chain) for _ in range(3))) == ["second"] * 3
    assert [event.event_type for event in events] == ["healing.model_fallback"]


@pytest.mark.parametrize("stream", [False, True])
async def test_a_fallback_replays_without_a_request(wb, server, chain, stream):
    server.failures = [429]
    with wb.record("first") as first:
        recorded = await answer(chain, stream)
    with wb.replay(first) as again:
        assert await answer(chain, stream) == recorded
    assert len(server.requests) == 2
    assert list(again.events().event_type) == ["healing.model_fallback"]


async def test_a_runner_builds_the_chain_from_the_models_that_have_keys(wb, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    config = HealingConfig(fallback_models=("anthropic:claude-haiku-4-5", "openai-chat:gpt-4o"))
    assert len(wb.with_healing(config, api_key="one").model.models) == 2
    model = wb.with_healing(config, api_key={"openai": "mine"}).model
    assert [each.client.api_key for each in model.models] == ["mine"]
    assert await answer(model) == "Answer 1 to hi"


@pytest.mark.parametrize(
    ("name", "key", "why"),
    [
        ("openai:gpt-4o", {"anthropic": "key"}, "no API key"),
        ("openai:gpt-4o", None, "OPENAI_API_KEY"),
        ("gpt-4o", "key", "provider:model_id"),
        ("opnai:gpt-4o", "key", "opnai"),
    ],
)
def test_an_unusable_chain_is_refused(wb, monkeypatch, name, key, why):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(ValueError, match=why):
        wb.with_healing(HealingConfig(fallback_models=[name]), api_key=key)
    with pytest.raises(ValueError, match="at least one"):
        FallbackModel([])
