"""What a feed answers."""

from typing import Any, Literal

from msgspec import Struct

from workbench.views.protocol.experiments import ExperimentAnswer
from workbench.views.protocol.frames import File, Frame, RunRow, SpanDetail, Text
from workbench.views.protocol.turns import MessageRow, TurnRow


class Data(Struct, tag="data"):
    data: Any


class RunListing(Struct, tag="runs"):
    runs: list[RunRow]


class Done(Struct, tag="done"):
    pass


class Refusal(Struct, tag="refusal"):
    message: str


class EditableText(Struct):
    role: str
    text: str
    cut: bool


class Prompt(Struct, tag="prompt"):
    model: str
    texts: list[EditableText]
    answer: str


class TextPair(Struct):
    """One thing in two runs. A side is None if that run lacks it."""

    title: str
    a: str | None
    b: str | None
    changed: bool
    """In more than ids and times."""
    skipped: int
    """How many characters, the same in both, come before these."""
    more: int
    """How many follow in the longer."""


class StepSide(Struct):
    span: str
    name: str
    status: str
    model: str | None
    duration_ms: float | None
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


class StepDiff(Struct, tag="step"):
    index: int
    a: StepSide | None
    b: StepSide | None
    texts: list[TextPair]


class ComparedRun(Struct):
    id: str
    name: str
    spans: int
    errors: int
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    unpriced: int
    duration_ms: float | None


class Compared(Struct, tag="compared"):
    """`names` to `notes` are the columns of the aligned trees, parents before their children."""

    a: ComparedRun
    b: ComparedRun
    names: list[str]
    kinds: list[str]
    parents: list[int | None]
    statuses: list[Literal["same", "changed", "added", "removed"]]
    notes: list[str]
    first_divergence: int | None
    answer: TextPair
    memory: list[TextPair]
    memory_changes: int
    artifacts: list[TextPair]
    artifact_changes: int
    """How many there are. The lists hold only the first."""
    details: list[StepDiff]


class FindingRow(Struct):
    kind: str
    title: str
    detail: str
    span: str
    spans: list[str]
    recovered: bool | None
    duration_ms: float | None


class FindingList(Struct, tag="findings"):
    rows: list[FindingRow]
    count: int
    """How many there are. `rows` holds only the first."""


class AnnotationRow(Struct):
    id: str
    time: float
    source: str
    name: str | None
    value: bool | float | str | None
    text: str


class Annotations(Struct, tag="annotations"):
    rows: list[AnnotationRow]
    count: int
    """How many there are. `rows` holds only the newest."""


class SessionTranscript(Struct, tag="session"):
    messages: list[MessageRow]
    turns: list[TurnRow]


class Match(Struct):
    span: str
    seq: int
    excerpt: str


class Found(Struct, tag="found"):
    spans: list[Match]
    """Only the first, if there are very many."""
    messages: list[int]
    """Among those that are cut."""


Answer = (
    Found
    | SessionTranscript
    | MessageRow
    | FindingList
    | Annotations
    | Prompt
    | Compared
    | StepDiff
    | SpanDetail
    | Text
    | File
    | Data
    | RunListing
    | ExperimentAnswer
    | Done
    | Refusal
)


class Reply(Struct, tag="reply"):
    id: str
    answer: Answer


Message = Frame | Reply
