"""Finds the unfinished experiment that an evaluation goes on with."""

import sys
from collections.abc import Iterator

from workbench.experiments import trials
from workbench.experiments.results import Results
from workbench.experiments.trials import Design
from workbench.journal.reader import Reader

_MOST_NAMED = 3


def to_resume(reader: Reader, name: str, new: Design, resume: bool | None) -> Results | None:
    """Of the same cases and scorers and, unless `resume` is true, the same agent. It says which."""
    if resume is False or not (stopped := list(_stopped(reader, name))):
        return None
    alike = [each for each in stopped if each.design and _shape(each.design) == _shape(new)]
    if same := [each for each in alike if resume or not _changes(reader, each, new)]:
        old = max(same, key=lambda each: len(each.trials))
        _say(f"Resuming {name!r}: {_progress(old)} are done.")
        return old
    if alike:
        changed = _changes(reader, alike[0], new)
        named = ", ".join(changed[:_MOST_NAMED]) + " and more" * (len(changed) > _MOST_NAMED)
        _say(
            f"{name!r} had stopped at {_progress(alike[0])}, and {named} "
            f"{'has' if len(changed) == 1 else 'have'} changed since. Starting anew. "
            "To go on instead, pass resume=True."
        )
    else:
        _say(
            f"{name!r} had stopped at {_progress(stopped[0])} of other cases or scorers. "
            "Starting anew."
        )
    return None


def differing(one: list[str], other: list[str]) -> set[str]:
    """The names in which two designs' `task` differ."""
    return {each.rpartition(" ")[0] for each in set(one) ^ set(other)}


def _stopped(reader: Reader, name: str) -> Iterator[Results]:
    """Those since the last one that was finished, newest first."""
    for runs in trials.experiments_in(reader):
        if runs[-1].name == name and runs[-1].status != "running":
            if (results := Results(reader, runs)).is_complete:
                return
            yield results


def _shape(design: Design) -> object:
    return design.version, design.repeats, design.scorers


def _changes(reader: Reader, old: Results, new: Design) -> list[str]:
    designs = [each for run in old.runs for _, each in trials.read(reader, run.id, Design)]
    varying = {name for each in designs for name in each.varying}
    return sorted(differing(designs[-1].task, new.task) - varying)


def _progress(results: Results) -> str:
    return f"{len(results.trials)} of {results.total} trials"


def _say(text: str) -> None:
    print(text, file=sys.stderr)
