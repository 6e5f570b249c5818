"""The cockpit's feed, for the run that a notebook's kernel is on."""

import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from workbench.components.view_commands import attend
from workbench.core.projections import exported
from workbench.journal.origins import role_of
from workbench.journal.reader import Reader
from workbench.journal.stores.base import Cursor, Store
from workbench.server.messages import OtherRuns
from workbench.server.store_follower import StoreFollower
from workbench.server.target import Target
from workbench.values.redaction import Redactor
from workbench.views.feed import Feed
from workbench.views.protocol.experiments import LabelRequest
from workbench.views.protocol.replies import Refusal, Reply
from workbench.views.protocol.requests import (
    AnnotationChange,
    CommandRequest,
    ExportRequest,
    Request,
)

_ACTIVE_PAUSE = 1 / 30
_IDLE_PAUSE = 0.1
_ACTIVE_FOR_SECONDS = 2.0
_ACTS = CommandRequest | AnnotationChange | LabelRequest


class RunFollower(StoreFollower):
    """With `run_id`, it starts on that run, if the store has it. `redactor` is for exports."""

    def __init__(
        self,
        target: Target,
        run_id: str | None,
        *,
        may_command: bool,
        redactor: Redactor | None = None,
    ) -> None:
        super().__init__(target)
        self._redactor = redactor
        self._counted_at: Cursor | None = None
        self._may_command = may_command
        self._wanted = run_id
        self._feed: Feed | None = None
        self._cursor: Cursor | None = None
        self._newest: str | None = None
        self._listed: set[str] = set()
        self._wakeable_at = 0.0
        self._unread = False
        self._active_until = 0.0

    def begin(self, store: Store) -> None:
        reader, wanted = Reader(store), self._wanted
        pinned = wanted if wanted and reader.info(wanted) else None
        self._feed = Feed(reader, pinned, latest=self._run, gradual=True)
        self._cursor = self._counted_at = None

    def close(self) -> None:
        super().close()
        self._feed = None

    def news(self, store: Store, *, thorough: bool) -> Iterator[object]:
        assert self._feed
        changed = (self.may_have_changed() or thorough) and self._read_changes(store)
        if changed or thorough or self._unread or self._feed.pending:
            frame = self._feed.poll()
            # A frame holds only so many records, so more may wait.
            self._unread = frame is not None
            if frame:
                self._active_until = time.monotonic() + _ACTIVE_FOR_SECONDS
                if self._may_command:
                    attend(self._feed, frame)
                yield frame
        if thorough and self._feed.head.run is None and self._counted_at != self._cursor:
            self._counted_at = self._cursor
            yield OtherRuns(len(store.runs()))
        self.pause = _ACTIVE_PAUSE if time.monotonic() < self._active_until else _IDLE_PAUSE
        if self._feed.head.loading and not self._feed.head.problem:
            self.pause = 0

    def hear_of_change(self) -> None:
        super().hear_of_change()
        # Not more often than an active run's frames, however many of a team are writing.
        if self.wake and time.monotonic() >= self._wakeable_at:
            self._wakeable_at = time.monotonic() + _ACTIVE_PAUSE
            self.wake()

    def _read_changes(self, store: Store) -> bool:
        changes = store.changes(self._cursor)
        if changes.cursor == self._cursor:
            return False
        # Listing a large store is slow, and needless while its runs only grow.
        if not self._announced() and (
            self._cursor is None
            or not self._listed.issuperset(changes.runs)
            or (self._newest in changes.runs and store.info(self._newest) is None)
        ):
            self._newest = self._find_newest(store)
        self._cursor = changes.cursor
        return True

    def answer(self, request: str | bytes) -> Iterator[bytes]:
        asked = msgspec.json.decode(request, type=Request)
        if isinstance(asked.ask, _ACTS) and not self._may_command:
            reply = Reply(asked.id, Refusal("This Jupyter server lets you look, but not act."))
        elif self._feed is None:
            reply = Reply(asked.id, Refusal("There is no store to read."))
        elif isinstance(ask := asked.ask, ExportRequest):
            reply = Reply(asked.id, exported(self._feed.reader, ask, self._redactor))
        else:
            reply = self._feed.answer(asked)
            self._wanted, self._unread = self._feed.pinned, True
            yield from self.poll()
        yield msgspec.json.encode(reply)

    def _announced(self) -> str | None:
        return self.announcement.run if self.announcement else None

    def _run(self) -> str | None:
        return self._announced() or self._newest

    def _find_newest(self, store: Store) -> str | None:
        notebook, runs = self.target.notebook, store.runs()
        self._listed = {run.id for run in runs}
        own = (
            run.id
            for run in runs
            # By its name alone, so that a folder that was moved or copied shows its runs too.
            if notebook is None or Path(run.origin).name == notebook.name
            if role_of(run.origin) != "trial"
        )
        return next(own, None)
