"""A run as its records so far describe it."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from time import time_ns
from typing import Self

from workbench.analysis.bulk import collector_paused
from workbench.analysis.folds.artifacts import ArtifactFold
from workbench.analysis.folds.cells import CellFold
from workbench.analysis.folds.events import EventFold
from workbench.analysis.folds.links import LinkFold
from workbench.analysis.folds.memory import MemoryFold
from workbench.analysis.folds.pauses import apply_pause
from workbench.analysis.folds.spans import SpanFold
from workbench.analysis.folds.totals import TotalsFold
from workbench.analysis.span import SpanState
from workbench.journal.reader import Reader
from workbench.journal.records import (
    ArtifactDeleted,
    ArtifactWritten,
    Attributes,
    CellEnded,
    CellStarted,
    EventEmitted,
    Failure,
    MemoryForgotten,
    MemoryRecalled,
    MemoryStored,
    Record,
    RunFailed,
    SpanEnded,
    SpanStarted,
    SpanUpdated,
    StartingState,
)
from workbench.journal.stores.base import RunInfo

HELD_SPANS = 50_000
"""Of a run with more, `RunState.stream` lets go of those that are over."""


def is_live(reader: Reader, run_id: str) -> bool:
    """Whether the run is still being written, so that its open spans may yet end."""
    info = reader.info(run_id)
    return info is not None and info.status == "running"


class RunState:
    """An incremental fold: each record costs constant time, or at most the depth of the tree.

    To follow a run, note `seq`, call `catch_up`, and ask `spans.changed_since` and `events.since`
    with the noted value, or compare it with the `changed_seq` of `memory` and `artifacts`.
    It is not thread-safe, not even for reading.

    To save memory, it can only count events, drop the inputs and outputs of ended spans, or
    let go of spans as `stream` does.
    """

    def __init__(
        self, *, keeps_events: bool = True, keeps_values: bool = True, keeps_spans: bool = True
    ) -> None:
        self._keeps_spans = keeps_spans
        self.seq = -1
        """Of the last record applied."""
        self.time = 0
        """The latest time at which anything happened."""
        self.alive_at = 0
        """The run's last heartbeat, once all its records are applied."""
        self.attributes: Attributes = {}
        self._failure: Failure | None = None
        self.totals = TotalsFold()
        self.spans = SpanFold(self.totals, keeps_values=keeps_values)
        self.links = LinkFold()
        self.events = EventFold(keeps_records=keeps_events)
        self.cells = CellFold()
        self.memory = MemoryFold()
        self.artifacts = ArtifactFold()

    @classmethod
    def for_totals(cls) -> Self:
        return cls(keeps_events=False, keeps_values=False, keeps_spans=False)

    @classmethod
    def read(cls, reader: Reader, run_id: str, until: int | None = None) -> Self:
        """The run as it is, or as it was after the record `until`."""
        state = cls()
        state.catch_up(reader, run_id, until)
        return state

    def catch_up(self, reader: Reader, run_id: str, until: int | None = None) -> bool:
        """Applies the records that are new, and tells whether there were any."""
        before = self.seq
        with collector_paused():
            records = reader.read(run_id, after=before, until=until)
            if self._keeps_spans:
                self.apply_all(records)
            else:
                deque(self.stream(records), maxlen=0)
        self.alive_at = 0
        if self._has_unended() and (info := reader.info(run_id)):
            self.note_heartbeat(info)
        return self.seq != before

    def stream(
        self, records: Iterable[Record], info: RunInfo | None = None
    ) -> Iterator[list[SpanState]]:
        """Applies the records, and gives each span once, when it is whole, in bounded memory.

        A group has its ancestors and descendants only until the next is asked for. The last group
        is what stays in `spans`, and is the whole of a run that is not very large.
        """
        unread, limit = iter(records), HELD_SPANS
        while True:
            before = self.seq
            with collector_paused():
                self.apply_all(islice(unread, HELD_SPANS // 2))
            if self.seq == before:
                break
            if len(self.spans.by_id) > limit:
                yield (settled := self.spans.settled(before))
                self.spans.retire(settled)
                # Or spans that can't go would be looked at again and again.
                limit = max(HELD_SPANS, 2 * len(self.spans.by_id))
        if info:
            self.note_heartbeat(info)
        yield list(self.spans)

    def _has_unended(self) -> bool:
        return bool(self.totals.open) or any(cell.end is None for cell in self.cells.executions)

    @property
    def failure(self) -> Failure | None:
        """What its block raised. Or else the error of its outermost span that ended last."""
        ended = (span for span in self.spans.roots.values() if span.ended_at is not None)
        last = max(ended, key=lambda span: span.ended_at or 0, default=None)
        if self._failure or last is None or last.end_status != "error":
            return self._failure
        if any(root.started_at > (last.ended_at or 0) for root in self.spans.roots.values()):
            return None  # It went on, and was cut short.
        return last.error or Failure("Error", "")

    def note_heartbeat(self, info: RunInfo) -> None:
        self.alive_at = info.alive_at if info.last_seq == self.seq and self._has_unended() else 0

    def now(self, *, live: bool) -> int:
        """The time until which open spans have lasted: at least, unless the run is `live`."""
        return max(self.time, time_ns() if live else self.alive_at)

    def apply(self, record: Record) -> None:
        self.apply_all((record,))

    def apply_all(self, records: Iterable[Record]) -> None:
        """Much quicker than one by one. If reading them fails, those so far count."""
        start, update = self.spans.start, self.spans.update
        try:
            # Plain comparisons, as this runs for every record and most are a span's own.
            for record in records:
                if record.seq > self.seq:
                    self.seq = record.seq
                # An imported run's starting state bears the time of the import.
                if record.time > self.time and type(record) is not StartingState:
                    self.time = record.time
                if type(record) is SpanUpdated or type(record) is SpanEnded:
                    update(record)
                elif type(record) is SpanStarted:
                    start(record)
                else:
                    self._apply_other(record)
        finally:
            self.spans.settle(self.seq)

    def _apply_other(self, record: Record) -> None:
        match record:
            case EventEmitted():
                self.events.apply(record)
                apply_pause(record, self.spans, self.totals)
                if self.events.keeps_records:
                    self._link(record)
            case MemoryStored() | MemoryForgotten() | MemoryRecalled():
                self.memory.apply(record)
                self._link(record)
            case ArtifactWritten() | ArtifactDeleted():
                self.artifacts.apply(record)
                self._link(record)
            case CellStarted() | CellEnded():
                self.cells.apply(record)
            case RunFailed():
                self._failure = record.error
            case StartingState():
                self.attributes = record.attributes
                self.memory.begin(record.memory)
                self.artifacts.begin(record.artifacts, record.withheld)

    def _link(self, record: Record) -> None:
        if record.span is not None:
            self.links.add(record.span, record)
            if span := self.spans.by_id.get(record.span):
                self.spans.mark_changed(span)
