"""The workspace: named, versioned files that an agent produces."""

import builtins
import logging
import os
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Self
from weakref import WeakMethod

from workbench.db.address import is_postgres_url
from workbench.journal.context import current_span_id
from workbench.journal.records import ArtifactDeleted, ArtifactWritten, Revision
from workbench.journal.runlog import RunLog
from workbench.journal.subscribers import Subscribers
from workbench.util.forking import freed_in_child
from workbench.values.limits import DEFAULT_LIMITS, Limits
from workbench.values.paths import expanded
from workbench.values.snapshot import valid_text
from workbench.workspace.artifacts import Artifact, ArtifactType, ArtifactVersion
from workbench.workspace.content import ArtifactContent, decoded
from workbench.workspace.errors import WorkspaceError
from workbench.workspace.history import Origin, Tables, Version
from workbench.workspace.knowledge import KnowledgeStore
from workbench.workspace.names import canonical
from workbench.workspace.objects import rendered
from workbench.workspace.observers import Observer, Observers, WorkspaceEvent
from workbench.workspace.reads import Reads
from workbench.workspace.revisions import Revisions
from workbench.workspace.storage import Storage

logger = logging.getLogger(__name__)


class Workspace:
    """Artifacts with their full history, in RAM or as ordinary files under `base_dir`.

    Given a `postgresql://` URL for `base_dir`, it keeps them in that database.

    Any number of threads and processes may use it at once, and a change is on disk when its call
    returns. A `knowledge_store` is kept filled with the latest content.
    """

    def __init__(
        self,
        base_dir: str | os.PathLike[str] | None = None,
        *,
        knowledge_store: KnowledgeStore | None = None,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        url = base_dir if is_postgres_url(base_dir) else None
        # Absolute, so that a later change of directory doesn't move the workspace.
        self._base_dir = None if url or base_dir is None else expanded(base_dir).absolute()
        self._knowledge_store: KnowledgeStore | None = None
        self._indexed: set[str] = set()
        self._reads = Reads()
        self._limits = limits
        self.storage = Storage(url or self._base_dir, limits)
        self.revisions = Revisions(self.storage)
        self._observers = Observers()
        # Held from a change until it is indexed and recorded, so that all three have one order.
        self._changing = freed_in_child(threading.RLock())
        self.subscribers = Subscribers()
        for latest in self.storage.read(Tables.all_latest) or ():
            self._notice_edit(latest)
        if knowledge_store is not None:
            self._fill(knowledge_store)

    @property
    def base_dir(self) -> Path | None:
        return self._base_dir

    @property
    def knowledge_store(self) -> KnowledgeStore | None:
        return self._knowledge_store

    def __len__(self) -> int:
        return self._count()

    def __repr__(self) -> str:
        location = self.storage.location
        return f"{type(self).__name__}({'' if location is None else repr(location)})"

    def write(
        self, name: str, content: object, artifact_type: ArtifactType | str | None = None
    ) -> Artifact:
        """Add a version, even of equal content, and return the `Artifact`.

        Args:
            name: A relative path, with `/` between folders.
            content: Text, bytes, a DataFrame, a Plotly or Matplotlib figure, or a PIL image.
            artifact_type: An `ArtifactType` or its value: "code", "csv", "image", "json",
                "markdown" or "text". Without it, tables and pictures get theirs. Otherwise a new
                artifact is text, and an old one keeps its own.

        Example:
            import pandas as pd

            ages = pd.DataFrame({"country": ["Japan"], "years": [82.6]})
            assert wb.workspace.write("ages.csv", ages).artifact_type == "csv"
        """
        name, kind = canonical(name), _checked_type(artifact_type)
        content, own_type = rendered(name, content)
        content, data = self._encode(name, content)
        self.subscribers.before_change()
        with self._changing:
            artifact = self._append(name, content, data, kind or own_type)
        self._notify("write", artifact)
        return artifact

    def revert_to_version(self, name: str, version: int) -> Artifact:
        """Add a version with the content and type of an earlier one, counted from 1."""
        name = canonical(name)
        self.subscribers.before_change()
        with self._changing:
            found = self.storage.read(partial(_earlier, name, version))
            if found is None:
                raise WorkspaceError(f"There is no artifact {name!r}")
            earlier, data = found
            content = decoded(data, binary=earlier.binary)
            artifact = self._append(name, content, data, earlier.artifact_type, earlier.number)
        self._notify("revert", artifact, reverted_to=earlier.number)
        return artifact

    def delete(self, name: str) -> bool:
        """Remove the artifact with its history and file. Returns whether there was one.

        Folders that this leaves empty go too. Runs that recorded the artifact keep it.
        """
        name = canonical(name)
        self.subscribers.before_change()
        with self._changing:
            if not self.storage.delete(name):
                return False
            self.subscribers.record_change(
                lambda _: ArtifactDeleted(time=time.time_ns(), span=current_span_id(), name=name)
            )
            self._index(name, None)
        self._observers.notify("delete", name)
        return True

    def read(self, name: str) -> str | bytes | None:
        """Return the latest content, or None if there is no such artifact."""
        artifact = self.get(name)
        return None if artifact is None else artifact.content

    def get(self, name: str) -> Artifact | None:
        """Return the artifact as it is now, or None."""
        name = canonical(name)
        self._before_read(name)
        return self._get(name, is_read=True)

    def list(self, *, artifact_type: ArtifactType | str | None = None) -> builtins.list[str]:
        """Return the names, in creation order."""
        wanted = _checked_type(artifact_type)
        return [name for name, kind in self.artifact_types().items() if wanted in (None, kind)]

    def version_history(self, name: str) -> builtins.list[ArtifactVersion]:
        """Return every version, oldest first, or none if there is no such artifact."""
        name = canonical(name)
        self._before_read(name)
        self._note_latest(name, history=True)
        return self.peek_history(name)

    def on(self, event: WorkspaceEvent, callback: Observer) -> Self:
        """Call `callback(event, name, **details)` after each "write", "revert" or "delete".

        Observers are called in the order added, once the change is stored and indexed. The details
        of a write are `content`, `version` and `artifact_type`; a revert also has `reverted_to`,
        and a delete has none. Accept extra keywords. An async observer is scheduled on the running
        loop, or run to its end if there is none. One that raises is logged, and harms neither the
        change nor other observers. The call is chainable.

        Example:
            seen = []
            wb.workspace.on("write", lambda event, name, **details: seen.append(details["version"]))
            wb.workspace.write("data.json", "{}", "json")
            assert seen == [1]
        """
        self._observers.add(event, callback)
        return self

    # For a replay's copy, and for a purge. None of these is observed or recorded.

    def imitate(self, real: Self) -> None:
        """Take on its limits, its observers, and the texts that were indexed directly."""
        self._limits, self._observers = real._limits, real._observers.copy()
        if real.knowledge_store is not None:
            artifacts = {version.name for version in real.storage.read(Tables.all_latest) or ()}
            # Through the class, since a replay redirects the instance's methods to this copy.
            self._fill(KnowledgeStore.copy(real.knowledge_store, without=artifacts))

    def restore(self, old: Revision, data: bytes) -> tuple[int, ArtifactContent]:
        """Add a version as it was recorded. Returns its number and its content."""
        origin: Origin = "outside" if old.outside else "write"
        facts = old.name, data, ArtifactType(old.artifact_type), origin
        with self._changing, self.storage.transaction(write=True) as tables:
            version = tables.append(*facts, binary=old.binary, created_at=old.created_at)
            self._index(old.name, content := decoded(data, binary=old.binary))
        return version.number, content

    def discard(self, name: str) -> None:
        with self._changing:
            self.storage.delete(name)
            self._index(name, None)

    def rewrite(self, change: Callable[[bytes], bytes]) -> builtins.list[str]:
        """Change the content of all versions, also those edited outside. Returns the names."""
        for latest in self.storage.read(Tables.all_latest) or ():
            self._notice_edit(latest)
        with self._changing:
            for name in (changed := self.storage.rewrite(change)):
                artifact = self._get(name)
                self._index(name, artifact.content if artifact else None)
        return changed

    def _count(self) -> int:
        return self.storage.read(Tables.count) or 0

    def artifact_types(self) -> dict[str, ArtifactType]:
        latest = self.storage.read(Tables.all_latest) or []
        return {version.name: version.artifact_type for version in latest}

    def _get(self, name: str, *, is_read: bool = False) -> Artifact | None:
        def load(tables: Tables) -> tuple[Version, ArtifactContent] | None:
            latest = tables.latest(name)
            return None if latest is None else (latest, tables.content(latest))

        found = self.storage.read(load)
        if found and is_read:
            self._reads.note(self.subscribers, found[0])
        return found and self._artifact(*found)

    def peek_history(self, name: str) -> builtins.list[ArtifactVersion]:
        return self.storage.read(lambda tables: _versions_up_to(tables.latest(name), tables)) or []

    def _before_read(self, name: str) -> None:
        if latest := self.storage.read(lambda tables: tables.latest(name)):
            self._notice_edit(latest)

    def _note_latest(self, name: str, *, history: bool = False) -> None:
        if latest := self.storage.read(lambda tables: tables.latest(name)):
            self._reads.note(self.subscribers, latest, history=history)

    def _notice_edit(self, latest: Version) -> None:
        try:
            if self.storage.differs(latest):
                self.subscribers.before_change()
                with self._changing:
                    if adopted := self.storage.adopt(latest.name):
                        self._publish(*adopted)
        except WorkspaceError as error:
            logger.warning("Version %d of %r stands. %s", latest.number, latest.name, error)

    def _fill(self, knowledge_store: KnowledgeStore) -> None:
        self._knowledge_store = knowledge_store
        knowledge_store.on_found.append(WeakMethod(self._note_found))
        for name in self.artifact_types():
            if artifact := self._get(name):
                self._index(name, artifact.content)

    def _note_found(self, name: str) -> None:
        if name in self._indexed:
            self._note_latest(name)

    def _encode(self, name: str, content: ArtifactContent) -> tuple[ArtifactContent, bytes]:
        limit = self._limits.artifact_bytes
        if len(content) <= limit:  # Spares encoding what is plainly too long.
            if isinstance(content, bytes):
                return content, content
            content = valid_text(content)
            if len(data := content.encode()) <= limit:
                return content, data
        raise WorkspaceError(
            f"{name!r} is over the limit of {limit:,} bytes for an artifact. "
            "Raise it with Workspace(limits=Limits(artifact_bytes=...))."
        )

    def _append(
        self,
        name: str,
        content: ArtifactContent,
        data: bytes,
        artifact_type: ArtifactType | None,
        reverted_to: int | None = None,
    ) -> Artifact:
        origin: Origin = "write" if reverted_to is None else "revert"
        version = self.storage.append(
            name, data, artifact_type, origin, self._publish, binary=isinstance(content, bytes)
        )
        self._publish(version, content, reverted_to)
        return self._artifact(version, content)

    def _publish(
        self, version: Version, content: ArtifactContent, reverted_to: int | None = None
    ) -> None:
        outside = version.origin == "outside"

        def record(log: RunLog) -> ArtifactWritten:
            return ArtifactWritten(
                time=time.time_ns(),
                span=None if outside else current_span_id(),
                external=outside,
                revision=self.revisions.bring(version, content, log),
                reverted_to=reverted_to,
            )

        self.subscribers.record_change(record)
        if not outside:
            for log in self.subscribers.logs_here():
                self._reads.touch(log, version)
        self._index(version.name, content)

    def _index(self, name: str, content: ArtifactContent | None) -> None:
        if self._knowledge_store is None:
            return
        if isinstance(content, str):
            self._knowledge_store.add(name, content)
            self._indexed.add(name)
        else:
            self._knowledge_store.remove(name)
            self._indexed.discard(name)

    def _notify(self, event: WorkspaceEvent, artifact: Artifact, **details: object) -> None:
        self._observers.notify(
            event,
            artifact.name,
            content=artifact.content,
            version=artifact.current_version,
            artifact_type=artifact.artifact_type,
            **details,
        )

    def _artifact(self, last: Version, content: ArtifactContent) -> Artifact:
        def load_versions() -> builtins.list[ArtifactVersion]:
            if versions := self.storage.read(partial(_versions_up_to, last)):
                self._reads.note(self.subscribers, last, history=True)
                return versions
            raise WorkspaceError(f"{last.name!r} has been deleted, and its versions with it")

        return Artifact(last.name, last.artifact_type, last.number, content, load_versions)


def _checked_type(artifact_type: ArtifactType | str | None) -> ArtifactType | None:
    try:
        return None if artifact_type is None else ArtifactType(artifact_type)
    except ValueError:
        raise WorkspaceError(
            f"Unknown artifact type {artifact_type!r}: choose from {', '.join(ArtifactType)}"
        ) from None


def _earlier(name: str, number: int, tables: Tables) -> tuple[Version, bytes] | None:
    latest = tables.latest(name)
    if latest is None:
        return None
    known = not isinstance(number, bool) and number in range(1, latest.number + 1)
    version = tables.version(name, int(number)) if known else None
    if version is None:
        raise WorkspaceError(f"{name!r} has no version {number!r}: it has 1 to {latest.number}")
    return version, tables.data(version)


def _versions_up_to(last: Version | None, tables: Tables) -> list[ArtifactVersion]:
    versions = [] if last is None else tables.up_to(last)
    distinct = {(version.hash, version.binary): version for version in versions}
    contents = {key: tables.content(version) for key, version in distinct.items()}
    return [
        ArtifactVersion(
            each.number, contents[each.hash, each.binary], each.artifact_type, each.created_at
        )
        for each in versions
    ]
