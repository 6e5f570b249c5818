"""Stores a case file's results as an experiment, to be listed, viewed and compared like any."""

from __future__ import annotations

import secrets
from typing import TYPE_CHECKING

from workbench.analysis.summary import summarize
from workbench.experiments import trials
from workbench.experiments.run_scores import RunScores
from workbench.experiments.trials import Design, Score, Trial, TrialOutcome
from workbench.harness.contract.hashing import digest
from workbench.harness.errors import brief
from workbench.harness.evaluation.scoring import SCORERS
from workbench.journal.journal import Journal
from workbench.values.snapshot import snapshot

if TYPE_CHECKING:
    from workbench.harness.evaluation.report import CaseResult, Suite


def store_experiment(journal: Journal, suite: Suite) -> None:
    digests = suite.measured.sheet(suite.name).cases
    design = Design(secrets.token_hex(8), digest(digests)[:12], len(digests), 1, [*SCORERS], [])
    log, scores = journal.new_log(suite.name, f"{trials.ORIGIN}{design.id}"), RunScores(journal)
    log.is_followed = False
    log.begin()
    try:
        trials.write(log, design)
        for place, each in enumerate(suite.cases):
            marks = [
                Score(n, n, mark.value, brief(mark.why, 2000)) for n, mark in each.marks.items()
            ]
            values = each.case.input, each.case.expect.to_json(), None, each.observed
            shown = (snapshot(value, log.limits) for value in values)
            outcome = _outcome(journal, each)
            trial = Trial(each.id, 1, digests[each.id], place, outcome, marks, *shown)
            trials.write(log, trial)
            scores.add(trial)
    finally:
        log.finish()
    scores.save()


def _outcome(journal: Journal, result: CaseResult) -> TrialOutcome:
    """An agent in another process may pay for calls that its run does not show."""
    summary = summarize(journal, result.run_id)
    cost = None if summary.unpriced_calls else summary.cost_usd
    return TrialOutcome(result.run_id, duration_ms=summary.duration_ms or 0, cost_usd=cost)
