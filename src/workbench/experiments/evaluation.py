"""Runs the trials that an experiment still lacks, and scores them."""

from __future__ import annotations

import asyncio
import itertools
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from msgspec.structs import replace
from opentelemetry.context import Context, attach, get_current

from workbench.calls.recording import session_here
from workbench.experiments import rate_limits, trials
from workbench.experiments.cases import Case, Cases, digest_of
from workbench.experiments.errors import ExperimentError
from workbench.experiments.host import HostRecipe, TrialHost
from workbench.experiments.interceptors import TraceTools
from workbench.experiments.judging import Judging
from workbench.experiments.resuming import differing, to_resume
from workbench.experiments.run_scores import RunScores
from workbench.experiments.running import FinishedTrial, TrialJob, run_trial
from workbench.experiments.scoring import Scored, Scorer, scorers_of
from workbench.experiments.submitting import Submitter
from workbench.experiments.traces import tools_of, traces_of
from workbench.experiments.trials import Design, Trial
from workbench.interop.progress import Progress
from workbench.replay.allowed import ToolPolicy
from workbench.replay.cache import SAMPLING_KEY, Cache, Sampling
from workbench.replay.errors import BudgetExceeded
from workbench.values.reach import reached_from
from workbench.values.snapshot import snapshot
from workbench.workspace.history import Tables

if TYPE_CHECKING:
    from workbench.core.run import Run

by_experiment: WeakValueDictionary[str, Evaluation] = WeakValueDictionary()
"""Those that a workbench still holds, whose cases a view can run again."""

_GAP_SECONDS, _RAMP_SECONDS = 0.002, 0.1


@dataclass
class Evaluation:
    wb: TrialHost
    recipe: HostRecipe
    run_of: Callable[[str], Run]
    task: Callable[[Any], Any]
    cases: Cases
    scorers: list[Scorer]
    name: str
    repeats: int
    concurrency: int
    caches: bool
    max_cost_usd: float | None
    executor: Executor | None
    tools: ToolPolicy

    def __post_init__(self) -> None:
        for name, count in (("repeats", self.repeats), ("concurrency", self.concurrency)):
            if type(count) is not int or count < 1:
                raise ExperimentError(f"{name} is a whole number, 1 or more; not {count!r}")
        if not (self.executor is None or hasattr(self.executor, "submit")):
            raise TypeError(f"executor is a concurrent.futures executor, not {self.executor!r}")
        needy = [each.name for each in self.scorers if each.needs_expected]
        if needy and all(case.expected is None for case in self.cases):
            others = ", ".join(self.cases[0].metadata) or "none"
            raise ExperimentError(
                f"The scorer {needy[0]!r} needs `expected`, and the cases have no such column. "
                f"Name it with expected=…; their other columns are: {others}."
            )
        self._traces = traces_of(self.cases, self.wb.journal)
        if self.tools.given is not None and not self._traces:
            raise ExperimentError("tools= is for cases that are runs. With these, all tools run.")
        self._cache, self._backoff = Cache(), rate_limits.Backoff()
        self._of_cases = {
            case: scorers_of(own, self.scorers) for case, own in self.cases.case_evaluators.items()
        }
        self._run_scores, self._total = RunScores(self.wb.journal), len(self.cases) * self.repeats
        self._done: set[tuple[str, int]] = set()
        self._stop: Exception | None = None

    async def run(self, resume: bool | None, progress: Progress | None = None) -> str:
        """Returns the experiment's id."""
        self._progress = progress
        self._choose_design(resume)
        by_experiment[self._design.id], self.loop = self, asyncio.get_running_loop()
        block = self.wb.record(self.name, max_cost_usd=self.max_cost_usd)
        block.origin, block.sees_requests = f"{trials.ORIGIN}{self._design.id}", True
        try:
            with block:
                await self._run_all()
        except BudgetExceeded as refusal:
            raise BudgetExceeded(
                f"{refusal} {len(self._done)} of {self._total} trials of {self.name!r} are done, "
                "and stored. Evaluate it again to go on."
            ) from None
        finally:
            self._run_scores.save()
            self.wb.flush()
        return self._design.id

    def _choose_design(self, resume: bool | None) -> None:
        shape = self.cases.version, len(self.cases), self.repeats, [e.name for e in self.scorers]
        self._design = Design(secrets.token_hex(8), *shape, self._settings())
        self._design.scorer_hashes = {each.name: each.hash() for each in self.scorers}
        old = to_resume(self.wb.journal, self.name, self._design, resume)
        self._is_resumed = old is not None
        if old and old.design:
            self._design.id = old.design.id
            for trial in old.trials:
                self._done.add((trial.case, trial.repeat))
                self._run_scores.add(trial)
        self._done_before = len(self._done)

    def _settings(self) -> list[str]:
        scorers = itertools.chain(self.scorers, *self._of_cases.values())
        given = self.tools.given
        tools = given if isinstance(given, str | None) else sorted(given)
        roots = ("the task", self.task), ("tools=", tools), *((e.name, e.given) for e in scorers)
        artifacts = self.wb.workspace.storage.read(Tables.all_latest) or ()
        reached = reached_from(*roots, stored={each.name: each.hash for each in artifacts})
        return [f"{name} {digest}" for name, digest in reached.items()]

    def _note_varying(self) -> None:
        """What trials change is a log or a counter, and no reason to start anew."""
        if varying := differing(self._design.task, self._settings()):
            trials.write(self._log, replace(self._design, varying=sorted(varying)))

    async def _run_all(self) -> None:
        self._log, session = self.wb.journal.log_here(), session_here(self.wb.journal)
        assert session
        trials.write(self._log, self._design)
        left = self._total - len(self._done)
        self._judging = Judging(self.wb, session, self._backoff)
        self._submitter = self.executor and Submitter(
            self.executor, self.recipe, session.budgets, self.concurrency, left
        )
        # Repeat by repeat, so that an experiment that is cut short has tried each case.
        every = itertools.product(range(1, self.repeats + 1), enumerate(self.cases))
        due = ((n, at, case) for n, (at, case) in every if (case.id, n) not in self._done)
        saver = asyncio.create_task(self._run_scores.save_now_and_then())
        count = min(self.concurrency, left)
        delays = (min(_GAP_SECONDS, _RAMP_SECONDS / count) * at for at in range(count))
        workers = [asyncio.create_task(self._work(due, delay)) for delay in delays]
        try:
            await asyncio.gather(*workers)
        finally:
            for each in (saver, *workers):
                each.cancel()
            await asyncio.wait([saver, *workers])
            if len(self._done) < self._total:
                self._note_varying()
        if self._stop:
            raise self._stop

    async def _work(self, due: Iterator[tuple[int, int, Case]], delay: float) -> None:
        """After a failure that is no trial's, those under way may still finish."""
        # In step with the others, each would wait while all of them are recorded and scored.
        await asyncio.sleep(delay)
        try:
            while not self._stop and (next_up := next(due, None)):
                repeat, place, case = next_up
                done = await self._run_one(case, repeat)
                self._keep(await self._scored(case, place, repeat, done))
        except Exception as error:
            self._stop = self._stop or error

    def trace_tools(self, case: Case) -> TraceTools | None:
        trace = self._traces.get(case.id)
        return tools_of(*trace, self.tools) if trace else None

    async def _run_one(self, case: Case, repeat: int) -> FinishedTrial:
        job = TrialJob(
            self._design.id, self.name, case.id, repeat, self.task, case.input, self.caches
        )
        job.tools = self.trace_tools(case)
        if self._submitter:
            return await self._submitter.run(job)
        job.may_have_run = self._is_resumed
        return await run_trial(self.wb, job, self._cache, self._backoff)

    async def _scored(self, case: Case, place: int, repeat: int, done: FinishedTrial) -> Trial:
        values = case.input, case.expected, case.metadata, done.output
        shown = [snapshot(each, self._log.limits) for each in values]
        scored = Scored(case, done.output, self.run_of(done.outcome.run), done.outcome)
        sampling = Sampling(self._cache, repeat - 1, is_on=self.caches)
        attach(Context({**get_current(), SAMPLING_KEY: sampling}))
        scores = await self._judging.scores_of(scored, self._of_cases.get(case.id, self.scorers))
        return Trial(case.id, repeat, digest_of(case), place, done.outcome, scores, *shown)

    def _keep(self, trial: Trial) -> None:
        trials.write(self._log, trial)
        self._done.add((trial.case, trial.repeat))
        self._run_scores.add(trial)
        if len(self._done) == self._done_before + 1:
            self._note_varying()  # A kill would leave no time for it.
        if self._progress:
            self._progress(len(self._done), self._total)
