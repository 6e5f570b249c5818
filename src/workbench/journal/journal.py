"""The journal of one workbench: its runs, written and read."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any
from weakref import finalize

from workbench.db.errors import StoreError, retry_while_busy
from workbench.journal.announce import kernel_announcer
from workbench.journal.batch import Batch
from workbench.journal.context import current_scopes, in_job
from workbench.journal.ids import new_trace_id
from workbench.journal.lifetime import close_at_exit, forget_at_exit, register, when_dropped
from workbench.journal.reader import Reader, records_between
from workbench.journal.records import Record, StartingState
from workbench.journal.runlog import RunLog, StateSources
from workbench.journal.spool import adopt_orphans, spooled_batches
from workbench.journal.stores.base import RunInfo, RunStatus, Store
from workbench.journal.stores.ram import RamStore
from workbench.journal.writer import Writer
from workbench.values.limits import DEFAULT_LIMITS, Limits
from workbench.values.redaction import DEFAULT_REDACTOR, Redactor


class Journal(Reader):
    """Without a store it lives in RAM. Its reads include all its writes, stored yet or not."""

    def __init__(
        self,
        store: Store | None = None,
        *,
        redactor: Redactor = DEFAULT_REDACTOR,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        super().__init__(store or RamStore())
        self.redactor = redactor
        self.limits = limits
        self.sources = StateSources()
        self.written: list[str] = []
        """The ids of the runs that began here, oldest first."""
        self.token = new_trace_id()
        """Shared by its copies in other processes."""
        self.made_at: tuple[str, int] | None = None
        """The file and line that made its workbench."""
        self.made_in_job = in_job.get()
        self.reopen: Callable[[], Journal] | None = None
        """Gives it in another process."""
        self.writer = Writer(self.store, self._on_begin)
        self.current = self.new_log()
        """The run of whatever happens outside a `record` block."""
        self._announcer = kernel_announcer()
        self.latest = self.current
        self._closer: finalize[Any, Any] | None = None
        register(self)
        if self.writer.in_background:
            adopt_orphans(self.store)
            close_at_exit(self)

    @property
    def latest(self) -> RunLog:
        """The run that a live view follows: the last to begin, until it ends and another acts."""
        return self._latest

    @latest.setter
    def latest(self, log: RunLog) -> None:
        self._latest = log
        self._announce()

    def _announce(self) -> None:
        if self._announcer is None or self.closed:
            return
        if location := self.store.location:
            self._announcer.follow(self, location, self._latest.id, self.written)
        else:
            self._announcer.note_ram(in_use=bool(self.written))

    @property
    def closed(self) -> bool:
        return self.writer.closed

    @property
    def problem(self) -> str | None:
        return self.writer.problem

    def new_log(self, name: str | None = None, origin: str | None = None) -> RunLog:
        return RunLog(self.writer, self.redactor, self.sources, name, origin, self.limits)

    def _on_begin(self, log: RunLog) -> None:
        self.written.append(log.id)
        if self._closer:
            close_at_exit(self)
        # A cell's first record begins the ambient run, which is no reason to look away.
        if log is not self.current and log.is_followed:
            self._latest = log
        if log.is_followed:
            self._announce()

    def log_here(self) -> RunLog:
        """The run of the innermost open `record` block around the caller, else `current`."""
        for journal, log in current_scopes.get():
            if journal is self and log is not None and not log.finished:
                return log
        return self.current

    def log(self) -> RunLog:
        """`log_here`, for a caller that is about to write to it."""
        log = self.log_here() if current_scopes.get() else self.current
        if self._latest.finished:
            self.latest = log
        elif self._announcer and self._announcer.vacant and self.store.location:
            self._announce()
        return log

    def log_of_job(self, run_id: str) -> RunLog:
        """For a worker that is about to write to that run, if it is still open."""
        log = self._live(run_id)
        log = log if log and not log.finished else self.current
        if self._latest.finished:
            self.latest = log
        return log

    def open_logs(self) -> list[RunLog]:
        """The unfinished runs whose picture of memory and artifacts has to be kept true."""
        logs = dict.fromkeys(self.writer.logs.copy().values())
        if self.current.has_start:
            logs[self.current] = None
        return [log for log in logs if not log.finished]

    def start_over(self) -> None:
        """Finish the ambient run. The next record begins a new one."""
        previous, self.current = self.current, self.new_log()
        self.latest = self.current
        previous.finish()

    def ingest(
        self,
        name: str,
        records: Iterable[Record],
        origin: str = "",
        blobs: Mapping[str, bytes] | None = None,
    ) -> str:
        """Store a whole, finished run, or nothing if that fails. Returns its id."""
        log = RunLog(self.writer, self.redactor, StateSources(), name, origin)
        log.queue.extend(records)
        has_start = bool(log.queue) and isinstance(log.queue[0], StartingState)
        start = log.queue.popleft() if has_start else StartingState(time=time.time_ns())
        assert isinstance(start, StartingState)
        batches = log.seal_whole(start, blobs or {})
        retry_while_busy(lambda: self.store.append(batches))
        return log.id

    def _live(self, run_id: str) -> RunLog | None:
        current = self.current
        return current if run_id == current.id else self.writer.logs.get(run_id)

    def _evicted(self, run_id: str | None = None) -> Iterator[Batch]:
        """Read these before the store, to which they may move at any time."""
        folder = self.store.spool_folder
        return spooled_batches(folder, run_id) if folder and self.writer.has_evicted else iter(())

    def _evicted_infos(self, run_id: str | None = None) -> dict[str, RunInfo]:
        return {
            run.id: RunInfo(
                run.id, run.name, run.origin, run.started_at, batch.time, "finished", batch.last_seq
            )
            for batch in self._evicted(run_id)
            if batch.finishes and (run := batch.run)
        }

    def unstored(self) -> list[RunInfo]:
        live = {log.id: self._live_info(log) for log in self.writer.logs.copy().values()}
        return list((self._evicted_infos() | live).values())

    def runs(self) -> list[RunInfo]:
        unstored = {info.id: info for info in self.unstored()}
        stored = [info for info in self.store.runs() if info.id not in unstored]
        return sorted([*reversed(unstored.values()), *stored], key=lambda info: -info.started_at)

    def info(self, run_id: str) -> RunInfo | None:
        if log := self._live(run_id):
            return self._live_info(log)
        return self._evicted_infos(run_id).get(run_id) or self.store.info(run_id)

    def _live_info(self, log: RunLog) -> RunInfo:
        status: RunStatus = "finished" if log.finished else "running"
        log.seal()
        run = log.header
        updated_at = max(log.updated_at, run.started_at)
        name = run.name
        # It may have been renamed, from any process. A failing disk is reported by `problem`.
        with suppress(StoreError):
            if log.begun and (stored := self.store.info(run.id)):
                name = stored.name
        alive_at = log.alive_at or run.started_at
        return RunInfo(
            run.id, name, run.origin, run.started_at, updated_at, status, log.last_seq, alive_at
        )

    def _as_stored(self, run_id: str, after: int, until: int | None) -> Iterator[Record]:
        if log := self._live(run_id):
            if after < 0:
                log.capture_start()
            if not self.writer.in_background:
                self.writer.commit(capture=False)
            unsaved, last_seq = log.unsaved_after(after)
            until = last_seq if until is None else min(until, last_seq)
        else:
            unsaved = [batch for batch in self._evicted(run_id) if batch.last_seq > after]
        # Record 0 can be unsaved while those after it are stored, so each gap is read.
        for batch in unsaved:
            if not batch.data:
                continue
            if until is not None and batch.first_seq > until:
                break
            if batch.first_seq > after + 1:
                yield from super()._as_stored(run_id, after, batch.first_seq - 1)
            yield from records_between([batch.data], after, until)
            after = batch.last_seq
        if until is None or after < until:
            yield from super()._as_stored(run_id, after, until)

    def blob(self, digest: str) -> bytes | None:
        for log in {self.current, *self.writer.logs.copy().values()}:
            if (data := log.unsaved_blob(digest)) is not None:
                return data
        if (data := self.store.blob(digest)) is not None or not self.writer.has_evicted:
            return data
        found = (batch.blobs[digest] for batch in self._evicted() if digest in batch.blobs)
        return next(found, None) or self.store.blob(digest)

    def flush(self) -> None:
        """Return once all earlier records are on disk, or raise `StoreError`."""
        if not self.closed:
            self.writer.flush()

    def secure(self, run_id: str) -> None:
        if log := self._live(run_id):
            log.begin()
            self.writer.secure(log)

    def rest(self, ambient: RunLog | None) -> None:
        """Its workbench is gone. What outlives that, such as its memory, can still record."""
        if self.closed:
            return
        if ambient is self.current:
            # Not `start_over`: the side panel has moved on to another workbench.
            self.current = self.new_log()
            ambient.finish()
        if self._announcer:
            self._announcer.note_closed(self)
        if self.writer.in_background:
            self._closer = when_dropped(self, self.store.close)
            self.writer.rest()
            if not self.writer.logs:
                forget_at_exit(self)

    def close(self) -> None:
        """Finish the open runs, flush and let go of the store. The runs can still be read."""
        if self.closed:
            return
        forget_at_exit(self)
        if self._closer:
            self._closer.detach()
        for log in (*self.open_logs(), self.current):
            log.finish()
        if self._announcer:
            self._announcer.note_closed(self)
        self.writer.close()

    def restart_in_child(self) -> None:
        """After a fork, each open run goes on as a new one, and the parent keeps the old."""
        logs = {self.current, *self.writer.logs.values()}
        self.store.disown()
        self.writer.restart()
        self.written = []
        for log in logs:
            log.restart()
