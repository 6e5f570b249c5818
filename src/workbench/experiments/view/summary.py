"""An experiment's means, verdicts and costs."""

from collections import Counter
from itertools import islice
from math import isfinite

from msgspec.structs import asdict

from workbench.experiments.baselines import ScoreSheet
from workbench.experiments.comparison import Comparison, ScoreChange
from workbench.experiments.labels import labelled_pairs
from workbench.experiments.results import Results
from workbench.experiments.statistics import agreement, estimate
from workbench.experiments.view.catalog import Catalog, Held
from workbench.journal.annotations import ScoreValue
from workbench.views.protocol.experiments import (
    Agreement,
    Change,
    CostPoint,
    Costs,
    ExperimentColumn,
    Interval,
    ScoreRow,
)

MOST_SCORES = 30
_MOST_POINTS = 20


def column_of(
    catalog: Catalog, id: str, held: Held, sheet: ScoreSheet, comparison: Comparison | None
) -> ExperimentColumn:
    results, trials = held.results, held.results.trials
    scores = [score for trial in trials for score in trial.scores]
    raised = Counter(each.scorer for each in scores if each.error)
    scorers = {each.name: each.scorer for each in scores if each.value is not None}
    scorers |= {name: name for name in raised if name not in scorers.values()}
    pairs = labelled_pairs(catalog.reader, results, held.labels)
    changes = comparison.scores if comparison else {}
    has_same_cases = not (
        comparison and (comparison.only_before or comparison.only_after or comparison.changed)
    )
    rows = [
        ScoreRow(
            name,
            _mean(sheet, name),
            raised[scorers.get(name, name)],
            _change(changes[name], has_same_cases) if name in changes else None,
            _agreement(pairs[name]) if name in pairs else None,
        )
        for name in islice(dict.fromkeys([*sheet.scores, *scorers]), MOST_SCORES)
    ]
    named, last, (paid, saved) = catalog.name(id), results.runs[-1], _paid_and_saved(results)
    return ExperimentColumn(
        **asdict(named),
        run=last.id,
        is_running=last.status == "running",
        done=len(trials),
        total=results.total,
        failed=sum(sheet.failed.values()),
        cost_usd=paid,
        saved_usd=saved,
        scores=rows,
    )


def costs_of(catalog: Catalog, score: str) -> Costs:
    points, ids = [], list(islice(catalog.runs, _MOST_POINTS))
    for id in ids:
        results = catalog.read(id, keep=False).results
        mean, (paid, saved) = _mean(results.sheet(), score), _paid_and_saved(results)
        if mean and paid is not None:
            points.append(CostPoint(catalog.name(id), (paid + saved) / len(results.trials), mean))
    return Costs(points, len(ids) - len(points))


def _paid_and_saved(results: Results) -> tuple[float | None, float]:
    outcomes = [each.outcome for each in results.trials]
    costs = [each.cost_usd for each in outcomes]
    paid = None if None in costs else sum(filter(None, costs))
    return paid, sum(each.saved_usd for each in outcomes)


def _known(number: float) -> float | None:
    return number if isfinite(number) else None


def _interval(value: float, low: float, high: float) -> Interval:
    return Interval(value, _known(low), _known(high))


def _mean(sheet: ScoreSheet, name: str) -> Interval | None:
    by_case = sheet.scores.get(name)
    return _interval(*estimate(list(by_case.values()))) if by_case else None


def _change(change: ScoreChange, has_same_cases: bool) -> Change:
    delta = _interval(change.delta, change.low, change.high)
    counts = len(change.better), len(change.worse), None if has_same_cases else change.cases
    return Change(delta, change.verdict, change.is_noise, *counts)


def _agreement(pairs: list[tuple[ScoreValue, ScoreValue]]) -> Agreement:
    found = agreement(pairs)
    share = _interval(found.share, found.low, found.high)
    return Agreement(found.count, share, _known(found.kappa))
