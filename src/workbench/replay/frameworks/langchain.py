"""LangChain: each call of a tool, a retriever or a chat model is an effect.

The methods that subclasses implement are wrapped, so that callbacks and validation run as usual.
A model that talks through the OpenAI or Anthropic SDK is recorded there, and can be resent.
"""

import dataclasses
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack
from types import ModuleType
from typing import Any
from weakref import WeakSet

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool
from langchain_core.tools.base import _get_runnable_config_param

from workbench.interop.frameworks.base import guarded, patch
from workbench.interop.frameworks.live_span import usage_attributes
from workbench.replay.call import Call
from workbench.replay.canonical import canonical
from workbench.replay.effect import Effect, current_effect, perform, perform_async
from workbench.replay.frameworks.tools import tool_call
from workbench.replay.hooks import recorder_here
from workbench.replay.recorder import Recorder

_SDK_PACKAGES = ("langchain_openai.", "langchain_anthropic.")

_SEARCH_SETTINGS = ("search_type", "search_kwargs", "k", "top_k")

_hooked = WeakSet[type]()


class _OwnedCall(Call):
    owner: object = None
    """The tool, retriever or model that is called."""


def hook(_: ModuleType) -> None:
    """A class is hooked when it is first used, by a method that each use goes through."""

    def hooking(base: type, methods: dict[str, Any]) -> Callable[..., Any]:
        def around(method: Callable[..., Any], owner: Any, /, *args: Any, **kwargs: Any) -> Any:
            _hook_class(type(owner), base, methods)
            return method(owner, *args, **kwargs)

        return around

    for name in ("run", "arun"):
        patch(ExitStack(), BaseTool, name, hooking(BaseTool, {"_run": _call, "_arun": _call_async}))
    searches = {"_get_relevant_documents": _call, "_aget_relevant_documents": _call_async}
    for name in ("invoke", "ainvoke"):
        patch(ExitStack(), BaseRetriever, name, hooking(BaseRetriever, searches))
    methods = {"_generate": _call, "_agenerate": _call_async}
    methods |= {"_stream": _stream, "_astream": _stream_async}
    patch(ExitStack(), BaseChatModel, "_get_invocation_params", hooking(BaseChatModel, methods))


@guarded
def _hook_class(kind: type, base: type, methods: dict[str, Any]) -> None:
    if kind in _hooked:
        return
    _hooked.add(kind)
    uses_sdk = any(each.__module__.startswith(_SDK_PACKAGES) for each in kind.__mro__)
    if base is not BaseChatModel or not uses_sdk:
        for name, around in methods.items():
            is_method = inspect.isfunction(inspect.getattr_static(kind, name))
            if is_method and getattr(kind, name) is not getattr(base, name):
                patch(ExitStack(), kind, name, around)


def _effect_of(owner: Any, args: Any, kwargs: Any) -> tuple[Recorder, Call] | None:
    recorder, effect = recorder_here(), current_effect()
    # One method of a class often calls another, or its parent's.
    if recorder is None or (effect and getattr(effect.call, "owner", None) is owner):
        return None
    if isinstance(owner, BaseTool):
        plain = _tool_call(owner, args, kwargs)
    elif isinstance(owner, BaseRetriever):
        plain = _retriever_call(owner, args, kwargs)
    else:
        plain = _model_call(owner, args, kwargs)
    if plain is None:
        return None
    call = _OwnedCall(*(getattr(plain, field.name) for field in dataclasses.fields(plain)))
    call.owner = owner
    return recorder, call


@guarded
def _tool_call(tool: Any, args: Any, kwargs: Any) -> Call:
    """What the model asked for, without the state and handles that the framework adds."""
    config = _get_runnable_config_param(tool._run)
    given = {k: v for k, v in tool._filter_injected_args(kwargs).items() if k != config}
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    return tool_call(tool.name, {"(args)": args, **given} if args else given, function)


@guarded
def _retriever_call(retriever: Any, args: Any, kwargs: Any) -> Call:
    given = {name: value for name, value in vars(retriever).items() if name in _SEARCH_SETTINGS}
    given |= dict(zip(("query",), args, strict=False)) | kwargs
    given.pop("run_manager", None)
    return Call(
        f"retrieval {retriever.get_name()}",
        "function",
        canonical(given),
        "retriever",
        "retrieval",
        lambda: {"input": given.get("query")},
        may_be_unrecorded=True,
    )


@guarded
def _model_call(model: Any, args: Any, kwargs: Any) -> Call:
    options = dict(zip(("messages", "stop"), args, strict=False)) | kwargs
    options.pop("run_manager", None)
    messages = convert_to_openai_messages(options.pop("messages"))
    described = model._get_ls_params()
    name = described.get("ls_model_name") or type(model).__name__
    told = {"gen_ai.request.model": name, "gen_ai.provider.name": described.get("ls_provider")}
    return Call(
        f"chat {name}",
        "function",
        canonical({"model": described, "messages": messages, "options": options}),
        "llm",
        "chat",
        lambda: {**told, "input": {"messages": messages}},
        _outcome,
        from_override=_as_result,
        is_metered=lambda result: any(each.usage_metadata for each in _messages(result)),
    )


def _messages(result: Any) -> list[Any]:
    """Of a result, or of a stream's chunks."""
    if isinstance(result, ChatResult):
        return [each.message for each in result.generations]
    return [sum(result[1:], result[0]).message] if result else []


def _outcome(result: Any) -> dict[str, Any]:
    messages = _messages(result)
    usage = (messages[0].usage_metadata if messages else None) or {}
    cached = (usage.get("input_token_details") or {}).get("cache_read")
    counts = usage_attributes(usage.get("input_tokens"), usage.get("output_tokens"), cached)
    return {"output": convert_to_openai_messages(messages)} | {k: v for k, v in counts.items() if v}


def _as_result(override: Any) -> Any:
    message = override if isinstance(override, AIMessage) else AIMessage(override)
    return _storable(ChatResult(generations=[ChatGeneration(message=message)]))


def _as_chunk(result: ChatResult) -> ChatGenerationChunk:
    fields = result.generations[0].message.model_dump(exclude={"type"})
    return ChatGenerationChunk(message=AIMessageChunk(**fields))


def _storable(result: Any) -> Any:
    """A message's `text` is of a subclass of `str`, which a recording could not rebuild."""
    if type(result).__name__ == "TextAccessor":
        return str.__str__(result)
    for each in result.generations if isinstance(result, ChatResult) else [result]:
        if isinstance(each, ChatGeneration):
            each.text = str.__str__(each.text)
    return result


def _call(method: Callable[..., Any], owner: Any, /, *args: Any, **kwargs: Any) -> Any:
    if (effect := _effect_of(owner, args, kwargs)) is None:
        return method(owner, *args, **kwargs)
    return perform(*effect, lambda: _storable(method(owner, *args, **kwargs)))


async def _call_async(method: Callable[..., Any], owner: Any, /, *args: Any, **kwargs: Any) -> Any:
    if (effect := _effect_of(owner, args, kwargs)) is None:
        return await method(owner, *args, **kwargs)

    async def run() -> Any:
        return _storable(await method(owner, *args, **kwargs))

    return await perform_async(*effect, run)


class _Stream:
    """One streamed call. A served one has its chunks at hand."""

    def __init__(self, recorder: Recorder, call: Call) -> None:
        # Apart from whole answers, which are of another type.
        call.arguments["stream"] = True
        self.effect = Effect(recorder, call)
        self.effect.streams()
        self._chunks: list[Any] = []

    def served(self) -> Iterator[Any] | None:
        serving = self.effect.serving
        if serving and serving.is_override:
            return (_as_chunk(each.result()) for each in [serving])
        return serving.stream() if serving else None

    def passes(self, chunk: Any) -> bool:
        if chunk is None:
            self.effect.returned(None, shown=self._chunks)
        else:
            self.effect.yielded(_storable(chunk))
            self._chunks.append(chunk)
        return chunk is not None


def _stream(method: Callable[..., Any], owner: Any, /, *args: Any, **kwargs: Any) -> Iterator[Any]:
    if (described := _effect_of(owner, args, kwargs)) is None:
        yield from method(owner, *args, **kwargs)
        return
    stream = _Stream(*described)
    try:
        with stream.effect.running():
            chunks = stream.served() or iter(method(owner, *args, **kwargs))
        while True:
            with stream.effect.running():
                chunk = next(chunks, None)
            if not stream.passes(chunk):
                return
            yield chunk
    finally:
        stream.effect.abandon()


async def _stream_async(
    method: Callable[..., Any], owner: Any, /, *args: Any, **kwargs: Any
) -> AsyncIterator[Any]:
    if (described := _effect_of(owner, args, kwargs)) is None:
        async for chunk in method(owner, *args, **kwargs):
            yield chunk
        return
    stream = _Stream(*described)
    try:
        with stream.effect.running():
            served = stream.served()
            chunks: Any = served or aiter(method(owner, *args, **kwargs))
        while True:
            with stream.effect.running():
                chunk = next(chunks, None) if served else await anext(chunks, None)
            if not stream.passes(chunk):
                return
            yield chunk
    finally:
        stream.effect.abandon()
