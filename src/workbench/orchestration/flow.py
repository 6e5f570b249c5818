"""What the four flows share: being a span, being a step, and running steps."""

from __future__ import annotations

import functools
import sys
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar, Generic, TypeVar

from workbench.events.bus import EventBus
from workbench.orchestration import marks
from workbench.orchestration.calling import call, is_async
from workbench.orchestration.observer import SCALARS, FixedEvent, FlowObserver, describe
from workbench.orchestration.plan import FlowPlan, FlowType, as_json, short
from workbench.tracing.span import Span, Tracer
from workbench.values.snapshot import as_text

Result = TypeVar("Result")
Attributes = dict[str, Any]
OnFailure = Callable[[BaseException], Attributes]
"""Gives what to add to the span of a step that an error is leaving."""


class Flow(ABC, Generic[Result]):
    _type: ClassVar[FlowType]

    def __init__(
        self, name: str, plan: FlowPlan, tracer: Tracer | None, bus: EventBus | None
    ) -> None:
        self.name = name
        self._plan = plan
        self._plan_json = as_json(plan)
        self._tracer = tracer
        self._bus = bus
        self._started: FixedEvent = (f"{self._type}.start", as_text(name), {})
        self._completed: FixedEvent = (f"{self._type}.complete", as_text(name), {})

    @property
    def step_name(self) -> str:
        return self.name

    async def run(self, input: Any) -> Result:
        return await self._traced(self._run, input, self.name, {})

    async def execute(self, input: Any) -> Any:
        """`run`, giving only what a next step gets."""
        return self._output(await self._traced(self._run_as_step, input, self.name, {}))

    @abstractmethod
    async def _run(self, input: Any, observer: FlowObserver, span: Span | None) -> Result: ...

    async def _run_as_step(self, input: Any, observer: FlowObserver, span: Span | None) -> Result:
        """Raises if its result leaves a next step nothing to go on with."""
        return await self._run(input, observer, span)

    def _output(self, result: Result) -> Any:
        return result

    async def _traced(
        self,
        run: Callable[[Any, FlowObserver, Span | None], Awaitable[Result]],
        input: Any,
        name: str,
        attributes: Attributes,
        on_failure: OnFailure | None = None,
    ) -> Result:
        observer = FlowObserver(self._tracer, self._bus)
        attributes = {**attributes, marks.PLAN: self._plan_json, "input": observer.copy(input)}
        with observer.passed_down(), observer.span(name, attributes) as span:
            try:
                await observer.announce(self._started, span)
                result = await run(input, observer, span)
            except BaseException as error:
                if span and on_failure:
                    span.attributes.update(on_failure(error))
                await observer.emit(f"{self._type}.error", self.name, {"error": describe(error)})
                raise
            if span:
                span.attributes["output"] = observer.copy(self._output(result))
            await observer.announce(self._completed, span)
            return result

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"


class Step:
    """Whatever the user gave as a step, in its place in a flow."""

    def __init__(
        self, given: Any, index: int, owner: FlowType, source: str, name: str = ""
    ) -> None:
        self._index = index
        self._flow = _flow_of(given)
        # A flow's `run` method is a step too, which passes on the whole result.
        self._unwraps = given is self._flow
        own_name, self._function = _resolve(self._flow or given)
        self._is_async = is_async(self._function)
        self.name = as_text(name or own_name)
        data = {"step": self.name, "index": index}
        self._completed: FixedEvent = (f"{owner}.step_complete", as_text(source), data)
        self._failed = f"{owner}.step_error"
        if self._flow:
            inner = self._flow._plan  # noqa: SLF001
            self.plan = FlowPlan(
                short(self.name),
                inner.type,
                inner.steps,
                inner.count,
                None,
                inner.limit,
                inner.goal,
            )
        else:
            self.plan = FlowPlan(short(self.name), "agent" if _is_agent(given) else "step")

    async def run(
        self,
        input: Any,
        observer: FlowObserver,
        attempt: int = 1,
        on_failure: OnFailure | None = None,
        shows_input: bool = True,
    ) -> Any:
        attributes: Attributes = {marks.STEP: self._index}
        done = self._completed
        if attempt > 1:
            attributes[marks.ATTEMPT] = attempt
            done = (*done[:2], {**done[2], "attempt": attempt})
        if self._flow:
            return await self._run_flow(self._flow, input, observer, attributes, done, on_failure)
        # Every step passes through here, so the usual cases cost no call.
        if shows_input:
            attributes["input"] = input if type(input) in SCALARS else observer.copy(input)
        with observer.span(self.name, attributes) as span:
            try:
                function = self._function
                output = await (function(input) if self._is_async else call(function, input))
            except BaseException as error:
                if span and on_failure:
                    span.attributes.update(on_failure(error))
                await observer.emit(self._failed, done[1], {**done[2], "error": describe(error)})
                raise
            if span:
                shown = output if type(output) in SCALARS else observer.copy(output)
                span.attributes["output"] = shown
            if span and (emit_fixed := observer.emit_fixed):
                emit_fixed(done[0], done[1], done[2], span.trace_id, span.span_id)
            else:
                await observer.emit(*done)
            return output

    async def _run_flow(
        self,
        flow: Flow[Any],
        input: Any,
        observer: FlowObserver,
        attributes: Attributes,
        done: FixedEvent,
        on_failure: OnFailure | None,
    ) -> Any:
        """The flow's span is the step's."""
        try:
            run = flow._run_as_step if self._unwraps else flow._run  # noqa: SLF001
            result = await flow._traced(run, input, self.name, attributes, on_failure)  # noqa: SLF001
        except BaseException as error:
            await observer.emit(self._failed, done[1], {**done[2], "error": describe(error)})
            raise
        await observer.emit(*done)
        return flow._output(result) if self._unwraps else result  # noqa: SLF001


async def run_helper(function: Callable[[Any], Any], input: Any, observer: FlowObserver) -> Any:
    """A classifier or an evaluator: a span, since it may call a model, but no step of the plan."""
    name, function = _resolve(function)
    with observer.span(name, {marks.STEP: marks.HELPER}) as span:
        output = await call(function, input)
        if span:
            span.attributes["output"] = observer.copy(output)
        return output


def check_helper(function: object) -> None:
    _resolve(function)


def _flow_of(given: Any) -> Flow[Any] | None:
    """Not a subclass with a `run` or `execute` of its own, which has to be called."""
    flow = given.__self__ if getattr(given, "__func__", None) is Flow.run else given
    if isinstance(flow, Flow) and (type(flow).run, type(flow).execute) == (Flow.run, Flow.execute):
        return flow
    return None


def _resolve(given: Any) -> tuple[str, Callable[[Any], Any]]:
    if hasattr(given, "step_name") and callable(getattr(given, "execute", None)):
        return given.step_name, given.execute
    if _is_agent(given):
        return given.name or "agent", functools.partial(_run_agent, given)
    if callable(given):
        inner = given.func if isinstance(given, functools.partial) else given
        return getattr(inner, "__name__", type(inner).__name__), given
    raise TypeError(
        "A step is a function of one argument, a Pydantic AI agent, or an object with "
        f"`step_name` and `execute`; not {type(given).__name__}"
    )


def _is_agent(given: object) -> bool:
    agents = sys.modules.get("pydantic_ai.agent")
    return agents is not None and isinstance(given, agents.AbstractAgent)


async def _run_agent(agent: Any, input: Any) -> Any:
    return (await agent.run(_as_prompt(input), infer_name=False)).output


def _as_prompt(input: Any) -> Any:
    from pydantic_ai.messages import MULTI_MODAL_CONTENT_TYPES
    from pydantic_core import to_json

    if input is None or isinstance(input, str):
        return input
    parts = input if isinstance(input, list | tuple) else [input]
    if any(isinstance(part, MULTI_MODAL_CONTENT_TYPES) for part in parts):
        return parts
    return to_json(input, fallback=str).decode()
