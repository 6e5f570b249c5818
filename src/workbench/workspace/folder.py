"""The ordinary files that hold each artifact's latest content.

A file and the history can't change in one atomic step. So before a file is touched, a note says
what is about to happen to it. If the history then never commits, because of an error or a crash,
the note lets the next writer put the file back. All changes happen under the history's write lock.
"""

import hashlib
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import msgspec

from workbench.util.permissions import write_private
from workbench.util.syncing import atomic_write, make_folder, sync
from workbench.workspace.errors import WorkspaceError
from workbench.workspace.history import Tables
from workbench.workspace.names import RESERVED_FOLDER, canonical


class _Note(msgspec.Struct):
    name: str
    hash: str | None
    """Of the content that the file is about to get. None if it is about to be removed."""


class Folder:
    def __init__(self, base: Path) -> None:
        self.base = base
        self._pending = base / RESERVED_FOLDER / "pending"

    def create(self) -> None:
        make_folder(self._pending)

    def locate(self, name: str) -> Path:
        """The artifact's path. Raises if anything but folders and a plain file is on the way."""
        path = self.base
        parts = name.split("/")
        for depth, part in enumerate(parts, start=1):
            path = path / part
            try:
                mode = path.lstat().st_mode
            except (FileNotFoundError, NotADirectoryError):
                break
            is_last = depth == len(parts)
            if stat.S_ISLNK(mode):
                raise WorkspaceError(f"{name!r} can't be an artifact: {path} is a symbolic link")
            if not (stat.S_ISREG(mode) if is_last else stat.S_ISDIR(mode)):
                needed = "a plain file" if is_last else "a folder"
                raise WorkspaceError(f"{name!r} can't be an artifact: {path} is not {needed}")
        return self.base / name

    def hash_of(self, name: str) -> str | None:
        try:
            with self.locate(name).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except FileNotFoundError:
            return None

    def announce(self, name: str, new_hash: str | None) -> Path:
        """Leave a note of a change. The caller removes it once the history has committed."""
        note = self._pending / f"{uuid4().hex}.json"
        write_private(note, msgspec.json.encode(_Note(name, new_hash)))
        return note

    def put(self, name: str, data: bytes) -> None:
        path = self.locate(name)
        staged = self._pending / f"{uuid4().hex}.tmp"
        with atomic_write(path, draft=staged, durable=True) as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, staged)
            file.write(data)
            make_folder(path.parent)
        sync(path.parent)

    def remove(self, name: str) -> None:
        """Remove the file, and the folders that this leaves empty."""
        path = self.locate(name)
        path.unlink(missing_ok=True)
        for folder in path.parents:
            if not folder.exists():
                continue
            if folder == self.base or any(folder.iterdir()):
                sync(folder)
                return
            folder.rmdir()

    def leftovers(self) -> list[Path]:
        return list(self._pending.glob("*"))

    def roll_back(self, tables: Tables) -> None:
        """Undo each announced change that the history doesn't have."""
        for leftover in self.leftovers():
            # A writer that has committed may be removing its note. A note is cut short only if
            # its writer stopped before touching the file, and a link is not ours to replace.
            with suppress(FileNotFoundError, msgspec.DecodeError, WorkspaceError):
                if leftover.suffix == ".json":
                    self._undo(msgspec.json.decode(leftover.read_bytes(), type=_Note), tables)
            leftover.unlink(missing_ok=True)

    def _undo(self, note: _Note, tables: Tables) -> None:
        name = canonical(note.name)
        latest, on_disk = tables.latest(name), self.hash_of(name)
        if latest is None:
            if note.hash is not None and on_disk in (note.hash, None):
                self.remove(name)
        elif on_disk == note.hash != latest.hash:
            self.put(name, tables.data(latest))
