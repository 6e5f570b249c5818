"""A workspace's files in a folder: restored before a command, and compared after it."""

import hashlib
import os
import stat
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from workbench.execution import paths
from workbench.execution.manifest import FileEntry
from workbench.execution.objects import Objects, for_each
from workbench.execution.results import SkippedFile

Stamp = tuple[int, int, int, int]
"""A file's size, change time, inode and mode. No command can set a change time back."""


class Scan(NamedTuple):
    files: dict[str, Stamp]
    skipped: list[SkippedFile]
    empty_folders: set[str]
    """Each with a slash at its end."""


@dataclass
class FileChanges:
    written: list[FileEntry] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    skipped: list[SkippedFile] = field(default_factory=list)
    empty_folders: set[str] | None = None
    """All of them, if they have changed."""


class WorkingCopy:
    """For one command at a time. After an error it must be removed, not used again."""

    def __init__(self, home: Path, sandbox: str) -> None:
        self.sandbox = sandbox
        self._home = home
        self.folder = home / "workspace"
        self.folder.mkdir(parents=True)
        self.revision: int | None = None
        """Of the manifest, if the folder holds exactly that."""
        self.base: dict[str, FileEntry] = {}
        """The files as they were before the command."""
        self.last_used = time.monotonic()
        self._stamps: dict[str, Stamp] = {}
        self._empty_folders: set[str] = set()
        self._began = 0

    def verify(self, max_files: int) -> None:
        """Drop whatever something else has changed since the last command."""
        found, _, empty = self.scan(max_files)
        if empty != self._empty_folders:
            self.revision, self._empty_folders = None, empty
        if found != self._stamps:
            for path in found.keys() | self._stamps.keys():
                if found.get(path) != self._stamps.get(path):
                    self._drop(path)

    def _drop(self, path: str) -> None:
        self.revision = None
        self.base.pop(path, None)
        self._stamps.pop(path, None)
        with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            (self.folder / path).unlink()
        with suppress(OSError):
            for parent in paths.parents(path):
                (self.folder / parent).rmdir()

    def restore(
        self,
        revision: int,
        files: Mapping[str, FileEntry],
        empty_folders: set[str],
        objects: Objects,
        area: str,
    ) -> None:
        for path in self._empty_folders:
            with suppress(OSError):
                for each in paths.parents(path):
                    (self.folder / each).rmdir()
        for path, have in list(self.base.items()):
            wanted = files.get(path)
            if not (wanted and _same(have, wanted)):
                self._drop(path)
        missing = [each for path, each in files.items() if path not in self.base]
        for folder in {each.path.rpartition("/")[0] for each in missing}:
            (self.folder / folder).mkdir(parents=True, exist_ok=True)

        def write(each: FileEntry) -> None:
            with (self.folder / each.path).open("xb") as file:
                objects.copy_to(area, each.stored, file.write)
            self._settle(each.path, each.executable)

        for_each(write, missing)
        for path in empty_folders:
            with suppress(FileExistsError, NotADirectoryError):  # A patch has put a file there.
                (self.folder / path).mkdir(parents=True, exist_ok=True)
        self.base, self.revision, self._empty_folders = dict(files), revision, empty_folders

    def _settle(self, path: str, executable: int) -> None:
        (self.folder / path).chmod(0o755 if executable else 0o644)
        self._stamps[path] = _stamp((self.folder / path).lstat())

    def begin(self) -> None:
        for name in paths.FOLDERS:
            if not (self.folder / name).is_dir():
                (self.folder / name).mkdir()
        # The file system's own clock, which ticks coarsely.
        os.utime(self._home)
        self._began = self._home.stat().st_ctime_ns

    def scan(self, max_files: int) -> Scan:
        """Removes all that can't be kept. Stops soon after `max_files`."""
        scan, root, known = Scan({}, [], set()), str(self.folder), self._stamps
        files, pending = scan.files, [""]
        while pending and len(files) + len(scan.empty_folders) <= max_files:
            prefix = pending.pop()
            before = len(files), len(pending)
            descriptor = _open_folder(f"{root}/{prefix}".rstrip("/"))
            try:
                for name in os.listdir(descriptor):  # noqa: PTH208
                    path, info = prefix + name, os.lstat(name, dir_fd=descriptor)
                    mode = info.st_mode
                    if path in known and stat.S_ISREG(mode):
                        files[path] = info.st_size, info.st_ctime_ns, info.st_ino, mode
                    elif refusal := _refusal(path, mode):
                        scan.skipped.append(refusal)
                        remove(self.folder / path)
                    elif stat.S_ISDIR(mode):
                        pending.append(path + "/")
                    else:
                        files[path] = _stamp(info)
            finally:
                os.close(descriptor)
            if (len(files), len(pending)) == before and prefix[:-1] not in ("", *paths.FOLDERS):
                scan.empty_folders.add(prefix)
        return scan

    def collect(self, scan: Scan, objects: Objects, area: str) -> FileChanges:
        """Store the bytes of the files that the command changed."""
        stamps, began = self._stamps, self._began
        # A file written in the tick that the command began in could change and keep its stamp.
        suspects = [p for p, now in scan.files.items() if now != stamps.get(p) or now[1] >= began]

        def store(path: str) -> FileEntry | None:
            size, _, _, mode = scan.files[path]
            executable, old = int(bool(mode & stat.S_IXUSR)), self.base.get(path)
            self._settle(path, executable)
            with os.fdopen(os.open(self.folder / path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
                if old and (old.size, old.executable) == (size, executable):
                    if hashlib.file_digest(file, "sha256").hexdigest() == old.checksum:
                        return None
                    file.seek(0)
                return FileEntry.of(path, objects.put(area, file), executable)

        written = list(filter(None, for_each(store, sorted(suspects))))
        # What a link or a special file took the place of is kept.
        skipped = {each.path for each in scan.skipped}
        gone = self.base.keys() - scan.files.keys()
        deleted = [path for path in gone if skipped.isdisjoint((path, *paths.parents(path)))]
        empty = None if scan.empty_folders == self._empty_folders else scan.empty_folders
        by_path = sorted(scan.skipped, key=lambda each: each.path)
        return FileChanges(written, sorted(deleted), by_path, empty)

    def adopt(self, changes: FileChanges, revision: int | None) -> None:
        """After the commit. `revision` is None if the manifest holds other changes too."""
        self.revision = revision
        if changes.empty_folders is not None:
            self._empty_folders = changes.empty_folders
        self.base |= {each.path: each for each in changes.written}
        for path in changes.deleted:
            del self.base[path], self._stamps[path]
        for each in changes.written:
            # Two names of one file would be two files after a cold restore.
            if (self.folder / each.path).lstat().st_nlink > 1:
                self._drop(each.path)
        self.last_used = time.monotonic()

    def remove(self) -> None:
        remove(self._home)


def _same(one: FileEntry, other: FileEntry) -> bool:
    return (one.checksum, one.executable) == (other.checksum, other.executable)


def _stamp(info: os.stat_result) -> Stamp:
    return info.st_size, info.st_ctime_ns, info.st_ino, info.st_mode


def _open_folder(path: str) -> int:
    if ~os.lstat(path).st_mode & stat.S_IRWXU:
        Path(path).chmod(0o755)
    return os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)


def _refusal(path: str, mode: int) -> SkippedFile | None:
    if stat.S_ISLNK(mode):
        code, message = "SYMLINK_REJECTED", "A symbolic link is not kept"
    elif not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        code, message = "FILE_TYPE_REJECTED", "A pipe, socket or device is not kept"
    elif stat.S_ISREG(mode) and path in paths.FOLDERS:
        code, message = "FILE_PATH_REJECTED", "Not kept: that name is a folder of every workspace"
    else:
        try:
            paths.file_path(path)
            return None
        except ValueError as error:
            code, message = "FILE_PATH_REJECTED", f"Not kept: {error}"
    shown = os.fsencode(path).decode(errors="replace")
    return SkippedFile(path=shown, code=f"WORKSPACE_{code}", message=message)


def remove(path: Path) -> None:
    """Whatever it is, without following it. `rmtree` gives up on a locked or very deep tree."""
    with suppress(FileNotFoundError):
        if not stat.S_ISDIR(path.lstat().st_mode):
            path.unlink()
            return
        removal: list[str | Path] = ["rm", "-rf", "--", path]
        if subprocess.run(removal, capture_output=True).returncode:
            subprocess.run(["chmod", "-R", "u+rwX", path], capture_output=True)
            subprocess.run(removal, capture_output=True, check=True)
