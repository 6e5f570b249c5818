"""A request to a model, whole or streamed."""

import dataclasses
import functools
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from opentelemetry.context import attach, get_current
from pydantic_ai.messages import FinalResultEvent, ModelResponse
from pydantic_ai.models import CompletedStreamedResponse, Model
from pydantic_ai.models.wrapper import WrapperModel

from workbench.calls.call import in_model_call
from workbench.calls.errors import StreamClosed
from workbench.calls.runner import CallRunner, arelay, begin
from workbench.integrations import recent
from workbench.integrations.pydantic_ai.requests import ModelRequestCall
from workbench.util.patching import patch_subclasses

_NAMES = ("messages", "model_settings", "model_request_parameters", "run_context")
_RUNNER = "_workbench_events"


def install() -> None:
    patch_subclasses(
        Model, {"request": _request, "request_stream": _stream, "count_tokens": _count}
    )


def _call_of(model: Model, args: Any, kwargs: Any) -> ModelRequestCall | None:
    """A wrapper runs as usual. A `FallbackModel` is one model, so that no miss gets to its list."""
    if isinstance(model, WrapperModel) or in_model_call():
        return None
    call = ModelRequestCall(model, dict(zip(_NAMES, args, strict=False)) | kwargs)
    if call.recording:
        recent.remember(f"{model.system}:{model.model_name}", model)
    return call if call.is_intercepted else None


def _sent(method: Callable[..., Any], call: ModelRequestCall) -> Any:
    """By position, since a model of the user's own may name its parameters otherwise."""
    rest = dict(call.arguments)
    return method(call.sender, *[rest.pop(name) for name in _NAMES if name in rest], **rest)


async def _request(method: Callable[..., Any], model: Model, /, *args: Any, **kwargs: Any) -> Any:
    if call := _call_of(model, args, kwargs):
        return await call.arun(lambda: _sent(method, call))
    return await method(model, *args, **kwargs)


async def _count(method: Callable[..., Any], model: Model, /, *args: Any, **kwargs: Any) -> Any:
    if call := _call_of(model, args, kwargs):
        call.name, call.span_kind, call.is_count = "count_tokens", None, True
        return await call.arun(lambda: _sent(method, call))
    return await method(model, *args, **kwargs)


def _stream(method: Callable[..., Any], model: Model, /, *args: Any, **kwargs: Any) -> Any:
    call = _call_of(model, args, kwargs)
    return _streamed(method, call) if call else method(model, *args, **kwargs)


@asynccontextmanager
async def _streamed(method: Callable[..., Any], call: ModelRequestCall) -> AsyncIterator[Any]:
    # The real stream is left in the task that entered it, whichever task reads it.
    async with AsyncExitStack() as stack:
        stack.callback(attach, get_current())

        async def real() -> ModelResponse:
            call.stream = stream = await stack.enter_async_context(_sent(method, call))
            own_events = type(stream).__aiter__
            await begin(call, stream)
            await arelay(call, own_events(stream))
            if stream.cancelled:
                raise StreamClosed
            response: ModelResponse = stream.get()
            return response

        call.may_stream, parameters = True, call.arguments["model_request_parameters"]
        runner = CallRunner(call, real)
        if (head := await runner.astep()) is None:
            yield CompletedStreamedResponse(
                runner.result, model_request_parameters=parameters, replay_events=True
            )
            return
        if call.stream is None:
            call.stream = _Served(head.value, parameters, runner)
        else:
            vars(call.stream)[_RUNNER] = _until_closed(runner)
            call.stream.__class__ = _watched(call.stream.__class__)
        try:
            yield call.stream
        finally:
            await runner.aclose()


async def _until_closed(runner: CallRunner) -> AsyncIterator[Any]:
    try:
        while pause := await runner.astep():
            yield pause.value
    except StreamClosed:
        return


@functools.cache
def _watched(kind: type) -> type:
    """The caller keeps the model's own stream, of a subclass whose events pass the chain."""
    members = {"__aiter__": lambda stream: vars(stream)[_RUNNER], "__module__": kind.__module__}
    return type(kind.__name__, (kind,), {**members, "__slots__": ()})


class _Served(CompletedStreamedResponse):
    def __init__(self, so_far: ModelResponse, parameters: Any, runner: CallRunner) -> None:
        self._served: list[Any] = []
        super().__init__(so_far, model_request_parameters=parameters, replay_events=self._served)
        self.state = "suspended" if so_far.state == "suspended" else "complete"
        self._is_whole = False
        self._events = self._read(runner)

    def __aiter__(self) -> AsyncIterator[Any]:
        return self._events

    async def _read(self, runner: CallRunner) -> AsyncIterator[Any]:
        applied = super().__aiter__()  # It reads the list as that grows, and builds the parts.
        while not self.cancelled and (pause := await runner.astep()):
            self._served.append(pause.value)
            if isinstance(event := await anext(applied), FinalResultEvent):
                self.final_result_event = event
            yield event
        self._is_whole = not self.cancelled and await anext(applied, None) is None

    def get(self) -> ModelResponse:
        return dataclasses.replace(self.response) if self._is_whole else super().get()
