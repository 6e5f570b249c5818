"""What a comparison holds. Throughout, `a` is the run that was asked and `b` the other."""

from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.diff.contents import Contents, read_contents
from workbench.analysis.span import SpanState, SpanStatus
from workbench.analysis.summary import Summary
from workbench.journal.reader import Reader
from workbench.journal.records import Revision, SpanKind

Status = Literal["same", "changed", "added", "removed"]
"""`added` is only in `b`, and `removed` only in `a`."""
Aspect = Literal["order", "input", "output", "status", "attributes", "model", "name"]
MemoryAction = Literal["stored", "recalled", "weakened", "forgot"]
"""`weakened`: it lowered the entry's reliability."""

N = TypeVar("N", int, float)


def status_of(a: object, b: object, *, changed: bool = True) -> Status:
    return "added" if a is None else "removed" if b is None else "changed" if changed else "same"


@dataclass(frozen=True)
class Delta(Generic[N]):
    """One figure of both runs. None where it is unknown."""

    a: N | None
    b: N | None

    @property
    def change(self) -> N | None:
        return None if self.a is None or self.b is None else self.b - self.a


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class AlignedStep:
    """A span on one side. Its tokens and cost include its descendants', each counted once."""

    span_id: str
    name: str
    kind: SpanKind
    status: SpanStatus
    model: str | None
    error: str | None
    seq: int
    """The record that started it."""
    duration_ms: float | None
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    _span: SpanState = field(compare=False)
    _resolve: Resolve = field(compare=False)

    def contents(self) -> Contents:
        """Its input, output and own attributes, as compared. Read from the store on each call."""
        return read_contents(self._span, self._resolve)

    @property
    def input(self) -> Any:
        return self.contents().input

    @property
    def output(self) -> Any:
        return self.contents().output

    @property
    def attributes(self) -> dict[str, Any]:
        return self.contents().attributes

    def __repr__(self) -> str:
        return f"<Step {self.name!r} {self.status}>"


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class StepPair:
    """A row of the aligned trees."""

    index: int
    parent: int | None
    """The index of its parent's row."""
    depth: int
    a: AlignedStep | None
    b: AlignedStep | None
    changes: tuple[Aspect, ...]
    """How the two steps differ, leaving their descendants aside. Empty if there is only one."""

    @property
    def status(self) -> Status:
        return status_of(self.a, self.b, changed=bool(self.changes))

    @property
    def step(self) -> AlignedStep:
        """`a`, or `b` if there is none."""
        step = self.a or self.b
        assert step is not None
        return step

    @property
    def name(self) -> str:
        return self.step.name

    def __repr__(self) -> str:
        changes = f": {', '.join(self.changes)}" if self.changes else ""
        return f"<StepPair {self.name!r} {self.status}{changes}>"


@dataclass(frozen=True, kw_only=True)
class MemoryChange:
    """Something that only one run did to its memory, or that each did with other content."""

    action: MemoryAction
    a: str | None
    b: str | None

    @property
    def status(self) -> Status:
        return status_of(self.a, self.b)


@dataclass(frozen=True)
class ArtifactOutcome:
    """What one run left of an artifact that it wrote or deleted."""

    _revision: Revision | None = field(repr=False)
    _reader: Reader = field(repr=False, compare=False)

    @property
    def deleted(self) -> bool:
        return self._revision is None

    @property
    def content(self) -> str | bytes | None:
        """Redacted, and read on each use. None if it was deleted, or purged from the store."""
        data = self._reader.blob(self._revision.content.shown) if self._revision else None
        if data is None or (self._revision and self._revision.binary):
            return data
        return data.decode(errors="replace")

    def __repr__(self) -> str:
        return "<deleted>" if self.deleted else "<written>"


@dataclass(frozen=True, kw_only=True)
class ArtifactChange:
    """A side is None if that run did not touch the artifact."""

    name: str
    a: ArtifactOutcome | None
    b: ArtifactOutcome | None

    @property
    def status(self) -> Status:
        return status_of(self.a, self.b)


@dataclass(frozen=True, kw_only=True)
class Side:
    """One of the two runs, as it was when they were compared."""

    run_id: str = field(repr=False)
    name: str
    summary: Summary
    answer: Any
    """The output of the last span to end with one."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AlignedRuns:
    a: Side
    b: Side
    steps: list[StepPair]
    """Every span of both runs, each row before those of its children."""
    first_divergence: StepPair | None
    """Where the runs first did something different. Another model or name alone is not that."""
    answer_changed: bool
    memory: list[MemoryChange]
    artifacts: list[ArtifactChange]

    @property
    def added(self) -> list[StepPair]:
        return [pair for pair in self.steps if pair.status == "added"]

    @property
    def removed(self) -> list[StepPair]:
        return [pair for pair in self.steps if pair.status == "removed"]

    @property
    def changed(self) -> list[StepPair]:
        return [pair for pair in self.steps if pair.status == "changed"]

    @property
    def same(self) -> bool:
        """Whether nothing differs but tokens, cost, time, ids and timestamps."""
        return not (self.memory or self.artifacts or any(p.status != "same" for p in self.steps))

    @property
    def input_tokens(self) -> Delta[int]:
        return Delta(self.a.summary.input_tokens, self.b.summary.input_tokens)

    @property
    def output_tokens(self) -> Delta[int]:
        return Delta(self.a.summary.output_tokens, self.b.summary.output_tokens)

    @property
    def cost_usd(self) -> Delta[float]:
        return Delta(self.a.summary.cost_usd, self.b.summary.cost_usd)

    @property
    def duration_ms(self) -> Delta[float]:
        return Delta(self.a.summary.duration_ms, self.b.summary.duration_ms)
