"""Answers a trial's tool calls from its case's trace, and stops a trial that was given up."""

import copy
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opentelemetry.context import create_key, get_value

from workbench.calls.call import Call
from workbench.calls.chain import Proceed, interceptor
from workbench.calls.errors import Halt
from workbench.calls.kinds import ToolCall
from workbench.calls.traced import TracedCall
from workbench.interop.interceptors import CallSpan
from workbench.journal.records import CALL_ATTRIBUTE, SERVED_ATTRIBUTE
from workbench.journal.secrets import key_of
from workbench.replay.allowed import ToolPolicy, bare_name
from workbench.replay.effect import Effect
from workbench.replay.errors import RecordedError, ReplayError, ReplayMiss
from workbench.replay.matching import Verdict
from workbench.values.canonical import canonical
from workbench.values.classes import Classes
from workbench.values.lenient import as_text
from workbench.values.redaction import DEFAULT_REDACTOR

TRACE_TOOLS_KEY = create_key("workbench-trace-tools")

is_given_up: ContextVar[Callable[[], bool]] = ContextVar("workbench_given_up", default=bool)
"""An interrupt can't end a trial's thread, which would go on without a budget or a trace."""

_lock = threading.Lock()


class ToolAnswer(NamedTuple):
    tool: str
    arguments: Any
    output: Any
    error: str | None
    effect: tuple[str, Any, Any] | None = None
    """If it was recorded here: the effect's name, and its result and error as typed JSON."""


@dataclass
class TraceTools:
    run: str
    answers: list[ToolAnswer]
    policy: ToolPolicy
    live_steps: frozenset[str] = frozenset()
    """The effects of kind `step` that are the task, or hold a model call."""
    _used: set[int] = field(default_factory=set)

    def anew(self) -> "TraceTools":
        return TraceTools(self.run, self.answers, self.policy, self.live_steps)

    def answer_to(self, call: ToolCall, arguments: Any) -> ToolAnswer | None:
        """Equal calls get their answers in order, and then the last one again."""
        equal = [at for at, each in enumerate(self.answers) if _is_of(each, call, arguments)]
        if not equal:
            return None
        with _lock:
            self._used.add(at := next((at for at in equal if at not in self._used), equal[-1]))
        return self.answers[at]


def _is_of(answer: ToolAnswer, call: ToolCall, arguments: Any) -> bool:
    # A trace may name a method without its class. But `Orders.get` is not `Users.get`.
    theirs, own = (name.removeprefix("execute_tool ") for name in (answer.tool, call.name))
    if not (theirs in (own, bare_name(own)) or own == bare_name(theirs)):
        return False
    told = answer.arguments
    if not (isinstance(told, dict) and isinstance(arguments, dict)):
        return isinstance(arguments, dict) and [told] == list(arguments.values())
    # One side may have filled in the defaults.
    defaults = {name: canonical(value) for name, value in call.defaults().items()}
    return bool(defaults | told == defaults | arguments)


def _applies(call: Call) -> bool:
    if is_given_up.get()():
        return call.span_kind in ("llm", "tool") and not call.is_incidental
    tools: Any = get_value(TRACE_TOOLS_KEY)
    is_seen = tools and (call.recording or isinstance(call, TracedCall))
    # What a tool that may run does in turn is its own affair.
    if not (is_seen and isinstance(call, ToolCall)) or call.is_in_tool:
        return False
    is_leaf = call.span_kind == "step" and call.name not in tools.live_steps
    return is_leaf or call.span_kind in ("tool", "retriever")


@interceptor("cases", _applies)
def answer_from_trace(call: ToolCall, proceed: Proceed) -> Any:
    if is_given_up.get()():
        raise Halt(f"{call.name!r} was not called: its experiment was interrupted.")
    tools: Any = get_value(TRACE_TOOLS_KEY)
    effect = call.observer(Effect) or (Effect(call) if call.recording else None)
    given = effect.arguments if effect else _redacted(call)
    answer = tools.answer_to(call, given)
    if answer is None and tools.policy.runs(call.tool):
        return proceed()
    if effect:
        effect.verdict = Verdict("served" if answer else "missed")
        return effect.record(lambda: _serve(call, tools, answer, given))
    if span := call.observer(CallSpan):
        span.mark({SERVED_ATTRIBUTE if answer else CALL_ATTRIBUTE: True})
    return _serve(call, tools, answer, given)


def _redacted(call: Call) -> Any:
    redactor = call.session.recording.journal.redactor if call.session else DEFAULT_REDACTOR
    return key_of(call.name, call.canonical, redactor)[1]


async def _serve(call: ToolCall, tools: TraceTools, answer: ToolAnswer | None, given: Any) -> Any:
    from workbench.replay.decoding import decode

    if answer is None:
        miss = ReplayMiss(
            f"The run {tools.run!r} has no call of {call.tool!r} with {as_text(given):.300}. "
            f"To let it run, pass tools={[bare_name(call.tool)]!r}.",
            name=call.name,
        )
        if call.session:
            call.session.stopped_by = miss
        raise miss
    if answer.effect and answer.effect[0] == call.name and not call.is_stream:
        with suppress(ReplayError):  # Then as the trace shows it.
            result, error = (decode(each, Classes(call.code), "") for each in answer.effect[1:])
            if not isinstance(error, Exception):
                return call.from_stored(result)
            raise error
    if answer.error is not None:
        raise RecordedError(answer.error)
    return await call.answer(copy.deepcopy(answer.output))
