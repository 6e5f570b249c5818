"""Keeps the history and the ordinary files in step: a change reaches both or neither."""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from workbench.db.errors import NewerFormatError, StoreError
from workbench.journal.interrupts import leave_abandoned_blocks
from workbench.values.limits import Limits
from workbench.workspace.artifacts import ArtifactType
from workbench.workspace.content import ArtifactContent
from workbench.workspace.errors import WorkspaceError
from workbench.workspace.folder import Folder
from workbench.workspace.history import Origin, Tables, Version, digest, open_history

logger = logging.getLogger(__name__)

T = TypeVar("T")

_FAILURES = (OSError, sqlite3.Error, StoreError)


class Storage:
    """Takes canonical names. `base` is a folder, a database's URL, or None for RAM."""

    def __init__(self, base: Path | str | None, limits: Limits) -> None:
        self._limits = limits
        self._folder = Folder(base) if isinstance(base, Path) else None
        self._history, self.location = open_history(base)
        with self._explained("open the artifacts"):
            if isinstance(base, Path) and base.exists() and not base.is_dir():
                raise WorkspaceError(f"{base} can't hold a workspace: it is not a folder")
            self.read(Tables.count)  # Refuses a damaged or newer history at once.
            self._roll_back()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Tables]:
        """Of the history alone."""
        with self._history.transaction(write=write) as sql:
            yield Tables(sql)

    def read(self, query: Callable[[Tables], T]) -> T | None:
        """Answer a query from one consistent view, or with None if nothing was ever written."""
        with self._explained("read the artifacts"):
            if not self._history.exists():
                return None
            with self.transaction() as tables:
                return query(tables)

    def remember(self, note: Callable[[Tables], None]) -> None:
        """Store what only saves work later, so a history that can't be written is no error."""
        try:
            with self.transaction(write=True) as tables:
                note(tables)
        except _FAILURES:
            logger.debug("The artifact history can't be written", exc_info=True)

    def append(
        self,
        name: str,
        data: bytes,
        artifact_type: ArtifactType | None,
        origin: Origin,
        on_rescue: Callable[[Version, ArtifactContent], None],
        *,
        binary: bool,
    ) -> Version:
        """Add a version. Content that someone else left in the file first becomes one of its own.

        That one is committed separately, so that no failure can lose it, and given to `on_rescue`.
        """
        with self._explained(f"write {name!r}"):
            if self._folder is not None:
                self._folder.locate(name)
                self._folder.create()
            while True:
                with self._changing() as (tables, notes):
                    tables.check_room_for(name)
                    on_disk = self._folder and self._folder.hash_of(name)
                    latest = tables.latest(name)
                    if on_disk is None or on_disk in (latest and latest.hash, digest(data)):
                        version = tables.append(name, data, artifact_type, origin, binary=binary)
                        if self._folder is not None and on_disk != version.hash:
                            notes.append(self._folder.announce(name, version.hash))
                            self._folder.put(name, data)
                        return version
                    rescued, found = self._rescue(tables, name, None if latest else artifact_type)
                logger.warning(
                    "%r was changed outside the workspace; that content is kept as version %d",
                    name,
                    rescued.number,
                )
                on_rescue(rescued, found)

    def differs(self, latest: Version) -> bool:
        """Whether the file holds other content. Without the write lock, that is only a hint."""
        if self._folder is None:
            return False
        with self._explained(f"read the file of {latest.name!r}"):
            return self._folder.hash_of(latest.name) not in (latest.hash, None)

    def adopt(self, name: str) -> tuple[Version, ArtifactContent] | None:
        """Make a version of what someone else left in an artifact's file, if they did."""
        with self._explained(f"keep the edit to {name!r}"), self._changing() as (tables, _):
            latest = tables.latest(name)
            return self._rescue(tables, name, None) if latest and self.differs(latest) else None

    def delete(self, name: str) -> bool:
        with self._explained(f"delete {name!r}"):
            if self.read(lambda tables: tables.latest(name)) is None:
                return False
            if self._folder is not None:
                self._folder.create()
            with self._changing() as (tables, notes):
                latest = tables.latest(name)
                if latest is None:
                    return False
                tables.remove(latest.artifact)
                if self._folder is None:
                    return True
                if self._folder.hash_of(name) in (latest.hash, None):
                    notes.append(self._folder.announce(name, None))
                    self._folder.remove(name)
                else:
                    logger.warning(
                        "%s was changed outside the workspace, so the file is left in place",
                        self._folder.locate(name),
                    )
                return True

    def rewrite(self, change: Callable[[bytes], bytes]) -> list[str]:
        """Change the content of all versions or none. Returns the names that this touched."""
        with self._explained("erase text from the artifacts"):
            if not self._history.exists():
                return []
            if self._folder is not None:
                self._folder.create()
            with self._changing() as (tables, notes):
                versions, latest, changed = tables.all_versions(), tables.all_latest(), set()
                for version in {each.hash: each for each in versions}.values():
                    if (new := change(old := tables.data(version))) != old:
                        tables.replace_content(version.hash, new)
                        changed.add(version.hash)
                for before, after in zip(latest, tables.all_latest(), strict=True):
                    folder, name = self._folder, before.name
                    if folder and before != after and folder.hash_of(name) == before.hash:
                        notes.append(folder.announce(name, after.hash))
                        folder.put(name, tables.data(after))
            self._history.compact("contents")
            return list(dict.fromkeys(each.name for each in versions if each.hash in changed))

    def fill(self, versions: Iterable[tuple[Version, bytes]]) -> None:
        """Give an empty workspace all of another's versions, or none."""
        with self._explained("copy the artifacts"):
            if self._folder is not None:
                self._folder.create()
            with self._changing() as (tables, notes):
                if tables.count():
                    raise WorkspaceError(
                        f"No artifact was copied: {self.location} already has other artifacts."
                    )
                for old, data in versions:
                    facts = old.name, data, old.artifact_type, old.origin
                    tables.append(*facts, binary=old.binary, created_at=old.created_at)
                for latest in tables.all_latest() if self._folder else ():
                    assert self._folder is not None
                    if self.differs(latest):
                        path = self._folder.locate(latest.name)
                        raise WorkspaceError(f"No artifact was copied: {path} is in the way.")
                    if self._folder.hash_of(latest.name) is None:
                        notes.append(self._folder.announce(latest.name, latest.hash))
                        self._folder.put(latest.name, tables.data(latest))

    def close(self) -> None:
        self._history.close()

    def _rescue(
        self, tables: Tables, name: str, artifact_type: ArtifactType | None
    ) -> tuple[Version, ArtifactContent]:
        assert self._folder is not None
        path, latest = self._folder.locate(name), tables.latest(name)
        if path.stat().st_size > self._limits.artifact_bytes:
            raise WorkspaceError(
                f"{path} was put there outside the workspace and can't be kept as a version: "
                "it is over the size limit. Move it away first."
            )
        data = path.read_bytes()
        content: ArtifactContent = data
        if not (latest and latest.binary):
            with suppress(UnicodeDecodeError):
                content = data.decode()
        binary = isinstance(content, bytes)
        return tables.append(name, data, artifact_type, "outside", binary=binary), content

    @contextmanager
    def _changing(self) -> Iterator[tuple[Tables, list[Path]]]:
        """A write transaction, and a list for the notes of the files that it touches."""
        notes: list[Path] = []
        try:
            with self.transaction(write=True) as tables:
                if self._folder is not None:
                    self._folder.roll_back(tables)
                yield tables, notes
        except BaseException as error:
            leave_abandoned_blocks(error)
            try:
                self._roll_back()
            except _FAILURES:
                logger.warning("A failed write will be undone by the next one", exc_info=True)
            raise
        for note in notes:
            note.unlink(missing_ok=True)

    def _roll_back(self) -> None:
        if self._folder is not None and self._history.exists() and self._folder.leftovers():
            with self.transaction(write=True) as tables:
                self._folder.roll_back(tables)

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except NewerFormatError:
            raise
        except StoreError as error:  # It names the server.
            raise WorkspaceError(f"Can't {action}. {error}") from error
        except _FAILURES as error:
            where = "" if self._folder is None else f" in {self._folder.base}"
            raise WorkspaceError(f"Can't {action}{where}: {error}") from error
