"""Gives a finished trial to its scorers, in the experiment's own run."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from workbench.calls.errors import halt_behind
from workbench.calls.recording import OpenSession
from workbench.experiments import rate_limits
from workbench.experiments.host import TrialHost
from workbench.experiments.scoring import Scored, Scorer
from workbench.experiments.trials import Score


@dataclass
class Judging:
    wb: TrialHost
    session: OpenSession
    backoff: rate_limits.Backoff

    async def scores_of(self, scored: Scored, scorers: Iterable[Scorer]) -> list[Score]:
        """Raises only what is no fault of a scorer's, such as `BudgetExceeded`."""
        if scored.outcome.error is not None:
            return [Score(each.name, each.name) for each in scorers]
        scores: list[Score] = []
        for scorer in scorers:
            own = await self._by(scorer, scored)
            if clash := {each.name for each in own} & {each.name for each in scores}:
                told = f"Another scorer also gives a score named {min(clash)!r}."
                own = [Score(scorer.name, scorer.name, error=told)]
            scores += own
        return scores

    async def _by(self, scorer: Scorer, scored: Scored) -> list[Score]:
        for attempt in itertools.count():
            await self.backoff.wait()
            try:
                with self.wb.span(scorer.name, attributes={"input": scored.case.id}):
                    scores = await scorer.score(scored)
                    if halt := self.session.halt:
                        raise halt  # The scorer may have swallowed it.
                    return scores
            except Exception as error:
                if stopped := self.session.halt or halt_behind(error):
                    raise stopped from None
                if attempt + 1 == rate_limits.ATTEMPTS or not rate_limits.is_rate_limit(error):
                    told = f"{type(error).__name__}: {error}"
                    return [Score(scorer.name, scorer.name, error=told)]
                self.backoff.note(error, attempt)
        raise AssertionError
