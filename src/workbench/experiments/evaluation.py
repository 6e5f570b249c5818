"""Runs the trials that an experiment still lacks, and scores them."""

from __future__ import annotations

import asyncio
import contextvars
import itertools
import secrets
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from opentelemetry.context import Context, attach, get_current

from workbench.calls.errors import halt_behind
from workbench.calls.recording import session_here
from workbench.experiments import rate_limits, trials
from workbench.experiments.cases import Case, Cases, digest_of
from workbench.experiments.errors import ExperimentError
from workbench.experiments.results import Results
from workbench.experiments.running import Done, Job, run_in_worker, run_trial
from workbench.experiments.scoring import Scored, Scorer, scorers_of
from workbench.experiments.tasks import fingerprint
from workbench.experiments.traces import TraceCases
from workbench.experiments.trials import Design, Score, Trial
from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.annotations import Annotation, new_score
from workbench.replay.allowed import ToolPolicy
from workbench.replay.cache import SAMPLING_KEY, Cache, Sampling
from workbench.replay.errors import BudgetExceeded
from workbench.values.snapshot import snapshot
from workbench.widgets.progress import notebook_progress

if TYPE_CHECKING:
    from workbench.core.pickling import Recipe
    from workbench.core.run import Run
    from workbench.core.workbench import Workbench

_SECONDS_BETWEEN_SAVES = 1.0


@dataclass
class Evaluation:
    wb: Workbench
    recipe: Recipe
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
                f"The scorer {needy[0]!r} takes `expected`, and the cases have no such column. "
                f"Name it with expected=…; their other columns are: {others}."
            )
        self._cache, self._backoff = Cache(), rate_limits.Backoff()
        self._of_cases = {
            case: scorers_of(own, self.scorers) for case, own in self.cases.case_evaluators.items()
        }
        self._unsaved: dict[str, list[Annotation]] = {}
        self._done: set[tuple[str, int]] = set()
        self._is_resumed = False

    async def run(self, resume: bool | None) -> str:
        """Returns the experiment's id."""
        self._design = design = self._choose_design(resume)
        block = self.wb.record(self.name, max_cost_usd=self.max_cost_usd)
        block.origin, block.sees_requests = f"{trials.ORIGIN}{design.id}", True
        try:
            with block, notebook_progress(f"Evaluating {self.name}") as self._progress:
                self._log, self._session = self.wb.journal.log_here(), session_here(self.wb.journal)
                trials.write(self._log, design)
                await self._run_all()
        except BudgetExceeded as refusal:
            raise BudgetExceeded(
                f"{refusal} {len(self._done)} of {design.cases * design.repeats} trials of "
                f"{self.name!r} are done, and stored. Evaluate it again to go on."
            ) from None
        finally:
            self._save_scores()
        return design.id

    def _choose_design(self, resume: bool | None) -> Design:
        code = fingerprint(self.task, *(each.given for each in self.scorers))
        names = [each.name for each in self.scorers]
        shape = self.cases.version, len(self.cases), self.repeats, names
        new = Design(secrets.token_hex(8), *shape, code)
        earlier = (e for e in trials.experiments_in(self.wb.journal) if e[-1].name == self.name)
        if resume is False or not (runs := next(earlier, None)):
            return new
        old = Results(self.wb.journal, runs)
        if old.design is None or old.is_complete or runs[-1].status == "running":
            return new
        progress = f"{len(old.trials)} of {old.total} trials"
        if replace(old.design, id=new.id, task=code) != new:
            _say(
                f"{self.name!r} had stopped at {progress} of other cases or scorers. Starting anew."
            )
            return new
        if old.design.task != code and not resume:
            _say(
                f"{self.name!r} had stopped at {progress}, and its code or prompts have changed "
                "since. Starting anew. To go on instead, pass resume=True."
            )
            return new
        _say(f"Resuming {self.name!r}: {progress} are done.")
        self._is_resumed = True
        for trial in old.trials:
            self._note(trial)
        return replace(old.design, task=code)

    async def _run_all(self) -> None:
        # Repeat by repeat, so that an experiment that is cut short has tried each case.
        every = itertools.product(range(1, self.repeats + 1), enumerate(self.cases))
        due = ((n, at, case) for n, (at, case) in every if (case.id, n) not in self._done)
        self._stop: Exception | None = None
        saver = asyncio.create_task(self._save_now_and_then())
        count = min(self.concurrency, len(self.cases) * self.repeats)
        try:
            await asyncio.gather(*(self._work(due) for _ in range(count)))
        finally:
            saver.cancel()
        if self._stop:
            raise self._stop

    async def _work(self, due: Iterator[tuple[int, int, Case]]) -> None:
        """After a failure that is no trial's, those under way may still finish."""
        try:
            while not self._stop and (next_up := next(due, None)):
                repeat, place, case = next_up
                done = await self._run_one(case, repeat)
                await self._score(case, place, repeat, done)
        except Exception as error:
            self._stop = self._stop or error

    async def _run_one(self, case: Case, repeat: int) -> Done:
        job = Job(self._design.id, self.name, case.id, repeat, self.task, case.input, self.caches)
        if isinstance(self.cases, TraceCases):
            job.tools = self.cases.tools_of(case, self.tools)
        if self.executor is None:
            job.may_have_run = self._is_resumed
            return await run_trial(self.wb, job, self._cache, self._backoff)
        budgets = self._session.budgets if self._session else []
        job.max_cost_usd = min((each.left(case.id) for each in budgets), default=None)
        submitted = contextvars.Context().run(self.executor.submit, run_in_worker, self.recipe, job)
        done: Done = await asyncio.wrap_future(submitted)
        for budget in budgets if done.is_new else ():
            budget.spend(done.outcome.cost_usd, f"a call in the case {case.id!r}")
        return done

    async def _score(self, case: Case, place: int, repeat: int, done: Done) -> None:
        scored = Scored(case, done.output, self.run_of(done.outcome.run), done.outcome)
        sampling = Sampling(self._cache, repeat - 1, is_on=self.caches)
        attach(Context({**get_current(), SAMPLING_KEY: sampling}))
        scores: list[Score] = []
        for scorer in self._of_cases.get(case.id, self.scorers):
            is_failed = done.outcome.error is not None
            own = [Score(scorer.name, scorer.name)] if is_failed else await self._by(scorer, scored)
            if clash := {each.name for each in own} & {each.name for each in scores}:
                told = f"Another scorer also gives a score named {min(clash)!r}."
                own = [Score(scorer.name, scorer.name, error=told)]
            scores += own
        values = case.input, case.expected, case.metadata, done.output
        shown = (snapshot(each, self._log.limits) for each in values)
        trial = Trial(case.id, repeat, digest_of(case), place, done.outcome, scores, *shown)
        trials.write(self._log, trial)
        self._note(trial)
        if self._progress:
            self._progress(len(self._done), len(self.cases) * self.repeats)

    async def _by(self, scorer: Scorer, scored: Scored) -> list[Score]:
        for attempt in itertools.count():
            await self._backoff.wait()
            try:
                with self.wb.span(scorer.name, attributes={"input": scored.case.id}):
                    scores = await scorer.score(scored)
                    if self._session and (halt := self._session.halt):
                        raise halt  # The scorer may have swallowed it.
                    return scores
            except Exception as error:
                if stopped := (self._session and self._session.halt) or halt_behind(error):
                    raise stopped from None
                if attempt + 1 == rate_limits.ATTEMPTS or not rate_limits.is_rate_limit(error):
                    return [
                        Score(scorer.name, scorer.name, error=f"{type(error).__name__}: {error}")
                    ]
                self._backoff.note(error, attempt)
        raise AssertionError

    def _note(self, trial: Trial) -> None:
        self._done.add((trial.case, trial.repeat))
        self._unsaved[trial.outcome.run] = [
            new_score(each.name, each.value, None, each.reason, "code")
            for each in trial.scores
            if each.value is not None
        ]

    async def _save_now_and_then(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_SAVES)
            unsaved, self._unsaved = self._unsaved, {}
            try:
                await asyncio.to_thread(AnnotationStore(self.wb.journal).add_to_each, unsaved)
            except BaseException:
                self._unsaved |= unsaved  # The last save tries again, and raises.
                raise

    def _save_scores(self) -> None:
        """On the trials' own runs too, where filters and SQL find them."""
        AnnotationStore(self.wb.journal).add_to_each(self._unsaved)
        self.wb.flush()


def _say(text: str) -> None:
    print(text, file=sys.stderr)
