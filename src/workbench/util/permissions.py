"""What Workbench stores is its owner's alone, unless the folder that it is in is a group's."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import IO


def make_private_folder(folder: Path, *, inherit: bool = True) -> None:
    """With those above it. One that exists keeps its mode.

    Without `inherit` it is private even in a group's folder, as a new store is.
    """
    if not folder.parent.exists() and folder.parent != folder:
        # If a file is in the way, the next step says so more clearly.
        with suppress(FileExistsError):
            make_private_folder(folder.parent, inherit=inherit)
    try:
        folder.mkdir(mode=0o700)
    except OSError:
        if not folder.is_dir():
            raise
    else:
        if inherit:
            restrict(folder)


def open_private(path: Path, mode: str = "wb") -> IO[bytes]:
    """Open a file to write. If it is new, it is never open to others, even while it is empty."""
    file = open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    if not file.tell():
        restrict(path)
    return file


def write_private(path: Path, data: bytes) -> None:
    with open_private(path) as file:
        file.write(data)


def restrict(path: Path) -> None:
    """Give something new its mode, whatever the umask."""
    # Some file systems have no modes, and what another user has just made is theirs to set.
    with suppress(OSError):
        own, folder = path.stat(), path.parent.stat()
        mode = 0o700
        if os.name == "posix" and _is_shared(folder):
            with suppress(PermissionError):  # Then it stays private.
                if own.st_gid != folder.st_gid:
                    os.chown(path, -1, folder.st_gid)
                mode |= stat.S_ISGID | folder.st_mode & stat.S_IRWXG
        if not stat.S_ISDIR(own.st_mode):
            mode &= 0o660
        if mode != stat.S_IMODE(own.st_mode):
            path.chmod(mode)


def _is_shared(folder: os.stat_result) -> bool:
    """On purpose: not by a common umask, and not like /tmp."""
    group, others = folder.st_mode >> 3 & 0o7, folder.st_mode & 0o7
    if folder.st_mode & stat.S_ISGID:
        return bool(group & ~others or group & os.W_OK)
    return bool(group & ~others & os.W_OK) and (not others or folder.st_gid != os.getegid())
