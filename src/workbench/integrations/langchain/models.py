"""A call of a chat model.

One that talks through the OpenAI or Anthropic SDK is a call there instead, and so can be resent.
"""

from collections.abc import Callable, Iterable
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    convert_to_messages,
    convert_to_openai_messages,
)
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult

from workbench.analysis.conventions.token_counts import read_token_counts
from workbench.calls.kinds import ChatCall
from workbench.calls.runner import CallRunner, arelay, relay
from workbench.calls.usage import Usage
from workbench.integrations import recent
from workbench.integrations.langchain.tools import is_within, sync_and_async
from workbench.util.patching import guarded, patch_subclasses
from workbench.values.canonical import canonical
from workbench.values.interning import Conversions, interned

_SDK_PACKAGES = ("langchain_openai.", "langchain_anthropic.")


def install() -> None:
    methods = {
        **sync_and_async(_generate, "_generate", "_agenerate"),
        "_stream": _stream,
        "_astream": _astream,
    }
    patch_subclasses(BaseChatModel, methods, callers=("generate", "agenerate", "stream", "astream"))


@Conversions
@guarded
def in_openai_shape(message: Any) -> Any:
    converted = convert_to_openai_messages(message)
    return interned(converted) or converted


def usage_of(message: Any) -> Usage | None:
    return read_token_counts(getattr(message, "usage_metadata", None))


class _Generation(ChatCall):
    is_always_traced, takes_any_argument = False, True

    def __init__(self, model: Any, args: Any, kwargs: Any) -> None:
        self._settings = model._get_ls_params()  # noqa: SLF001
        name = self._settings.get("ls_model_name") or type(model).__name__
        given = dict(zip(("messages", "stop", "run_manager"), args, strict=False)) | kwargs
        self._handles = {name: given.pop(name) for name in ("run_manager",) if name in given}
        super().__init__(name, given, provider=self._settings.get("ls_provider"))
        self.owner, self._given = model, (args, kwargs)
        # A model of the user's own may not pass on the tokens of its requests.
        self.covers_requests = type(model).__module__.startswith("langchain_")
        self._chunks: list[Any] = []

    def send(self, method: Callable[..., Any]) -> Any:
        if not self.is_changed:
            return method(self.owner, *self._given[0], **self._given[1])
        options = {**self.arguments, **self._handles}
        return method(self.owner, options.pop("messages"), **options)

    def key(self) -> Any:
        options = {name: value for name, value in self.arguments.items() if name != "messages"}
        key = {"model": self._settings, "messages": self.prompt(), "options": options}
        # Apart from whole answers, which are of another type.
        return canonical(key | {"stream": True} if self.is_stream else key)

    def prompt(self) -> Any:
        messages = self.arguments["messages"]
        return guarded(convert_to_openai_messages)(messages) or messages

    def checked_history(self, messages: list[Any]) -> Any:
        return convert_to_messages(messages)

    def start_over(self) -> None:
        self._chunks = []

    def _messages(self, result: Any) -> list[Any]:
        if isinstance(result, ChatResult):
            return [each.message for each in result.generations]
        return [sum(self._chunks[1:], self._chunks[0]).message] if self._chunks else []

    def reply(self, result: Any) -> Any:
        return convert_to_openai_messages(self._messages(result))

    def usage(self, result: Any) -> Usage | None:
        return next(filter(None, map(usage_of, self._messages(result))), None)

    def note_item(self, item: Any) -> None:
        self._chunks.append(_storable(item))

    def text_in(self, item: Any) -> str:
        return str(item.text)

    def from_override(self, value: Any) -> Any:
        message = value if isinstance(value, AIMessage) else AIMessage(value)
        return _storable(ChatResult(generations=[ChatGeneration(message=message)]))

    def items_in(self, result: Any) -> Iterable[Any]:
        fields = result.generations[0].message.model_dump(exclude={"type"})
        return [ChatGenerationChunk(message=AIMessageChunk(**fields))]


def _storable(result: Any) -> Any:
    """A generation's `text` is of a subclass of `str`, which a recording could not rebuild."""
    for each in result.generations if isinstance(result, ChatResult) else [result]:
        if isinstance(each, ChatGeneration):
            each.text = str.__str__(each.text)
    return result


def _call_of(model: Any, args: Any, kwargs: Any, is_stream: bool = False) -> _Generation | None:
    uses_sdk = any(kind.__module__.startswith(_SDK_PACKAGES) for kind in type(model).__mro__)
    if uses_sdk or is_within(model) or not (call := guarded(_Generation)(model, args, kwargs)):
        return None
    call.is_stream = is_stream
    if call.recording:
        recent.remember(f"langchain {call.model}", model)
    return call if call.is_intercepted else None


def _generate(
    is_async: bool, method: Callable[..., Any], model: Any, /, *args: Any, **kwargs: Any
) -> Any:
    if (call := _call_of(model, args, kwargs)) is None:
        return method(model, *args, **kwargs)

    async def real() -> Any:
        return _storable(await call.send(method))

    if is_async:
        return call.arun(real)
    return call.run(lambda: _storable(call.send(method)))


def _stream(method: Callable[..., Any], model: Any, /, *args: Any, **kwargs: Any) -> Any:
    if (call := _call_of(model, args, kwargs, is_stream=True)) is None:
        return method(model, *args, **kwargs)
    return CallRunner(call, lambda: relay(call, call.send(method))).items()


def _astream(method: Callable[..., Any], model: Any, /, *args: Any, **kwargs: Any) -> Any:
    if (call := _call_of(model, args, kwargs, is_stream=True)) is None:
        return method(model, *args, **kwargs)
    return CallRunner(call, lambda: arelay(call, call.send(method))).aitems()
