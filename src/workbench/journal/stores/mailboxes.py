"""How commands cross between the processes that share a store's folder.

Each open workbench has a mailbox: a folder that names the runs it owns, under an OS lock that
tells that it lives. A command is a file there. The owner takes it by renaming it, which can
succeed only once, and only if the sender has not withdrawn it. Nothing here outlasts its owner.
"""

import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from workbench.db.locks import ProcessLock
from workbench.util.permissions import make_private_folder
from workbench.util.syncing import atomic_write

# A new format gets a new name, so that two releases on one store pass each other by.
_FOLDER = "commands-v1"


class Mailbox:
    def __init__(self, store: Path, name: str | None = None) -> None:
        self._name = name or f"owner-{secrets.token_hex(8)}"
        self._store = store
        self._lock = ProcessLock(store / "locks" / self._name)
        self._folder = store / _FOLDER / self._name
        self._inbox = self._folder / "inbox"

    @classmethod
    def every(cls, store: Path) -> list[Self]:
        return [cls(store, path.name) for path in (store / _FOLDER).glob("owner-*")]

    @classmethod
    def of_owner(cls, store: Path, run_id: str) -> Self | None:
        return next((mailbox for mailbox in cls.every(store) if mailbox.owns(run_id)), None)

    @property
    def attended(self) -> bool:
        return self._lock.is_held

    def open(self) -> None:
        self._lock.acquire()
        make_private_folder(self._folder.parent)
        # Commands run with the owner's keys, so no other user may post one.
        make_private_folder(self._folder, inherit=False)
        make_private_folder(self._inbox)
        self.sweep(self._store)

    @classmethod
    def sweep(cls, store: Path) -> None:
        """Remove those of owners that have died."""
        for each in cls.every(store):
            if not each.attended:
                each.close()

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._lock.release()

    def own(self, run_ids: Iterable[str]) -> None:
        for run_id in run_ids:
            (self._folder / f"{run_id}.run").touch(0o600)

    def owns(self, run_id: str) -> bool:
        with suppress(PermissionError):
            return (self._folder / f"{run_id}.run").exists() and self.attended
        return False

    def post(self, command: bytes) -> str:
        """Returns the key to its answer."""
        key = secrets.token_hex(8)
        self._write(self._inbox / key, command)
        return key

    def withdraw(self, key: str) -> bool:
        """Whether the owner had not taken it, and so never will."""
        try:
            (self._inbox / key).unlink()
        except FileNotFoundError:
            return False
        return True

    def take(self) -> Iterator[tuple[str, bytes]]:
        for posted in self._inbox.iterdir():
            with suppress(FileNotFoundError):
                taken = posted.rename(self._folder / f"{posted.name}.taken")
                command = taken.read_bytes()
                taken.unlink()
                yield posted.name, command

    def answer(self, key: str, outcome: bytes) -> None:
        self._write(self._folder / f"{key}.answer", outcome)

    def collect(self, key: str) -> bytes | None:
        path = self._folder / f"{key}.answer"
        try:
            outcome = path.read_bytes()
        except FileNotFoundError:
            return None
        path.unlink(missing_ok=True)
        return outcome

    def _write(self, path: Path, data: bytes) -> None:
        with atomic_write(path, draft=self._folder / f"{path.name}.draft") as file:
            file.write(data)
