"""A worker: threads that claim commands, keep their leases, and tidy up after dead workers."""

import contextvars
import logging
import os
import secrets
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial

from workbench.execution import audit, cleanup, manifest
from workbench.execution.attempt import Attempt
from workbench.execution.backend import ExecutionBackend
from workbench.execution.config import WorkerSettings
from workbench.execution.copies import WarmCopies
from workbench.execution.database import STOP, WORK
from workbench.execution.errors import cause
from workbench.sandbox import Provider

logger = logging.getLogger(__name__)

_OUTPUT_BATCH_SECONDS = 0.08
_MISSED_HEARTBEATS = 3


class Worker:
    """It runs from construction until `stop()`. `providers` are by the names that commands give."""

    def __init__(
        self, backend: ExecutionBackend, providers: Mapping[str, Provider], settings: WorkerSettings
    ) -> None:
        self.id = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
        self._backend = backend
        self._providers = dict(providers)
        self._settings = settings
        self._lease_seconds = settings.lease_duration_ms / 1000
        self._announcing = threading.Lock()
        self._announce()
        self._copies = WarmCopies(settings.hydrated_workspace_idle_ttl_ms / 1000)
        self._attempts: dict[Attempt, threading.Thread] = {}
        self._ended: dict[str, threading.Event] = {}
        self._draining, self._stopped = threading.Event(), threading.Event()
        self._claiming = threading.Lock()
        self._work, self._stop_asked, self._printed = (threading.Event() for _ in range(3))
        self._listening = ExitStack()
        self._listening.enter_context(backend.database.listening(WORK, self._work.set))
        self._listening.enter_context(backend.database.listening(STOP, self._stop_asked.set))
        duties = (
            (self._claim, settings.poll_interval_ms, self._work),
            (self._heartbeat, settings.heartbeat_interval_ms, None),
            (self._heed_cancellations, settings.cancellation_poll_interval_ms, self._stop_asked),
            (self._flush_output, settings.heartbeat_interval_ms, self._printed),
            (self._recover, settings.stale_recovery_interval_ms, None),
            (self._clean_copies, settings.temp_state_cleanup_interval_ms, None),
            (self._sweep, settings.sweep_interval_ms, None),
        )
        self._threads = [_start(partial(self._repeat, *duty)) for duty in duties]

    def offer(self, name: str, provider: Provider) -> None:
        self._providers = {**self._providers, name: provider}
        self._announce()
        self._work.set()

    def stop(self) -> None:
        """Cancel the running commands, and return once their ends are saved."""
        with self._claiming:
            self._draining.set()
        for attempt in self._attempts.copy():
            attempt.cancel.set()
            attempt.abandon.set()
        for thread in self._attempts.copy().values():
            thread.join()
        for event in (self._stopped, self._work, self._stop_asked, self._printed):
            event.set()
        for thread in self._threads:
            thread.join()
        self._listening.close()
        self._providers = {}
        _logging_errors(self._announce)
        self._copies.close()

    def _repeat(self, duty: Callable[[], None], ms: int, wake: threading.Event | None) -> None:
        failing = False
        while True:
            if wake:
                wake.clear()
            if self._stopped.is_set():
                return
            failing = _logging_errors(duty, failing=failing)
            (wake or self._stopped).wait(ms / 1000)

    def _claim(self) -> None:
        while len(self._attempts) < self._settings.concurrency:
            with self._claiming:
                providers = self._providers
                if self._draining.is_set() or not providers:
                    return
                command = self._backend.commands.claim(self.id, [*providers], self._lease_seconds)
                if command is None:
                    return
                provider, printed = providers[command.sandbox], self._printed.set
                attempt = Attempt(self._backend, command, provider, self._lease_seconds, printed)
                earlier = self._ended.get(command.workspace)
                ended = self._ended[command.workspace] = threading.Event()
                thread = _thread(partial(self._run, attempt, earlier, ended))
                self._attempts[attempt] = thread
                thread.start()

    def _run(self, attempt: Attempt, earlier: threading.Event | None, own: threading.Event) -> None:
        try:
            if earlier:
                # Its commit is out a moment before its warm copy is free.
                earlier.wait(1)
            _logging_errors(partial(attempt.run, self._copies, own.set))
        finally:
            with self._claiming:
                was_full = len(self._attempts) >= self._settings.concurrency
                del self._attempts[attempt]
                if self._ended.get(attempt.command.workspace) is own:
                    del self._ended[attempt.command.workspace]
            if was_full:
                self._work.set()

    def _announce(self) -> None:
        seconds = max(_MISSED_HEARTBEATS * self._settings.heartbeat_interval_ms / 1000, 5)
        with self._announcing:
            self._backend.commands.announce_worker(self.id, self._providers, seconds)

    def _heartbeat(self) -> None:
        for attempt in self._attempts.copy():
            attempt.heartbeat()
        self._announce()

    def _heed_cancellations(self) -> None:
        # After a claim that is under way, whose command may have been cancelled at once.
        with self._claiming:
            attempts = list(self._attempts)
        if attempts:
            standing = self._backend.commands.standing(self.id)
            for attempt in attempts:
                attempt.heed(standing.get(attempt.command.token or ""))

    def _flush_output(self) -> None:
        self._stopped.wait(_OUTPUT_BATCH_SECONDS)
        for attempt in self._attempts.copy():
            attempt.flush()

    def _recover(self) -> None:
        # Its own are alive, even if the machine slept through their leases.
        own = {attempt.command.token for attempt in self._attempts.copy()}
        self._backend.commands.recover(self._settings, own)

    def evict_copies(self) -> int:
        def exists(workspace: str) -> bool:
            with self._backend.database.read() as tx:
                return manifest.space_by_id(tx, workspace) is not None

        return self._copies.evict(exists)

    def _clean_copies(self) -> None:
        if count := self.evict_copies() + self._copies.remove_abandoned():
            metadata = {"workerId": self.id, "removedCount": count}
            audit.emit(self._backend.database, audit.COMMAND + "temp_state_cleaned", metadata)

    def _sweep(self) -> None:
        cleanup.sweep(self._backend, self._settings.history_retention_ms / 1000)


def _logging_errors(duty: Callable[[], None], *, failing: bool = False) -> bool:
    """Returns whether it failed. Of failures in a row, the first and the end are warnings."""
    name = getattr(duty, "__name__", "run").strip("_").replace("_", " ")
    try:
        duty()
    except Exception as error:
        level = logging.DEBUG if failing else logging.WARNING
        logger.log(level, "A worker's step (%s) failed: %s", name, cause(error))
        return True
    if failing:
        logger.warning("A worker's step (%s) works again", name)
    return False


def _thread(work: Callable[[], None]) -> threading.Thread:
    # Outside the span, run and cell that happened to start the worker.
    run = contextvars.Context().run
    return threading.Thread(target=run, args=(work,), name="workbench-worker", daemon=True)


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = _thread(work)
    thread.start()
    return thread
