"""The memory and the workspace of a replay: in RAM, and filled only when they are first used."""

import threading
import warnings
from collections.abc import Callable, Iterable

from workbench.analysis.folds.artifacts import ArtifactFold
from workbench.analysis.state import RunState
from workbench.journal.audience import Audience
from workbench.journal.payload import Payload
from workbench.journal.reader import Reader
from workbench.journal.records import (
    Content,
    MemoryItem,
    MemoryStored,
    Revision,
    StartingState,
)
from workbench.journal.runlog import RunLog
from workbench.memory.config import MemoryConfig
from workbench.memory.local import LocalMemoryStore
from workbench.memory.restoring import MemoryChange, restore
from workbench.replay.errors import ReplayWarning
from workbench.workspace.artifacts import ArtifactType
from workbench.workspace.content import ArtifactContent, decoded
from workbench.workspace.history import Origin, Tables
from workbench.workspace.knowledge import KnowledgeStore
from workbench.workspace.workspace import Workspace

_WITHHELD = b"[This version was left out of the export, since the run did not read it.]"
_WITHHELD_CONTENT = Payload.of_bytes(_WITHHELD).content


def content_of(reader: Reader, content: Content) -> bytes | None:
    """Exact where the store has it so. A run that was imported has only the redacted form."""
    data = reader.blob(content.hash)
    return reader.blob(content.shown) if data is None else data


def memory_of(reader: Reader, state: RunState) -> dict[str, MemoryItem]:
    exact = state.memory.entries(reader.blob, exact=True)
    return {**state.memory.entries(reader.blob), **exact}


class MemoryCopy:
    def __init__(self, start: Callable[[], Iterable[MemoryItem]], audience: Audience) -> None:
        self._start = start
        self._audience = audience
        self._store: LocalMemoryStore | None = None
        self._waiting: list[MemoryChange] = []
        self._lock = threading.Lock()

    def apply(self, change: MemoryChange) -> None:
        """Make a change as it was recorded, without recording it."""
        with self._lock:
            self._waiting.append(change)

    def store(self, real: object = None) -> LocalMemoryStore:
        """It has no embedder, which might need the network."""
        with self._lock:
            if self._store is None:
                self._store = LocalMemoryStore(":memory:")
                self._store.audience = self._store._outbox._audience = self._audience
                self._waiting[:0] = [MemoryStored(item, time=0) for item in self._start()]
            if isinstance(config := getattr(real, "config", None), MemoryConfig):
                self._store.config = config
            if self._waiting:
                waiting, self._waiting = self._waiting, []
                restore(self._store, waiting)
            return self._store

    async def for_search(self, real: object) -> LocalMemoryStore:
        """The store, ranking as the real one does. Runs keep no vectors, so they are fetched."""
        store = self.store(real)
        if isinstance(real, LocalMemoryStore):
            await store._rank_like(real)
        return store

    def keep(self, log: RunLog) -> list[Content]:
        return self.store()._pages.keep(log)


class WorkspaceCopy:
    def __init__(self, reader: Reader, start: ArtifactFold, audience: Audience) -> None:
        self._reader = reader
        self._start = _with_stand_ins(start)
        self._audience = audience
        self._workspace: Workspace | None = None
        self._real: Workspace | None = None
        self._lock = threading.RLock()

    def workspace(self, real: Workspace | None = None) -> Workspace:
        with self._lock:
            if self._workspace is None:
                self._workspace = Workspace()
                self._workspace.audience = self._audience
                for revision in self._start:
                    self.write(revision)
            if real is not None and self._real is None:
                self._real = real
                self._imitate(self._workspace, real)
            return self._workspace

    def _imitate(self, copy: Workspace, real: Workspace) -> None:
        copy._limits = real._limits
        for event, observers in real._observers._by_event.items():
            copy._observers._by_event[event] = observers.copy()
        if (index := real.knowledge_store) is not None:
            own = KnowledgeStore(chunk_size=index._chunk_size, chunk_overlap=index._chunk_overlap)
            # Texts that the user indexed directly are not artifacts, so no run holds them.
            artifacts = {version.name for version in real._storage.read(Tables.all_latest) or ()}
            with index._lock:
                for name in index._by_name.keys() - artifacts:
                    chunks = [index._chunks[serial] for serial in index._by_name[name]]
                    own._by_name[name] = [own._index(chunk) for chunk in chunks]
            copy._fill(own)

    def write(self, revision: Revision) -> tuple[int, ArtifactContent] | None:
        """Add a version as it was recorded, unobserved. Returns its number and its content."""
        withheld = revision.content == _WITHHELD_CONTENT
        data = _WITHHELD if withheld else content_of(self._reader, revision.content)
        if data is None:
            note = f"Version {revision.version} of {revision.name!r} is no longer in the store"
            warnings.warn(f"{note}, so the replay goes without it", ReplayWarning, stacklevel=2)
            return None
        workspace, kind = self.workspace(), ArtifactType(revision.artifact_type)
        origin: Origin = "outside" if revision.outside else "write"
        content = decoded(data, binary=revision.binary)
        with workspace._changing, workspace._storage._history.transaction(write=True) as tables:
            version = tables.append(
                revision.name,
                data,
                kind,
                origin,
                binary=revision.binary,
                created_at=revision.created_at,
            )
            workspace._index(revision.name, content)
        return version.number, content

    def delete(self, name: str) -> None:
        workspace = self.workspace()
        with workspace._changing:
            workspace._storage.delete(name)
            workspace._index(name, None)


def _with_stand_ins(start: ArtifactFold) -> list[Revision]:
    """For those that an export has left out, so that the others keep their numbers."""
    revisions = []
    for name in {**start.versions, **start.withheld}:
        known = {each.revision.version: each.revision for each in start.versions.get(name, ())}
        for number in sorted({*known, *range(1, start.withheld.get(name, 0) + 1)}):
            stand_in = Revision(
                name, number, "text", "1970-01-01T00:00:00+00:00", _WITHHELD_CONTENT
            )
            revisions.append(known.get(number, stand_in))
    return revisions


class Copies:
    """Both, as they were after one record of a run."""

    def __init__(self, reader: Reader, state: RunState, audience: Audience) -> None:
        self.memory = MemoryCopy(lambda: memory_of(reader, state).values(), audience)
        self.artifacts = WorkspaceCopy(reader, state.artifacts, audience)

    def as_start_of(self, log: RunLog) -> StartingState:
        revisions = self.artifacts.workspace()._revisions.keep(log)
        return StartingState(self.memory.keep(log), revisions, time=0)
