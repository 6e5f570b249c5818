"""What the frameworks' hooks share: a call of a tool, and a span around an agent."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from opentelemetry import trace

from workbench.calls.call import Attributes, current_call
from workbench.calls.kinds import ToolCall
from workbench.interop.bridge import BRIDGE, OPERATION
from workbench.interop.live_span import LiveSpan, is_instrumented_by_user
from workbench.journal.context import current_span
from workbench.journal.failures import is_control_flow
from workbench.tracing.following import Follower
from workbench.util.patching import Around, guarded
from workbench.values.classes import Classes
from workbench.values.encoding import Encoder
from workbench.values.limits import DEFAULT_LIMITS


@dataclass(repr=False)
class TextOfObject:
    """What a replay serves for an object that it can't rebuild."""

    text: str
    representation: str

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return self.representation


class FrameworkTool(ToolCall):
    hides_errors = True

    def __init__(self, tool: str, arguments: Any, code: Any = None, id: str | None = None) -> None:
        span = current_span()
        super().__init__(tool, arguments, code=code, agent_run=span and span.trace_id, id=id)

    @property
    def is_intercepted(self) -> bool:
        """One library's tool often wraps another's, and the call is then the outer one's."""
        outer = current_call()
        is_open = isinstance(outer, ToolCall) and outer.is_recorded and not outer.has_ended
        return not (is_open and self.is_part_of(outer)) and super().is_intercepted

    def is_part_of(self, outer: Any) -> bool:
        return bool(outer.tool == self.tool)

    def to_stored(self, value: Any) -> Any:
        """Of an object that can't be rebuilt, the model gets only the text anyway."""
        if type(value) in (str, dict, list):
            return value
        (trial := Encoder(DEFAULT_LIMITS, Classes(self.code))).encode(value)
        if not (trial.lost and trial.lost.startswith("an object")):
            return value
        self.is_stored_in_part = True
        return TextOfObject(str(value), repr(value))

    def describe_result(self, result: Any) -> Attributes:
        return {"output": self.shown(result)}

    def supplement(self) -> Attributes:
        return self.describe()

    def supplement_result(self, result: Any) -> Attributes:
        return self.describe_result(result)

    def from_stub(self, stub: Any) -> Any:
        return self.from_override(stub)

    def make(self, is_async: bool, real: Callable[[], Any]) -> Any:
        return self.arun(real) if is_async else self.run(real)


def is_own(function: Any, package: str) -> bool:
    """Whether it is the framework's, and not what a subclass has put in its place."""
    return str(getattr(function, "__module__", "")).startswith(package)


def with_positional(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    return {"(args)": args, **kwargs} if args else kwargs


def call_with(function: Callable[..., Any], arguments: dict[str, Any], **more: Any) -> Any:
    named = dict(arguments)
    return function(*named.pop("(args)", ()), **named, **more)


class AgentRun(NamedTuple):
    name: str
    input: Any
    is_agent: bool = True
    """If not, it is a step."""


class AgentSpan:
    def __init__(self, run: AgentRun, shown: Callable[[Any], Any]) -> None:
        told = {OPERATION: "invoke_agent", "gen_ai.agent.name": run.name} if run.is_agent else {}
        self._span, self._shown = LiveSpan(run.name, told, {"input": run.input}), shown
        self.context = self._span.context

    @guarded
    def finish(self, result: Any, error: BaseException | None) -> None:
        try:
            if error is None:
                self._span.note({"output": self._shown(result)})
            elif not is_control_flow(error):
                self._span.fail(error)
        finally:
            self._span.end()


def open_span(
    framework: str | None, run: AgentRun | None, shown: Callable[[Any], Any]
) -> AgentSpan | None:
    """None where nobody listens, or where the user's instrumentation of it makes the span."""
    if run is None or not BRIDGE.subscribers.addressed():
        return None
    if framework and is_instrumented_by_user(framework):
        return None
    # One method of an agent often calls another.
    around = trace.get_current_span()
    is_within = getattr(around, "name", None) == run.name and around.is_recording()
    return None if is_within and run.is_agent else AgentSpan(run, shown)


def spanning(
    framework: str | None,
    describe: Callable[..., AgentRun | None],
    shown: Callable[[Any], Any] = lambda result: result,
) -> Around:
    """`describe` is given the method's arguments. The span lasts as long as any stream."""

    def around(method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        real = functools.partial(method, *args, **kwargs)
        run = guarded(describe)(*args, **kwargs) if BRIDGE.subscribers else None
        span = guarded(open_span)(framework, run, shown)
        return Follower(span.context, span.finish).call(real) if span else real()

    return around
