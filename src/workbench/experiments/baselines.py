"""An experiment's scores by case, and the file that holds them. A stored format."""

import os
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from workbench.experiments.errors import ExperimentError
from workbench.util.syncing import atomic_write
from workbench.values.paths import expanded


class ScoreSheet(Struct):
    """It holds no input or output, so it can be committed."""

    name: str
    format: Literal[1] = 1
    cases: dict[str, str] = {}
    """The digest of each, by its id."""
    scores: dict[str, dict[str, list[float]]] = {}
    """By name and case, a value for each repeat."""
    labels: dict[str, dict[str, list[str]]] = {}
    """The same, of the scores that are text."""
    repeats: int = 1
    failed: dict[str, int] = {}
    """How many trials of a case raised."""
    unscored: dict[str, int] = {}
    """In how many trials of a case a scorer raised."""
    scorers: dict[str, str] = {}
    """The hash of each, by its name."""
    lacking: int = 0
    """How many trials have not run."""

    @property
    def is_scored(self) -> bool:
        return bool(self.scores or self.labels)

    def write(self, path: str | os.PathLike[str]) -> Path:
        if self.lacking:
            raise ExperimentError(
                f"{self.name!r} is no baseline yet: {self.lacking} trials are due."
            )
        if not self.is_scored:
            raise ExperimentError(f"{self.name!r} has no scores, and so is no baseline.")
        if (file := expanded(path)).suffix.lower() != ".json":
            raise ExperimentError(f"A baseline is saved as .json, not as {file.name!r}.")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(file, private=False) as stream:
                stream.write(msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n")
        except OSError as error:
            raise ExperimentError(f"{file} can't be written: {error.strerror}.") from None
        return file


def read_baseline(path: str | os.PathLike[str]) -> ScoreSheet:
    file = expanded(path)
    try:
        sheet = msgspec.json.decode(file.read_text("utf-8-sig"), type=ScoreSheet)
    except OSError as error:
        raise ExperimentError(f"The baseline {file} can't be read: {error.strerror}.") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ExperimentError(f"{file} is no baseline: {error}.") from None
    # Or a damaged one would have nothing to fall from.
    if not (sheet.cases and sheet.is_scored):
        raise ExperimentError(f"The baseline {file} has no cases, or no scores.")
    for name, by_case in sheet.scores.items():
        if bad := [
            case for case, values in by_case.items() if not values or case not in sheet.cases
        ]:
            raise ExperimentError(f"In {file}, the score {name!r} of {bad[0]!r} is damaged.")
    return sheet
