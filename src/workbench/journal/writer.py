"""Moves records from their queues to the store, off the agent's thread, and survives a bad disk."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from workbench.journal.batch import BATCH_RECORDS, Batch
from workbench.journal.errors import (
    BUSY_SECONDS,
    ServerAwayError,
    StoreBusyError,
    StoreError,
    retry_while_busy,
)
from workbench.journal.runlog import RunLog, loaded
from workbench.journal.spool import sync_spool
from workbench.journal.stores.base import Store
from workbench.journal.stores.connection import store_errors
from workbench.values.limits import MIB

logger = logging.getLogger(__name__)

QUEUE_RECORDS = 20_000
PRODUCER_WAIT_SECONDS = 1.0
BACKLOG_BYTES = 256 * MIB
"""What may pile up in RAM when neither the store nor the spool can be written."""

_GATHER_SECONDS = 0.015
_RETRY_SECONDS = 0.25
_IDLE_SECONDS = 5.0
_BATCHES_PER_COMMIT = 100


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
        """The runs that have begun, until they are finished and wholly stored."""
        self.problem: str | None = None
        self._lost = 0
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
        while True:
            with self._lock:
                self._changed.wait_for(lambda: self._waiting or self.closed, _IDLE_SECONDS)
                if self.closed or not self._waiting:
                    self._running = False
                    return
            time.sleep(_GATHER_SECONDS)
            try:
                self.commit()
            except StoreBusyError:
                continue
            except Exception:
                time.sleep(_RETRY_SECONDS)

    def relieve(self, log: RunLog) -> None:
        """Called by a producer whose queue is full."""
        if not self.in_background:
            # With too little stack left, the records wait for the next producer or reader.
            with suppress(RecursionError):
                self.commit(capture=False)
            return
        with self._lock:
            # Producers wait once. Until a commit succeeds again, they spool at once.
            patience = 0 if self._stalled else PRODUCER_WAIT_SECONDS
            if self._changed.wait_for(lambda: len(log.queue) <= self.queue_records, patience):
                return
            self._stalled = True
        self._set_aside(log)

    def commit(self, *, capture: bool = True) -> None:
        """Store all that is waiting. A failure is reported in `problem`, and raised."""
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
            except BaseException as error:
                with self._lock:
                    logs = [log for log in logs if log.id in self.logs]
                    self._waiting.update(dict.fromkeys(logs))
                    for log in logs:
                        log.awaits_writer = True
                if isinstance(error, Exception) and self.in_background:
                    self._failed(logs, error)
                # The thread may have seen nothing waiting while this caller held the runs.
                self._wake()
                raise
            self._stalled, self._busy_since = False, None
            self.problem = self._loss() if self._lost else None

    def _store(self, logs: list[RunLog]) -> None:
        if self._stalled:
            for log in logs:
                self._shed(log)
        unsaved = [(log, batch) for log in logs for batch in log.seal()]
        with self._lock:
            self._changed.notify_all()
        for log in logs:
            self.store.claim(log.id)
        for start in range(0, len(unsaved), _BATCHES_PER_COMMIT):
            saved: dict[RunLog, list[Batch]] = {}
            for log, batch in unsaved[start : start + _BATCHES_PER_COMMIT]:
                saved.setdefault(log, []).append(loaded(batch))
            self.store.append([batch for batches in saved.values() for batch in batches])
            for log, batches in saved.items():
                log.mark_saved(batches)
        stored = []
        with self._lock:
            for log in logs:
                if not log.has_start and self.in_background:
                    self._waiting[log] = None
                elif log.is_stored:
                    stored.append(self.logs.pop(log.id))
        # Outside the lock, which producers take, since a server may be slow to answer.
        for log in stored:
            self.store.release(log.id)

    def _failed(self, logs: list[RunLog], error: Exception) -> None:
        self._stalled = True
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

    def _spool(self, log: RunLog) -> None:
        folder = self.store.spool_folder
        assert folder is not None
        with store_errors(f"spool the run in {folder}"):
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
            for log in logs:
                sync_spool(self.store.spool_folder, log.id)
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
