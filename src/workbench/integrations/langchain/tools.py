"""A call of a tool or a retriever.

The methods that subclasses implement are wrapped, so that callbacks and validation run as usual.
"""

import functools
import threading
import typing
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool
from opentelemetry import trace

from workbench.calls.call import Attributes, Call, current_call
from workbench.calls.errors import ToolStalledError
from workbench.calls.kinds import ToolCall
from workbench.interop.bridge import OPERATION
from workbench.journal.context import current_span
from workbench.util.patching import Around, guarded, patch_subclasses
from workbench.values.canonical import canonical

_SEARCH_SETTINGS = ("search_type", "search_kwargs", "k", "top_k")


def install() -> None:
    uses = sync_and_async(_use, "_run", "_arun")
    patch_subclasses(BaseTool, uses, callers=("run", "arun"))
    searches = sync_and_async(_retrieve, "_get_relevant_documents", "_aget_relevant_documents")
    patch_subclasses(BaseRetriever, searches, callers=("invoke", "ainvoke"))


def sync_and_async(around: Around, plain: str, awaited: str) -> dict[str, Around]:
    """The name tells which a method is. Under a decorator, an async one may look plain."""
    return {plain: functools.partial(around, False), awaited: functools.partial(around, True)}


def is_within(owner: object) -> bool:
    """One method of a class often calls another, or its parent's."""
    return getattr(current_call(), "owner", None) is owner


def _storable(result: Any) -> Any:
    """A message's `text` is of a subclass of `str`, which a recording could not rebuild."""
    return str.__str__(result) if type(result).__name__ == "TextAccessor" else result


class _ToolUse(ToolCall):
    is_always_traced = False

    def __init__(self, tool: Any, method: Any, args: Any, kwargs: Any) -> None:
        # What the model asked for, without the state and handles that the framework adds.
        config = _config_parameter(type(tool)._run)  # noqa: SLF001
        if without_injected := getattr(tool, "_filter_injected_args", None):
            given = {k: v for k, v in without_injected(kwargs).items() if k != config}
        else:
            given = {name: value for name, value in kwargs.items() if name in tool.args}
        code = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or method
        # A tool that a loop of the user's calls directly is a trace of its own each time.
        span, is_root = current_span(), getattr(trace.get_current_span(), "parent", True) is None
        agent_run = span.trace_id if span and not is_root else None
        arguments = {"(args)": args, **given} if args else given
        super().__init__(tool.name, arguments, code=code, agent_run=agent_run)
        self.owner = tool
        running = (var_child_runnable_config.get() or {}).get("configurable") or {}
        self.deps = getattr(running.get("__pregel_runtime"), "context", None)
        self._answers = _answers_in(running.get("__pregel_scratchpad"))
        # LangGraph runs sync tools on a pool, so those can't rely on their thread.
        self.may_change_thread = threading.current_thread() is not threading.main_thread()

    is_on_thread = False

    def key(self) -> Any:
        answers = {"(resumed with)": self._answers} if self._answers else {}
        return canonical({**self.arguments, **answers})

    def earlier_keys(self) -> Iterable[tuple[str, Any]]:
        return [(self.name, canonical(self.arguments))] if self._answers else []

    def hints(self) -> Mapping[str, Any]:
        fields = getattr(self.owner.args_schema, "model_fields", {}).items()
        return {name: field.rebuild_annotation() for name, field in fields}

    def from_stub(self, stub: Any) -> Any:
        return (stub, None) if self.owner.response_format == "content_and_artifact" else stub

    def stalled(self, error: ToolStalledError) -> Any:
        """LangGraph would end the run on an error, without telling the model."""
        span = trace.get_current_span()
        if (getattr(span, "attributes", None) or {}).get(OPERATION) == "execute_tool":
            span.set_status(trace.StatusCode.ERROR, str(error))
        return self.from_stub(str(error))


def _answers_in(scratchpad: Any) -> list[Any]:
    """What a graph was resumed with, which `interrupt()` gives the tool."""
    if scratchpad is None:
        return []
    new = scratchpad.get_null_resume(False)
    return [*scratchpad.resume, *([] if new is None else [new])]


@functools.lru_cache(256)
def _config_parameter(function: Any) -> str | None:
    with suppress(Exception):
        hints = typing.get_type_hints(function).items()
        return next((name for name, hint in hints if hint is RunnableConfig), None)
    return None


def _use(
    is_async: bool, method: Callable[..., Any], tool: Any, /, *args: Any, **kwargs: Any
) -> Any:
    call = None if is_within(tool) else guarded(_ToolUse)(tool, method, args, kwargs)
    if call is None or not call.is_intercepted:
        return method(tool, *args, **kwargs)

    def real() -> Any:
        given = dict(call.arguments)
        return method(tool, *given.pop("(args)", ()), **kwargs | given)

    async def areal() -> Any:
        return _storable(await real())

    async def awaited() -> Any:
        try:
            return await call.arun(areal)
        except ToolStalledError as error:
            return call.stalled(error)

    if is_async:
        return awaited()
    try:
        return call.run(lambda: _storable(real()))
    except ToolStalledError as error:
        return call.stalled(error)


class _Retrieval(Call):
    span_kind, operation = "retriever", "retrieval"
    owner: Any

    def key(self) -> Any:
        settings = {k: v for k, v in vars(self.owner).items() if k in _SEARCH_SETTINGS}
        return canonical(settings | self.arguments)

    def describe(self) -> Attributes:
        return {"input": self.arguments.get("query")}


def _retrieve(
    is_async: bool, method: Callable[..., Any], retriever: Any, /, *args: Any, **kwargs: Any
) -> Any:
    if is_within(retriever):
        return method(retriever, *args, **kwargs)
    given = dict(zip(("query",), args, strict=False)) | kwargs
    handles = {name: given.pop(name) for name in ("run_manager",) if name in given}
    call = _Retrieval(f"retrieval {retriever.get_name()}", given)
    call.owner = retriever

    def real() -> Any:
        rest = dict(call.arguments)
        query = [rest.pop("query") for _ in args[:1]]
        return method(retriever, *query, *args[1:], **rest, **handles)

    return call.arun(real) if is_async else call.run(real)
