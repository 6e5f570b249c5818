"""How experiments are stored: as events in runs. A new field needs a default.

Each trial is a run, whose last event is its `TrialOutcome`. Each call of `evaluate` is a run too,
with a `Design`, the scorers' spans, and a `Trial` for each outcome that it has scored.
"""

import time
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from workbench.analysis.conventions.meaning import resolved
from workbench.experiments.errors import ExperimentError
from workbench.journal.annotations import ScoreValue
from workbench.journal.origins import role_of
from workbench.journal.reader import Reader
from workbench.journal.records import EventEmitted
from workbench.journal.runlog import RunLog
from workbench.journal.stores.base import RunInfo

S = TypeVar("S", bound=Struct)

ORIGIN = "experiment "
"""With its id, the origin of an experiment's own runs."""


class Design(Struct):
    id: str
    version: str
    """Of the cases."""
    cases: int
    repeats: int
    scorers: list[str]
    task: list[str]
    """The name and hash of each thing that it reaches, by which only the same agent resumes it."""
    varying: list[str] = []
    """The names among those that its trials changed. A later `Design` of the run tells them."""
    scorer_hashes: dict[str, str] = {}


class TrialOutcome(Struct):
    run: str
    stored: Any = None
    """The output as typed JSON, so that it can be scored after a crash."""
    error: str | None = None
    duration_ms: float = 0
    cost_usd: float | None = None
    """None if a call's price is unknown."""
    saved_usd: float = 0
    input_tokens: int | None = None
    output_tokens: int | None = None


class Score(Struct, omit_defaults=True):
    name: str
    scorer: str
    value: ScoreValue | None = None
    """None if the scorer raised, or does not apply."""
    reason: str = ""
    error: str | None = None


class Trial(Struct):
    case: str
    repeat: int
    """From 1."""
    digest: str
    """Of the case's input and expected output."""
    place: int
    """Of the case, in the order that they were given in."""
    outcome: TrialOutcome
    scores: list[Score]
    input: Any = None
    expected: Any = None
    metadata: Any = None
    output: Any = None


_EVENTS: dict[type, str] = {
    Design: "experiment.began",
    TrialOutcome: "trial.ended",
    Trial: "experiment.scored",
}


def write(log: RunLog, told: Struct) -> None:
    """Its values must be snapshots. Not through the bus, whose listeners are the agent's."""
    data = msgspec.to_builtins(told)
    log.append(EventEmitted(_EVENTS[type(told)], "", data, None, time=time.time_ns()))


def read(reader: Reader, run_id: str, kind: type[S], after: int = 0) -> Iterator[tuple[int, S]]:
    """Each with its record's number."""
    for record in reader.read(run_id, after):
        if isinstance(record, EventEmitted) and record.event_type == _EVENTS[kind]:
            try:
                yield record.seq, msgspec.convert(resolved(record.data, reader.resolve), kind)
            except msgspec.ValidationError as error:
                raise ExperimentError(f"The run {run_id} has a damaged result: {error}") from None


def run_id_of(experiment: str, case: str, repeat: int, attempt: int) -> str:
    """The same in every process, so that a finished trial is found and not run again."""
    return sha256(ascii((experiment, case, repeat, attempt)).encode()).hexdigest()[:16]


def experiments_in(reader: Reader) -> list[list[RunInfo]]:
    """The runs of each, oldest first. The newest experiment comes first."""
    found: dict[str, list[RunInfo]] = {}
    for run in reader.runs():
        if role_of(run.origin) == "experiment":
            found.setdefault(run.origin, []).insert(0, run)
    return list(found.values())
