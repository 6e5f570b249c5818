"""A run of another process, as a worker writes to it."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import force_setattr

from workbench.journal import relay
from workbench.journal.cells import live_cells
from workbench.journal.records import EffectStarted, Record, SpanEnded, SpanStarted
from workbench.journal.runlog import RunLog

if TYPE_CHECKING:
    from workbench.journal.journal import Journal

logger = logging.getLogger(__name__)


class RemoteLog(RunLog):
    """Each record is sent at once, so a worker that is killed loses none.

    If the parent is gone, the rest goes to the worker's own run.
    """

    def __init__(
        self, journal: Journal, route: relay.RelayRoute, cell: int | None, effect: str | None
    ) -> None:
        super().__init__(journal.writer, journal.redactor, journal.sources, limits=journal.limits)
        self.id = route.run
        self.route = route
        self.cell = cell
        self.effect = effect
        """The id of the effect that gave the job."""
        self._journal = journal
        self._unconfirmed = False

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The result of `function(journal, log, *arguments)` in the parent."""
        return relay.send(self.route, function, *arguments, wait=True)

    def append(self, record: Record, of_this_cell: bool = True) -> None:
        if isinstance(record, EffectStarted) and record.parent is None:
            force_setattr(record, "parent", self.effect)
        with self._lock:
            blobs, self._blobs = self._blobs, {}
            self._open_spans += isinstance(record, SpanStarted) - isinstance(record, SpanEnded)
        try:
            relay.send(self.route, _append, record, blobs, self.cell if of_this_cell else None)
        except relay.ParentGoneError as error:
            own = self._journal.current
            if not own.begun:
                logger.warning("Workbench: a worker goes on in a run of its own: %s", error)
            own.keep_blobs(blobs)
            own.append(record, of_this_cell)
            return
        self._unconfirmed = True
        if not self._open_spans:
            self.confirm()

    def confirm(self) -> None:
        """Return once the parent has all that was appended."""
        if self._unconfirmed:
            self._unconfirmed = False
            with suppress(relay.ParentGoneError):
                self.call(relay.end_job)

    def mention(self, record: Record) -> None:
        self.append(record)

    def hold(self, digests: Collection[str]) -> set[str]:
        return set()

    def begin(self) -> None:
        """The parent does that, at the first record."""

    def capture_start(self) -> None:
        if not self.has_start:
            with suppress(relay.ParentGoneError):
                self.call(_capture_start)
            self.has_start = True


def _append(
    journal: Journal, log: RunLog, record: Record, blobs: dict[str, bytes], cell_key: int | None
) -> None:
    if cell := live_cells.get(cell_key or 0):
        log.note_cell(cell)
        force_setattr(record, "cell", cell.execution_count)
    log.keep_blobs(blobs)
    log.enqueue(record)


def _capture_start(journal: Journal, log: RunLog) -> None:
    for each in (log, *journal.open_logs()):
        each.capture_start()
