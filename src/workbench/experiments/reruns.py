"""Runs a trial's case again, paused at its first call, as a run that no result counts."""

from __future__ import annotations

import asyncio
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING

from opentelemetry.context import attach, set_value

from workbench.calls.recording import recording_of
from workbench.debug.breakpoints import Breakpoint
from workbench.experiments import trials
from workbench.experiments.cases import Case
from workbench.experiments.errors import ExperimentError
from workbench.experiments.evaluation import Evaluation, by_experiment
from workbench.experiments.interceptors import TRACE_TOOLS_KEY
from workbench.experiments.results import Results
from workbench.experiments.tasks import call, copied
from workbench.journal.origins import Membership
from workbench.util.awaiting import detached, run_on_new_loop

if TYPE_CHECKING:
    from workbench.journal.journal import Journal

_POLL_SECONDS = 0.2


def rerun(journal: Journal, experiment: str, trial_run: str) -> str:
    """From a thread that has no event loop. Returns the id of the run, once that has begun."""
    if (evaluation := by_experiment.get(experiment)) is None:
        raise ExperimentError("This process no longer has the task. Evaluate it again first.")
    origin = str(Membership("experiment", experiment))
    runs = next((each for each in trials.experiments_in(journal) if each[0].origin == origin), [])
    trial = next((e for e in Results(journal, runs).trials if e.outcome.run == trial_run), None)
    # By its stored id, which is redacted. A resumed experiment may have its cases in another order.
    redact = journal.redactor.text
    cases = [each for each in evaluation.cases if trial and redact(each.id) == trial.case]
    if len(cases) != 1:
        raise ExperimentError("The experiment's case for this trial can't be found.")
    begun: Future[str] = Future()
    work, loop = _run(evaluation, experiment, cases[0], begun), evaluation.loop
    # An async client's connections belong to the loop that it was used on.
    if on_own_loop := loop.is_running():
        ended = asyncio.run_coroutine_threadsafe(work, loop)
    else:
        ended = detached(lambda: run_on_new_loop(work))
    while not wait([begun], _POLL_SECONDS).done:
        if ended.done() or (on_own_loop and not loop.is_running()):
            ended.cancel()
            raise ExperimentError("The experiment's event loop has ended. Try again.")
    return begun.result()


async def _run(evaluation: Evaluation, experiment: str, case: Case, begun: Future[str]) -> None:
    wb = evaluation.wb
    try:
        name = f"{evaluation.name}/{case.id} (rerun)"
        block = wb.record(name, max_cost_usd=evaluation.max_cost_usd)
        block.origin, block.sees_requests = str(Membership("rerun", experiment)), True
        attach(set_value(TRACE_TOOLS_KEY, evaluation.trace_tools(case)))
        with (
            block as run,
            _at_first_call(wb.journal, run.id),
            wb.span("task", attributes={"input": case.input}) as span,
        ):
            begun.set_result(run.id)
            span.set_attribute("output", await call(evaluation.task, copied(case.input)))
    except Exception as error:
        if not begun.done():  # Or else its run has failed, and shows why.
            begun.set_exception(error)


def _at_first_call(journal: Journal, run_id: str) -> Breakpoint:
    stop = Breakpoint(recording_of(journal), when=lambda pause: pause.run_id == run_id, once=True)
    stop.is_listed, stop.present = False, lambda: True  # The view that asked shows it.
    return stop
