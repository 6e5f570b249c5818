"""What a cockpit lists. Every row has the `seq` that made it, so a run can be shown as of any."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct

View = Literal["spans", "transcript", "events", "memory", "artifacts", "flow", "ui", "experiments"]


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
    preview: str | None = None
    """The start of what a tool or a retriever was given."""
    untimed: bool | None = None
    undated: bool | None = None
    """Its file tells no duration, or no start. Its times then only keep the order."""
    counting: str | None = None
    """Its usage counts `always`, or is `unknown` unless a descendant reports any."""
    paused_ms: float | None = None
    paused_since: float | None = None
    """How long it has waited at breakpoints, apart from a pause that it is still in."""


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


def columns(rows: Sequence[Row]) -> Columns:
    if not rows:
        return {}
    fields = {name: list(map(attrgetter(name), rows)) for name in rows[0].__struct_fields__}
    return {
        name: [] if values[0] is None and values.count(None) == len(values) else values
        for name, values in fields.items()
    }
