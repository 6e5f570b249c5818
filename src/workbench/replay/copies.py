"""The memory and the workspace of a replay: in RAM, and filled only when they are first used."""

import threading
import warnings

from workbench.analysis.folds.artifacts import ArtifactFold
from workbench.analysis.state import RunState
from workbench.journal.payload import Payload
from workbench.journal.reader import Reader
from workbench.journal.records import (
    Content,
    Revision,
    StartingState,
)
from workbench.journal.runlog import RunLog
from workbench.journal.subscribers import Subscribers
from workbench.memory.past import MemoryCopy, memory_of
from workbench.replay.errors import ReplayWarning
from workbench.workspace.content import ArtifactContent
from workbench.workspace.workspace import Workspace

_WITHHELD = b"[This version was left out of the export, since the run did not read it.]"
_WITHHELD_CONTENT = Payload.of_bytes(_WITHHELD).content


def content_of(reader: Reader, content: Content) -> bytes | None:
    """Exact where the store has it so. A run that was imported has only the redacted form."""
    data = reader.blob(content.hash)
    return reader.blob(content.shown) if data is None else data


class WorkspaceCopy:
    def __init__(self, reader: Reader, start: ArtifactFold, subscribers: Subscribers) -> None:
        self._reader = reader
        self._start = _with_stand_ins(start)
        self._subscribers = subscribers
        self._workspace: Workspace | None = None
        self._real: Workspace | None = None
        self._lock = threading.RLock()

    def workspace(self, real: Workspace | None = None) -> Workspace:
        with self._lock:
            if self._workspace is None:
                self._workspace = Workspace()
                self._workspace.subscribers = self._subscribers
                for revision in self._start:
                    self.write(revision)
            if real is not None and self._real is None:
                self._real = real
                self._workspace.imitate(real)
            return self._workspace

    def write(self, revision: Revision) -> tuple[int, ArtifactContent] | None:
        """Add a version as it was recorded, unobserved. Returns its number and its content."""
        withheld = revision.content == _WITHHELD_CONTENT
        data = _WITHHELD if withheld else content_of(self._reader, revision.content)
        if data is None:
            note = f"Version {revision.version} of {revision.name!r} is no longer in the store"
            warnings.warn(f"{note}, so the replay goes without it", ReplayWarning, stacklevel=2)
            return None
        return self.workspace().restore(revision, data)

    def delete(self, name: str) -> None:
        self.workspace().discard(name)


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


class StateCopies:
    """Both, as they were after one record of a run."""

    def __init__(self, reader: Reader, state: RunState, subscribers: Subscribers) -> None:
        self.memory = MemoryCopy(lambda: memory_of(reader, state).values(), subscribers)
        self.artifacts = WorkspaceCopy(reader, state.artifacts, subscribers)

    def as_start_of(self, log: RunLog) -> StartingState:
        revisions = self.artifacts.workspace().revisions.keep(log)
        return StartingState(self.memory.keep(log), revisions, time=0)
