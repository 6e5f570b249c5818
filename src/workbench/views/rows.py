"""A run's records as the rows that a cockpit lists."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any, get_args

from workbench.analysis.bulk import collector_paused
from workbench.analysis.conventions.base import Facts
from workbench.analysis.conventions.meaning import FACT_KEYS
from workbench.analysis.cost import Pricing
from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.analysis.tags import taggings_of
from workbench.analysis.transcript.fold import Transcript
from workbench.journal import records
from workbench.journal.reader import Reader
from workbench.values.lenient import as_text, decoded
from workbench.values.markers import marker_kind
from workbench.values.times import to_ns
from workbench.views.clipping import Clipper, shorten
from workbench.views.conversation import Conversation, turn_row
from workbench.views.memory_rows import entry_of, recall_row
from workbench.views.projections import event_rows, span_fields
from workbench.views.protocol.frames import RunSource, Totals
from workbench.views.protocol.rows import (
    CellRow,
    EventRow,
    MemoryRow,
    Phase,
    RecallRow,
    SpanRow,
    UiRow,
    VersionRow,
)
from workbench.views.protocol.turns import MessageRow, TurnRow
from workbench.views.span_location import span_location, subject

MAX_EVENTS = 200_000
_NAME = 300
_SOURCE = 4_000
_PREVIEW = 80
_PROMPTS = frozenset({"input", "gen_ai.input.messages"})
_INPUTS = (
    "input",
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "input.value",
    "ai.toolCall.args",
    "langfuse.observation.input",
    "mlflow.spanInputs",
    "traceloop.entity.input",
)

Update = records.SpanUpdated | records.SpanEnded


@dataclass
class Rows:
    spans: dict[str, SpanRow] = field(default_factory=dict)
    events: deque[EventRow] = field(default_factory=lambda: deque(maxlen=MAX_EVENTS))
    memory: list[MemoryRow] = field(default_factory=list)
    recalls: list[RecallRow] = field(default_factory=list)
    versions: list[VersionRow] = field(default_factory=list)
    cells: list[CellRow] = field(default_factory=list)
    ui: list[UiRow] = field(default_factory=list)
    messages: list[MessageRow] = field(default_factory=list)
    turns: dict[str, TurnRow] = field(default_factory=dict)

    def extend(self, newer: "Rows") -> None:
        self.spans.update(newer.spans)
        self.events += newer.events
        self.memory += newer.memory
        self.recalls += newer.recalls
        self.versions += newer.versions
        self.cells += newer.cells
        self.ui += newer.ui
        self.messages += newer.messages
        self.turns.update(newer.turns)


class RunRows:
    """Follows one run. It is not thread-safe."""

    def __init__(self, reader: Reader, run_id: str, *, whole: bool = False) -> None:
        """With `whole`, the transcript has every turn, and no message is cut."""
        self.reader = reader
        self.run_id = run_id
        self.state = RunState(keeps_events=False)
        self.all = Rows()
        self.conversation = Conversation(Transcript(reader), whole=whole)
        self.session: str | None = None
        self.blobs: set[str] = set()
        """The large values that rows and details have named."""
        self.contents: dict[str, int] = {}
        """The size of each artifact content that rows have named, by hash."""
        self._versions: dict[str, set[int]] = {}
        self.updates: dict[str, list[Update]] = {}
        """Each span's own records after its start."""
        self.source: RunSource | None = None
        self.replayable = False
        self.is_page = self.partial = False
        """It is being opened in parts, and more are to come."""
        self._phases: dict[str, tuple[Phase, ...]] = {}
        self._model_calls: set[str] = set()
        self._span_fields = span_fields.entries.items()
        self._rows_seq = -1
        self._fresh = Rows()

    def advance(self, limit: int | None = None) -> Rows:
        """Reads at most `limit` new records, and returns the rows that they added or changed."""
        return self.take(islice(self.reader.read(self.run_id, after=self.state.seq), limit))

    def show_page(self, page: list[records.Record]) -> Rows:
        self.is_page = True
        return self.take(page)

    @collector_paused()
    def take(self, unread: Iterable[records.Record]) -> Rows:
        state, fresh, pricing = self.state, self._fresh, Pricing()
        state.apply_all(self._noting(unread, pricing))
        changed = state.spans.changed_since(self._rows_seq)
        if turns := self.conversation.update(self.run_id, changed):
            last = turns[-1].span
            self.session = taggings_of(state, [last], self.reader.resolve)[last].session
        fresh.messages += self.conversation.new_messages()
        fresh.turns |= {turn.span.id: turn_row(turn, pricing) for turn in turns}
        for span in changed:
            row = self._span_row(span, pricing)
            if row != self.all.spans.get(span.id):
                fresh.spans[span.id] = row
        self.all.extend(fresh)
        # Only now, so that a read that fails half-way loses no row.
        self._rows_seq, self._fresh = state.seq, Rows()
        return fresh

    def _noting(
        self, unread: Iterable[records.Record], pricing: Pricing
    ) -> Iterator[records.Record]:
        """Passes each record to the state, which has applied it by the line after its `yield`."""
        by_id = self.state.spans.by_id
        for record in unread:
            if type(record) is not records.SpanEnded and type(record) is not records.SpanUpdated:
                yield record
                if type(record) is not records.SpanStarted:
                    self._add(record, self._fresh)
                continue
            span = by_id.get(record.span or "")
            if span is None or (span.end_seq is not None and type(record) is records.SpanEnded):
                yield record
                continue
            self.updates.setdefault(span.id, []).append(record)
            if span.paused and not _PROMPTS.isdisjoint(record.attributes):
                transcript = self.conversation.transcript
                transcript.is_outdated |= span in transcript.turns
            if record.name is None and FACT_KEYS.isdisjoint(record.attributes):
                yield record
                continue
            name, kind, facts = span.name, span.kind, span.facts
            yield record
            if name != span.name or facts != span.facts:
                before = _phase(record.seq, name, kind, facts, span.cost_by(facts, pricing))
                self._phases[span.id] = (*self._phases.get(span.id, ()), before)

    def _span_row(self, span: SpanState, pricing: Pricing) -> SpanRow:
        facts, updates = span.facts, self.updates.get(span.id)
        usage = None if span.is_repeat else facts.usage
        plain = span.kind == "step"
        where = span_location(span.name, span.attributes) if plain else subject(span.attributes)
        # By position: this runs for each of a large run's spans.
        row = SpanRow(
            span.start_seq,
            span.started_at / 1e6,
            span.cell,
            span.id,
            span.parent_id,
            shorten(span.name, _NAME),
            span.kind,
            span.agent or None,
            updates[-1].seq if updates else span.start_seq,
            span.end_seq,
            None if span.ended_at is None else span.ended_at / 1e6,
            span.end_status == "error",
            _error_line(span.error),
            span.facts.model,
            usage.input_tokens if usage else None,
            usage.output_tokens if usage else None,
            span.cost_usd(pricing) if usage or facts.reported_cost_usd else None,
            self._phases.get(span.id),
            _effect_mode(span) if self.replayable else None,
            span.id in self._model_calls or None,
            None if span.parent else span.trace,
            where and shorten(where, _NAME),
        )
        if facts.is_untimed or facts.is_undated:
            row.untimed, row.undated = facts.is_untimed, facts.is_undated
        if paused := span.paused:
            row.paused_ms = paused.ended_ns / 1e6
            row.paused_since = paused.since / 1e6 if paused.open else None
        if span.kind in ("tool", "retriever"):
            row.preview = _preview(span)
        if facts.is_unmetered and not span.served:
            row.counting = "unknown"
        elif facts.is_one_request or (usage is None and row.cost_usd is not None):
            row.counting = "always"
        for name, project in self._span_fields:
            setattr(row, name, project(span.attributes, self.reader.resolve))
        return row

    def totals(self) -> Totals:
        totals = self.state.totals
        cost = totals.cost()
        return Totals(totals.input_tokens, totals.output_tokens, cost.usd, cost.unpriced)

    def _add(self, record: records.Record, rows: Rows) -> None:
        at = record.seq, record.time / 1e6, record.cell
        match record:
            case records.EventEmitted():
                clip = Clipper(500, 1_500, self.blobs)
                names = shorten(record.event_type, _NAME), shorten(record.agent, _NAME)
                rows.events.append(EventRow(*at, record.span, *names, clip(record.data), clip.cut))
                for name, project in event_rows.entries.items():
                    if row := project(record, self.reader):
                        getattr(rows, name).append(row)
            case records.MemoryStored():
                entry = entry_of(record.redacted or record.entry, self.blobs)
                rows.memory.append(
                    MemoryRow(*at, record.span, record.entry.id, record.reason, entry)
                )
            case records.MemoryForgotten():
                rows.memory.append(
                    MemoryRow(*at, record.span, record.entry_id, record.reason, None)
                )
            case records.MemoryRecalled():
                rows.recalls.append(recall_row(record, self.blobs))
            case records.ArtifactWritten():
                self._add_version(record, record.revision, record.reverted_to, rows)
            case records.ArtifactDeleted():
                if self._versions.pop(record.name, None):
                    rows.versions.append(
                        VersionRow(*at, record.span, record.name, None, "", "", 0, None)
                    )
            case records.CellStarted():
                source = shorten(record.source, _SOURCE)
                rows.cells.append(CellRow(*at, source, record.notebook, record.cell_id, None))
            case records.CellEnded():
                rows.cells.append(CellRow(*at, None, None, None, _error_line(record.error)))
            case records.EffectStarted():
                self.replayable = True
                if record.kind in ("model", "http") or record.name.startswith("chat "):
                    self._model_calls.add(record.id)
            case records.RunDerived():
                forked = record.reason == "replay" and (record.at or record.overridden)
                name = shorten(record.source_name, _NAME)
                self.source = RunSource(record.source, name, "fork" if forked else record.reason)
            case records.StartingState():
                for item in self.state.memory.entries(self.reader.blob).values():
                    entry = entry_of(item, self.blobs)
                    rows.memory.append(MemoryRow(*at, None, item.id, "store", entry))
                for revision in record.artifacts:
                    self._add_version(record, revision, None, rows)

    def _add_version(
        self,
        record: records.Record,
        revision: records.Revision,
        reverted_to: int | None,
        rows: Rows,
    ) -> None:
        known = self._versions.setdefault(revision.name, set())
        if revision.version in known:
            return
        known.add(revision.version)
        content = revision.content
        self.contents[content.shown] = content.size
        time = record.time if record.seq else to_ns(datetime.fromisoformat(revision.created_at))
        rows.versions.append(
            VersionRow(
                seq=record.seq,
                time=time / 1e6,
                cell=record.cell,
                span=record.span,
                name=revision.name,
                version=revision.version,
                artifact_type=revision.artifact_type,
                hash=content.shown,
                size=content.size,
                reverted_to=reverted_to,
                outside=revision.outside,
                redacted=content.redacted is not None,
            )
        )


def _phase(until: int, name: str, kind: str, facts: Facts, cost: float | None) -> Phase:
    usage = facts.usage
    sent, received = (usage.input_tokens, usage.output_tokens) if usage else (None, None)
    return Phase(until, shorten(name, _NAME), kind, facts.model, sent, received, cost)


def _preview(span: SpanState) -> str | None:
    given: Any = next((span.attributes[key] for key in _INPUTS if key in span.attributes), None)
    given = given.get("preview") if marker_kind(given) else decoded(given)
    fields = given.values() if isinstance(given, dict) else [given] if given else []
    return shorten(", ".join(as_text(each)[:_PREVIEW] for each in fields), _PREVIEW) or None


def _effect_mode(span: SpanState) -> str | None:
    mode = span.attributes.get(records.EFFECT_ATTRIBUTE)
    if mode is None:
        return "served" if span.attributes.get(records.SERVED_ATTRIBUTE) is True else None
    return str(mode) if mode in get_args(records.EffectMode) else None


def _error_line(error: records.Failure | None) -> str | None:
    if error is None:
        return None
    parts = error.type.rpartition(".")[2], error.message[: _NAME + 1]
    return shorten(": ".join(filter(None, parts)), _NAME)
