"""Pydantic AI: each request to a model and each call of a tool is an effect."""

import copy
import functools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import ModuleType
from typing import Any

from pydantic_ai.models import Model
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.tool_manager import ToolManager

from workbench.replay.call import Call
from workbench.replay.effect import Effect, in_model_call, perform_async
from workbench.replay.frameworks import recent
from workbench.replay.frameworks.pydantic_ai_calls import model_call, request_arguments
from workbench.replay.frameworks.pydantic_ai_streams import recorded_stream, served_stream
from workbench.replay.frameworks.tools import tool_call
from workbench.replay.hooks import recorder_here
from workbench.replay.recorder import Recorder

_HOOKED = "_workbench_hooked"
# These change the state of the agent's run, so they always execute.
_FRAMEWORK_TOOLS = ("tool-search", "capability-load")


def hook(_: ModuleType) -> None:
    """No public hook sees every agent, so the classes are wrapped, also those yet to come."""
    pending: list[type] = [Model]
    while pending:
        pending += (known := pending.pop()).__subclasses__()
        _hook_model(known)
    on_subclass = vars(Model)["__init_subclass__"].__func__

    def hook_subclass(cls: Any, /, **options: Any) -> None:
        on_subclass(cls, **options)
        _hook_model(cls)

    Model.__init_subclass__ = classmethod(hook_subclass)  # type: ignore[method-assign,assignment]
    ToolManager._raw_execute = _executing(ToolManager._raw_execute)  # type: ignore[method-assign]


def _hook_model(cls: type) -> None:
    """A wrapper runs as usual. A `FallbackModel` is one model, so that no miss gets to its list."""
    if cls is Model or issubclass(cls, WrapperModel):
        return
    for name, wrap in _MODEL_METHODS.items():
        method = getattr(cls, name)
        if method is not getattr(Model, name) and getattr(method, _HOOKED, None) is not method:
            hooked = functools.wraps(method)(wrap(method))
            setattr(hooked, _HOOKED, hooked)
            setattr(cls, name, hooked)


def _recorder_for(model: Model) -> Recorder | None:
    recorder = None if in_model_call() else recorder_here()
    if recorder:
        recent.remember(f"{model.system}:{model.model_name}", model)
    return recorder


def _request_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any, Any]:
    names = ("messages", "model_settings", "model_request_parameters")
    given = dict(zip(names, args, strict=False)) | kwargs
    return given[names[0]], given[names[1]], given[names[2]]


def _requesting(request: Any) -> Any:
    async def hooked(model: Model, *args: Any, **kwargs: Any) -> Any:
        if (recorder := _recorder_for(model)) is None:
            return await request(model, *args, **kwargs)
        call = model_call(model, *_request_of(args, kwargs))
        return await perform_async(recorder, call, lambda: request(model, *args, **kwargs))

    return hooked


def _streaming(request_stream: Any) -> Any:
    @asynccontextmanager
    async def as_effect(
        recorder: Recorder, model: Model, args: Any, kwargs: Any
    ) -> AsyncIterator[Any]:
        messages, settings, parameters = _request_of(args, kwargs)
        effect = Effect(recorder, model_call(model, messages, settings, parameters))
        if effect.serving:
            opening = served_stream(effect, effect.serving, parameters)
        else:
            opening = recorded_stream(effect, lambda: request_stream(model, *args, **kwargs))
        async with opening as stream:
            yield stream

    def hooked(model: Model, *args: Any, **kwargs: Any) -> Any:
        if (recorder := _recorder_for(model)) is None:
            return request_stream(model, *args, **kwargs)
        return as_effect(recorder, model, args, kwargs)

    return hooked


def _counting(count_tokens: Any) -> Any:
    async def hooked(model: Model, *args: Any, **kwargs: Any) -> Any:
        if (recorder := _recorder_for(model)) is None:
            return await count_tokens(model, *args, **kwargs)
        call = Call("count_tokens", "model", request_arguments(model, *_request_of(args, kwargs)))
        return await perform_async(recorder, call, lambda: count_tokens(model, *args, **kwargs))

    return hooked


_MODEL_METHODS = {"request": _requesting, "request_stream": _streaming, "count_tokens": _counting}


class _RecordedToolset:
    def __init__(self, toolset: Any, recorder: Recorder) -> None:
        self._toolset = toolset
        self._recorder = recorder

    async def call_tool(self, name: str, given: dict[str, Any], ctx: Any, tool: Any) -> Any:
        call = tool_call(name, given, function_of(tool))
        if ctx.tool_call_approved:
            call.arguments = {**call.arguments, "(approved)": True}
        return await perform_async(
            self._recorder, call, lambda: self._toolset.call_tool(name, given, ctx, tool)
        )


def function_of(tool: Any) -> Any:
    while hasattr(tool, "source_tool"):
        tool = tool.source_tool
    schema = getattr(getattr(tool, "call_func", None), "__self__", None)
    return getattr(schema, "function", None)


def _executing(raw_execute: Any) -> Any:
    """The effect is the tool alone. Validation, hooks and the counting of retries run as usual."""

    @functools.wraps(raw_execute)
    async def hooked(manager: Any, validated: Any, **options: Any) -> Any:
        definition = validated.tool.tool_def
        own = definition.kind == "output" or definition.tool_kind in _FRAMEWORK_TOOLS
        if not own and (recorder := recorder_here()):
            # A copy, since concurrent calls share the manager.
            manager = copy.copy(manager)
            manager.toolset = _RecordedToolset(manager.toolset, recorder)
        return await raw_execute(manager, validated, **options)

    return hooked
