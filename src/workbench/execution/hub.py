"""What one workbench holds for its execution workspaces: connections and the embedded worker."""

import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from workbench.calls.recording import RecordingContext
from workbench.errors import WorkbenchError
from workbench.execution.backend import DEPLOYED, ExecutionBackend
from workbench.execution.config import Deployment, WorkerSettings
from workbench.execution.errors import ExecutionError, failed
from workbench.execution.manifest import new_id, written_by
from workbench.execution.worker import Worker
from workbench.journal.journal import Journal
from workbench.sandbox import Provider, choose_provider
from workbench.workspace.workspace import Workspace

FOLDER = "execution"
# A short lease, so that a kernel which was killed holds its workspace up for only seconds.
EMBEDDED = WorkerSettings(
    concurrency=4,
    lease_duration_ms=12_000,
    heartbeat_interval_ms=2000,
    stale_recovery_interval_ms=2000,
)


class Connection(NamedTuple):
    backend: ExecutionBackend
    sandbox: str
    """The name by which its commands ask for a worker."""


class Waited(NamedTuple):
    """A command that a call in this process waits for."""

    backend: ExecutionBackend
    command: str
    conversation: str

    def cancel(self) -> str:
        return self.backend.commands.cancel(self.command, self.conversation)


_hubs = WeakValueDictionary[int, "Hub"]()
"""By the id of their journal."""
_making = threading.Lock()


class Hub:
    def __init__(
        self, recording: RecordingContext, store: Path | None, artifacts: Callable[[], Workspace]
    ) -> None:
        self.recording = recording
        self.artifacts = artifacts
        self.waited: dict[str, Waited] = {}
        """By the id of the command's span."""
        self._store = store
        self._lock = threading.Lock()
        self._connections: dict[object, Connection] = {}
        self._embedded: tuple[ExecutionBackend, Worker] | None = None
        self._cleanup = ExitStack()
        self._finalizer = weakref.finalize(self, _close, os.getpid(), self.waited, self._cleanup)

    @property
    def closed(self) -> bool:
        return not self._finalizer.alive

    def connect(self, where: Deployment | Provider | str | None) -> Connection:
        """It blocks the first time."""
        key = where.model_dump_json() if isinstance(where, Deployment) else where or "bubblewrap"
        with self._lock:
            if self.closed:
                raise WorkbenchError("This workbench is closed")
            if key not in self._connections:
                self._connections[key] = self._open(where)
            return self._connections[key]

    def _open(self, where: Deployment | Provider | str | None) -> Connection:
        if isinstance(where, Deployment):
            backend = ExecutionBackend.of(where, waits=True)
            self._cleanup.callback(backend.close)
            return Connection(backend, DEPLOYED)
        provider = choose_provider(where)
        # No other process may run a command that was meant for a provider with its own options.
        name = new_id(provider.name) if isinstance(where, Provider) else provider.name
        if self._embedded is None:
            backend = ExecutionBackend.in_folder(self._folder())
            self._cleanup.callback(backend.close)
            worker = Worker(backend, {}, EMBEDDED)
            self._cleanup.callback(worker.stop)
            self._embedded = backend, worker
        backend, worker = self._embedded
        worker.offer(name, provider)
        return Connection(backend, name)

    def _folder(self) -> Path:
        if self._store:
            return self._store / FOLDER
        folder = tempfile.mkdtemp(prefix="workbench-execution-")
        self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def backends(self) -> set[ExecutionBackend]:
        with self._lock:
            return {connection.backend for connection in self._connections.values()}

    def forget_deleted(self) -> None:
        """Remove the warm copies of deleted workspaces now."""
        if self._embedded:
            self._embedded[1].evict_copies()

    def close(self) -> None:
        with self._lock:
            self._finalizer()


def hub_of(
    recording: RecordingContext, artifacts: Callable[[], Workspace], until: ExitStack
) -> Hub:
    """A workbench's own, which its first workspace makes."""
    with _making:
        if (hub := _hubs.get(id(recording.journal))) is None:
            hub = Hub(recording, recording.journal.store.local_folder, artifacts)
            _hubs[id(recording.journal)] = hub
            until.callback(hub.close)
        return hub


def cancel_waited(journal: Journal, span: str) -> str:
    if not ((hub := _hubs.get(id(journal))) and (waited := hub.waited.get(span))):
        raise failed("The command has ended already", reason="conflict")
    return waited.cancel()


def written_file(journal: Journal, command: str, path: str, most_bytes: int) -> bytes:
    if (hub := _hubs.get(id(journal))) is None:
        raise failed("This workbench has opened no execution workspace to read it from")
    for backend in hub.backends():
        with backend.database.read() as tx:
            found = written_by(tx, command, path)
        if found:
            space, file = found
            if file.size > most_bytes:
                raise failed(f"It has more than {most_bytes:,} bytes. Promote it, to download it")
            return backend.objects.get(space.area, file.stored)
    raise failed("The workspace no longer keeps this version of the file")


def _close(pid: int, waited: dict[str, Waited], cleanup: ExitStack) -> None:
    if os.getpid() == pid:
        with cleanup:
            for each in list(waited.values()):
                with suppress(ExecutionError):
                    each.cancel()
