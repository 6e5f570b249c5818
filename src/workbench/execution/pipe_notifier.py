"""SQLite has no notifications, so each process listens on a named pipe beside the file."""

import errno
import os
import secrets
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from workbench.util.permissions import make_private_folder, restrict


class PipeNotifier:
    """Where pipes can't be made, or one is full, polling catches up."""

    def __init__(self, folder: Path, wake: Callable[[list[str]], None]) -> None:
        self._folder = folder
        self._own = folder / secrets.token_hex(8)
        self._pipe: int | None = None
        with suppress(OSError):
            make_private_folder(folder)
            # Renamed once it is open, since a pipe that nobody reads is taken for dead.
            os.mkfifo(new := self._own.with_suffix(".new"), 0o600)
            restrict(new)
            reader = os.open(new, os.O_RDONLY | os.O_NONBLOCK)
            self._pipe = os.open(new, os.O_WRONLY)
            os.set_blocking(reader, True)
            new.rename(self._own)
            threading.Thread(
                target=self._listen, args=(reader, wake), name="workbench-bell", daemon=True
            ).start()

    @staticmethod
    def _listen(reader: int, wake: Callable[[list[str]], None]) -> None:
        with os.fdopen(reader, errors="replace") as lines:
            for line in lines:
                wake(line.split())

    def ring(self, topics: Iterable[str]) -> None:
        with suppress(OSError):
            for bell in self._folder.iterdir():
                if bell != self._own and not bell.suffix:
                    self._ring(bell, " ".join(topics).encode() + b"\n")

    @staticmethod
    def _ring(bell: Path, message: bytes) -> None:
        try:
            with os.fdopen(os.open(bell, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
                pipe.write(message)
        except OSError as error:
            if error.errno == errno.ENXIO:
                bell.unlink(missing_ok=True)

    def close(self) -> None:
        if self._pipe is not None:
            self._own.unlink(missing_ok=True)
            os.close(self._pipe)
            self._pipe = None
