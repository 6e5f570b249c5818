"""`Pipeline`: each step's output is the next one's input."""

import asyncio
import functools
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal

from workbench.calls.errors import halt_behind, raise_if_halted
from workbench.errors import WorkbenchError
from workbench.events.bus import EventBus
from workbench.orchestration import marks
from workbench.orchestration.flow import Attributes, Flow, Step
from workbench.orchestration.observer import FlowObserver, describe
from workbench.orchestration.plan import plan_of
from workbench.tracing.span import Span, Tracer

EventType = Literal[
    "pipeline_start",
    "step_start",
    "step_complete",
    "step_skip",
    "step_error",
    "pipeline_complete",
    "pipeline_error",
]


class ErrorStrategy(StrEnum):
    STOP = "stop"
    SKIP = "skip"
    RETRY = "retry"


@dataclass(frozen=True)
class StepConfig:
    name: str = ""
    on_error: ErrorStrategy = ErrorStrategy.STOP
    max_retries: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "on_error", ErrorStrategy(self.on_error))
        if not isinstance(self.max_retries, int) or self.max_retries < 0:
            raise ValueError(f"max_retries is a whole number from 0, not {self.max_retries!r}")


class PipelineStepError(WorkbenchError):
    """A step failed for good. Its error is the `__cause__`."""

    def __init__(self, message: str, step_name: str = "", step_index: int = -1) -> None:
        super().__init__(message)
        self.step_name = step_name
        self.step_index = step_index


@dataclass(frozen=True)
class PipelineEvent:
    event_type: EventType
    pipeline_name: str
    step_name: str = ""
    step_index: int = -1
    timestamp: datetime = field(default_factory=lambda: datetime.now(UTC))
    data: dict[str, Any] = field(default_factory=dict)
    error: Exception | None = None


Tell = Callable[[PipelineEvent], Awaitable[None]]


class Pipeline(Flow[Any]):
    """Passes each step's output to the next.

    An entry is a step, or `(step, StepConfig(name="", on_error="stop", max_retries=1))`. `on_error`
    is an `ErrorStrategy` or its value:

    - "stop" raises `PipelineStepError`, with `step_name`, `step_index` and the error as its cause.
    - "skip" gives the next step this one's input.
    - "retry" tries at once, up to `max_retries` more times, and then stops.

    `run_stream` yields a `PipelineEvent` for each thing that happens, and goes no further than its
    reader. Every failed try is a `step_error`. After `pipeline_error`, it raises.

    Example:
        from workbench import Pipeline, StepConfig

        pipeline = Pipeline([(int, StepConfig(on_error="skip")), str.upper])
        events = [event async for event in pipeline.run_stream("abc")]
        assert [event.event_type for event in events] == [
            "pipeline_start",
            *("step_start", "step_error", "step_skip"),
            *("step_start", "step_complete"),
            "pipeline_complete",
        ]
        assert events[-1].data["output"] == "ABC"
    """

    _type = "pipeline"

    def __init__(
        self,
        steps: Iterable[Any],
        *,
        name: str = "pipeline",
        tracer: Tracer | None = None,
        bus: EventBus | None = None,
    ) -> None:
        self._steps = [
            (Step(step, index, "pipeline", name, config.name), config)
            for index, (step, config) in enumerate(map(_configured, steps))
        ]
        if not self._steps:
            raise ValueError("A Pipeline needs at least one step")
        plan = plan_of("pipeline", name, [step.plan for step, _ in self._steps])
        super().__init__(name, plan, tracer, bus)

    async def run_stream(self, input: Any) -> AsyncGenerator[PipelineEvent, None]:
        """Yields what happens, and waits for its reader. Closing it stops the pipeline."""
        events: asyncio.Queue[PipelineEvent | None] = asyncio.Queue()

        async def tell(event: PipelineEvent) -> None:
            events.put_nowait(event)
            await events.join()

        yield PipelineEvent("pipeline_start", self.name)
        # In a task, so that the pipeline's span is never the current one for the reader.
        run = functools.partial(self._run, tell=tell)
        task = asyncio.create_task(self._traced(run, input, self.name, {}))
        task.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
                events.task_done()
        finally:
            if task.cancel():
                await asyncio.gather(task, return_exceptions=True)
        try:
            output = task.result()
        except Exception as error:
            where = (
                (error.step_name, error.step_index) if type(error) is PipelineStepError else None
            )
            name, index = where or ("", -1)
            yield PipelineEvent("pipeline_error", self.name, name, index, error=error)
            raise
        yield PipelineEvent("pipeline_complete", self.name, data={"output": output})

    async def _run(
        self, input: Any, observer: FlowObserver, span: Span | None, tell: Tell | None = None
    ) -> Any:
        value = input
        for index, (step, config) in enumerate(self._steps):
            if tell:
                await tell(PipelineEvent("step_start", self.name, step.name, index))
            on_failure = _mark_skipped if config.on_error is ErrorStrategy.SKIP else None
            attempt = 1
            while True:
                try:
                    value = await step.run(value, observer, attempt, on_failure)
                except Exception as error:
                    if not await self._tries_again(index, attempt, error, observer, tell):
                        break
                    attempt += 1
                else:
                    if tell:
                        data = {"output": value}
                        await tell(
                            PipelineEvent("step_complete", self.name, step.name, index, data=data)
                        )
                    break
        return value

    async def _tries_again(
        self, index: int, attempt: int, error: Exception, observer: FlowObserver, tell: Tell | None
    ) -> bool:
        """False if the step is skipped. Raises if the pipeline stops."""
        step, config = self._steps[index]
        where = (self.name, step.name, index)
        if tell:
            await tell(PipelineEvent("step_error", *where, data={"attempt": attempt}, error=error))
        raise_if_halted(error)
        if config.on_error is ErrorStrategy.RETRY and attempt <= config.max_retries:
            return True
        if config.on_error is ErrorStrategy.SKIP:
            await observer.emit(
                "pipeline.step_skip", self.name, {"step": step.name, "index": index}
            )
            if tell:
                await tell(PipelineEvent("step_skip", *where, error=error))
            return False
        tries = f" {attempt} times" if attempt > 1 else ""
        message = f"The step {step.name!r} of {self.name!r} failed{tries}: {describe(error)}"
        raise PipelineStepError(message, step.name, index) from error


def _mark_skipped(error: BaseException) -> Attributes:
    skips = isinstance(error, Exception) and not halt_behind(error)
    return {marks.SKIPPED: True} if skips else {}


def _configured(entry: Any) -> tuple[Any, StepConfig]:
    if not isinstance(entry, tuple):
        return entry, StepConfig()
    if len(entry) != 2 or not isinstance(entry[1], StepConfig):
        raise TypeError("A tuple in a Pipeline is (step, StepConfig(…))")
    return entry[0], entry[1]
