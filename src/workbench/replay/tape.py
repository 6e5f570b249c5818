"""A recorded run, as a replay needs it: its effects, each with all that happened inside it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.integrations.kept_state import READS
from workbench.integrations.wire import route_of
from workbench.journal.reader import Reader
from workbench.journal.records import (
    EffectEnded,
    EffectStarted,
    MemoryRecalled,
    MemoryStored,
    Record,
    SpanEnded,
    SpanStarted,
    SpanUpdated,
    StartingState,
    StateChange,
)
from workbench.replay.allowed import bare_name
from workbench.replay.errors import ReplayError
from workbench.values.encoding import awaitable_form

_SHORTEST_ID_PREFIX = 4


@dataclass(eq=False)
class RecordedCall:
    """One recorded effect."""

    start: EffectStarted
    parent: "RecordedCall | None"
    end: EffectEnded | None = None
    inside: list[Record] = field(default_factory=list)
    """What it caused, at any depth."""
    nested: list["RecordedCall"] = field(default_factory=list)
    """At any depth."""
    follows: "RecordedCall | None" = None
    """The concurrent effect that ended last before it."""
    has_failed: bool = False
    """Whether it raised an error, or returned one, as an HTTP request may."""
    tool: str | None = None
    """The name of the tool that it is a call of."""
    is_model_call: bool = False

    @property
    def reads_state(self) -> bool:
        return self.start.kind == "function" and self.start.name.startswith(READS)

    @property
    def is_traffic(self) -> bool:
        """A request that is no model's."""
        method, _, path = self.start.name.partition(" ")
        is_request = self.start.kind == "http" and not self.is_model_call
        return is_request and not (path.startswith("/") and route_of(method, path))

    @property
    def id(self) -> str:
        return self.start.id

    def lineage(self) -> Iterator["RecordedCall"]:
        """Itself, then the effects around it."""
        take: RecordedCall | None = self
        while take:
            yield take
            take = take.parent


@dataclass(frozen=True)
class ReplayRange:
    """A part of a run: one cell, one span, or all of it."""

    takes: list[RecordedCall]
    first_seq: int
    last_seq: int


class Tape:
    def __init__(self, reader: Reader, run_id: str) -> None:
        self.reader = reader
        self.run_id = run_id
        self.name = reader.find(run_id).name
        self.start = StartingState(time=0)
        self.last_seq = 0
        self.takes: dict[str, RecordedCall] = {}
        """In the order of their calls."""
        self.spans: dict[str, SpanStarted] = {}
        self.changes: list[Record] = []
        """Every change to memory and artifacts."""
        self.external: list[tuple[int, Record]] = []
        """Other runs' changes, each with the seq from which the agent could have seen it."""
        self.stored: list[tuple[RecordedCall | None, MemoryStored]] = []
        self.has_bare_recalls = False
        """Whether it holds recalls that were not recorded as effects."""
        self._cells: dict[int, tuple[int, int]] = {}
        self._span_last: dict[str | None, int] = {}
        self._around: dict[str | None, RecordedCall | None] = {}
        self._open: dict[str | None, RecordedCall] = {}
        self._recalls: dict[str | None, list[RecordedCall]] = defaultdict(list)
        self._last_ended: dict[RecordedCall | None, RecordedCall] = {}
        self._last_step = 0
        of_spans = []
        for record in reader.read(run_id):
            self._add(record)
            if isinstance(record, SpanStarted | SpanUpdated | SpanEnded):
                of_spans.append(record)
        self.state = RunState()
        self.state.apply_all(of_spans)
        takes = self.takes.values()
        for take in takes:
            span = self.state.spans.by_id.get(take.id)
            kind, start = span.kind if span else None, take.start
            take.is_model_call = kind == "llm"
            if start.kind == "tool" or (start.kind == "function" and kind == "tool"):
                take.tool = start.name.removeprefix("execute_tool ")
        self.names = {take.start.name for take in takes}
        self.tools = {bare_name(take.tool) for take in takes if take.tool}
        self.has_traffic = any(take.is_traffic for take in takes)
        self.changed = {name for take in takes if take.end for name in take.end.changed}
        """The arguments and attributes that any of its calls changed."""
        self._model_times = sorted(take.start.time for take in takes if take.is_model_call)

    def is_in_effect(self, span: str) -> bool:
        return self._around.get(span) is not None

    def has_model_call_during(self, span: SpanState) -> bool:
        return span.lasts_over_any(self._model_times)

    def _add(self, record: Record) -> None:
        self.last_seq = self._span_last[record.span] = record.seq
        if record.cell is not None:
            self._cells[record.cell] = self._cells.get(record.cell, (record.seq,))[0], record.seq
        owner = self._owner(record.span)
        match record:
            case StartingState():
                self.start = record
            case SpanStarted(span=str(span)):
                self.spans[span] = record
                owner = self._around[span] = self._owner(record.parent) if record.parent else None
            case SpanEnded(span=str(span)) if span in self.takes:
                ended = self.takes[span].end
                returned = ended is not None and ended.outcome == "returned"
                self.takes[span].has_failed |= returned and record.status == "error"
            case EffectStarted(mode="missed"):
                return
            case EffectStarted():
                owner = self._begin(record).parent
            case EffectEnded() if record.id in self.takes:
                owner = self._end(record).parent
            case MemoryRecalled():
                waiting = self._recalls[record.span]
                asked = [take for take in waiting if self._asks(take, record)] or waiting
                if asked:
                    waiting.remove(owner := asked[0])
                self.has_bare_recalls |= not asked
            case StateChange(external=True):
                self.changes.append(record)
                self.external.append((self._last_step, record))
                return
            case StateChange():
                self.changes.append(record)
                self._last_step = record.seq
                if isinstance(record, MemoryStored) and record.reason == "store":
                    self.stored.append((owner, record))
        for take in owner.lineage() if owner else ():
            take.inside.append(record)

    def _owner(self, span: str | None) -> RecordedCall | None:
        return self._open.get(span) or self._around.get(span)

    def _asks(self, take: RecordedCall, recall: MemoryRecalled) -> bool:
        arguments = take.start.arguments
        return isinstance(arguments, dict) and arguments.get("query") == recall.query

    def _begin(self, record: EffectStarted) -> RecordedCall:
        take = RecordedCall(record, self.takes.get(record.parent or ""))
        self.takes[record.id] = take
        self._last_step = record.seq
        if record.id == record.span:
            self._open[record.span] = take
        elif not take.reads_state:
            self._recalls[record.span].append(take)
        for outer in take.parent.lineage() if take.parent else ():
            outer.nested.append(take)
        return take

    def _end(self, record: EffectEnded) -> RecordedCall:
        take = self.takes[record.id]
        take.end, self._last_step = record, record.seq
        take.has_failed = record.outcome == "raised"
        self._open.pop(record.id, None)
        if take in self._recalls.get(record.span, ()):
            self._recalls[record.span].remove(take)
        # A stream ends when its reader is done, which says nothing of the order of answers.
        streamed = record.items is not None and not awaitable_form(record.items)
        if record.outcome in ("returned", "raised") and not streamed:
            last = self._last_ended.get(take.parent)
            if last and last.end and last.end.seq > take.start.seq:
                take.follows = last
            self._last_ended[take.parent] = take
        return take

    def locate(self, given: object, option: str) -> str:
        """The id of an effect or a span, from the id or the start of it."""
        if isinstance(given, str):
            if given in self.takes or given in self.spans:
                return str(given)
            known = {each for each in (*self.takes, *self.spans) if each.startswith(given.lower())}
            if len(known) == 1 and len(given) >= _SHORTEST_ID_PREFIX:
                return known.pop()
        raise ReplayError(
            f"{option} names {given!r}, which is not the id of a span or an effect of the run "
            f"{self.name!r}. wb.effects(run) lists its effects."
        )

    def stretch(self, cell: int | None, span: str | None) -> ReplayRange:
        takes = list(self.takes.values())
        if cell is not None and span is not None:
            raise ReplayError("A replay serves one cell or one span, not both.")
        if cell is not None:
            if cell not in self._cells:
                cells = ", ".join(map(str, self._cells)) or "none"
                raise ReplayError(f"The run {self.name!r} has no cell {cell}. It has: {cells}.")
            return ReplayRange(
                [take for take in takes if take.start.cell == cell], *self._cells[cell]
            )
        if span is None:
            return ReplayRange(takes, 0, self.last_seq)
        span = self.locate(span, "span")
        if span not in self.spans:
            raise ReplayError(f"{span} is a recall, which has no span of its own to serve.")
        within = {span}
        for each, started in self.spans.items():
            if started.parent in within:
                within.add(each)
        inside = [take for take in takes if take.start.span in within]
        return ReplayRange(inside, self.spans[span].seq, self._span_last[span])
