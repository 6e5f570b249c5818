"""Files that take up disk space, but that no walk of a folder finds."""

import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_DELETED_MAPPING = re.compile(rb"(?m)^(\w+)-(\w+) ...s \w+ (\w+):(\w+) (\d+) .* \(deleted\)$")


def unlinked_bytes(processes: Iterable[Path], device: int) -> int:
    """What these processes, each a folder of Linux's /proc, hold open or mapped on a device."""
    sizes: dict[int, int] = {}
    for process in processes:
        # A process may end, or close a file, at any time.
        with suppress(OSError):
            for descriptor in (process / "fd").iterdir():
                with suppress(OSError):
                    info = descriptor.stat()
                    if stat.S_ISREG(info.st_mode) and not info.st_nlink and info.st_dev == device:
                        sizes[info.st_ino] = info.st_size
            for *numbers, inode in _DELETED_MAPPING.findall((process / "maps").read_bytes()):
                start, end, major, minor = (int(each, 16) for each in numbers)
                if os.makedev(major, minor) == device:
                    sizes.setdefault(int(inode), end - start)
    return sum(sizes.values())


def processes_beside(pid: int | None) -> list[Path]:
    """The processes in the namespace of that one, but for its init."""
    proc = Path(f"/proc/{pid}/root/proc")
    with suppress(OSError):
        # Until it has changed its root, this is still the host's list of processes.
        if proc.stat().st_dev != Path("/proc").stat().st_dev:
            return [each for each in proc.iterdir() if each.name.isdigit() and each.name != "1"]
    return []
