"""Cases by experiments, regressions first."""

from itertools import islice
from math import inf
from statistics import fmean
from typing import Literal

from workbench.experiments.comparison import Comparison
from workbench.experiments.results import Results
from workbench.experiments.trials import Trial
from workbench.experiments.view.catalog import MOST_COLUMNS, Catalog
from workbench.experiments.view.summary import MOST_SCORES, column_of
from workbench.journal.annotations import ScoreValue
from workbench.journal.origins import membership
from workbench.journal.stores.base import RunInfo
from workbench.values.lenient import as_text
from workbench.views.clipping import shorten
from workbench.views.protocol.experiments import (
    CaseCell,
    CaseRow,
    ExperimentsRequest,
    ExperimentTable,
)

_MOST_KNOWN = 200
_MOST_TRIED = 5
_MOST_ROWS = 5_000
_PREVIEW = 120
_NOTE = 600

ByCase = dict[str, list[tuple[Trial, ScoreValue | None]]]
Moved = dict[str, tuple[Literal["worse", "better", "changed"], list[str]]]


def table_of(catalog: Catalog, shown: RunInfo | None, ask: ExperimentsRequest) -> ExperimentTable:
    if not catalog.runs:
        return ExperimentTable([], None, [], [], None, [], [], 0)
    own, others = _chosen(catalog, shown, ask)
    ids = [*others[:1], own, *others[1:]]
    held = {id: catalog.read(id) for id in ids}
    sheets = {id: each.results.sheet() for id, each in held.items()}
    comparisons = {id: Comparison(sheets[ids[0]], sheets[id]) for id in ids[1:]}
    columns = {id: column_of(catalog, id, held[id], sheets[id], comparisons.get(id)) for id in ids}
    names = [each.name for id in (own, *others) for each in columns[id].scores]
    score = ask.score if ask.score in names else next(iter(names), None)

    by_case = {id: _by_case(each.results, score) for id, each in held.items()}
    comparison = comparisons.get(own)
    moved = _moved(comparison) if comparison else {}
    firsts = {case: each[0][0] for id in (*others, own) for case, each in by_case[id].items()}
    cases = list(dict.fromkeys(case for id in (own, *others) for case in by_case[id]))
    if words := ask.words.casefold().split():
        cases = [case for case in cases if _matches(case, list(by_case.values()), words)]
    cases.sort(key=lambda case: _rank(moved.get(case, ("",))[0], by_case[own].get(case)))
    rows = [
        CaseRow(
            case,
            _preview(firsts[case].input),
            moved[case][0] if case in moved else None,
            moved[case][1] if case in moved else [],
            [_cell(by_case[id].get(case)) for id in ids],
        )
        for case in cases[: max(0, min(ask.limit, _MOST_ROWS))]
    ]
    # While trials are still coming, these would only list the cases that are yet to come.
    is_settled = not any(each.is_running for each in columns.values())
    notes = [shorten(e, _NOTE) for e in comparison.notes()] if comparison and is_settled else []
    known = [catalog.name(id) for id in dict.fromkeys([*islice(catalog.runs, _MOST_KNOWN), *ids])]
    return ExperimentTable(known, own, others, [*columns.values()], score, notes, rows, len(cases))


def _chosen(
    catalog: Catalog, shown: RunInfo | None, ask: ExperimentsRequest
) -> tuple[str, list[str]]:
    """One that has been pruned since it was chosen is passed over."""
    ids, member = list(catalog.runs), membership(shown.origin) if shown else None
    wanted = ask.experiment, member.experiment if member else None, ids[0]
    own = next(each for each in wanted if each is not None and each in ids)
    others = _baseline(catalog, own) if ask.others is None else dict.fromkeys(ask.others)
    return own, [each for each in others if each in ids and each != own][: MOST_COLUMNS - 1]


def _baseline(catalog: Catalog, own: str) -> list[str]:
    """The newest of the few before it that has a case in common."""
    ids, results = list(catalog.runs), catalog.read(own).results
    cases, version = (
        {each.case for each in results.trials},
        results.design and results.design.version,
    )
    for id in ids[ids.index(own) + 1 :][:_MOST_TRIED]:
        old = catalog.read(id).results
        if (old.design and old.design.version == version) or any(
            e.case in cases for e in old.trials
        ):
            return [id]
    return []


def _by_case(results: Results, score: str | None) -> ByCase:
    found: ByCase = {}
    for trial, values in zip(results.trials, results.values(), strict=True):
        found.setdefault(trial.case, []).append((trial, values.get(score or "")))
    return found


def _moved(comparison: Comparison) -> Moved:
    """A case that got worse in any score is a regression, whatever its other scores did."""
    moved: Moved = {case: ("changed", []) for case in comparison.changed}
    changes = list(islice(comparison.scores.values(), MOST_SCORES))
    for each in changes:
        for case in each.worse:
            moved.setdefault(case, ("worse", []))[1].append(each.name)
    for each in changes:
        for case in each.better:
            if moved.setdefault(case, ("better", []))[0] == "better":
                moved[case][1].append(each.name)
    return moved


def _rank(change: str, own: list[tuple[Trial, ScoreValue | None]] | None) -> tuple[object, ...]:
    """Then failures and the lowest scores, and last the cases that it lacks."""
    has_failed = any(trial.outcome.error for trial, _ in own or ())
    numbers = [value for _, value in own or () if isinstance(value, int | float)]
    mean = fmean(numbers) if numbers else inf
    return change != "worse", own is None, not has_failed, mean, change != "better"


def _matches(case: str, experiments: list[ByCase], words: list[str]) -> bool:
    own = [trial for each in experiments for trial, _ in each.get(case, ())]
    said = (as_text(v) for e in own for v in (e.input, e.expected, e.output, e.outcome.error))
    text = "\n".join([case, *said]).casefold()
    return all(word in text for word in words)


def _cell(own: list[tuple[Trial, ScoreValue | None]] | None) -> CaseCell | None:
    if own is None:
        return None
    values = [value for _, value in own if value is not None]
    numbers = [each for each in values if not isinstance(each, str)]
    passed = all(values) if values and all(isinstance(each, bool) for each in values) else None
    if passed is not None:
        score = f"{sum(numbers)}/{len(numbers)}" if len(numbers) > 1 else ""
    elif numbers:
        score = f"{mean:.3g}" if abs(mean := fmean(numbers)) < 100 else f"{mean:,.0f}"
    else:
        score = shorten(", ".join(dict.fromkeys(map(str, values))), 40)
    error = next(filter(None, (trial.outcome.error for trial, _ in own)), None)
    return CaseCell(score, passed, error is not None, _preview(error or own[0][0].output))


def _preview(value: object) -> str:
    return shorten(" ".join(as_text(value)[: 4 * _PREVIEW].split()), _PREVIEW)
