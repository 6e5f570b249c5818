"""`Parallel`: the same input to several steps at once."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from workbench.calls.errors import raise_if_halted
from workbench.events.bus import EventBus
from workbench.orchestration import marks
from workbench.orchestration.calling import (
    call,
    check_callable,
    check_timeout,
    keeping_the_loop_free,
)
from workbench.orchestration.flow import Attributes, Flow, Step
from workbench.orchestration.observer import FlowObserver, describe
from workbench.orchestration.plan import plan_of
from workbench.tracing.span import Span, Tracer

_Errors = list[BaseException | None]


class MergeStrategy:
    """Each takes the outputs of the steps that succeeded, in step order."""

    @staticmethod
    def collect_all(results: list[Any]) -> list[Any]:
        return list(results)

    @staticmethod
    def first_wins(results: list[Any]) -> Any:
        return results[0] if results else None


@dataclass(frozen=True)
class ParallelResult:
    """Both lists are in step order, with None where a step has no output or no error."""

    outputs: list[Any]
    errors: list[BaseException | None]
    merged: Any


class Parallel(Flow[ParallelResult]):
    """Runs its steps at once, each on the same input and not a copy.

    Errors of steps are collected, not raised. As a step it passes on `merged`, or fails with an
    `ExceptionGroup` if all of its own steps did. A step that is still running at `timeout` is
    cancelled, and its error is a `TimeoutError`. Cancelling the `Parallel` cancels its steps.
    Either way it waits for them to clean up.

    `merge` gets the outputs of the steps that succeeded, in step order, a None included. The
    default is `MergeStrategy.collect_all`; `MergeStrategy.first_wins` gives the first, or None.

    Example:
        from workbench import Parallel

        result = await Parallel([len, int, str.upper], timeout=30).run("abc")
        assert (result.outputs, result.merged) == ([3, None, "ABC"], [3, "ABC"])
        assert isinstance(result.errors[1], ValueError)
    """

    _type = "parallel"

    def __init__(
        self,
        steps: Iterable[Any],
        *,
        merge: Callable[[list[Any]], Any] = MergeStrategy.collect_all,
        timeout: float | None = None,
        name: str = "parallel",
        tracer: Tracer | None = None,
        bus: EventBus | None = None,
    ) -> None:
        self._steps = [Step(step, index, "parallel", name) for index, step in enumerate(steps)]
        if not self._steps:
            raise ValueError("A Parallel needs at least one step")
        check_callable("merge", merge)
        check_timeout(timeout)
        self._merge = merge
        self._timeout = timeout
        plan = plan_of("parallel", name, [step.plan for step in self._steps])
        super().__init__(name, plan, tracer, bus)

    def _output(self, result: ParallelResult) -> Any:
        return result.merged

    async def _run(self, input: Any, observer: FlowObserver, span: Span | None) -> ParallelResult:
        return await self._merged(*await self._run_steps(input, observer))

    async def _run_as_step(
        self, input: Any, observer: FlowObserver, span: Span | None
    ) -> ParallelResult:
        outputs, errors = await self._run_steps(input, observer)
        if None not in errors:
            causes = [e if isinstance(e, Exception) else RuntimeError(str(e)) for e in errors]
            told = "; ".join(dict.fromkeys(map(describe, causes)))
            raise ExceptionGroup(f"Every step of {self.name!r} failed: {told}", causes)
        return await self._merged(outputs, errors)

    async def _merged(self, outputs: list[Any], errors: _Errors) -> ParallelResult:
        successes = [value for value, error in zip(outputs, errors, strict=True) if error is None]
        return ParallelResult(outputs, errors, await call(self._merge, successes))

    async def _run_steps(self, input: Any, observer: FlowObserver) -> tuple[list[Any], _Errors]:
        outputs: list[Any] = [None] * len(self._steps)
        errors: list[BaseException | None] = [None] * len(self._steps)
        late: set[asyncio.Task[Any]] = set()

        def on_failure(_: BaseException) -> Attributes:
            return {marks.TIMED_OUT: True} if late else {}

        async def branch(index: int, step: Step) -> None:
            try:
                # The input is on this flow's span: a copy per branch would only repeat it.
                outputs[index] = await step.run(input, observer, 1, on_failure, shows_input=False)
            except Exception as error:
                raise_if_halted(error)
                errors[index] = error

        with keeping_the_loop_free():
            tasks = [asyncio.create_task(branch(*each)) for each in enumerate(self._steps)]
        try:
            done, unfinished = await asyncio.wait(
                tasks, timeout=self._timeout, return_when=asyncio.FIRST_EXCEPTION
            )
            _raise_first(done)
            late = unfinished
        finally:
            await _cancel(tasks)
        _raise_first(late)
        for index, task in enumerate(tasks):
            name = self._steps[index].name
            if task in late:
                outputs[index] = None
                errors[index] = TimeoutError(f"{name!r} took more than {self._timeout:g} s")
            elif task.cancelled():
                errors[index] = asyncio.CancelledError(f"{name!r} was cancelled")
        return outputs, errors


def _raise_first(tasks: set[asyncio.Task[Any]]) -> None:
    for error in [task.exception() for task in tasks if not task.cancelled()]:
        if error is not None:
            raise error


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    """Returns once they have cleaned up."""
    if running := [task for task in tasks if task.cancel()]:
        await asyncio.gather(*running, return_exceptions=True)
