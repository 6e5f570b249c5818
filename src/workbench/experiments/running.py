"""Runs one trial, in this process or in an executor's."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import itertools
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace
from opentelemetry.context import Context, attach, get_current

from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.analysis.summary import summary_of
from workbench.calls.errors import halt_behind
from workbench.calls.recording import session_here
from workbench.experiments import rate_limits, trials
from workbench.experiments.errors import ExperimentError
from workbench.experiments.host import HostRecipe, TrialHost
from workbench.experiments.interceptors import TRACE_TOOLS_KEY, TraceTools
from workbench.experiments.tasks import call, copied
from workbench.experiments.trials import TrialOutcome
from workbench.journal.origins import Membership
from workbench.journal.reader import Reader
from workbench.replay.cache import SAMPLING_KEY, Cache, Sampling
from workbench.replay.decoding import decode
from workbench.replay.errors import BudgetExceeded, ReplayError
from workbench.util.awaiting import run_on_new_loop
from workbench.values.classes import Classes
from workbench.values.encoding import Encoder
from workbench.values.lenient import as_text
from workbench.values.redaction import REDACTED

_LAST_RECORDS = 50


@dataclass
class TrialJob:
    experiment: str
    name: str
    case: str
    repeat: int
    task: Callable[[Any], Any]
    input: Any
    caches: bool
    tools: TraceTools | None = None
    max_cost_usd: float | None = None
    may_have_run: bool = True


class FinishedTrial(NamedTuple):
    outcome: TrialOutcome
    output: Any
    is_new: bool = True


async def run_trial(
    wb: TrialHost, job: TrialJob, cache: Cache, backoff: rate_limits.Backoff
) -> FinishedTrial:
    """Raises only what is no fault of the task's, such as `BudgetExceeded`."""
    ids = (trials.run_id_of(job.experiment, job.case, job.repeat, n) for n in itertools.count())
    run_id = next(ids)
    spent: float | None = 0.0
    while job.may_have_run and wb.journal.info(run_id):
        if done := _finished(wb.journal, run_id, job):
            return done
        run_id = next(ids)
    for attempt in itertools.count():
        await backoff.wait()
        may_retry = attempt + 1 < rate_limits.ATTEMPTS
        # A task of its own, so that what it puts in its context ends with it.
        done, limit = await asyncio.create_task(_attempt(wb, job, run_id, cache, spent, may_retry))
        if limit is None:
            return done
        backoff.note(limit, attempt)
        run_id, spent = next(ids), done.outcome.cost_usd
    raise AssertionError


async def _attempt(
    wb: TrialHost, job: TrialJob, run_id: str, cache: Cache, spent: float | None, may_retry: bool
) -> tuple[FinishedTrial, Exception | None]:
    """With the rate limit that it met, if it is to be tried again."""
    tags = {"experiment": job.name, "experiment_id": job.experiment}
    tags |= {"case": job.case, "repeat": job.repeat}  # type: ignore[dict-item]
    left = job.max_cost_usd and max(job.max_cost_usd - (spent or 0), 0)
    block = wb.record(f"{job.name}/{job.case}", max_cost_usd=left, tags=tags)
    block.origin = str(Membership("trial", job.experiment))
    block.run_id, block.is_followed, block.sees_requests = run_id, False, True
    sampling = Sampling(cache, job.repeat - 1, job.case, is_on=job.caches)
    tools = job.tools and job.tools.anew()
    attach(Context({**get_current(), SAMPLING_KEY: sampling, TRACE_TOOLS_KEY: tools}))
    done, limit, output = None, None, None
    try:
        with block:
            log, began, error = wb.journal.log_here(), time.perf_counter(), None
            runs = [run_id]
            if session := session_here(wb.journal):
                session.tallies += (runs,)  # The task may record runs of its own.
            try:
                with wb.span("task", attributes={"input": job.input}) as span:
                    output = await call(job.task, copied(job.input))
                    block.check()
                    span.set_attribute("output", output)
            except Exception as raised:
                error = block.halt or halt_behind(raised) or raised
            if isinstance(error, BudgetExceeded):
                raise error
            outcome = _outcome(wb, runs, spent, error, time.perf_counter() - began)
            done = FinishedTrial(outcome, None if error else output)
            if error and may_retry and rate_limits.is_rate_limit(error):
                limit = error
            else:
                stored = Encoder(log.limits, Classes(job.task)).encode(done.output)
                trials.write(log, replace(outcome, stored=stored))
            if error:
                raise error  # So that its run has failed.
    except Exception:
        if done is None:
            raise
    return done, limit


def _outcome(
    wb: TrialHost, runs: list[str], spent: float | None, error: Exception | None, seconds: float
) -> TrialOutcome:
    parts = []
    for run in runs:
        (state := RunState(keeps_events=False)).apply_all(wb.journal.read(run, 0))
        parts.append(part := summary_of(state, live=True))
        # A model call of the user's own may say nothing of what it took.
        is_untold = part.cost_usd is None and any(map(_was_answered, state.spans))
        spent = None if part.unpriced_calls or is_untold else _total([spent, part.cost_usd or 0])
    return TrialOutcome(
        runs[0],
        error=None if error is None else f"{type(error).__name__}: {error}".removesuffix(": "),
        duration_ms=min(parts[0].duration_ms or seconds * 1e3, seconds * 1e3),
        cost_usd=spent,
        saved_usd=sum(part.saved_usd for part in parts),
        input_tokens=_total([part.input_tokens for part in parts]),
        output_tokens=_total([part.output_tokens for part in parts]),
    )


def _total(amounts: list[Any]) -> Any:
    return None if None in amounts else sum(amounts)


def _was_answered(span: SpanState) -> bool:
    return span.kind == "llm" and span.end_status != "error"


def _finished(reader: Reader, run_id: str, job: TrialJob) -> FinishedTrial | None:
    """None also if its output can't be rebuilt, and so can't be scored."""
    after = max(reader.find(run_id).last_seq - _LAST_RECORDS, 0)
    for _, outcome in trials.read(reader, run_id, TrialOutcome, after):
        if REDACTED in as_text(outcome.stored):
            break
        with suppress(ReplayError):
            output = decode(outcome.stored, Classes(job.task), "output")
            return FinishedTrial(replace(outcome, stored=None), output, is_new=False)
    return None


@functools.lru_cache(4)
def _shared(experiment: str) -> tuple[Cache, rate_limits.Backoff]:
    return Cache(), rate_limits.Backoff()


def run_in_worker(recipe: HostRecipe, job: TrialJob) -> FinishedTrial:
    """Its run is in the store before anyone hears that it is done."""
    if recipe.store is None and recipe.pid != os.getpid():
        raise ExperimentError("To run trials in other processes, the workbench needs a store.")

    def work() -> FinishedTrial:
        wb = recipe.workbench()
        try:
            return run_on_new_loop(run_trial(wb, job, *_shared(job.experiment)))
        finally:
            wb.flush()

    # Outside the run that a pool may have carried over.
    return contextvars.Context().run(work)
