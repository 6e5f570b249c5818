"""What is evaluated: a function of a case's input, or a framework's agent."""

import asyncio
import copy
import functools
import inspect
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from workbench.experiments.interceptors import is_given_up
from workbench.util.awaiting import detached


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """In a task of its own, so that it can neither swallow an interrupt nor pass for one."""
    running = asyncio.create_task(_call(functools.partial(function, *args, **kwargs)))
    try:
        await asyncio.wait([running])
    except asyncio.CancelledError:
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)
        raise
    if running.cancelled():
        raise RuntimeError("It raised CancelledError")
    return running.result()


async def _call(work: Callable[[], Any]) -> Any:
    """A sync one gets a thread, so that trials overlap."""
    try:
        if inspect.iscoroutinefunction(work):
            return await _awaited(work())
        waiter, ended = asyncio.current_task(), threading.Event()
        is_given_up.set(lambda: bool(waiter and waiter.cancelled()) and not ended.is_set())
        thread = detached(lambda: _whole(work()))
        thread.add_done_callback(lambda _: ended.set())
        return await _awaited(await asyncio.wrap_future(thread))
    except SystemExit as error:
        raise RuntimeError(f"It raised {error!r}") from error


async def _awaited(result: Any) -> Any:
    result = await result if inspect.isawaitable(result) else result
    return (
        _joined([each async for each in result]) if inspect.isasyncgen(result) else _whole(result)
    )


def _whole(result: Any) -> Any:
    """A generator does its work only as it is read."""
    return _joined(list(result)) if inspect.isgenerator(result) else result


def _joined(items: list[Any]) -> Any:
    return "".join(items) if all(isinstance(each, str) for each in items) else items


def copied(value: Any) -> Any:
    """So that a task which changes its input leaves the case alone. A client is shared."""
    with suppress(Exception):
        return copy.deepcopy(value)
    if type(value) is dict:
        return {key: copied(item) for key, item in value.items()}
    return type(value)(map(copied, value)) if type(value) in (list, tuple) else value


def as_function(task: Any) -> Callable[[Any], Any]:
    if _is_a(task, "pydantic_ai.agent", "AbstractAgent"):
        return functools.partial(_pydantic_ai, task)
    if _is_a(task, "agents", "Agent"):
        return functools.partial(_openai_agent, task)
    if _is_a(task, "langchain_core.runnables", "Runnable"):
        return functools.partial(_langchain, task)
    if not callable(task):
        raise TypeError(
            "task is a function of a case's input, or an agent of Pydantic AI, LangChain or the "
            f"OpenAI Agents SDK; not {type(task).__name__}. Wrap it in a function."
        )
    function: Callable[[Any], Any] = task
    return function


def name_of(task: Any) -> str:
    names = (getattr(task, each, None) for each in ("__name__", "name"))
    return next((each for each in names if isinstance(each, str) and each.isidentifier()), "task")


def _is_a(task: Any, module: str, name: str) -> bool:
    return isinstance(task, getattr(sys.modules.get(module), name, ()))


async def _pydantic_ai(agent: Any, given: Any) -> Any:
    if not _is_conversation(given):
        return (await agent.run(given)).output
    from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart

    *before, prompt = given
    # With a history, it would leave out its system prompt.
    system = await agent.system_prompt_parts(prompt=prompt["content"])
    history = [ModelRequest(system)] * bool(system) + [
        ModelResponse([TextPart(each["content"])])
        if each["role"] == "assistant"
        else ModelRequest.user_text_prompt(each["content"])
        for each in before
    ]
    return (await agent.run(prompt["content"], message_history=history)).output


async def _openai_agent(agent: Any, given: Any) -> Any:
    return (await sys.modules["agents"].Runner.run(agent, given)).final_output


async def _langchain(runnable: Any, given: Any) -> Any:
    messages = [{"role": "user", "content": given}] if isinstance(given, str) else given
    is_chat = _is_conversation(messages) and "messages" in getattr(runnable, "channels", ())
    result = await runnable.ainvoke({"messages": messages} if is_chat else given)
    if is_chat:
        result = result.get("structured_response", result["messages"][-1])
    return (
        str.__str__(result.text)
        if _is_a(result, "langchain_core.messages", "AIMessage")
        else result
    )


def _is_conversation(given: Any) -> bool:
    """As the case of a run with several turns has it."""
    return (
        isinstance(given, list)
        and all(isinstance(each, dict) and each.keys() == {"role", "content"} for each in given)
        and bool(given)
    )
