"""Every message between a feed and a front end. `js/src/protocol/` is generated from this.

Both ends ship together, so this is not a stored format. Times are milliseconds since the Unix
epoch. Every row has the `seq` that made it, so a front end can show the run as of any record.
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, ClassVar, Literal

import msgspec
from msgspec import Struct

from workbench.journal.commands import Outcome

View = Literal["spans", "events", "memory", "artifacts", "flow", "ui"]


Renderer = Literal["vega", "mermaid", "katex"]

Columns = dict[str, list[Any]]
"""Rows of one type, as a list per field. A field that is None in every row has an empty list."""


class Row(Struct, gc=False):
    seq: int
    time: float
    cell: int | None


class Phase(Struct, gc=False):
    """What a span's row said before the record `until` changed it."""

    until: int
    name: str
    kind: str
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None


class SpanRow(Row):
    """Sent again, whole, each time the span changes. `seq` and `time` are of its start."""

    id: str
    parent: str | None
    name: str
    kind: str
    agent: str | None
    changed_seq: int
    """Of its own latest record. Details with a lower one are out of date."""
    end_seq: int | None
    end: float | None
    failed: bool
    error: str | None
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    """Tokens are as the span reports them. They count only if no descendant reports any."""
    earlier: tuple[Phase, ...] | None = None
    effect: str | None = None
    """`recorded`, or what a replay did with the call: `served`, `overridden`, `live`, `missed`."""
    resendable: bool | None = None
    trace: str | None = None
    """Only of a span that may be a root."""
    where: str | None = None
    flow: dict[str, Any] | None = None
    """Its place in a flow, by the last word of each name in `orchestration.marks`."""


class EventRow(Row):
    span: str | None
    event_type: str
    agent: str
    data: Any
    cut: bool
    """`data` was shortened; `EventRequest` gives more."""


class UiRow(Row):
    """An event `ui.<type>.<method>` of the component `id`, with all its data."""

    span: str | None
    id: str
    type: str
    method: str
    data: Any
    lost: str | None
    """Why some of the data is missing."""


class Entry(Struct):
    content: str
    size: int
    """Characters in the whole content, of which `content` may be only the start."""
    memory_type: str
    source_agent: str
    confidence: float
    reliability: float
    created_at: str
    access_count: int
    extra: Any
    """Structured content and metadata, if there is any."""
    scope: str


class MemoryRow(Row):
    """A change to one entry. Those that the run began with have `seq` 0."""

    span: str | None
    id: str
    reason: str
    entry: Entry | None
    """None if the entry is gone."""


class Hit(Struct):
    id: str
    content: str
    score: float | None
    access_count: int
    parts: dict[str, float]
    """What the score is the sum of, by name."""
    matched: list[str]
    nearby: list[str]
    """The query's words that only its neighbours hold."""


class RecallRow(Row):
    span: str | None
    query: str
    k: int
    filters: Any
    hits: list[Hit]
    near_misses: list[Hit]
    words: list[str]
    searched: int | None
    model: str | None


class VersionRow(Row):
    """A version of an artifact or, with `version` None, its deletion."""

    span: str | None
    name: str
    version: int | None
    artifact_type: str
    hash: str
    """Of the redacted content."""
    size: int
    reverted_to: int | None
    outside: bool = False
    redacted: bool = False


class CellRow(Row):
    """The start of a cell's execution or, with `source` None, its end."""

    source: str | None
    notebook: str | None
    cell_id: str | None
    error: str | None


class Part(Struct):
    """A piece of a chat message."""

    type: str
    """`text`, `thinking`, `tool_call`, `tool_result`, or another that is shown as data."""
    name: str | None
    content: Any


class ChatMessage(Struct):
    role: str
    parts: list[Part]
    answer: bool
    """The call produced it, rather than being given it."""


class Problem(Struct):
    type: str
    message: str
    traceback: str


class Moment(Struct):
    """An event inside one span, as in OpenTelemetry."""

    name: str
    time: float
    attributes: Any
    seq: int


class SpanDetail(Struct, tag="span"):
    id: str
    changed_seq: int
    trace: str
    messages: list[ChatMessage]
    input: Any
    output: Any
    attributes: Any
    moments: list[Moment]
    error: Problem | None
    cut: bool
    """Something was shortened."""
    full: bool
    """No request gives more than this."""
    input_seq: int
    """The record from which it had this input."""
    late: dict[str, int]
    """For each attribute that was set after its start, the last record to do so."""


class Text(Struct, tag="text"):
    """The content of an artifact version."""

    hash: str
    size: int
    text: str | None
    """None if the content is binary or gone."""
    cut: bool
    gone: bool
    picture: str | None = None
    """A raster image, as a `data:` address."""
    transcoded: bool = False
    """The stored bytes are not this text in UTF-8."""


class File(Struct, tag="file"):
    data: bytes


class RunRow(Struct):
    id: str
    name: str
    """Empty until the run has a record."""
    status: str
    started: float


class Totals(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    unpriced: int = 0
    """How many calls `cost_usd` leaves out, because their price is unknown."""


class Derivation(Struct):
    """The run that a replay, a fork or a resend came from."""

    run: str
    name: str
    how: Literal["replay", "fork", "resend"]


class Whole(Struct):
    """The totals of a run that has been read to its end before."""

    spans: int
    errors: int
    totals: Totals


class Loading(Struct):
    """A large run is being opened. The rows and totals are those of its first records."""

    records: int
    """How many it has."""
    whole: Whole | None


class Head(Struct):
    """What a frame says of the run as a whole."""

    run: RunRow | None
    following: bool
    """The feed moves on to each new run."""
    last_seq: int
    last_time: float
    events: int
    """How many the run has had. The oldest of very many are not sent."""
    totals: Totals
    problem: str | None
    runs: list[RunRow]
    source: Derivation | None = None
    replayable: bool = False
    """It has recorded effects."""
    annotations: str = ""
    """Changes with its scores and notes. Empty if it has none."""
    loading: Loading | None = None


class Frame(Struct, tag="frame"):
    """What changed after frame `after`, up to frame `number`. With `after` 0, a keyframe.

    A front end at frame n can apply any frame with `after <= n < number`.
    """

    after: int
    number: int
    now: float
    """The sender's clock, against which open spans grow."""
    head: Head
    spans: Columns
    events: Columns
    memory: Columns
    recalls: Columns
    versions: Columns
    cells: Columns
    details: list[SpanDetail]
    texts: list[Text]
    ui: Columns = {}
    outcomes: dict[str, Outcome] = {}
    """Of commands, by the id of their request. They follow the rows that the commands caused."""


class DetailRequest(Struct, tag="detail"):
    span: str
    full: bool


class EventRequest(Struct, tag="event"):
    seq: int


class TextRequest(Struct, tag="text"):
    hash: str


class FileRequest(Struct, tag="file"):
    """For the whole of an artifact version, to save it."""

    hash: str


class PlotlyRequest(Struct, tag="plotly"):
    """For the script that draws a figure."""


class RendererRequest(Struct, tag="renderer"):
    """For the gzipped script that draws charts, diagrams or formulas."""

    name: Renderer


class ValueRequest(Struct, tag="value"):
    """For the large value behind a blob marker."""

    hash: str


class RunsRequest(Struct, tag="runs"):
    pass


class OpenRequest(Struct, tag="open"):
    """Switches the feed to a run or, with None, to following the latest."""

    run: str | None


class PromptRequest(Struct, tag="prompt"):
    """For the texts of a model call that can be edited and resent."""

    span: str


class CompareRequest(Struct, tag="compare"):
    """For how the run shown differs from this one."""

    run: str


class StepRequest(Struct, tag="step"):
    """For a row of the comparison of these two runs."""

    a: str
    b: str
    index: int


class FindingsRequest(Struct, tag="findings"):
    run: str


class AnnotationsRequest(Struct, tag="annotations"):
    """For the scores and notes of a span or, with None, of the run itself."""

    run: str
    span: str | None


class AnnotateRequest(Struct, tag="annotate"):
    """Adds a score or, without a name, a note. It needs no owner: they are kept beside the run."""

    run: str
    span: str | None
    name: str | None
    value: str
    text: str


class RemoveAnnotationRequest(Struct, tag="remove_annotation"):
    run: str
    id: str


AnnotationChange = AnnotateRequest | RemoveAnnotationRequest
ReviewRequest = FindingsRequest | AnnotationsRequest | AnnotationChange


class BaseCommand(Struct, forbid_unknown_fields=True):
    """Something for the run's owner to do. `workbench.core.commands` has a handler for each."""

    needs_owner: ClassVar[bool] = True
    """If false, the workbench that the view follows does it for a run that has no owner."""


class Edit(Struct):
    index: int
    text: str


class Resend(BaseCommand, tag="resend"):
    needs_owner: ClassVar[bool] = False

    span: str
    edits: list[Edit]
    model: str | None


class Resent(Struct):
    run: str
    model: str
    answer: str


class SearchMemory(BaseCommand, tag="memory.search"):
    """Gives a list of `Hit`."""

    needs_owner: ClassVar[bool] = False

    query: str
    k: int
    scope: str | None
    at: int | None
    """The record after which to look, or None for the present."""


class ExplainMemory(BaseCommand, tag="memory.explain"):
    needs_owner: ClassVar[bool] = False

    id: str
    of: SearchMemory | int
    """A search, or the `seq` of a recall."""


class Explanation(Struct):
    verdict: str
    reason: str


class ReadMemory(BaseCommand, tag="memory.read"):
    id: str


class Editable(Struct):
    content: str | None
    """None if it can't be shown whole."""
    confidence: float
    reliability: float


class EditMemory(BaseCommand, tag="memory.edit"):
    id: str
    before: Editable
    after: Editable


class ForgetMemory(BaseCommand, tag="memory.forget"):
    id: str


class RevertArtifact(BaseCommand, tag="artifacts.revert"):
    """Gives the number of the new version."""

    name: str
    version: int
    hash: str


class ListPendingTools(BaseCommand, tag="tools.pending"):
    """Gives a list of `ToolToApprove`."""


class ToolToApprove(Struct):
    sandbox: str
    user: str
    agent: str
    name: str
    hash: str
    description: str
    code: str
    imports: list[str]
    dependencies: list[str]
    successes: int


class DecideTool(BaseCommand, tag="tools.decide"):
    sandbox: str
    name: str
    hash: str
    approve: bool


class ReadReferral(BaseCommand, tag="harness.referral"):
    """Gives a `Referral`, or None if no open conductor holds the invocation."""

    needs_owner: ClassVar[bool] = False

    invocation: str


class Referral(Struct):
    decider: str
    """In whose name a decision would be kept."""
    decided: str | None = None
    resumed_run: str | None = None


class DecideReferral(BaseCommand, tag="harness.decide"):
    needs_owner: ClassVar[bool] = False

    invocation: str
    approve: bool
    reason: str


class SearchArtifacts(BaseCommand, tag="artifacts.search"):
    needs_owner: ClassVar[bool] = False

    query: str
    at: int | None


class CancelCommand(BaseCommand, tag="command.cancel"):
    """Stop the shell command that this span stands for."""

    span: str


class Passage(Struct):
    name: str
    text: str
    score: float


class Interact(BaseCommand, tag="ui.interact"):
    """The user's input to a control, which `path` leads to through a component's layouts."""

    component: str
    path: list[int]
    control: str
    value: Any


class Attend(BaseCommand, tag="ui.attend"):
    """A page that can answer has this question."""

    component: str


Command = (
    Resend
    | Interact
    | Attend
    | SearchMemory
    | ExplainMemory
    | ReadMemory
    | EditMemory
    | ForgetMemory
    | ListPendingTools
    | DecideTool
    | ReadReferral
    | DecideReferral
    | RevertArtifact
    | SearchArtifacts
    | CancelCommand
)
RESULTS = (Resent, ToolToApprove, Referral, Explanation, Passage)
"""What handlers return, for the front end's types."""


class CommandRequest(Struct, tag="command"):
    """Its reply is `Done` once it is on its way. Its outcome comes with a later frame."""

    run: str
    command: Command


class Request(Struct):
    id: str
    ask: (
        DetailRequest
        | EventRequest
        | TextRequest
        | FileRequest
        | PlotlyRequest
        | RendererRequest
        | ValueRequest
        | RunsRequest
        | OpenRequest
        | PromptRequest
        | CompareRequest
        | StepRequest
        | CommandRequest
        | ReviewRequest
    )


class Data(Struct, tag="data"):
    data: Any


class Runs(Struct, tag="runs"):
    runs: list[RunRow]


class Done(Struct, tag="done"):
    pass


class Refusal(Struct, tag="refusal"):
    message: str


class PromptText(Struct):
    role: str
    text: str
    cut: bool


class Prompt(Struct, tag="prompt"):
    model: str
    texts: list[PromptText]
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
    duration_ms: float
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
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    unpriced: int
    duration_ms: float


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


class Findings(Struct, tag="findings"):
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


Answer = (
    Findings
    | Annotations
    | Prompt
    | Compared
    | StepDiff
    | SpanDetail
    | Text
    | File
    | Data
    | Runs
    | Done
    | Refusal
)


class Reply(Struct, tag="reply"):
    id: str
    answer: Answer


Message = Frame | Reply


def columns(rows: Sequence[Row]) -> Columns:
    if not rows:
        return {}
    fields = {name: list(map(attrgetter(name), rows)) for name in rows[0].__struct_fields__}
    return {
        name: [] if values[0] is None and values.count(None) == len(values) else values
        for name, values in fields.items()
    }


def schema() -> dict[str, Any]:
    """The JSON Schema of all that crosses the wire."""
    rows = SpanRow, EventRow, MemoryRow, RecallRow, VersionRow, CellRow, UiRow
    _, definitions = msgspec.json.schema_components([Frame, Reply, Request, *rows, *RESULTS])
    return {"$defs": definitions}
