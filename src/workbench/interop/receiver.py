"""Stores spans as they arrive from other processes: a run for each trace.

A run's id follows from its trace's, so the store alone tells what has been received before.
"""

import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b

from msgspec.structs import replace

from workbench.db.errors import StoreBusyError, StoreError, retry_while_busy
from workbench.interop.formats.model import ImportedSpan
from workbench.interop.timeline import timeline
from workbench.journal.batch import BATCH_RECORDS, Batch, RunHeader, encode_records
from workbench.journal.reader import Reader
from workbench.journal.records import Record, SpanEnded, SpanStarted, SpanUpdated, StartingState
from workbench.journal.stores.base import Store
from workbench.journal.stores.editing import NAME_CHARACTERS
from workbench.values.limits import Limits
from workbench.values.redaction import Redactor

logger = logging.getLogger(__name__)

OPEN_TRACES = 128
"""Each holds a lock, and so a file descriptor."""
QUIET_SECONDS = 600.0

Stored = Callable[[str, int, int], None]
"""Told a run's id, and its last `seq` before and after a write."""


@dataclass
class _Trace:
    """What a run holds of its trace."""

    run_id: str
    last_seq: int = 0
    roots: set[str] = field(default_factory=set)
    ended: set[str] = field(default_factory=set)
    unended: dict[str, int] = field(default_factory=dict)
    """How many events each has."""
    heard_at: float = 0.0

    def apply(self, record: Record) -> None:
        self.last_seq, span = record.seq, record.span or ""
        if isinstance(record, SpanStarted):
            self.unended[span] = 0
            if record.parent is None:
                self.roots.add(span)
        elif isinstance(record, SpanEnded):
            self.unended.pop(span, None)
            self.ended.add(span)
        elif isinstance(record, SpanUpdated) and span in self.unended:
            self.unended[span] += len(record.events)

    def unseen(self, spans: Iterable[ImportedSpan]) -> Iterator[ImportedSpan]:
        for span in spans:
            if span.id in self.unended and span.end is not None:
                yield replace(span, events=span.events[self.unended[span.id] :])
            elif span.id not in self.ended and span.id not in self.unended:
                yield span

    @property
    def complete(self) -> bool:
        return not self.roots.isdisjoint(self.ended)


class Receiver:
    """A run is running until its root span ends. It is not thread-safe."""

    def __init__(
        self, store: Store, redactor: Redactor, limits: Limits, stored: Stored | None = None
    ) -> None:
        self._store = store
        self._redactor = redactor
        self._limits = limits
        self._stored = stored
        self._open: OrderedDict[str, _Trace] = OrderedDict()
        """By run id, the longest silent first. Each is claimed."""
        self._recent: OrderedDict[str, _Trace] = OrderedDict()
        """Finished ones, so that each late span does not mean reading its whole run."""

    def receive(self, spans: Iterable[ImportedSpan]) -> None:
        """Returns once all are stored. After a `StoreError`, giving them again is safe."""
        traces: dict[str, list[ImportedSpan]] = {}
        for span in sorted(spans, key=lambda span: span.start):
            traces.setdefault(span.trace, []).append(span)
        for trace_id, own in traces.items():
            # A deleted run's id takes no records, so its trace goes on under the next.
            generation = 0
            while not self._add(run_id_of(trace_id, generation), own):
                generation += 1

    def let_go(self, quiet_seconds: float = QUIET_SECONDS) -> None:
        """Runs that have been silent so long read as interrupted, until more of them arrives."""
        now = time.monotonic()
        for trace in list(self._open.values()):
            if now - trace.heard_at >= quiet_seconds:
                self._release(trace.run_id)

    def _release(self, run_id: str) -> None:
        self._open.pop(run_id, None)
        self._store.release(run_id)

    def _add(self, run_id: str, spans: list[ImportedSpan]) -> bool:
        if run_id not in self._open and self._store.is_claimed(run_id):
            raise StoreBusyError("Another process is receiving this trace into the same store.")
        try:
            trace = self._open.get(run_id) or self._claim(run_id)
            exists = self._write(trace, list(trace.unseen(spans)))
        except BaseException:
            # What is held of it may be ahead of the store.
            self._release(run_id)
            raise
        if trace.complete or not exists:
            self._release(run_id)
            if exists:
                self._recent[run_id] = trace
            if len(self._recent) > OPEN_TRACES:
                self._recent.popitem(last=False)
            return exists
        trace.heard_at = time.monotonic()
        self._open[run_id] = trace
        self._open.move_to_end(run_id)
        if len(self._open) > OPEN_TRACES:
            self._release(next(iter(self._open)))
        return True

    def _claim(self, run_id: str) -> _Trace:
        self._store.claim(run_id)
        known = self._recent.pop(run_id, None)
        trace = known if known and self._store.info(run_id) else _Trace(run_id)
        for record in Reader(self._store).read(run_id, trace.last_seq):
            trace.apply(record)
        return trace

    def _write(self, trace: _Trace, spans: list[ImportedSpan]) -> bool:
        """False if the run was deleted."""
        if not spans:
            return True
        before, had_root = trace.last_seq, bool(trace.roots)
        root = next((span for span in spans if span.parent is None), None)
        service = self._name(str((root or spans[0]).resource.get("service.name", "")))
        name = self._name(root.name) if root else ""
        header = RunHeader(trace.run_id, name or service or "trace", service, time.time_ns())
        records = list(_without_second_starts(timeline(spans, self._limits), trace))
        batches = (
            [] if before else [self._batch(header, [StartingState(time=header.started_at)], 0)]
        )
        for at in range(0, len(records), BATCH_RECORDS):
            batches.append(self._batch(header, records[at : at + BATCH_RECORDS], before + at + 1))
        for record in records:
            trace.apply(record)
        if trace.complete:
            last = trace.last_seq
            batches.append(Batch(header, last + 1, last, time.time_ns(), b"", {}, finishes=True))
        retry_while_busy(lambda: self._store.append(batches))
        info = self._store.info(trace.run_id)
        if info is None:
            return False
        if self._stored:
            self._stored(trace.run_id, before, trace.last_seq)
        # A name that the user gave meanwhile stays.
        if before and name and not had_root and info.name == (info.origin or "trace"):
            try:
                self._store.rename(trace.run_id, name)
            except StoreError as error:
                logger.warning("Workbench: a run keeps its service's name. %s", error)
        return True

    def _batch(self, header: RunHeader, records: list[Record], first_seq: int) -> Batch:
        blobs: dict[str, bytes] = {}
        data = encode_records(records, first_seq, self._redactor, blobs)
        return Batch(header, first_seq, records[-1].seq, header.started_at, data, blobs)

    def _name(self, text: str) -> str:
        return self._redactor.text(text).strip()[:NAME_CHARACTERS]


def run_id_of(trace_id: str, generation: int = 0) -> str:
    """A stored format: with other ids, a batch that is resent after an upgrade would be new."""
    return blake2b(f"otlp {trace_id} {generation}".encode(), digest_size=8).hexdigest()


def _without_second_starts(records: Iterable[Record], trace: _Trace) -> Iterator[Record]:
    """A span may be sent while it is open, and again when it has ended."""
    for record in records:
        if isinstance(record, SpanStarted) and record.span in trace.unended:
            yield SpanUpdated(
                record.attributes, [], record.name, time=record.time, span=record.span
            )
        else:
            yield record
