"""What a feed sends unasked: frames, and the details that travel with them."""

from typing import Any, Literal

from msgspec import Struct

from workbench.journal.commands import Outcome
from workbench.journal.origins import Role
from workbench.views.protocol.rows import Columns
from workbench.views.protocol.turns import ChatPart, MessageRow, TurnRow


class ChatMessage(Struct):
    role: str
    parts: list[ChatPart]
    answer: bool
    """The call produced it, rather than being given it."""


class CodePlace(Struct):
    text: str
    line: int
    source: str
    file: str
    """Empty for a line of a cell."""
    cell: int | None
    cell_id: str | None


class SpanError(Struct):
    type: str
    message: str
    traceback: str
    place: CodePlace | None


class SpanEventRow(Struct):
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
    """None of a span that is a turn, since its row names them."""
    input: Any
    output: Any
    attributes: Any
    moments: list[SpanEventRow]
    error: SpanError | None
    cut: bool
    """Something was shortened."""
    full: bool
    """No request gives more than this."""
    input_seq: int
    """The record from which it had this input."""
    late: dict[str, int]
    """For each attribute that was set after its start, the last record to do so."""
    place: CodePlace | None = None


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
    failed: bool = False
    """Only in a list of runs, and only if that is known. `Head.failure` tells of the one shown."""
    script: str | None = None
    """The file name of the script that it is a run of."""
    role: Role | None = None
    """What it is to an experiment."""


class Totals(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    unpriced: int = 0
    """How many calls `cost_usd` leaves out, because their price is unknown."""


class RunSource(Struct):
    """The run that a replay, a fork or a resend came from."""

    run: str
    name: str
    how: Literal["replay", "fork", "resend"]


class Whole(Struct):
    """The totals of a run that has been read to its end before."""

    spans: int
    errors: int
    totals: Totals
    failure: str | None


class Loading(Struct):
    """A large run is being opened. The rows and totals are those of its first records."""

    records: int
    """How many it has."""
    whole: Whole | None


class Page(Struct):
    """A very large run is shown a page of records at a time. `Head.totals` are not the run's."""

    first: int
    last: int | None
    """None if it is the last page, which grows with the run."""
    size: int
    records: int
    """Of the whole run."""
    counted: int
    """How many of those have been read for `whole`."""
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
    source: RunSource | None = None
    replayable: bool = False
    """It has recorded effects."""
    annotations: str = ""
    """Changes with its scores and notes. Empty if it has none."""
    loading: Loading | None = None
    page: Page | None = None
    more_turns: bool = False
    """The transcript goes on, for a `MoreTurnsRequest`."""
    session: str | None = None
    failure: str | None = None
    """What the run failed with, once it has ended."""
    rewrites: int = 0
    """Rises when rows that were sent no longer hold. A front end then drops all that it holds."""
    saved_usd: float = 0
    """What the calls that the cache served would have cost."""
    has_experiments: bool = False
    """The store has."""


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
    messages: list[MessageRow] = []
    turns: list[TurnRow] = []
    outcomes: dict[str, Outcome] = {}
    """Of commands, by the id of their request. They follow the rows that the commands caused."""
