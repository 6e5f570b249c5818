"""Callbacks give the spans, and these wrappers make each the current one.

A callback can't do that itself: a run's end may be told in another task than its start.
"""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, aclosing, closing
from typing import Any

from langchain_core.callbacks import AsyncCallbackManager, CallbackManager
from langchain_core.language_models import BaseChatModel
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import config
from opentelemetry.context import Context, attach, get_current, set_value

from workbench.integrations.langchain.callbacks import CALLBACKS, FRAMEWORK, STREAM_KEY
from workbench.interop.bridge import BRIDGE
from workbench.journal.context import inside
from workbench.util.imports import when_imported
from workbench.util.patching import patch, patch_subclasses


def trace(until: ExitStack) -> None:
    for manager in (CallbackManager, AsyncCallbackManager):
        patch(manager, "configure", _configure, until)
    patch(config, "_set_config_context", _enter_config, until)
    patch(BaseChatModel, "_generate_with_cache", _call, until)
    patch(BaseChatModel, "_agenerate_with_cache", _acall, until)
    patch(BaseChatModel, "stream", _stream, until)
    patch(BaseChatModel, "astream", _astream, until)
    # A stream of events goes through neither of those two.
    patch_subclasses(BaseChatModel, {"_stream": _events, "_astream": _aevents}, until)
    patch(BaseRetriever, "invoke", _call, until)
    patch(BaseRetriever, "ainvoke", _acall, until)
    BRIDGE.covered.add(FRAMEWORK)
    until.callback(BRIDGE.covered.discard, FRAMEWORK)
    wanted = [True]
    until.callback(wanted.clear)

    def trace_graphs(module: object) -> None:
        if wanted:
            patch(module, "_set_config_context", _enter_config, until)

    when_imported("langgraph._internal._runnable", trace_graphs)


def _configure(configure: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    manager = configure(*args, **kwargs)
    if CALLBACKS not in manager.handlers:
        manager.add_handler(CALLBACKS, inherit=True)
    return manager


def _enter_config(enter: Callable[..., Any], config: Any, *args: Any) -> Any:
    """LangChain calls this in a copy of the context, which it then runs the user's code in."""
    attach(CALLBACKS.context_of(getattr(config.get("callbacks"), "parent_run_id", None)))
    return enter(config, *args)


def _context(kwargs: dict[str, Any]) -> Context:
    """That of the run, if it has begun. Else one of its own, which its callback may change."""
    run_id = getattr(kwargs.get("run_manager"), "run_id", None)
    return CALLBACKS.context_of(run_id) if run_id else set_value(STREAM_KEY, True)


def _call(method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with inside(_context(kwargs)):
        return method(*args, **kwargs)


async def _acall(method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with inside(_context(kwargs)):
        return await method(*args, **kwargs)


def _stream(method: Callable[..., Any], *args: Any, **kwargs: Any) -> Iterator[Any]:
    with inside(context := _context(kwargs)):
        chunks = (chunk for chunk in method(*args, **kwargs))
    with closing(chunks):
        while True:
            with inside(context):
                chunk, context = next(chunks, None), get_current()
            if chunk is None:
                return
            yield chunk


async def _astream(method: Callable[..., Any], *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
    with inside(context := _context(kwargs)):
        chunks = method(*args, **kwargs)
    async with aclosing(chunks):
        while True:
            with inside(context):
                chunk, context = await anext(chunks, None), get_current()
            if chunk is None:
                return
            yield chunk


def _is_outside_its_run(kwargs: dict[str, Any]) -> bool:
    return bool(kwargs.get("run_manager")) and _context(kwargs) is not get_current()


def _events(method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return (
        _stream(method, *args, **kwargs) if _is_outside_its_run(kwargs) else method(*args, **kwargs)
    )


def _aevents(method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return (
        _astream(method, *args, **kwargs)
        if _is_outside_its_run(kwargs)
        else method(*args, **kwargs)
    )
