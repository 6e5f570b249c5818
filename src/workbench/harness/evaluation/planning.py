"""Which cases to run, and against which baselines. All is read before anything runs."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workbench.harness.errors import HarnessError
from workbench.harness.evaluation.baseline import BASELINES, Baseline, Regression, regressions
from workbench.harness.evaluation.cases import CaseSet, case_files, checked_cases, read_cases
from workbench.harness.site.loading import PathLike
from workbench.values.paths import expanded

EVALS = "evals"

Cases = PathLike | Iterable[PathLike] | Iterable[Mapping[str, Any]]


@dataclass(frozen=True)
class Planned:
    cases: CaseSet
    baseline_path: Path
    baseline: Baseline | None


@dataclass
class EvaluationPlan:
    suites: list[Planned] = field(default_factory=list)
    orphans: dict[Path, list[Regression]] = field(default_factory=dict)
    """The baselines whose case file is gone."""


def plan_evaluation(
    site: Path, given: Cases | None, agent_id: str | None, baseline: PathLike | None
) -> EvaluationPlan:
    """Relative paths start from `site`."""
    if given is None:
        found, orphans = _of_site(site / EVALS, agent_id)
    else:
        found, orphans = _named(site, given, agent_id)
    if baseline is not None:
        if len(found) > 1:
            raise HarnessError(f"A baseline is of one case file, and there are {len(found)}.")
        found, orphans = [(found[0][0], site / expanded(baseline))], {}
    plan = EvaluationPlan()
    taken: dict[Path, CaseSet] = {}
    for cases, path in found:
        if (other := taken.setdefault(path.resolve(), cases)) is not cases:
            raise HarnessError(f"{other.origin} and {cases.origin} would share one baseline.")
        plan.suites.append(Planned(cases, path, Baseline.read(path) if path.exists() else None))
    plan.orphans = {path: [*regressions(path.stem, old, {})] for path, old in orphans.items()}
    return plan


_Found = tuple[list[tuple[CaseSet, Path]], dict[Path, Baseline]]


def _of_site(folder: Path, agent_id: str | None) -> _Found:
    """Here `agent_id` picks among the files."""
    if not folder.is_dir():
        raise HarnessError(f"There is no folder {folder}. Put case files there, or name one.")
    found, orphans = _in_folder(folder, None)
    if agent_id is None:
        return found, orphans
    if not (picked := [each for each in found if each[0].agent_id == agent_id]):
        raise HarnessError(f"No case file in {folder} is for the agent {agent_id}.")
    return picked, {path: old for path, old in orphans.items() if old.agent_id == agent_id}


def _named(site: Path, given: Cases, agent_id: str | None) -> _Found:
    items = [given] if isinstance(given, str | os.PathLike | Mapping) else list(given)
    paths = [site / expanded(each) for each in items if isinstance(each, str | os.PathLike)]
    if not paths or len(paths) < len(items):
        cases = checked_cases(items, "The list")
        if agent_id is None:
            raise HarnessError("A list of cases needs agent_id, the agent to run them on.")
        # Not the name of a file's baseline, which saving would otherwise replace.
        path = site / EVALS / BASELINES / "lists" / f"{Path(agent_id).name}.json"
        return [(CaseSet(agent_id, "The list", agent_id, cases), path)], {}
    found: list[tuple[CaseSet, Path]] = []
    orphans: dict[Path, Baseline] = {}
    for path in dict.fromkeys(paths):
        more, lost = _in_folder(path, agent_id) if path.is_dir() else ([_file(path, agent_id)], {})
        found += more
        orphans |= lost
    return found, orphans


def _in_folder(folder: Path, agent_id: str | None) -> _Found:
    found = [_file(path, agent_id) for path in case_files(folder)]
    if not found:
        raise HarnessError(f"{folder} holds no case files.")
    lost = set((folder / BASELINES).glob("[!.]*.json")) - {path for _, path in found}
    return found, {path: Baseline.read(path) for path in sorted(lost)}


def _file(path: Path, agent_id: str | None) -> tuple[CaseSet, Path]:
    return read_cases(path, agent_id), path.parent / BASELINES / f"{path.stem}.json"
