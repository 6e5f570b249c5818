"""An experiment's trials, read from its runs, and their scores by case."""

from typing import Any

from workbench.experiments import trials
from workbench.experiments.baselines import ScoreSheet
from workbench.experiments.trials import Design, Trial
from workbench.journal.annotations import ScoreValue
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo


class Results:
    """`catch_up` reads only what is new."""

    def __init__(self, reader: Reader, runs: list[RunInfo]) -> None:
        self._reader = reader
        self.design: Design | None = None
        self._trials: dict[tuple[str, int], Trial] = {}
        self._read: dict[str, int] = {}
        self.catch_up(runs)

    def catch_up(self, runs: list[RunInfo]) -> None:
        self.runs = runs
        for run in runs:
            if self.design is None:
                self.design = next((d for _, d in trials.read(self._reader, run.id, Design)), None)
            for seq, trial in trials.read(self._reader, run.id, Trial, self._read.get(run.id, 0)):
                self._read[run.id] = seq
                self._trials.setdefault((trial.case, trial.repeat), trial)

    @property
    def name(self) -> str:
        return self.runs[-1].name

    @property
    def trials(self) -> list[Trial]:
        return sorted(self._trials.values(), key=lambda each: (each.place, each.repeat))

    @property
    def total(self) -> int:
        return self.design.cases * self.design.repeats if self.design else 0

    @property
    def is_complete(self) -> bool:
        return len(self._trials) >= self.total > 0

    def values(self) -> list[dict[str, ScoreValue]]:
        """Of each of `trials`. One whose task raised has the worst value of each of its scores."""
        given: dict[str, dict[str, list[Any]]] = {}
        for trial in self._trials.values():
            for score in trial.scores:
                if score.value is not None:
                    given.setdefault(score.scorer, {}).setdefault(score.name, []).append(
                        score.value
                    )
        worst = {
            scorer: {name: low for name, seen in own.items() if (low := _worst(seen)) is not None}
            for scorer, own in given.items()
        }
        return [
            {each.name: each.value for each in trial.scores if each.value is not None}
            if trial.outcome.error is None
            else {
                name: value
                for each in trial.scores
                for name, value in worst.get(each.scorer, {each.name: False}).items()
            }
            for trial in self.trials
        ]

    def sheet(self) -> ScoreSheet:
        sheet = ScoreSheet(self.name, lacking=self.total - len(self._trials))
        if self.design:
            sheet.repeats, sheet.scorers = self.design.repeats, self.design.scorer_hashes
        for trial, values in zip(self.trials, self.values(), strict=True):
            case = trial.case
            sheet.cases[case] = trial.digest
            for name, value in values.items():
                if isinstance(value, str):
                    sheet.labels.setdefault(name, {}).setdefault(case, []).append(value)
                else:
                    sheet.scores.setdefault(name, {}).setdefault(case, []).append(float(value))
            if trial.outcome.error is not None:
                sheet.failed[case] = sheet.failed.get(case, 0) + 1
            if any(each.error for each in trial.scores):
                sheet.unscored[case] = sheet.unscored.get(case, 0) + 1
        return sheet


def _worst(values: list[ScoreValue]) -> ScoreValue | None:
    """None for labels, which have no order."""
    numbers = [each for each in values if not isinstance(each, str)]
    if all(isinstance(each, bool) for each in numbers):
        return False if numbers else None
    return min(0, *numbers)
