"""Has an executor run trials, each on its share of the budget."""

from __future__ import annotations

import asyncio
import contextvars
from concurrent.futures import Executor
from dataclasses import dataclass

from workbench.experiments.host import HostRecipe
from workbench.experiments.running import FinishedTrial, TrialJob, run_in_worker
from workbench.replay.budget import Budget
from workbench.replay.errors import BudgetExceeded


@dataclass
class Submitter:
    executor: Executor
    recipe: HostRecipe
    budgets: list[Budget]
    free: int
    """How many more trials may be under way."""
    due: int
    """How many have not been submitted."""
    _reserved: float = 0

    async def run(self, job: TrialJob) -> FinishedTrial:
        """Workers can't see what the others spend, so no two are given the same dollar."""
        share = 0.0
        if self.budgets:
            left = min(each.left(job.case) for each in self.budgets) - self._reserved
            job.max_cost_usd = share = max(left, 0) / min(self.free, self.due)
        self._reserved, self.free, self.due = self._reserved + share, self.free - 1, self.due - 1
        try:
            submit = self.executor.submit
            done: FinishedTrial = await asyncio.wrap_future(
                contextvars.Context().run(submit, run_in_worker, self.recipe, job)
            )
        except BudgetExceeded as refusal:
            if not self.budgets:
                raise
            told = f"The case {job.case!r} was held to its share of the budget. {refusal}"
            raise BudgetExceeded(told) from None
        finally:
            self._reserved, self.free = self._reserved - share, self.free + 1
        for budget in self.budgets if done.is_new else ():
            budget.spend(done.outcome.cost_usd, f"a call in the case {job.case!r}")
        return done
