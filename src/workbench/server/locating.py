"""Finds a target's store: the one that its kernel announced, or one under the server's root."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec

from workbench.db.address import is_postgres_url
from workbench.errors import WorkbenchError
from workbench.journal import kernel_notes
from workbench.journal.kernel_notes import Announcement, Login, Note
from workbench.journal.stores.sqlite import JOURNAL_FILE
from workbench.server.target import Target, inside

N = TypeVar("N", bound=Note)


@dataclass(frozen=True)
class Location:
    store: Path | str = field(repr=False)
    announcement: Announcement | None

    def identity(self) -> object:
        """None while a folder has no store. It changes if the store is replaced by another."""
        if isinstance(self.store, str):
            from workbench.db.postgres import public_url

            # So a store that is open stays open when the kernel takes its password away.
            return public_url(self.store)
        try:
            stat = (self.store / JOURNAL_FILE).stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        return stat.st_dev, stat.st_ino


class Locator:
    def __init__(self, target: Target) -> None:
        self.target = target
        notebook, connection = target.notebook, target.connection_file
        self._live = connection and kernel_notes.announcement_path(connection)
        self._last = notebook and kernel_notes.last_announcement_path(
            target.runtime_folder, notebook
        )
        self._notes = [path for path in (self._live, self._last) if path]

    def stamp(self) -> object:
        """Changes with each announcement. Cheap enough to poll."""
        for path in self._notes:
            try:
                stat = path.stat()
            except OSError:
                continue
            return stat.st_ino, stat.st_mtime_ns, stat.st_size
        return None

    def locate(self) -> Location:
        announcement = self._announcement()
        if announcement and announcement.store:
            if is_postgres_url(announcement.store):
                return Location(self._with_password(announcement.store), announcement)
            return Location(Path(announcement.store), announcement)
        location = Location(self.target.store, announcement)
        if isinstance(location.store, Path) and location.identity():
            for path in (location.store, location.store / JOURNAL_FILE):
                inside(self.target.root, path)
        return location

    def _with_password(self, url: str) -> str:
        """The kernel's, else the server's own. Without either, libpq looks in `~/.pgpass`."""
        from workbench.db.postgres import public_url

        connection = self.target.connection_file
        login = _read(connection and kernel_notes.login_path(connection), Login)
        known = filter(is_postgres_url, (login and login.url, self.target.store))
        return next((whole for whole in known if public_url(whole) == url), url)

    def _announcement(self) -> Announcement | None:
        live, last = _read(self._live, Announcement), _read(self._last, Announcement)
        # A kernel knows only the name that its notebook had when it started.
        renamed = live and Path(live.notebook).resolve() != self._resolved_notebook()
        if live and renamed and live != last and self._last:
            kernel_notes.write_note(self._last, live)
        return live or last

    def _resolved_notebook(self) -> Path | None:
        return self.target.notebook and self.target.notebook.resolve()


def _read(path: Path | None, kind: type[N]) -> N | None:
    try:
        return kernel_notes.read_note(path, kind) if path else None
    except (OSError, msgspec.DecodeError) as error:
        raise WorkbenchError(
            f"What the kernel announced can't be read: {error}. "
            "If it has a newer Workbench than the Jupyter server, upgrade the server's."
        ) from error
