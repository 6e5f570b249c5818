"""`RefinementLoop`: run a step, judge its output, and try again with what was learnt."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec.structs import replace

from workbench.events.bus import EventBus
from workbench.orchestration import marks
from workbench.orchestration.calling import (
    call,
    check_callable,
    check_timeout,
    keeping_the_loop_free,
)
from workbench.orchestration.flow import Flow, Step, check_helper, run_helper
from workbench.orchestration.observer import FlowObserver
from workbench.orchestration.plan import plan_of
from workbench.tracing.span import Span, Tracer

ExitReason = Literal["passed", "confident", "converged", "max_iterations", "timeout"]


@dataclass(frozen=True)
class EvalResult:
    passed: bool
    feedback: str = ""
    score: float | None = None


@dataclass(frozen=True)
class IterationRecord:
    iteration: int
    eval_result: EvalResult
    duration_ms: float


@dataclass(frozen=True)
class LoopResult:
    """`iterations` counts those that were judged. If none was, `output` is None."""

    output: Any
    iterations: int
    exit_reason: ExitReason
    history: list[IterationRecord]
    best_iteration: int | None = None
    best_score: float | None = None


@dataclass
class _Progress:
    history: list[IterationRecord] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    output: Any = None
    best_output: Any = None
    best_iteration: int | None = None
    best_score: float | None = None

    def add(self, output: Any, record: IterationRecord) -> None:
        self.history.append(record)
        self.output = output
        score = record.eval_result.score
        if score is not None and not math.isnan(score):
            self.scores.append(score)
            if self.best_score is None or score >= self.best_score:
                self.best_output, self.best_iteration = output, record.iteration
                self.best_score = score


class RefinementLoop(Flow[LoopResult]):
    """Repeats a step until its output is good enough.

    The evaluator gets each output, and returns an `EvalResult`. `state_updater` makes the next
    input from the last input, its output and that result. Errors propagate. As a step, the loop
    passes on the result's `output`.

    The result's `exit_reason` is the first of these that holds:

    - "passed": the evaluator passes the output.
    - "confident": the score reaches `confidence_threshold`.
    - "converged": the last `convergence_window` scores differ by less than `convergence_threshold`.
    - "max_iterations": it has run that often.
    - "timeout": that many seconds have passed. A running iteration is cancelled, and does not
      count.

    The first two give that output. The others give the best, or None if there was none. The best
    has the highest score, and the later one wins a tie. Without scores, or with `keep_best=False`,
    it is the last. The result also has `best_iteration`, `best_score`, and a `history` of
    `IterationRecord`s, counted from 1.

    Example:
        from workbench import EvalResult, RefinementLoop

        loop = RefinementLoop(
            lambda text: text + "!",
            lambda draft: EvalResult(passed=len(draft) >= 5, feedback="Louder"),
            state_updater=lambda text, draft, verdict: draft,
        )
        result = await loop.run("hi")
        assert (result.output, result.iterations, result.exit_reason) == ("hi!!!", 3, "passed")
    """

    _type = "loop"

    def __init__(
        self,
        step: Any,
        evaluator: Any,
        *,
        state_updater: Callable[[Any, Any, EvalResult], Any],
        max_iterations: int = 5,
        timeout: float | None = None,
        convergence_window: int | None = None,
        convergence_threshold: float = 0.01,
        confidence_threshold: float | None = None,
        keep_best: bool = True,
        name: str = "refinement",
        tracer: Tracer | None = None,
        bus: EventBus | None = None,
    ) -> None:
        if max_iterations < 1:
            raise ValueError(f"max_iterations must be at least 1, and is {max_iterations}")
        if convergence_window is not None and convergence_window < 1:
            raise ValueError(f"convergence_window must be at least 1, and is {convergence_window}")
        check_helper(evaluator)
        check_callable("state_updater", state_updater)
        check_timeout(timeout)
        self._step = Step(step, 0, "loop", name)
        self._evaluator = evaluator
        self._state_updater = state_updater
        self._max_iterations = max_iterations
        self._timeout = timeout
        self._window = convergence_window
        self._convergence = convergence_threshold
        self._confidence = confidence_threshold
        self._keep_best = keep_best
        goal = None if confidence_threshold is None else float(confidence_threshold)
        plan = plan_of("loop", name, [self._step.plan])
        super().__init__(name, replace(plan, limit=int(max_iterations), goal=goal), tracer, bus)

    def _output(self, result: LoopResult) -> Any:
        return result.output

    async def _run(self, input: Any, observer: FlowObserver, span: Span | None) -> LoopResult:
        progress, reason = _Progress(), None
        deadline = asyncio.timeout(self._timeout)
        try:
            with nullcontext() if self._timeout is None else keeping_the_loop_free():
                async with deadline:
                    reason = await self._iterate(input, observer, progress)
        except TimeoutError:
            # A step's own TimeoutError is an error like any other.
            if not deadline.expired():
                raise
        reason = reason or "timeout"
        scored = progress.best_iteration is not None
        takes_best = self._keep_best and scored and reason not in ("passed", "confident")
        if span:
            span.attributes[marks.EXIT_REASON] = reason
            if scored:
                span.attributes[marks.BEST] = progress.best_iteration
        return LoopResult(
            progress.best_output if takes_best else progress.output,
            len(progress.history),
            reason,
            progress.history,
            progress.best_iteration,
            progress.best_score,
        )

    async def _iterate(self, input: Any, observer: FlowObserver, progress: _Progress) -> ExitReason:
        began = time.perf_counter()
        while True:
            verdict = await self._once(input, observer, progress)
            if reason := self._exit_reason(verdict, progress):
                return reason
            # Steps that never wait give the deadline no chance to interrupt them.
            if self._timeout is not None and time.perf_counter() - began >= self._timeout:
                return "timeout"
            input = await call(self._state_updater, input, progress.output, verdict)

    async def _once(self, input: Any, observer: FlowObserver, progress: _Progress) -> EvalResult:
        number, began = len(progress.history) + 1, time.perf_counter()
        attributes = {marks.STEP: marks.HELPER, marks.ITERATION: number}
        with observer.span(f"iteration {number}", attributes) as span:
            output = await self._step.run(input, observer)
            verdict = await run_helper(self._evaluator, output, observer)
            if not isinstance(verdict, EvalResult):
                raise TypeError(f"An evaluator returns an EvalResult, not {type(verdict).__name__}")
            progress.add(
                output, IterationRecord(number, verdict, (time.perf_counter() - began) * 1e3)
            )
            passed, feedback = bool(verdict.passed), verdict.feedback
            score = None if verdict.score is None else float(verdict.score)
            if span:
                span.attributes |= {marks.PASSED: passed, marks.FEEDBACK: feedback}
                span.attributes["output"] = observer.copy(output)
                if score is not None:
                    span.attributes[marks.SCORE] = score
            data = {"iteration": number, "passed": passed, "score": score, "feedback": feedback}
            await observer.emit("loop.iteration", self.name, data)
        return verdict

    def _exit_reason(self, verdict: EvalResult, progress: _Progress) -> ExitReason | None:
        if verdict.passed:
            return "passed"
        score, goal = verdict.score, self._confidence
        if score is not None and goal is not None and score >= goal:
            return "confident"
        window = self._window or 0
        recent = progress.scores[-window:] if 0 < window <= len(progress.scores) else None
        if recent and max(recent) - min(recent) < self._convergence:
            return "converged"
        return "max_iterations" if len(progress.history) >= self._max_iterations else None
