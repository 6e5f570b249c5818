"""The writing end of one run: a queue of records, and the batches that are not yet stored."""

from __future__ import annotations

import logging
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import repeat, starmap
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import force_setattr, replace

from workbench.db.errors import StoreError
from workbench.errors import WorkbenchError
from workbench.journal.batch import BATCH_RECORDS, Batch, RunHeader, encode_records, size_of
from workbench.journal.cells import Cell, current_cell
from workbench.journal.ids import new_run_id
from workbench.journal.payload import Payload
from workbench.journal.records import (
    COMMIT_ATTRIBUTE,
    Attributes,
    CellEnded,
    CellStarted,
    Content,
    Record,
    Revision,
    SpanEnded,
    SpanStarted,
    StartingState,
)
from workbench.journal.spool import Spooled, loaded, spool
from workbench.journal.tags import merged
from workbench.util.forking import between_forks, freed_in_child
from workbench.util.git import current_commit
from workbench.values.limits import DEFAULT_LIMITS, Limits
from workbench.values.redaction import Redactor
from workbench.values.snapshot import valid_text

if TYPE_CHECKING:
    from workbench.journal.writer import Writer

logger = logging.getLogger(__name__)


@dataclass
class StateSources:
    """Each gives its part of a run's starting state. They are called from any thread."""

    memory: Callable[[RunLog], list[Content]] | None = None
    artifacts: Callable[[RunLog], list[Revision]] | None = None


class RunLog:
    """Producers `append`, which only enqueues. The writer and readers `seal` the queue."""

    def __init__(
        self,
        writer: Writer,
        redactor: Redactor,
        sources: StateSources,
        name: str | None = None,
        origin: str | None = None,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        self.redactor = redactor
        self.limits = limits
        self.finished = False
        self.session: object = None
        """The recording or replay that this is the run of."""
        self.attributes: Attributes = {}
        """For its starting state, and for each of its spans."""
        self.is_followed = True
        """Whether a live view moves to it as it begins. Not so for one of many trials."""
        self.isolated = False
        """Whether it has a memory and a workspace of its own, as a replay does."""
        self._writer = writer
        self._queue_records = writer.queue_records
        self._sources = sources
        self._name = name
        self._origin = origin
        self.restart()

    def restart(self) -> None:
        """Become a new, empty run: at construction, and in a forked child."""
        self.id = new_run_id()
        self.begun = False
        self.has_start = False
        self.awaits_writer = False
        self.last_seq = 0
        self.updated_at = 0
        self.alive_at = 0
        self.partly_stored = False
        self._open_spans = 0
        self._open_cells = 0
        self.queue: deque[Record] = deque()
        self._mentioned: list[Record] = []
        self._header: RunHeader | None = None
        self._unused_header: RunHeader | None = None
        self._unsaved: list[Batch | Spooled] = []
        self._blobs: dict[str, bytes] = {}
        self._is_wordy = False
        self._finish_sealed = False
        self._last_cell: Cell | None = None
        self._lock = freed_in_child(threading.RLock())
        self._start_lock = freed_in_child(threading.RLock())

    @property
    def header(self) -> RunHeader:
        if settled := self._header or self._unused_header:
            return settled
        origin = _calling_program() if self._origin is None else self._origin
        name = self._name or Path(origin).stem or "run"
        name, origin = (self.redactor.text(valid_text(text)) for text in (name, origin))
        # Runs are listed by their start, and the clock may have stepped back.
        return RunHeader(self.id, name, origin, max(time.time_ns(), self._writer.last_start + 1))

    @property
    def name(self) -> str:
        return self.header.name

    def enqueue(self, record: Record) -> None:
        """Add a record that belongs to no cell, or names its own."""
        self.append(record, False)

    def append(self, record: Record, of_this_cell: bool = True) -> None:
        """Add a record that the calling code caused. It must hold only snapshots."""
        cell = current_cell.get()
        if cell is not None and of_this_cell:
            if cell is not self._last_cell:
                self.note_cell(cell)
            force_setattr(record, "cell", cell.execution_count)
        queue = self.queue
        queue.append(record)
        if not self.awaits_writer:
            self.begin()
        elif len(queue) > self._queue_records:
            self._writer.relieve(self)

    def mention(self, record: Record) -> None:
        """Add a record that is no reason for the run to exist. It waits for one that is."""
        with self._lock:
            if not self.begun:
                self._mentioned.append(record)
                return
        self.append(record)

    def note_cell(self, cell: Cell) -> None:
        """Record the start of a cell, once."""
        with self._lock:
            if self not in cell.logs:
                cell.logs.add(self)
                self.queue.append(
                    CellStarted(
                        valid_text(cell.source),
                        cell.notebook,
                        cell.cell_id,
                        time=cell.started_at,
                        cell=cell.execution_count,
                    )
                )
            self._last_cell = cell
        self.begin()

    def keep(self, payload: Payload) -> Content:
        """Store content with, or before, the next record."""
        self.keep_blobs(payload.blobs)
        return payload.content

    def keep_blobs(self, blobs: Mapping[str, bytes]) -> None:
        with self._lock:
            self._blobs.update(blobs)

    def hold(self, digests: Collection[str]) -> set[str]:
        """Use content that the store already has. Returns which; `keep` has to bring the rest."""
        try:
            if digests and not self._writer.closed:
                return self._writer.store.hold(self.id, digests)
        except StoreError:
            logger.debug("Content is copied, since it can't be held", exc_info=True)
        return set()

    def begin(self) -> None:
        """Make the run exist, if it doesn't yet, and call the writer."""
        if not self.begun:
            with self._lock:
                self._header = self.header
                self._writer.last_start = self._header.started_at
                # A view may have asked for record 0 before the run had its header.
                self._unsaved = [replace(b, run=self._header) for b in loaded(self._unsaved)]
                self.queue.extend(self._mentioned)
                self._mentioned, self.begun = [], True
        self._writer.attend(self)

    def finish(self) -> None:
        """Spans that are still open may add their ends later."""
        # Also a second time, since an interrupt may have cut the first short.
        if self.begun and not self._finish_sealed:
            self.capture_start()
            self.finished = True
            self._writer.attend(self)
            self._writer.limit_backlog(self)
        elif not self.begun:
            self._unused_header = self.header  # Or a view would see its start move for ever.
        self.finished = True

    def capture_start(self) -> None:
        """Make record 0, once. Any time will do, as long as memory and artifacts haven't changed.

        This takes the locks of the memory and the workspace, so `append` never calls it.
        """
        if self.has_start:
            return
        with self._start_lock:
            if self.has_start:
                return
            start = StartingState(attributes=self._attributes(), time=self.header.started_at)
            for part, source in vars(self._sources).items():
                try:
                    force_setattr(start, part, source(self) if source else [])
                except WorkbenchError as error:
                    logger.warning("The run's starting %s can't be read. %s", part, error)
                except Exception:
                    logger.warning("The run's starting %s can't be read", part, exc_info=True)
            self._set_start(start)

    def isolate(self, start: StartingState) -> None:
        """Begin from this state, and hear nothing of the real memory and workspace."""
        self.isolated = True
        self._set_start(replace(start, attributes=self._attributes(), time=self.header.started_at))

    def _attributes(self) -> Attributes:
        commit = current_commit()
        return self.attributes | ({COMMIT_ATTRIBUTE: commit} if commit else {})

    def _set_start(self, start: StartingState) -> None:
        with self._lock:
            self._unsaved.insert(0, self._batch([start], 0))
            self.has_start = True

    def seal(self) -> list[Batch | Spooled]:
        """Number, redact and encode what is queued. Returns all that is not yet stored."""
        with self._lock:
            finishes = self.finished and self._header is not None and not self._finish_sealed
            queue = self.queue
            for waiting in range(len(queue), 0, -BATCH_RECORDS):
                records: list[Record] = []
                try:
                    # One native call, so that no interrupt comes between a pop and its append.
                    records.extend(starmap(queue.popleft, repeat((), min(waiting, BATCH_RECORDS))))
                    count = list(map(type, records)).count
                    spans = max(self._open_spans + count(SpanStarted) - count(SpanEnded), 0)
                    cells = max(self._open_cells + count(CellStarted) - count(CellEnded), 0)
                    batch = self._batch(records, self.last_seq + 1)
                except BaseException:
                    # A kernel interrupt can land here, on the thread of a reader.
                    queue.extendleft(reversed(records))
                    raise
                # Interrupts land after calls, so the one call comes last.
                self._open_spans, self._open_cells = spans, cells
                self.last_seq = batch.last_seq
                self.updated_at = self.alive_at = batch.time
                self._unsaved.append(batch)
            if finishes:
                # One that was filled from elsewhere is not running now.
                if self._open_spans and self.begun:
                    self.beat()
                last = self.last_seq
                batch = Batch(self.header, last + 1, last, time.time_ns(), b"", {}, finishes=True)
                self.updated_at, self._finish_sealed = batch.time, True
                self._unsaved.append(batch)
            return self._unsaved.copy()

    @property
    def is_working(self) -> bool:
        """Whether a span or a cell is open, as far as it is sealed."""
        return bool(self._open_spans or self._open_cells) and not self.finished

    def beat(self) -> None:
        """Note that it still lives, so that what is open is known to have lasted until now."""
        with self._lock:
            last, now = self.last_seq, max(time.time_ns(), self.alive_at)
            beat = Batch(self.header, last + 1, last, now, b"", {})
            self._unsaved = [*(batch for batch in self._unsaved if batch.key != beat.key), beat]
            self.updated_at = self.alive_at = now

    def _batch(self, records: list[Record], first_seq: int) -> Batch:
        if self.attributes:
            # Here, since no context reaches all the code of a run that is open without a block.
            for record in records:
                if type(record) is SpanStarted:
                    force_setattr(record, "attributes", merged(self.attributes, record.attributes))
        # Redaction imports what it needs, and a child can't finish another thread's import.
        with between_forks():
            data = encode_records(
                records, first_seq, self.redactor, self._blobs, wordy=self._is_wordy
            )
        batch = Batch(self.header, first_seq, records[-1].seq, records[-1].time, data, self._blobs)
        self._is_wordy |= bool(self._blobs) and first_seq > 0
        self._blobs = {}
        return batch

    def unsaved_blob(self, digest: str) -> bytes | None:
        with self._lock:
            for batch in loaded(batch for batch in self._unsaved if digest in batch.blobs):
                return batch.blobs[digest]
            return self._blobs.get(digest)

    def unsaved_after(self, seq: int) -> tuple[list[Batch], int]:
        """The batches past `seq` that the store may not have yet, and the last seq of the run."""
        with self._lock:
            return loaded(batch for batch in self.seal() if batch.last_seq > seq), self.last_seq

    def seal_whole(self, start: StartingState, blobs: Mapping[str, bytes]) -> list[Batch]:
        """Finish a run that was filled from elsewhere, without the writer."""
        self._header, self.finished = self.header, True
        self._blobs.update(blobs)
        self._set_start(start)
        return self.unsaved_after(-1)[0]

    def spool_to(self, folder: Path) -> None:
        with self._lock:
            for index, batch in enumerate(self.seal()):
                if isinstance(batch, Batch):
                    self._unsaved[index] = spool(batch, folder)

    def bytes_in_ram(self) -> int:
        with self._lock:
            return sum(size_of(batch) for batch in self._unsaved if isinstance(batch, Batch))

    def drop_queue(self) -> int:
        """Give up on the records that are still queued. Returns how many."""
        with self._lock:
            self._blobs = {}
            return len([self.queue.popleft() for _ in range(len(self.queue))])

    def drop_unsaved(self) -> int:
        """Give up on all that the store lacks. Returns how many records."""
        with self._lock:
            batches = self.seal()
            self.mark_saved(batches)
            return sum(batch.last_seq + 1 - max(batch.first_seq, 1) for batch in batches)

    def mark_saved(self, batches: Iterable[Batch | Spooled]) -> None:
        saved = {batch.key for batch in batches}
        with self._lock:
            before, self.partly_stored = self._unsaved, True
            self._unsaved = [batch for batch in before if batch.key not in saved]
            for batch in before:
                if isinstance(batch, Spooled) and batch.key in saved:
                    batch.path.unlink(missing_ok=True)

    @property
    def is_stored(self) -> bool:
        """Whether it is finished and the store has all of it."""
        return self._finish_sealed and not (self._unsaved or self.queue or self.awaits_writer)


def _calling_program() -> str:
    cell = current_cell.get()
    if cell is not None:
        return cell.notebook or "notebook"
    program = sys.argv[0] if sys.argv else ""
    if program.endswith("/bin/workbench"):
        return " ".join(["workbench", *sys.argv[1:2]])
    return "" if program in ("-c", "-") else program
