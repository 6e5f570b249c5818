"""One call that is held, and what can be decided about it."""

import copy
import math
import secrets
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from workbench.calls.call import Call
from workbench.calls.functions import FunctionCall
from workbench.calls.kinds import ChatCall, ToolCall
from workbench.debug import edits
from workbench.debug.errors import PauseError
from workbench.journal.context import current_span
from workbench.replay.model_calls import PromptText, prompt_texts

On = Literal["call", "result", "error"]
Action = Literal["resume", "step", "answer", "fail", "retry", "abort"]


class PauseDecision(NamedTuple):
    action: Action
    value: Any = None
    """The answer, the error, or why it is aborted."""
    arguments: Any = None
    """All of them, if any is changed."""
    changes: Mapping[str, Any] = {}
    """What was changed, for the record."""


def kind_of(call: Call) -> Literal["model", "tool"] | None:
    """To a breakpoint, a function is a tool whatever the kind of its span. None never stops."""
    if call.span_kind == "llm":
        return "model"
    return "tool" if call.span_kind == "tool" or isinstance(call, FunctionCall) else None


def name_of(call: Call) -> str:
    if isinstance(call, ToolCall):
        return call.tool
    return call.model if isinstance(call, ChatCall) else call.name.removeprefix("execute_tool ")


class Pause:
    """A call that waits before it runs, or before its caller gets its result or its error.

    Any thread may decide, once. A change that doesn't fit raises `PauseError`, and it waits on.

    It has the call's `kind`, `name` and `arguments`; a model's `messages` and `texts`; and the
    `result` or the `error`. To decide, call one of these:

    - `resume()` goes on, which is Continue in a view. Before a call it takes `arguments={…}`, and
      for a model `messages=[…]` or `texts={index: text}`.
    - `step()` does the same, and pauses at the next call in that run and cell.
    - `answer(result)` gives the caller this instead. For a chat model, text will do.
    - `fail(error)` raises it in the caller, whose framework may retry or tell the model.
    - `retry()`, at a result or an error, makes the call again, with the changes that `resume`
      takes.
    - `abort()` raises `Aborted`.

    Example:
        from workbench import Workbench

        wb = Workbench()
        refund = wb.effect("refund")(lambda amount: f"Refunded {amount}")
        with wb.breakpoint(handler=lambda pause: pause.resume(arguments={"amount": 5})):
            assert refund(500) == "Refunded 5"
    """

    def __init__(self, call: Call, on: On, run_id: str, outcome: Any = None) -> None:
        self.id = secrets.token_hex(8)
        self.on, self.run_id = on, run_id
        self.kind: Literal["model", "tool"] = kind_of(call) or "tool"
        self.name = name_of(call)
        """Of the model or the tool."""
        self.span_id = span.span_id if (span := current_span()) else None
        self.error: Exception | None = (
            outcome if on == "error" and isinstance(outcome, Exception) else None
        )
        self._outcome = outcome if self.error is None else None
        self.call, self.deadline = call, math.inf
        self.decision: Future[PauseDecision] = Future()
        self.decision.set_running_or_notify_cancel()

    @property
    def arguments(self) -> Any:
        """Of a tool, or the request to a model. Changing them here changes nothing."""
        with suppress(Exception):
            return copy.deepcopy(self.call.arguments)
        return copy.copy(self.call.arguments)

    @property
    def messages(self) -> list[Any]:
        """A model's prompt, in the form that its SDK or its framework has it in."""
        call = self.call
        if not isinstance(call, ChatCall):
            return []
        found = edits.editable(call, call.arguments).get(call.history_field)
        return [{"role": "user", "content": found}] if isinstance(found, str) else list(found or ())

    @property
    def texts(self) -> list[PromptText]:
        """Each text of a model's prompt with its role, whatever the framework."""
        return prompt_texts(edits.editable(self.call, self.call.arguments))

    @property
    def result(self) -> Any:
        """What a tool gave, or a model's answer as a message."""
        call = self.call
        if self.on == "call" or self.error is not None:
            return None
        if isinstance(call, ToolCall) and not call.is_stream:
            return call.shown(self._outcome)
        told = call.describe_result(self._outcome)
        return told.get("output", told.get("gen_ai.output.messages"))

    @property
    def actions(self) -> list[Action]:
        """Those that are possible now."""
        call, actions = self.call, list[Action](["resume", "step"])
        if call.is_frameworks_step:
            return [*actions, "abort"]  # A replay would not know of any change.
        # A tool's reader has had its items, and nothing can take their place.
        is_open = self.on == "call" or not (call.is_stream and self.kind == "tool")
        actions += ["answer"] if is_open else []
        actions += ["retry"] if is_open and self.on != "call" and not call.deferred_as else []
        return [*actions, "fail", "abort"]

    def resume(
        self,
        *,
        arguments: Mapping[str, Any] | None = None,
        messages: Sequence[Any] | None = None,
        texts: Mapping[int, str] | None = None,
    ) -> None:
        """Let it go on, perhaps changed. The agent's own history stays as it is.

        Args:
            arguments: Those to change, by name. A tool's are checked against its annotations.
            messages: A model's whole prompt, in the form of `self.messages`.
            texts: New texts for a model's prompt, by their index in `self.texts`.
        """
        self._go("resume", arguments, messages, texts)

    def step(
        self,
        *,
        arguments: Mapping[str, Any] | None = None,
        messages: Sequence[Any] | None = None,
        texts: Mapping[int, str] | None = None,
    ) -> None:
        """As `resume`, and pause at the next call of a model or a tool."""
        self._go("step", arguments, messages, texts)

    def retry(
        self,
        *,
        arguments: Mapping[str, Any] | None = None,
        messages: Sequence[Any] | None = None,
        texts: Mapping[int, str] | None = None,
    ) -> None:
        """After a result or an error: make the call again, with the changes that `resume` takes."""
        self._go("retry", arguments, messages, texts)

    def answer(self, result: Any) -> None:
        """Give the caller this. For a model, text will do."""
        try:
            made = self.call.from_override(result)
            if self.call.is_stream:
                iter(self.call.items_in(made))
        except (TypeError, ValueError) as error:
            raise PauseError(f"{self.name} can't be answered with that: {error}") from None
        self._decide(PauseDecision("answer", result, changes={"answer": result}))

    def fail(self, error: Exception | str) -> None:
        """Raise this in the caller, whose framework may retry or tell the model."""
        if not isinstance(error, Exception | str):
            raise PauseError(f"fail takes an exception or text, not {error!r}.")
        raised = RuntimeError(error) if isinstance(error, str) else error
        self._decide(PauseDecision("fail", raised, changes={"error": repr(raised)}))

    def abort(self, reason: str = "It was aborted at a breakpoint.") -> None:
        """Stop the agent with `Aborted`."""
        self._decide(PauseDecision("abort", reason, changes={"reason": reason}))

    def _go(self, action: Action, arguments: Any, messages: Any, texts: Any) -> None:
        call, new = self.call, self.call.arguments
        given = {"arguments": arguments, "messages": messages, "texts": texts}
        changes = {
            name: value for name, value in given.items() if value is not None and value != {}
        }
        if changes and call.is_frameworks_step:
            raise PauseError(f"{self.name} is its framework's own step, and can't be changed.")
        if changes and self.on != "call" and action != "retry":
            raise PauseError("The call has been made. To make it again with changes, use retry.")
        if "arguments" in changes:
            new = edits.with_arguments(call, arguments)
        if "messages" in changes:
            new = edits.with_messages(call, new, messages)
        if "texts" in changes:
            new = edits.with_texts(call, new, texts)
        self._decide(PauseDecision(action, arguments=new if changes else None, changes=changes))

    def _decide(self, decision: PauseDecision) -> None:
        if decision.action not in self.actions:
            raise PauseError(
                f"This pause can't {decision.action}. It can: {', '.join(self.actions)}."
            )
        if decision.action != "abort" and time.monotonic() > self.deadline:
            raise PauseError("This pause has timed out.")
        try:
            self.decision.set_result(decision)
        except InvalidStateError:
            raise PauseError("This pause is over.") from None

    def __repr__(self) -> str:
        where = {"call": "before", "result": "at the result of", "error": "at the error of"}
        return f"<Pause {where[self.on]} the {self.kind} {self.name!r}>"
