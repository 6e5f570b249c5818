"""The records: one tagged union that holds all that a run did.

This is a stored format. A new field needs a default, and nothing here may be renamed or removed
without a migration. Times are nanoseconds since the Unix epoch, unless they are ISO 8601 text.
Fields of type `Any` hold what `workbench.values.snapshot` returns.
"""

from typing import Any, Literal

from msgspec import Struct

Attributes = dict[str, Any]
SpanKind = Literal["agent", "llm", "tool", "retriever", "step"]
EndStatus = Literal["ok", "error"]
EffectKind = Literal["function", "model", "tool", "recall", "http"]
EffectMode = Literal["recorded", "served", "overridden", "live", "missed", "cached"]
"""`recorded` outside a replay. The others tell what a replay did with the call."""

EFFECT_ATTRIBUTE = "workbench.effect"
"""On the span of an effect: its `EffectMode`."""
CALL_ATTRIBUTE = "workbench.call"
"""True on the span of a call that needs no effect, such as one that only steers its framework."""
SERVED_ATTRIBUTE = "workbench.served"
"""True on each span that a replay did not execute, so that it cost nothing."""
SOURCE_ATTRIBUTE = "workbench.source_span"
"""On a span of a replay: the span that it stands for, in the run that `RunDerived` names."""

PAUSED_EVENT, RESUMED_EVENT = "debug.paused", "debug.resumed"
"""In the span of a call that waits at a breakpoint. The second says what was decided."""
TAGS_ATTRIBUTE = "workbench.tags"
"""On a span or a run: the user's tags, by name."""
COMMIT_ATTRIBUTE = "vcs.ref.head.revision"


class Part(Struct, frozen=True, omit_defaults=True, gc=False):
    """A piece of a record."""


class Place(Part, frozen=True):
    """A line of code, in a file or a notebook cell."""

    line: int
    source: str = ""
    file: str = ""
    """From the working folder, `site-packages/` or `~/`, if it is in one of them."""
    cell: int | None = None
    cell_id: str | None = None
    function: str = ""
    """Only of a failure."""

    @property
    def text(self) -> str:
        where = self.file if self.cell is None else f"cell {self.cell}"
        return f"{where}, line {self.line}" + (self.function and f", in {self.function}")


class Failure(Part, frozen=True):
    type: str
    message: str
    traceback: str = ""
    place: Place | None = None
    """The user's innermost line that it went through."""

    @property
    def text(self) -> str:
        return ": ".join(filter(None, (self.type, self.message)))


class SpanEvent(Part, frozen=True):
    """A moment inside one span, as in OpenTelemetry. Events of the bus are `EventEmitted`."""

    name: str
    time: int
    attributes: Attributes = {}


class Content(Part, frozen=True):
    """User data that is stored exactly, once, under its SHA-256."""

    hash: str
    size: int
    redacted: str | None = None
    """The hash of a copy without secrets, if it held any."""

    @property
    def shown(self) -> str:
        """The hash of what a view or an export may use."""
        return self.redacted or self.hash


class MemoryItem(Part, frozen=True):
    """A memory entry, without its embedding."""

    id: str
    content: str
    memory_type: str
    source_agent: str
    confidence: float
    reliability_score: float
    created_at: str
    last_accessed: str
    access_count: int
    structured_content: Attributes | None = None
    metadata: Attributes = {}
    scope: str = ""


class ScoreParts(Part, frozen=True):
    """Why an entry scored what it did in a search of memory. The numbers add up to the score."""

    words: float = 0.0
    neighbours: float = 0.0
    vector: float | None = None
    """None without an embedder, or if the entry has no vector of its model."""
    reranker: float | None = None
    """None without a reranker, or if the entry was too far down to be shown to it."""
    matched: list[str] = []
    """The words of the query that the entry holds, in lower case and without accents."""
    nearby: list[str] = []
    """Those that only the entries stored next to it hold."""


class RecallHit(Part, frozen=True):
    """One result of a recall, with its access fields as the recall left them."""

    id: str
    content: str
    memory_type: str
    access_count: int
    last_accessed: str
    score: float | None = None
    """Higher is better. None where the order is not by relevance, or the store does not say."""
    parts: ScoreParts | None = None


class Revision(Part, frozen=True):
    """One version of an artifact."""

    name: str
    version: int
    artifact_type: str
    created_at: str
    content: Content
    binary: bool = False
    """Its content is bytes, and not UTF-8 text."""
    outside: bool = False
    """It was found in the artifact's file, which something else had changed."""


class BaseRecord(Part, frozen=True, kw_only=True, tag_field="type"):
    seq: int = 0
    """Given by the journal: dense within a run, from 1."""
    time: int
    span: str | None = None
    cell: int | None = None
    """The execution count of the notebook cell that caused it. Given by the journal."""


class StartingState(BaseRecord, frozen=True, tag="start"):
    """Record 0: what the run began with."""

    memory: list[Content] = []
    """Pages, each a JSON array of `MemoryItem`."""
    artifacts: list[Revision] = []
    """Every version, oldest first, with the artifacts in creation order."""
    withheld: dict[str, int] = {}
    """In an export: for an artifact, the newest of the versions that were left out."""
    attributes: Attributes = {}
    """Of the run: its session, user, tags and git commit."""
    listings: list[Content] = []
    """Only in a store: the first of `memory` and `artifacts`, which a `Reader` puts back."""


class SpanStarted(BaseRecord, frozen=True, tag="span.start"):
    trace: str
    name: str
    parent: str | None = None
    kind: SpanKind | None = None
    """None if the attributes have to tell."""
    agent: str = ""
    attributes: Attributes = {}
    place: Place | None = None
    """The code that made it. A later record of the span may know better."""


class SpanUpdated(BaseRecord, frozen=True, tag="span.update"):
    """Merges attributes into an open span, adds events to it or renames it."""

    attributes: Attributes = {}
    events: list[SpanEvent] = []
    name: str | None = None
    text: str = ""
    """The next piece of an answer that is being streamed."""
    place: Place | None = None


class SpanEnded(BaseRecord, frozen=True, tag="span.end"):
    """Ends a span, after a last update."""

    status: EndStatus = "ok"
    error: Failure | None = None
    attributes: Attributes = {}
    events: list[SpanEvent] = []
    name: str | None = None
    place: Place | None = None


class EventEmitted(BaseRecord, frozen=True, tag="event"):
    event_type: str
    agent: str = ""
    data: Attributes = {}
    trace: str | None = None


class CellStarted(BaseRecord, frozen=True, tag="cell.start"):
    source: str
    notebook: str | None = None
    cell_id: str | None = None


class CellEnded(BaseRecord, frozen=True, tag="cell.end"):
    error: Failure | None = None


class StateChange(BaseRecord, frozen=True, kw_only=True):
    """A change to memory or artifacts. Applying one twice equals applying it once."""

    external: bool = False
    """Made by another run, and recorded here only to keep this run's picture true."""


class MemoryStored(StateChange, frozen=True, tag="memory.store"):
    entry: MemoryItem
    reason: Literal["store", "reliability", "edit"] = "store"
    redacted: MemoryItem | None = None
    """A copy without secrets, if it held any. Given by the journal."""


class MemoryForgotten(StateChange, frozen=True, tag="memory.forget"):
    entry_id: str
    reason: Literal["forget", "reliability", "expired", "purge"] = "forget"


class MemoryRecalled(BaseRecord, frozen=True, tag="memory.recall"):
    query: str
    k: int
    hits: list[RecallHit] = []
    filters: Attributes = {}
    near_misses: list[RecallHit] = []
    """The next in rank after the hits. They were not returned, and not counted as accessed."""
    words: list[str] = []
    """The words of the query that were looked for."""
    searched: int | None = None
    """How many entries passed the filters. None unless the search was by words."""
    model: str | None = None
    """The embedder whose vectors were compared, if any were. Empty if it has no name."""


class ArtifactWritten(StateChange, frozen=True, tag="artifact.write"):
    revision: Revision
    reverted_to: int | None = None


class ArtifactDeleted(StateChange, frozen=True, tag="artifact.delete"):
    name: str


class ArtifactRead(BaseRecord, frozen=True, tag="artifact.read"):
    """A run's first read of a version that it has not written."""

    name: str
    version: int | None = None
    """None for the latest."""
    history: bool = False
    """It read the earlier versions too."""


class EffectStarted(BaseRecord, frozen=True, tag="effect.start"):
    """A call whose result is recorded. `span` is its own, or for a recall the one around it."""

    id: str
    """The id of its span, if it has one of its own."""
    name: str
    kind: EffectKind
    key: str
    """What a replay matches on: a hash of the name and the arguments."""
    arguments: Any = None
    """Canonical: without addresses, or ids and times that differ from run to run."""
    mode: EffectMode = "recorded"
    parent: str | None = None
    """The effect that it was called in."""
    source: str | None = None
    """In a replay: the recorded effect that it matched."""
    masked: bool = False
    """Its arguments held a secret, and were redacted as a call's are now before its key is made.

    Any other `[REDACTED]` in them is of rules that a replay may not have, and stands for any word.
    """
    secrets: str | None = None
    """Tells apart calls that differ only in their secrets, for the user who recorded them."""
    owner: dict[str, str] = {}
    """For a method, a fingerprint of each attribute of its object."""
    repeat: int = 0
    """Of the trial that it is in, from 0. A cache keeps repeats apart."""
    responder: str | None = None
    """Of a model call: a hash of its server or its model's own settings, which a cache matches."""


class EffectEnded(BaseRecord, frozen=True, tag="effect.end"):
    """`result`, `error` and `items` are typed JSON, as `workbench.values.encoding` writes it."""

    id: str
    outcome: Literal["returned", "raised", "abandoned", "cancelled"] = "returned"
    """`abandoned`: a stream that its reader left. `cancelled`: stopped from outside."""
    result: Any = None
    error: Any = None
    """What it raised. Of one that was cancelled by an abort at a breakpoint: why."""
    items: Any = None
    """A stream's items, as a list."""
    item_times: list[int] = []
    altered: Literal["redacted", "incomplete"] | None = None
    """Why what is stored is not all that the call gave."""
    changed: list[str] = []
    """The arguments, and attributes of its object, that it changed. Serving it does not."""


class RunDerived(BaseRecord, frozen=True, tag="derived"):
    """The first record of a replay, a fork or a resend: where the run came from."""

    source: str
    """The id of that run."""
    source_name: str = ""
    reason: Literal["replay", "resend"] = "replay"
    at: str | None = None
    """The span or effect of that run which was forked at, or resent."""
    overridden: list[str] = []


class RunFailed(BaseRecord, frozen=True, tag="failed"):
    """Its block ended with this error."""

    error: Failure


class UnknownRecord(BaseRecord, frozen=True, tag="unknown"):
    """One of a later release. It is passed over, and written back as it came."""

    kind: str
    fields: Attributes


Record = (
    StartingState
    | SpanStarted
    | SpanUpdated
    | SpanEnded
    | EventEmitted
    | CellStarted
    | CellEnded
    | MemoryStored
    | MemoryForgotten
    | MemoryRecalled
    | ArtifactWritten
    | ArtifactDeleted
    | ArtifactRead
    | EffectStarted
    | EffectEnded
    | RunDerived
    | RunFailed
    | UnknownRecord
)
