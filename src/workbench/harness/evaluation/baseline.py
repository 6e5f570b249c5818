"""Baselines, and regressions from them. A stored format: a new field needs a default."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from workbench.experiments.baselines import ScoreSheet
from workbench.harness.contract.hashing import digest
from workbench.harness.errors import HarnessError
from workbench.harness.evaluation.scoring import SCORERS
from workbench.harness.records.record import StoredDocument
from workbench.harness.records.store import as_file
from workbench.util.syncing import atomic_write

BASELINES = "baselines"

_ROUNDING = 1e-6
_Score = Annotated[float, Field(ge=0, le=1)]


def _of_each_scorer(scores: dict[str, float | None]) -> dict[str, float | None]:
    """A score that is misspelt or left out could never fall."""
    if lacking := SCORERS.keys() - scores.keys():
        raise ValueError(f"{min(lacking)} is missing")
    return scores


class CaseScores(BaseModel):
    input_hash: str
    expect_hash: str
    scores: Annotated[dict[str, _Score | None], AfterValidator(_of_each_scorer)]


class Baseline(StoredDocument):
    agent_id: str
    agent_version: str
    created_at: str
    git_revision: str | None = None
    git_dirty: bool | None = None
    input_hashes: dict[str, str]
    """Of the profile, and of each pinned source."""
    means: dict[str, float | None]
    cases: dict[str, CaseScores] = Field(min_length=1)

    def sheet(self, name: str) -> ScoreSheet:
        sheet = ScoreSheet(name)
        for case_id, case in self.cases.items():
            sheet.cases[case_id] = digest([case.input_hash, case.expect_hash])[:12]
            for scorer, value in case.scores.items():
                if value is not None:
                    sheet.scores.setdefault(scorer, {})[case_id] = [value]
        return sheet

    def write(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path, private=False) as file:
                file.write(as_file(self.model_dump()))
        except OSError as error:
            raise HarnessError(f"{path} can't be written: {error.strerror}.") from None


@dataclass(frozen=True)
class Regression:
    """`scorer` is None if the case is missing, and `after` if the score no longer applies."""

    suite: str
    case: str
    scorer: str | None = None
    before: float | None = None
    after: float | None = None

    def __str__(self) -> str:
        if self.scorer is None:
            return f"{self.case}: the case is missing"
        if self.after is None:
            return f"{self.case}: {self.scorer} was {self.before:.3g}, and no longer applies"
        return f"{self.case}: {self.scorer} fell from {self.before:.3g} to {self.after:.3g}"


def regressions(suite: str, before: Baseline, now: dict[str, CaseScores]) -> Iterator[Regression]:
    for case_id, old in before.cases.items():
        if case_id not in now:
            yield Regression(suite, case_id)
            continue
        for name in SCORERS:
            was, value = old.scores[name], now[case_id].scores[name]
            if was is not None and (value is None or value < was - _ROUNDING):
                yield Regression(suite, case_id, name, was, value)


def changes(before: Baseline, now: Baseline) -> Iterator[str]:
    """What else differs, which may explain a regression but is none."""
    old, new = (f"{each.agent_id}@{each.agent_version}" for each in (before, now))
    if old != new:
        yield f"the agent was {old}"
    for name in sorted(before.input_hashes.keys() | now.input_hashes.keys()):
        if before.input_hashes.get(name) != now.input_hashes.get(name):
            yield f"the {name} differs"
    for case_id, case in now.cases.items():
        if (earlier := before.cases.get(case_id)) is None:
            yield f"{case_id} is new"
            continue
        if earlier.input_hash != case.input_hash:
            yield f"{case_id} has another input"
        if earlier.expect_hash != case.expect_hash:
            yield f"{case_id} expects something else"


def git_state(folder: Path) -> tuple[str | None, bool | None]:
    """The commit, and whether a tracked file differs from it. None outside a repository."""

    def git(*arguments: str) -> bytes:
        command = ["git", "--no-optional-locks", *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout

    try:
        commit = git("rev-parse", "--verify", "HEAD").decode().strip()
        return commit, bool(git("status", "--porcelain", "--untracked-files=no"))
    except (OSError, subprocess.CalledProcessError):
        return None, None
