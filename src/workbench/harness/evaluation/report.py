"""What an evaluation found."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.harness.contract.documents import Json
from workbench.harness.errors import brief
from workbench.harness.evaluation.baseline import Baseline, Regression, changes, regressions
from workbench.harness.evaluation.cases import Case
from workbench.harness.evaluation.planning import Planned
from workbench.harness.evaluation.scoring import (
    NEEDLESS_ANSWER,
    NEEDLESS_STOP,
    SCORERS,
    Mark,
    Observed,
)

if TYPE_CHECKING:
    import pandas as pd

    from workbench.experiments.comparison import Comparison

_LISTED = 20


@dataclass(frozen=True)
class CaseResult:
    case: Case
    invocation_id: str
    run_id: str
    observed: Observed
    marks: dict[str, Mark]

    @property
    def id(self) -> str:
        return self.case.id

    @property
    def scores(self) -> dict[str, float | None]:
        """None where a scorer does not apply."""
        return {name: mark.value for name, mark in self.marks.items()}

    @property
    def misses(self) -> dict[str, str]:
        """By scorer, how it differs from what the case expects."""
        short = {n: m.why for n, m in self.marks.items() if m.value is not None and m.value < 1}
        # A failure always scores 0 there, also one that the case asks for.
        if self.observed["status"] == "failed":
            del short["stopped_correctly"]
        if self.case.expect.reason_code == self.observed["reason_code"] == "grounding-violation":
            short.pop("grounding_passed", None)
        return short

    def to_json(self) -> Json:
        return {
            "id": self.id,
            "expected": self.case.expect.status,
            "status": self.observed["status"],
            "reason_code": self.observed["reason_code"],
            "scores": self.scores,
            "misses": self.misses,
            "invocation_id": self.invocation_id,
            "run_id": self.run_id,
        }


class Suite:
    """Of one case file. `log` is Inspect's, and `measured` what a baseline would keep."""

    def __init__(
        self, planned: Planned, cases: list[CaseResult], measured: Baseline, log: str
    ) -> None:
        self.name, self.description = planned.cases.name, planned.cases.description
        self.cases, self.measured, self.log = cases, measured, Path(log)
        self.baseline, self.baseline_path = planned.baseline, planned.baseline_path
        self.means = measured.means
        stops = [each.marks["stopped_correctly"].why for each in cases]
        self.needless_stops = stops.count(NEEDLESS_STOP)
        self.needless_answers = stops.count(NEEDLESS_ANSWER)

    @cached_property
    def regressions(self) -> list[Regression]:
        return (
            [*regressions(self.name, self.baseline, self.measured.cases)] if self.baseline else []
        )

    @property
    def comparison(self) -> Comparison | None:
        """With its baseline: how far each mean has moved, and whether that could be noise."""
        from workbench.experiments.comparison import Comparison

        if self.baseline is None:
            return None
        return Comparison(self.baseline.sheet("baseline"), self.measured.sheet(self.name))

    @cached_property
    def changes(self) -> list[str]:
        return [*changes(self.baseline, self.measured)] if self.baseline else []

    def to_json(self) -> Json:
        return {
            "name": self.name,
            "description": self.description,
            **self.measured.model_dump(include={"agent_id", "agent_version", "git_revision"}),
            "means": self.means,
            "needless_stops": self.needless_stops,
            "needless_answers": self.needless_answers,
            "baseline": str(self.baseline_path) if self.baseline else None,
            "changes": self.changes,
            "log": str(self.log),
            "cases": [each.to_json() for each in self.cases],
        }

    def _lines(self) -> Iterator[str]:
        for name, mean in self.means.items():
            count = sum(each.marks[name].value is not None for each in self.cases)
            line = f"{name:<18} {_figure(mean)}  {_counted(count, 'case') if count else '':<9}"
            if self.baseline and _figure(was := self.baseline.means.get(name)) != _figure(mean):
                line += f"  baseline {_figure(was).strip()}"
            if name == "stopped_correctly":
                line += f"  {_counted(self.needless_stops, 'needless stop')}"
                line += f", {_counted(self.needless_answers, 'needless answer')}"
            yield line.rstrip()
        missed = [each for each in self.cases if each.misses]
        yield from _first(
            [f"miss  {c.id}: {'; '.join(c.misses.values())}  [run {c.run_id:.8}]" for c in missed]
        )
        yield from _first([f"REGRESSION  {each}" for each in self.regressions])
        yield from _first([f"since the baseline  {each}" for each in self.changes])

    def __repr__(self) -> str:
        agent = f"{self.measured.agent_id}@{self.measured.agent_version}"
        title = agent if self.name == self.measured.agent_id else f"{self.name}: {agent}"
        about = [brief(" ".join(self.description.split()))] if self.description else []
        return "\n  ".join([title, *about, *self._lines()])


@dataclass(repr=False)
class Evaluation:
    """The results of `evaluate`, with a `Suite` for each case file."""

    suites: list[Suite]
    orphans: dict[Path, list[Regression]]
    """The baselines whose case file is gone."""

    @property
    def regressions(self) -> list[Regression]:
        found = [*(suite.regressions for suite in self.suites), *self.orphans.values()]
        return [each for some in found for each in some]

    @property
    def misses(self) -> list[CaseResult]:
        """The cases that did not go as they expect, whatever their baseline says."""
        return [case for suite in self.suites for case in suite.cases if case.misses]

    @property
    def passed(self) -> bool:
        """Nothing regressed, and each case of a file that has no baseline went as it expects."""
        unproven = (case for suite in self.suites if not suite.baseline for case in suite.cases)
        return not self.regressions and not any(case.misses for case in unproven)

    def save_baseline(self) -> list[Path]:
        """Keep these scores as those to compare with. Gives the files that it wrote."""
        for suite in self.suites:
            suite.measured.write(suite.baseline_path)
        return [suite.baseline_path for suite in self.suites]

    def scores(self) -> pd.DataFrame:
        """A row for each case, and a column for each scorer, with NaN where it does not apply."""
        import pandas as pd

        rows = [
            {"suite": suite.name, **case.to_json(), **case.scores}
            for suite in self.suites
            for case in suite.cases
        ]
        first = ["suite", "id", "expected", "status", "reason_code"]
        frame = pd.DataFrame(rows, columns=[*first, *SCORERS, "invocation_id", "run_id"])
        return frame.astype(dict.fromkeys(SCORERS, float))

    def to_json(self) -> Json:
        """What `workbench eval --json` prints."""
        return {
            "passed": self.passed,
            "suites": [suite.to_json() for suite in self.suites],
            "regressions": [asdict(each) for each in self.regressions],
        }

    def _summary(self) -> str:
        total = sum(len(suite.cases) for suite in self.suites)
        said = f"{total - len(self.misses):,} of {_counted(total, 'case')} as expected."
        lacking = [suite.name for suite in self.suites if suite.baseline is None]
        if self.regressions or len(lacking) < len(self.suites):
            said += f" {_counted(len(self.regressions), 'regression')}."
        if lacking:
            which = "" if len(lacking) == len(self.suites) else f" for {', '.join(lacking)}"
            said += f" No baseline{which} to compare with."
        return said

    def __repr__(self) -> str:
        gone = [
            f"REGRESSION  {path} has no case file, so it lacks {_counted(len(lost), 'case')}. "
            "Restore that file, or delete the baseline."
            for path, lost in self.orphans.items()
        ]
        return "\n\n".join([*map(repr, self.suites), *gone, self._summary()])


def _figure(mean: float | None) -> str:
    return "    -" if mean is None else f"{mean:.3f}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _first(lines: list[str]) -> list[str]:
    more = len(lines) - _LISTED
    return [" ".join(line.split("\n")) for line in lines[:_LISTED]] + [f"and {more:,} more"] * (
        more > 0
    )
