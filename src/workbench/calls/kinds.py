"""Calls of tools and of chat models, in the form that most integrations need."""

import inspect
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from workbench.calls.call import Attributes, Call
from workbench.calls.message_shapes import read_messages
from workbench.calls.messages import Message
from workbench.calls.usage import Usage
from workbench.journal.records import EffectKind, SpanKind
from workbench.values.canonical import canonical
from workbench.values.fingerprint import own_attributes
from workbench.values.snapshot import Copied


class ToolCall(Call):
    """A call of a framework's tool, which is traced, replayed and watched by healing.

    Args:
        tool: Its name.
        arguments: What the model asked for.
        code: Its function. A replay rebuilds the classes that its return annotation names.
        agent_run: Anything that tells apart the runs of agents, whose loops are counted apart.
        id: The model's id of the call.

    Example:
        from workbench import ToolCall, Workbench

        wb = Workbench()
        with wb.record("shout") as run:
            call = ToolCall("shout", {"text": "hi"})
            assert call.run(lambda: call.arguments["text"].upper()) == "HI"
        assert list(wb.effects(run).name) == ["execute_tool shout"]
    """

    kind: EffectKind = "tool"
    span_kind: SpanKind | None = "tool"
    operation: str | None = "execute_tool"
    is_always_traced = True
    is_watched = True
    may_change_thread = False
    """Whether a sync one can run on another thread, and so be left behind if it stalls."""
    hides_errors = False
    """Whether its framework hands any error to the model, also one meant to stop the agent."""
    owner: Any = None
    """The tool, if it may be of a class of the user's own."""
    deps: Any = None
    """What its framework hands it beside the arguments, and it may change."""

    def __init__(
        self,
        tool: str,
        arguments: Any,
        *,
        code: Callable[..., Any] | None = None,
        agent_run: Hashable = None,
        id: str | None = None,
    ) -> None:
        super().__init__(f"execute_tool {tool}", arguments, code=code)
        self.tool, self.agent_run, self.id = tool, agent_run, id

    @property
    def is_on_thread(self) -> bool:
        """If so, cancelling it does not stop it."""
        return self.code is not None and not inspect.iscoroutinefunction(self.code)

    def describe(self) -> Attributes:
        return {"gen_ai.tool.name": self.tool, "input": Copied(self.canonical)}

    def state(self) -> Mapping[str, Any]:
        given = self.arguments if isinstance(self.arguments, dict) else {}
        own = own_attributes(self.owner or getattr(self.code, "__self__", None))
        return {**given, **own} if self.deps is None else {**given, **own, "deps": self.deps}

    def shown(self, result: Any) -> Any:
        """A result without its framework's wrapping, such as the id of the call."""
        return result

    def from_stub(self, stub: Any) -> Any:
        """Makes a result of what the model is to be told in place of one."""
        return stub


class ChatCall(Call):
    """A call of a chat model, which is traced, priced, replayed and held to a budget.

    Args:
        model: Its name, by which it is priced.
        arguments: All that decides its answer. `prompt` takes the `messages` from it.
        provider: Such as `openai`.

    Example:
        from workbench import ChatCall, Usage, Workbench

        class Echo(ChatCall):
            def usage(self, result):
                return Usage(input_tokens=5, output_tokens=1)

        with Workbench().record("echo") as run:
            Echo("gpt-4o-mini", {"messages": [{"role": "user", "content": "Hi"}]}).run(lambda: "Hi")
        assert run.summary().input_tokens == 5
    """

    span_kind: SpanKind | None = "llm"
    operation: str | None = "chat"
    is_always_traced = covers_requests = True
    history_field = "messages"
    """The argument that holds the conversation."""

    def __init__(self, model: str, arguments: Any, *, provider: str | None = None) -> None:
        super().__init__(f"chat {model}", arguments)
        self.model, self.provider = model, provider

    def prompt(self) -> Any:
        """The messages, in the shape of OpenAI, Anthropic, Bedrock, Gemini or OpenTelemetry."""
        return self.arguments["messages"]

    def checked_history(self, messages: list[Any]) -> Any:
        """Makes a conversation of a person's messages, or raises `TypeError` or `ValueError`."""
        if not all(isinstance(message, dict) for message in messages):
            raise TypeError("each is a dict")
        return messages

    def reply(self, result: Any) -> Any:
        """The answer in a result: text, or a message in one of those shapes."""
        return result

    def usage(self, result: Any) -> Usage | None:
        """The tokens that a result reports. Without them, a budget stops the next call."""
        return None

    @property
    def messages(self) -> list[Message]:
        """The prompt, in the form that views show, whichever framework made the call."""
        return read_messages(canonical(self.prompt()), "user")

    def describe(self) -> Attributes:
        told = {"gen_ai.request.model": self.model, "gen_ai.provider.name": self.provider}
        return {**told, "input": {"messages": self.prompt()}}

    def describe_result(self, result: Any) -> Attributes:
        return {"output": self.reply(result), **(self.usage(result) or Usage()).attributes()}

    def is_metered(self, result: Any) -> bool:
        return self.usage(result) is not None
