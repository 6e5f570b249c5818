"""One case's trials, in each experiment that is shown."""

from workbench.experiments.labels import labels_of
from workbench.experiments.trials import Trial
from workbench.experiments.view.catalog import MOST_COLUMNS, Catalog
from workbench.experiments.view.summary import MOST_SCORES
from workbench.journal.annotations import ScoreValue
from workbench.views.clipping import Clipper, shorten
from workbench.views.protocol.experiments import (
    CaseDetail,
    CaseRequest,
    CaseSide,
    TrialRow,
    TrialScore,
)

_MOST_REPEATS = 20
_TEXT = 8_000
_REASON = 2_000


def case_detail(catalog: Catalog, ask: CaseRequest) -> CaseDetail:
    sides = {}
    for id in filter(catalog.runs.__contains__, ask.experiments[:MOST_COLUMNS]):
        held = catalog.read(id)
        if own := [each for each in held.results.trials if each.case == ask.case]:
            labels, first = labels_of(catalog.reader, held.results, held.labels), own[0]
            rows = [_row(each, labels.get(each.outcome.run, {})) for each in own[:_MOST_REPEATS]]
            given = _clipped(first.input), _clipped(first.expected)
            sides[id] = CaseSide(*given, first.digest, rows, len(own))
    return CaseDetail(ask.case, sides)


def _row(trial: Trial, labels: dict[str, ScoreValue]) -> TrialRow:
    outcome = trial.outcome
    scores = [
        TrialScore(
            each.name,
            each.value,
            shorten(each.reason, _REASON),
            each.error and shorten(each.error, _REASON),
            labels.get(each.name),
        )
        for each in trial.scores[:MOST_SCORES]
    ]
    told = _clipped(trial.output), outcome.error and shorten(outcome.error, _REASON), scores
    return TrialRow(outcome.run, trial.repeat, *told, outcome.cost_usd, outcome.duration_ms)


def _clipped(value: object) -> object:
    return Clipper(_TEXT, 2 * _TEXT, set())(value)
