"""LangChain and LangGraph. Callbacks give the spans; wrappers make each the current one.

A callback can't do that itself: a run's end may be told in another task than its start.
"""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, aclosing, closing
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from opentelemetry.context import Context, attach, create_key, get_current, set_value

from workbench.imports import when_imported
from workbench.interop.bridge import BRIDGE
from workbench.interop.frameworks.base import Adapter, guarded, patch
from workbench.interop.frameworks.live_span import inside

if TYPE_CHECKING:
    from workbench.interop.frameworks.langchain_callbacks import Callbacks

FRAMEWORK = "langchain"
STREAM_KEY = create_key("workbench-langchain-stream")
"""Set where the context is a stream's or a retriever's own, so that a callback may change it."""


class LangChain(Adapter):
    name = "LangChain and LangGraph"
    module = "langchain_core"
    distribution = "langchain-core"

    def trace(self, changes: ExitStack) -> None:
        from langchain_core.language_models import BaseChatModel
        from langchain_core.retrievers import BaseRetriever
        from langchain_core.runnables import config
        from langchain_core.tracers import context

        from workbench.interop.frameworks.langchain_callbacks import CALLBACKS

        # As a default, the handler holds in every cell, task and thread.
        everywhere: ContextVar[Any] = ContextVar("workbench_callbacks", default=CALLBACKS)
        context.register_configure_hook(everywhere, inheritable=True)
        changes.callback(context._configure_hooks.remove, context._configure_hooks[-1])

        runs = _Runs(CALLBACKS)
        patch(changes, config, "_set_config_context", runs.enter_config)
        for name, around in {
            "_generate_with_cache": runs.call,
            "_agenerate_with_cache": runs.call_async,
            "stream": runs.stream,
            "astream": runs.stream_async,
            "_iter_v2_events": runs.stream,
            "_aiter_v2_events": runs.stream_async,
        }.items():
            if hasattr(BaseChatModel, name):
                patch(changes, BaseChatModel, name, around)
        patch(changes, BaseRetriever, "invoke", runs.retrieve)
        patch(changes, BaseRetriever, "ainvoke", runs.retrieve_async)

        wanted = [True]
        changes.callback(wanted.clear)

        @guarded
        def trace_graphs(module: object) -> None:
            if wanted:
                patch(changes, module, "_set_config_context", runs.enter_config)

        when_imported("langgraph._internal._runnable", trace_graphs)
        BRIDGE.covered.add(FRAMEWORK)
        changes.callback(BRIDGE.covered.discard, FRAMEWORK)


class _Runs:
    """Each method stands in for one of LangChain's, and runs it within its run's span."""

    def __init__(self, callbacks: "Callbacks") -> None:
        self._context_of = callbacks.context_of

    def enter_config(self, enter: Callable[..., Any], config: Any, *args: Any) -> Any:
        """LangChain calls this in a copy of the context, which it then runs the user's code in."""
        attach(self._context_of(getattr(config.get("callbacks"), "parent_run_id", None)))
        return enter(config, *args)

    def call(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with inside(self._context(kwargs)):
            return method(*args, **kwargs)

    async def call_async(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with inside(self._context(kwargs)):
            return await method(*args, **kwargs)

    def retrieve(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with inside(set_value(STREAM_KEY, True)):
            return method(*args, **kwargs)

    async def retrieve_async(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with inside(set_value(STREAM_KEY, True)):
            return await method(*args, **kwargs)

    def stream(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Iterator[Any]:
        context = set_value(STREAM_KEY, True, self._context(kwargs))
        with closing(method(*args, **kwargs)) as chunks:
            while True:
                with inside(context):
                    chunk, context = next(chunks, None), get_current()
                if chunk is None:
                    return
                yield chunk

    async def stream_async(
        self, method: Callable[..., Any], *args: Any, **kwargs: Any
    ) -> AsyncIterator[Any]:
        context = set_value(STREAM_KEY, True, self._context(kwargs))
        async with aclosing(method(*args, **kwargs)) as chunks:
            while True:
                with inside(context):
                    chunk, context = await anext(chunks, None), get_current()
                if chunk is None:
                    return
                yield chunk

    def _context(self, kwargs: dict[str, Any]) -> Context:
        return self._context_of(getattr(kwargs.get("run_manager"), "run_id", None))
