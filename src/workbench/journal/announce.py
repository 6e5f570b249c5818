"""In a notebook's kernel, tells the side panel which store and run to follow."""

import atexit
import logging
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from workbench.journal import kernel_notes
from workbench.journal.kernel_notes import Announcement, Login

logger = logging.getLogger(__name__)

_RUNS = 500


def connection_file() -> Path | None:
    """None unless this very process is the kernel of a Jupyter server's session."""
    app_class = getattr(sys.modules.get("ipykernel.kernelapp"), "IPKernelApp", None)
    if app_class is None or not app_class.initialized() or "JPY_SESSION_NAME" not in os.environ:
        return None
    app = app_class.instance()
    # A forked child has the application, but none of its threads.
    return Path(app.abs_connection_file) if app.heartbeat and app.heartbeat.is_alive() else None


class Announcer:
    """Callers only leave the news. A thread writes it, so a slow disk never holds up an agent."""

    def __init__(self, connection: Path, notebook: str) -> None:
        self.vacant = False
        """The journal that was announced has closed, so the next to act takes its place."""
        self._connection = connection
        self._journal: int | None = None
        self._news = Announcement(notebook)
        self._login: Login | None = None
        self._changed = threading.Event()
        self._pid = os.getpid()
        # A kernel that is restarted keeps its connection file, but not what was selected for it.
        with suppress(OSError):
            kernel_notes.selection_path(connection).unlink()
        threading.Thread(target=self._work, name="workbench-announcer", daemon=True).start()
        atexit.register(self._remove_login)

    def follow(self, journal: object, store: Path | str, run: str, runs: Sequence[str]) -> None:
        self._journal, self.vacant = id(journal), False
        if isinstance(store, str):
            from workbench.db.postgres import public_url

            self._login, store = Login(store), public_url(store)
        self._tell(Announcement(self._news.notebook, str(store), run, tuple(runs[-_RUNS:])))

    def note_ram(self, *, in_use: bool) -> None:
        """Beside a store, one that has recorded nothing is not worth a mention."""
        if in_use or self._news.store is None:
            self._tell(replace(self._news, in_ram=True))

    def note_closed(self, journal: object) -> None:
        self.vacant |= self._journal == id(journal)

    def _tell(self, news: Announcement) -> None:
        if news != self._news and os.getpid() == self._pid:
            self._news = news
            self._changed.set()

    def _remove_login(self) -> None:
        if self._login and os.getpid() == self._pid:
            self._login = None
            with suppress(OSError):
                kernel_notes.login_path(self._connection).unlink()

    def _work(self) -> None:
        folder, first, warned = self._connection.parent, True, False
        while self._changed.wait():
            self._changed.clear()
            news = self._news
            try:
                if login := self._login:
                    kernel_notes.write_note(kernel_notes.login_path(self._connection), login)
                kernel_notes.write_note(kernel_notes.announcement_path(self._connection), news)
                lasting = kernel_notes.last_announcement_path(folder, Path(news.notebook))
                kernel_notes.write_note(lasting, news)
                if first:
                    kernel_notes.remove_notes_of_gone_kernels(folder)
            except (OSError, ValueError) as error:
                if not warned:
                    logger.warning("Workbench: the side panel can't follow this kernel: %s", error)
                warned = True
            first = False


@cache
def kernel_announcer() -> Announcer | None:
    connection = connection_file()
    return Announcer(connection, os.environ["JPY_SESSION_NAME"]) if connection else None
