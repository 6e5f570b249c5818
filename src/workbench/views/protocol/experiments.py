"""What the Experiments view asks, and is answered. None of it depends on the run shown."""

from typing import Any, Literal

from msgspec import Struct

ScoreValue = bool | float | str


class ExperimentsRequest(Struct, tag="experiments"):
    experiment: str | None = None
    """By default that of the run shown, or else the newest."""
    others: list[str] | None = None
    """To show beside it, the baseline first. By default, the one before it."""
    score: str | None = None
    """The one that the cells show. By default, the first."""
    words: str = ""
    limit: int = 200
    """How many cases."""


class CaseRequest(Struct, tag="case"):
    case: str
    experiments: list[str]


class CostsRequest(Struct, tag="costs"):
    """For a score of the newest experiments, and what a trial of each costs."""

    score: str


class LabelRequest(Struct, tag="label"):
    """Sets what a person says that a score of a trial should be. None takes that back."""

    trial: str
    score: str
    value: ScoreValue | None


class Interval(Struct):
    value: float
    low: float | None
    high: float | None


class Change(Struct):
    """Against the baseline, on the cases that both have."""

    delta: Interval
    verdict: str
    is_noise: bool
    better: int
    worse: int
    shared: int | None
    """How many those are, if either mean is of others too."""


class Agreement(Struct):
    labels: int
    share: Interval
    kappa: float | None


class ScoreRow(Struct):
    name: str
    mean: Interval | None
    """None for labels, and for a scorer that only raised."""
    errors: int
    change: Change | None
    agreement: Agreement | None


class ExperimentName(Struct):
    id: str
    name: str
    started: float


class ExperimentColumn(ExperimentName):
    run: str
    """Its newest own run, whose owner may still have the task."""
    is_running: bool
    done: int
    total: int
    failed: int
    cost_usd: float | None
    saved_usd: float
    scores: list[ScoreRow]


class CaseCell(Struct):
    """A case's trials in one experiment."""

    score: str
    passed: bool | None
    """In all its repeats. None unless the score is true or false."""
    failed: bool
    text: str
    """The beginning of an error, or else of the first output."""


class CaseRow(Struct):
    id: str
    input: str
    change: Literal["worse", "better", "changed"] | None
    """The last means that it has another input or expected output than in the baseline."""
    scores: list[str]
    """Those that got so."""
    cells: list[CaseCell | None]


class ExperimentTable(Struct, tag="experiments"):
    known: list[ExperimentName]
    experiment: str | None
    others: list[str]
    columns: list[ExperimentColumn]
    """The baseline, the experiment, and the rest."""
    score: str | None
    notes: list[str]
    rows: list[CaseRow]
    count: int
    """How many cases match. `rows` holds only the first."""


class TrialScore(Struct):
    name: str
    value: ScoreValue | None
    reason: str
    error: str | None
    label: ScoreValue | None


class TrialRow(Struct):
    run: str
    repeat: int
    output: Any
    error: str | None
    scores: list[TrialScore]
    cost_usd: float | None
    duration_ms: float


class CaseSide(Struct):
    input: Any
    expected: Any
    digest: str
    trials: list[TrialRow]
    count: int
    """How many there are. `trials` holds only the first."""


class CaseDetail(Struct, tag="case"):
    id: str
    sides: dict[str, CaseSide]
    """By experiment."""


class CostPoint(Struct):
    experiment: ExperimentName
    cost_usd: float
    """Of a trial, without the cache."""
    mean: Interval


class Costs(Struct, tag="costs"):
    points: list[CostPoint]
    left_out: int
    """Of the experiments looked at, those that lack the score or a price."""


ExperimentRequest = ExperimentsRequest | CaseRequest | CostsRequest | LabelRequest
ExperimentAnswer = ExperimentTable | CaseDetail | Costs
