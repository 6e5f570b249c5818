"""What `wb.evaluate(…)` gives."""

from __future__ import annotations

import os
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.core.run import Run, Runs
from workbench.experiments import frames, trials
from workbench.experiments.baselines import ScoreSheet, read_baseline
from workbench.experiments.cases import Cases, read_cases
from workbench.experiments.comparison import Comparison
from workbench.experiments.errors import ExperimentError
from workbench.experiments.labels import labelled_pairs
from workbench.experiments.notes import cost_of, judges_of, notes_on
from workbench.experiments.results import Results
from workbench.experiments.statistics import Agreement, agreement
from workbench.experiments.traces import TraceCases
from workbench.journal.reader import Reader
from workbench.util.syncing import atomic_write
from workbench.values.paths import expanded

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

    from workbench.widgets.cockpit import Cockpit


class Experiment:
    """A task's trials on some cases. A handle: each member reads the store as it is then.

    Example:
        from workbench import Workbench

        def exact(output, expected):
            return output == expected

        cases = [{"input": "a", "expected": "A"}, {"input": "b", "expected": "C"}]
        experiment = await Workbench().evaluate(str.upper, cases, scorers=[exact])
        assert list(experiment.results().exact) == [True, False]
        assert experiment.summary().loc["exact", "mean"] == 0.5
    """

    def __init__(self, reader: Reader, id: str) -> None:
        self.reader, self.id = reader, id

    def _read(self) -> Results:
        origin = f"{trials.ORIGIN}{self.id}"
        for runs in trials.experiments_in(self.reader):
            if runs[0].origin == origin:
                return Results(self.reader, runs)
        raise ExperimentError(f"The experiment {self.id} is not in the store.")

    @property
    def name(self) -> str:
        """What `evaluate` named it."""
        return self._read().name

    @property
    def is_complete(self) -> bool:
        """Whether all its trials have run."""
        return self._read().is_complete

    @property
    def cases_version(self) -> str | None:
        """A hash of its cases' content."""
        return design.version if (design := self._read().design) else None

    @property
    def judge_cost_usd(self) -> float | None:
        """What its scorers' model calls cost, which no trial's cost holds. None if unknown."""
        return cost_of(judges_of(self.reader, self._read()))

    def results(self) -> pd.DataFrame:
        """A row per trial, with its case, output, scores, error, cost and `run_id`."""
        return frames.results_frame(self._read())

    def summary(self) -> pd.DataFrame:
        """The mean of each score, of cost and of latency, with its 95% interval.

        `all_pass` is the share of the cases that passed in all their repeats. A score that is a
        label has a row for each of its ten commonest, with its share.
        """
        return frames.summary_frame(self._read())

    def runs(self, case: str | int | None = None) -> Runs:
        """Its trials' runs, to show, compare or replay.

        Args:
            case: The id of one case. By default, all.

        Example:
            experiment = await wb.evaluate(abs, [{"id": "minus", "input": -1}], repeats=2)
            assert len(experiment.runs("minus")) == 2
        """
        own = (each for each in self._read().trials if case is None or str(case) == each.case)
        return Runs(Run(self.reader, each.outcome.run) for each in own)

    def compare(self, baseline: Experiment | str | os.PathLike[str]) -> Comparison:
        """How this differs from another, case by case, and whether that could be noise.

        In the result, each of `scores[name]` has `delta`, `low`, `high`, `p_value`, a `verdict`,
        and the ids of the cases that got `better` and `worse`. `only_before`, `only_after` and
        `changed` are the cases that were not paired: one side lacks them, or their input or
        expected output differs.

        Args:
            baseline: An experiment, its name, or a `.json` file that `save_baseline` wrote.

        Example:
            cases = [{"input": -1, "expected": 1}]
            scorers = {"exact": lambda output, expected: output == expected}
            await wb.evaluate(lambda n: n, cases, scorers, name="v1")
            new = await wb.evaluate(abs, cases, scorers, name="v2")
            assert new.compare("v1").scores["exact"].delta == 1
        """
        return Comparison(self._sheet_of(baseline), self._read().sheet())

    def _sheet_of(self, other: Experiment | str | os.PathLike[str]) -> ScoreSheet:
        if isinstance(other, str) and not other.lower().endswith(".json"):
            other = find_experiment(self.reader, other, but=self.id)
        return other._read().sheet() if isinstance(other, Experiment) else read_baseline(other)  # noqa: SLF001

    def agreement(self, score: str) -> Agreement:
        """How often a scorer gave what people did, in the trials that they labelled in a view."""
        if not (pairs := labelled_pairs(self.reader, self._read()).get(score)):
            raise ExperimentError(f"Nobody has labelled {score!r} in a trial that has that score.")
        return agreement(pairs)

    def save_baseline(self, path: str | os.PathLike[str]) -> Path:
        """Write its scores by case as JSON, to commit and `compare` with. It holds no outputs.

        Args:
            path: A `.json` file.

        Example:
            cases, scorers = [{"input": -1}], {"positive": lambda output: output > 0}
            (await wb.evaluate(abs, cases, scorers)).save_baseline("baseline.json")
            now = await wb.evaluate(abs, cases, scorers)
            now.compare("baseline.json").assert_no_regression(strict=True)
        """
        return self._read().sheet().write(path)

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write `results()` as CSV, in which no text can act as a spreadsheet's formula.

        A text that could gets a `'` before it, also after a semicolon, a tab or a line break.

        Args:
            path: A `.csv` file.

        Example:
            experiment = await wb.evaluate(str.strip, [{"input": "=1+1"}])
            assert "'=1+1" in experiment.export("results.csv").read_text("utf-8")
        """
        if (file := expanded(path)).suffix.lower() != ".csv":
            raise ExperimentError(f"An experiment is exported as .csv, not as {file.name!r}.")
        text = frames.as_plain_table(self.results()).to_csv(index=False)
        try:
            with atomic_write(file, private=False) as stream:
                stream.write(text.encode("utf-8-sig"))
        except OSError as error:
            raise ExperimentError(f"{file} can't be written: {error.strerror}.") from None
        return file

    def show(self) -> Cockpit:
        """The Experiments view, with this one beside those before it."""
        from workbench.widgets.cockpit import Cockpit

        return Cockpit(self.reader, self._read().runs[-1].id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Experiment) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def _shown(self) -> pd.DataFrame:
        frame = self.summary()
        errors = frame.pop("scorer_errors").fillna(0)
        return frame.assign(scorer_errors=errors) if errors.any() else frame

    def __repr__(self) -> str:
        return "\n".join([*notes_on(self.reader, self._read()), self._shown().to_string(**_TABLE)])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{escape(each)}</p>" for each in notes_on(self.reader, self._read()))
        table = self._shown().to_html(**_TABLE)
        return f'<div class="tex2jax_ignore mathjax_ignore">{notes}{table}</div>'


_TABLE: dict[str, Any] = {"float_format": "{:.3g}".format, "na_rep": ""}


class Experiments(list[Experiment]):
    """Newest first. They display as a table."""

    def to_frame(self) -> pd.DataFrame:
        """A row per experiment, with its means."""
        return frames.experiments_frame([each._read() for each in self])  # noqa: SLF001

    def plot(self, score: str | None = None) -> go.Figure:
        """A score, by default the first, against what a trial costs without the cache."""
        from workbench.plots.experiments import score_against_cost

        return score_against_cost([(each.name, each.summary()) for each in reversed(self)], score)

    def __repr__(self) -> str:
        return self.to_frame().to_string(**_TABLE) if self else "No experiments yet."

    def _repr_html_(self) -> str | None:
        classes = "tex2jax_ignore mathjax_ignore"
        return self.to_frame().to_html(classes=classes, **_TABLE) if self else None


def experiments_of(reader: Reader) -> Experiments:
    found = trials.experiments_in(reader)
    return Experiments(Experiment(reader, e[0].origin.removeprefix(trials.ORIGIN)) for e in found)


def find_experiment(reader: Reader, name_or_id: str, but: str | None = None) -> Experiment:
    names = {
        e[0].origin.removeprefix(trials.ORIGIN): e[-1].name for e in trials.experiments_in(reader)
    }
    for id, name in names.items():
        if name_or_id in (id, name) and id != but:
            return Experiment(reader, id)
    newest = ", ".join(list(dict.fromkeys(map(repr, names.values())))[:5])
    known = f"The newest are {newest}." if newest else "There are none yet."
    raise ExperimentError(f"No {'other ' * bool(but)}experiment is named {name_or_id!r}. {known}")


def cases_from(source: Any, **columns: Any) -> Cases:
    given = [source] if isinstance(source, Run) else source
    if isinstance(given, Iterable) and iter(given) is given:
        given = list(given)
    if isinstance(given, list | tuple) and given and all(isinstance(each, Run) for each in given):
        return TraceCases(given)
    return given if isinstance(given, TraceCases) else read_cases(given, **columns)
