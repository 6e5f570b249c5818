"""What is evaluated: a function of a case's input, or a framework's agent."""

import asyncio
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from types import CodeType, FunctionType
from typing import Any

from workbench.util.awaiting import detached
from workbench.util.callers import is_library

_AGENT_SETTINGS = ("instructions", "_instructions", "_system_prompts", "model", "model_name")
_DEEPEST = 6


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A sync one gets a thread, so that trials overlap."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await asyncio.wrap_future(detached(functools.partial(function, *args, **kwargs)))
    return await result if inspect.isawaitable(result) else result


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
    return (await agent.run(given)).output


async def _openai_agent(agent: Any, given: Any) -> Any:
    return (await sys.modules["agents"].Runner.run(agent, given)).final_output


async def _langchain(runnable: Any, given: Any) -> Any:
    is_chat = isinstance(given, str) and "messages" in getattr(runnable, "channels", ())
    result = await runnable.ainvoke({"messages": [("user", given)]} if is_chat else given)
    if is_chat:
        result = result.get("structured_response", result["messages"][-1])
    return (
        str.__str__(result.text)
        if _is_a(result, "langchain_core.messages", "AIMessage")
        else result
    )


def fingerprint(*parts: Any) -> str:
    """Of your code that they reach, and of the texts that it names, such as prompts.

    Numbers and lists are left out: they are as often counters and logs as settings.
    """
    words = (word for part in parts for word in _words(part, set(), _DEEPEST))
    return sha256("\0".join(words).encode(errors="replace")).hexdigest()[:16]


def _words(value: Any, seen: set[int], depth: int) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth and id(value) not in seen:
        seen.add(id(value))
        for part in _parts(value):
            yield from _words(part, seen, depth - 1)


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, CodeType):
        yield from (value.co_code.hex(), *value.co_names)
        yield from (
            repr(each) if isinstance(each, int | float) else each for each in value.co_consts
        )
    elif isinstance(value, tuple):
        yield from value
    elif isinstance(value, functools.partial):
        yield from (value.func, *value.args, repr(sorted(value.keywords)), *value.keywords.values())
    elif inspect.ismethod(value):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, FunctionType):
        yield from _of_function(inspect.unwrap(value))
    elif not (inspect.ismodule(value) or isinstance(value, type)):
        for name in _AGENT_SETTINGS:
            with suppress(Exception):
                setting = getattr(value, name)
                yield from setting if isinstance(setting, list) else [setting]
        if not is_library(type(value).__module__):
            yield from (type(value).__call__, *getattr(value, "__dict__", {}).values())


def _of_function(function: Any) -> Iterator[Any]:
    if isinstance(function, FunctionType) and not is_library(function.__module__ or ""):
        yield from (function.__code__, function.__defaults__)
        yield from map(function.__globals__.get, _names_in(function.__code__))
        for cell in function.__closure__ or ():
            with suppress(ValueError):
                yield cell.cell_contents


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        yield from _names_in(inner) if isinstance(inner, CodeType) else ()
