"""An experiment as DataFrames."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from workbench.experiments.results import Results
from workbench.experiments.scoring import COLUMNS, MEASURES
from workbench.experiments.statistics import estimate
from workbench.values.lenient import as_text

_MOST_LABELS = 10
# Also where a cell would begin if the file were opened with another separator.
_FORMULA_START = re.compile(r'^(?= *[\t\r\n])|(?:^|(?<=[;\t\r\n]))(?=[ "]*[-=+@])')


def results_frame(results: Results) -> pd.DataFrame:
    trials, values = results.trials, results.values()
    rows = [
        {
            **{name: getattr(trial, name) for name in COLUMNS[:5]},
            **own,
            "error": trial.outcome.error,
            "scorer_errors": "; ".join(f"{s.scorer}: {s.error}" for s in trial.scores if s.error)
            or None,
            **{name: getattr(trial.outcome, name) for name in MEASURES},
            "metadata": trial.metadata,
            "run_id": trial.outcome.run,
        }
        for trial, own in zip(trials, values, strict=True)
    ]
    raised = (score.name for trial in trials for score in trial.scores if score.error)
    scores = list(dict.fromkeys([*(name for own in values for name in own), *raised]))
    columns = [*COLUMNS[:5], *scores, *COLUMNS[5:], *MEASURES, "metadata", "run_id"]
    # As objects, or a missing one would turn the others' 1 into 1.0.
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    frame[scores] = frame[scores].convert_dtypes()
    types = dict.fromkeys(("case", "error", "scorer_errors", "run_id"), "string")
    types |= dict.fromkeys(MEASURES[:3], "float64") | dict.fromkeys(MEASURES[3:], "Int64")
    return frame.astype({**types, "repeat": "int64"})


def summary_frame(results: Results) -> pd.DataFrame:
    trials, values, rows = results.trials, results.values(), {}
    raised = [score.scorer for trial in trials for score in trial.scores if score.error]
    scorers = {
        score.name: score.scorer
        for trial in trials
        for score in trial.scores
        if score.value is not None
    }
    unscored = {(e.scorer, trial.case) for trial in trials for e in trial.scores if e.error}
    sheet = results.sheet()
    for name, by_case in sheet.scores.items():
        row = _row(by_case) | {"scorer_errors": raised.count(scorers.get(name, name))}
        if all(own[name] in (0, 1) for own in values if name in own):
            # A repeat that has no score has not passed.
            passed = (case for case, own in by_case.items() if all(own))
            whole = [case for case in passed if (scorers.get(name), case) not in unscored]
            row["all_pass"] = len(whole) / len(by_case)
        rows[name] = row
    for name, labels in sheet.labels.items():
        counts = Counter(label for own in labels.values() for label in own)
        for label, _ in counts.most_common(_MOST_LABELS):
            rows[f"{name}: {label}"] = _row(
                {case: [each == label for each in own] for case, own in labels.items()}
            ) | {"scorer_errors": raised.count(scorers[name])}
    for name in raised:
        if name not in scorers.values():
            rows[name] = {"trials": 0, "scorer_errors": raised.count(name)}
    for name in MEASURES[:3]:
        by_case = {}
        for trial in trials:
            by_case.setdefault(trial.case, []).append(getattr(trial.outcome, name))
        amounts = [each for own in by_case.values() for each in own]
        if None in amounts:
            rows[name] = {"trials": len(amounts)}  # A mean of the known ones would mislead.
        elif any(amounts):
            rows[name] = _row(by_case)
        elif amounts and name != "saved_usd":
            rows[name] = {"mean": 0, "trials": len(amounts)}  # Nothing gives it a scale.
    columns = ["mean", "low", "high", "all_pass", "trials", "scorer_errors"]
    frame = pd.DataFrame.from_dict(rows, "index", columns=columns).reindex(list(rows))
    return frame.astype(dict.fromkeys(columns[:4], "float64") | dict.fromkeys(columns[4:], "Int64"))


def _row(by_case: Mapping[str, list[float]]) -> dict[str, Any]:
    clusters = list(by_case.values())
    found = estimate(clusters)
    return {**found._asdict(), "trials": sum(map(len, clusters))}


def as_plain_table(frame: pd.DataFrame) -> pd.DataFrame:
    """For a spreadsheet, which would run a text that starts like a formula."""

    def plain(cell: Any) -> Any:
        text = as_text(cell) if isinstance(cell, dict | list) else cell
        return _FORMULA_START.sub("'", text) if isinstance(text, str) else text

    rows = [[plain(cell) for cell in row] for row in frame.itertuples(index=False)]
    return pd.DataFrame(rows, columns=[plain(name) for name in frame.columns], dtype=object)


def experiments_frame(experiments: list[Results]) -> pd.DataFrame:
    return pd.DataFrame(map(_experiment_row, experiments))


def _experiment_row(results: Results) -> dict[str, Any]:
    row = {
        "name": results.name,
        "started_at": pd.Timestamp(results.runs[0].started_at, tz="UTC").floor("s"),
        "trials": len(results.trials),
        "raised": sum(each.outcome.error is not None for each in results.trials),
        "complete": results.is_complete,
        "cases_version": results.design and results.design.version,
    }
    means = summary_frame(results)["mean"].items()
    return row | {f"{name} (score)" if name in row else str(name): mean for name, mean in means}
