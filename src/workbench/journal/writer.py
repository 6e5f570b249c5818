"""Moves records from their queues to the store, off the agent's thread, and survives a bad disk."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from workbench.db.errors import (
    BUSY_SECONDS,
    ServerAwayError,
    StoreBusyError,
    StoreError,
    retry_while_busy,
    store_errors,
)
from workbench.journal.batch import BATCH_RECORDS, Batch
from workbench.journal.runlog import RunLog
from workbench.journal.spool import Spooled, adopting, loaded, sync_spool
from workbench.journal.stores.base import Store
from workbench.values.limits import MIB

logger = logging.getLogger(__name__)

QUEUE_RECORDS = 20_000
BACKLOG_RUNS = 256
"""How many finished runs may wait in RAM. The oldest then wait in the spool alone."""
HEARTBEAT_SECONDS = 1.0
PRODUCER_WAIT_SECONDS = 1.0
BACKLOG_BYTES = 256 * MIB
"""What may pile up in RAM when neither the store nor the spool can be written."""

_GATHER_SECONDS = 0.015
_RETRY_SECONDS = 0.25
_IDLE_SECONDS = 5.0
_BATCHES_PER_COMMIT = 100
_SPOOL_COMMITS_PER_ROUND = 10
_RUN_BYTES = 8 * 1024
"""Roughly what a run takes in RAM besides its records."""


class Writer:
    """A store on disk gets a daemon thread while there is work. One in RAM needs none."""

    def __init__(self, store: Store, on_begin: Callable[[RunLog], None]) -> None:
        self.store = store
        self.in_background = store.spool_folder is not None
        self.queue_records = QUEUE_RECORDS if self.in_background else BATCH_RECORDS
        self.closed = False
        self.last_start = 0
        self._on_begin = on_begin
        self.restart()

    def restart(self) -> None:
        """Start with no runs, locks or thread: at construction, and in a forked child."""
        self.logs: dict[str, RunLog] = {}
        """The runs that have begun, until they are finished and wholly stored or evicted."""
        self._backlog: dict[RunLog, None] = {}
        """The finished among them, oldest first."""
        self._backlog_bytes = 0
        self._evictions = self._evictions_stored = 0
        self.problem: str | None = None
        self._lost = 0
        self._resting = False
        self._stalled = False
        self._busy_since: float | None = None
        self._warned: set[str] = set()
        self._waiting: dict[RunLog, None] = {}
        self._running = False
        # Taken directly: an interrupt inside the `Condition`'s own `with` can leave it held.
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._commit_lock = threading.RLock()

    def attend(self, log: RunLog) -> None:
        """Note that a run has something to store."""
        if self.closed:
            log.queue.clear()
            self._warn_once("closed", "This Workbench is closed, and no longer records.")
            return
        with self._lock:
            if log.id not in self.logs and not log.finished:
                self._on_begin(log)
            self.logs[log.id] = log
            self._waiting[log] = None
            log.awaits_writer = True
        self._wake()

    @property
    def has_evicted(self) -> bool:
        """Whether the spool may hold runs of this writer that are in neither RAM nor the store."""
        return self._evictions != self._evictions_stored

    def _wake(self) -> None:
        with self._lock:
            self._changed.notify_all()
            start = self.in_background and not self._running and not self.closed
            self._running |= start
        if start:
            self._start_thread()

    def _start_thread(self) -> None:
        try:
            threading.Thread(target=self._work, name="workbench-writer", daemon=True).start()
        except BaseException as error:
            # A later record tries again. A second thread, if this one did start, does no harm.
            with self._lock:
                self._running = False
                for log in self._waiting:
                    log.awaits_writer = False
            # A RuntimeError: there are too many threads, or Python is exiting and will flush.
            if not isinstance(error, RuntimeError):
                raise

    def _work(self) -> None:
        beat_at = time.monotonic() + HEARTBEAT_SECONDS
        while self._await_work(beat_at):
            if time.monotonic() >= beat_at:
                beat_at = time.monotonic() + HEARTBEAT_SECONDS
                self._beat()
            time.sleep(_GATHER_SECONDS)
            try:
                if self._has_work():
                    self.commit(spool_commits=_SPOOL_COMMITS_PER_ROUND)
            except StoreBusyError:
                continue
            except Exception:
                time.sleep(_RETRY_SECONDS)

    def _has_work(self) -> bool:
        return bool(self._waiting) or self.has_evicted

    def _working(self) -> list[RunLog]:
        return [log for log in self.logs.copy().values() if log.is_working]

    def _await_work(self, beat_at: float) -> bool:
        """False if the thread is to end."""
        with self._lock:
            if not (self._has_work() or self._working()):
                self._changed.wait_for(lambda: self._is_needed() or self._resting, _IDLE_SECONDS)
            if self.closed or not self._is_needed():
                self._running = False
                return False
            self._changed.wait_for(
                lambda: self._has_work() or self.closed, beat_at - time.monotonic()
            )
            return not self.closed

    def _is_needed(self) -> bool:
        return self.closed or self._has_work() or bool(self._working())

    def rest(self) -> None:
        """Store what waits, and from now on end the thread as soon as it has nothing to do."""
        with suppress(StoreError):  # It is reported, and the thread goes on trying.
            self.flush()
        with self._lock:
            self._resting = True
            self._changed.notify_all()

    def _beat(self) -> None:
        for log in self._working():
            log.beat()
            with self._lock:
                if log.id in self.logs:
                    self._waiting[log] = None

    def relieve(self, log: RunLog) -> None:
        """Called by a producer whose queue is full."""
        if not self.in_background:
            # With too little stack left, the records wait for the next producer or reader.
            with suppress(RecursionError):
                self.commit(capture=False)
            return
        if not self._await_room(lambda: len(log.queue) <= self.queue_records):
            self._set_aside(log)

    def limit_backlog(self, finished: RunLog) -> None:
        """Called by a producer that has finished a run."""
        with self._lock:
            # One that others can see stays claimed, or it would read as interrupted.
            if finished.id in self.logs and not finished.partly_stored:
                self._backlog[finished] = None
        if len(self._backlog) <= BACKLOG_RUNS:
            return
        if not self.in_background:
            self.relieve(finished)
        elif not self._await_room(lambda: len(self._backlog) <= BACKLOG_RUNS):
            try:
                with self._lock:
                    excess = list(islice(self._backlog, max(len(self._backlog) - BACKLOG_RUNS, 0)))
                for log in excess:
                    self._evict(log)
            except StoreError:
                self._keep_or_drop(finished)

    def _await_room(self, has_room: Callable[[], bool]) -> bool:
        """Producers wait once. Until a commit succeeds again, they spool at once."""
        with self._lock:
            patience = 0 if self._stalled else PRODUCER_WAIT_SECONDS
            if not self._changed.wait_for(lambda: has_room() or self._stalled, patience):
                self._stalled = True
            return has_room()

    def _evict(self, log: RunLog) -> None:
        """Leave a run in the spool, unclaimed, for this writer or any other to bring in."""
        self._spool(log, claim=False)
        self.store.release(log.id)
        with self._lock:
            self._evictions += 1
            self._forget(log)
        # A span that outlived its run may have ended just now.
        if log.queue:
            self.attend(log)
        self._wake()

    def _keep_or_drop(self, log: RunLog) -> None:
        log.seal()
        self._backlog_bytes += _RUN_BYTES + log.bytes_in_ram()
        if self._backlog_bytes > BACKLOG_BYTES:
            with self._lock:
                self._forget(log)
            self._lost += log.drop_unsaved()
            self.store.release(log.id)

    def _forget(self, log: RunLog) -> None:
        """With the lock held."""
        self.logs.pop(log.id, None)
        self._backlog.pop(log, None)
        self._waiting.pop(log, None)
        log.awaits_writer = False

    def commit(self, *, capture: bool = True, spool_commits: int | None = None) -> None:
        """Store all that is waiting. A failure is reported in `problem`, and raised.

        `spool_commits` leaves the rest of a large spool for later, so that new records don't wait.
        """
        # A producer may hold the memory's lock, so that is never awaited under the commit lock.
        if capture:
            for log in list(self.logs.values()):
                log.capture_start()
        with self._commit_lock:
            logs: list[RunLog] = []
            try:
                with self._lock:
                    logs, self._waiting = list(self._waiting), {}
                    for log in logs:
                        log.awaits_writer = False
                self._store(logs)
                self._store_evicted(spool_commits)
            except BaseException as error:
                with self._lock:
                    kept = [log for log in logs if log.id in self.logs]
                    self._waiting.update(dict.fromkeys(kept))
                    for log in kept:
                        log.awaits_writer = True
                if isinstance(error, Exception) and self.in_background:
                    self._failed(kept, error)
                # A run that was evicted meanwhile may have been claimed again.
                for log in logs:
                    if log.id not in self.logs:
                        self.store.release(log.id)
                # The thread may have seen nothing waiting while this caller held the runs.
                self._wake()
                raise
            self._stalled, self._busy_since, self._backlog_bytes = False, None, 0
            self.problem = self._loss() if self._lost else None
        # A caller's commit may have left a span open, whose heartbeats the thread has to send.
        if not self._running and self.in_background and self._working():
            self._wake()

    def _store(self, logs: list[RunLog]) -> None:
        if self._stalled:
            for log in logs:
                self._shed(log)
        unsaved = [(log, batch) for log in logs for batch in log.seal()]
        with self._lock:
            self._changed.notify_all()
        for start in range(0, len(unsaved), _BATCHES_PER_COMMIT):
            part: dict[RunLog, list[Batch | Spooled]] = {}
            for log, batch in unsaved[start : start + _BATCHES_PER_COMMIT]:
                part.setdefault(log, []).append(batch)
            self._save(part)
            for log, batches in part.items():
                log.mark_saved(batches)
        stored = []
        with self._lock:
            for log in logs:
                if not log.has_start and self.in_background:
                    self._waiting[log] = None
                elif log.is_stored:
                    self._forget(log)
                    stored.append(log)
            self._changed.notify_all()
        # Outside the lock, which producers take, since a server may be slow to answer.
        for log in stored:
            self.store.release(log.id)

    def _save(self, part: dict[RunLog, list[Batch | Spooled]]) -> None:
        batches = [batch for log, own in part.items() for batch in self._load(log, own)]
        # A run that this commit finishes needs no claim: it is never seen unfinished.
        finished = {batch.run.id for batch in batches if batch.finishes}
        for run_id in {batch.run.id for batch in batches} - finished:
            self.store.claim(run_id)
        self.store.append(batches)

    def _load(self, log: RunLog, batches: list[Batch | Spooled]) -> list[Batch]:
        found = loaded(batches)
        if len(found) < len(batches):
            # Their files were either adopted or deleted.
            keys, info = {batch.key for batch in found}, self.store.info(log.id)
            stored = info.last_seq if info else 0
            gone = [b for b in batches if b.key not in keys and b.last_seq > stored]
            self._lost += sum(b.last_seq + 1 - max(b.first_seq, 1) for b in gone)
        return found

    def _store_evicted(self, commits: int | None) -> None:
        evictions = self._evictions
        if self.has_evicted and sum(1 for _ in islice(adopting(self.store), commits)) != commits:
            self._evictions_stored = evictions

    def _failed(self, logs: list[RunLog], error: Exception) -> None:
        with self._lock:
            self._stalled = True
            self._changed.notify_all()
        for log in logs:
            self._set_aside(log)
        if isinstance(error, StoreBusyError):
            self._busy_since = self._busy_since or time.monotonic()
            if time.monotonic() - self._busy_since < BUSY_SECONDS:
                return
        self.problem = f"{error}. {self._loss() if self._lost else 'Records wait to be saved.'}"
        self._warn_once("disk", f"{self.problem} The agent goes on.")

    def _set_aside(self, log: RunLog) -> None:
        """Spool a run's records. If the disk won't take those either, keep them in RAM."""
        self._shed(log)
        try:
            self._spool(log)
        except StoreError:
            log.seal()

    def _spool(self, log: RunLog, *, claim: bool = True) -> None:
        folder = self.store.spool_folder
        assert folder is not None
        with store_errors(f"spool the run in {folder}"):
            if claim:
                self.store.claim_spool(log.id)
            log.spool_to(folder)

    def _shed(self, log: RunLog) -> None:
        """Running out of RAM would stop the agent, which is worse than a gap that is reported."""
        if log.bytes_in_ram() > BACKLOG_BYTES:
            self._lost += log.drop_queue()

    def _loss(self) -> str:
        return f"{self._lost:,} records were lost while the disk could not be written."

    def _warn_once(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            logger.warning("Workbench: %s", message)

    def flush(self) -> None:
        """Store all that was appended before this call, or raise `StoreError`."""
        retry_while_busy(self.commit)
        if self._lost:
            raise StoreError(self._loss())

    def secure(self, log: RunLog) -> None:
        """Store a run's records now or, without waiting for a store that fails, spool them."""
        if not self.in_background or self.closed:
            return
        log.capture_start()
        if not self._stalled:
            # A failure is reported in `problem`.
            with suppress(StoreError):
                return self.commit(capture=False)
        self._spool(log)

    def _leave_in_spool(self) -> bool:
        """Whether all that the store lacks is safe on this machine's disk."""
        assert self.store.spool_folder is not None
        logs = list(self.logs.values())
        if self._lost or any(isinstance(batch, Batch) for log in logs for batch in log.seal()):
            return False
        try:
            sync_spool(self.store.spool_folder)
        except OSError:
            return False
        return True

    def close(self) -> None:
        try:
            self.flush()
        except ServerAwayError:
            if not self._leave_in_spool():
                raise
            logger.warning(
                "Workbench: the server of %s is away, so records stay in %s. "
                "The next Workbench on this machine that reaches it brings them in.",
                self.store.shown,
                self.store.spool_folder,
            )
        finally:
            with self._commit_lock, self._lock:
                self.closed = True
                self._waiting.clear()
                for log in self.logs.values():
                    log.awaits_writer = False
                self._changed.notify_all()
                self.store.close()
