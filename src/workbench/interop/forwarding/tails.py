"""The spans that end, read from the runs as these grow. The store is the only queue."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, Protocol

from workbench.analysis.conventions import otel
from workbench.analysis.span import SpanState
from workbench.journal.journal import Journal
from workbench.journal.reader import Reader
from workbench.journal.records import SpanEnded, SpanStarted, SpanUpdated

_RESOURCES_KEPT = 10_000


class RecordSource(Protocol):
    def ended(self) -> Iterator[SpanState]:
        """Those since the last call, each with its resource."""


class Tail:
    """Gives the spans of one run that end after the record `after`."""

    def __init__(self, reader: Reader, run_id: str, after: int = 0) -> None:
        self.open: dict[str, SpanState] = {}
        self._reader = reader
        self._run_id = run_id
        self._after = after
        self._seq = 0
        self._resources: OrderedDict[str | None, Any] = OrderedDict()

    def ended(self, until: int, service: str) -> Iterator[SpanState]:
        if until <= self._seq:
            return
        for record in self._reader.read(self._run_id, self._seq, until):
            self._seq = record.seq
            if isinstance(record, SpanStarted) and record.span:
                self._start(SpanState(record.span, record), service)
            elif isinstance(record, SpanUpdated | SpanEnded) and record.span in self.open:
                self.open[record.span].update(record)
                if isinstance(record, SpanEnded):
                    span = self.open.pop(record.span)
                    if record.seq > self._after:
                        yield span

    def _start(self, span: SpanState, service: str) -> None:
        inherited = self._resources.get(span.parent_id) or {"service.name": service}
        self._resources[span.id] = span.attributes.setdefault(otel.RESOURCE, inherited)
        if span.parent_id in self._resources:
            self._resources.move_to_end(span.parent_id)
        if len(self._resources) > _RESOURCES_KEPT:
            self._resources.popitem(last=False)
        self.open[span.id] = span


class JournalSource:
    """All that a workbench records from now on."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._begun = len(journal.written)
        infos = filter(None, (journal.info(log.id) for log in journal.open_logs()))
        self._tails = {info.id: Tail(journal, info.id, info.last_seq) for info in infos}

    def ended(self) -> Iterator[SpanState]:
        journal, tails = self._journal, self._tails
        for run_id in journal.written[self._begun :]:
            self._begun += 1
            tails.setdefault(run_id, Tail(journal, run_id))
        for run_id, tail in list(tails.items()):
            if info := journal.info(run_id):
                yield from tail.ended(info.last_seq, info.name)
            # A span may end after its run has.
            if info is None or (info.status != "running" and not tail.open):
                del tails[run_id]


class ReceivedSource:
    """The records that `note` is told of, from any thread."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._lock = threading.Lock()
        self._waiting: dict[str, tuple[int, int]] = {}
        self._tails: dict[str, Tail] = {}

    def note(self, run_id: str, after: int, until: int) -> None:
        with self._lock:
            self._waiting[run_id] = self._waiting.get(run_id, (after,))[0], until

    def ended(self) -> Iterator[SpanState]:
        reader = self._reader
        with self._lock:
            waiting = self._waiting.copy()
        for run_id, (after, until) in waiting.items():
            tail = self._tails.setdefault(run_id, Tail(reader, run_id, after))
            yield from tail.ended(until, "unknown_service")
            with self._lock:
                newest = self._waiting.pop(run_id)[1]
                if newest > until:
                    self._waiting[run_id] = until, newest
        for run_id in list(self._tails):
            if not reader.store.is_claimed(run_id):
                del self._tails[run_id]
