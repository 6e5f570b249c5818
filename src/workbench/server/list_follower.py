"""The run browser's rows: all of them, then those that change."""

from collections.abc import Iterator

from workbench.journal.stores.base import RunInfo, Store
from workbench.server.messages import Listing
from workbench.server.store_follower import StoreFollower
from workbench.views.run_list import ListedRun, RunLister, listed
from workbench.views.run_totals import RunTotals

_PAUSE = 0.25
_RECORDS_PER_PART = 20_000


class ListFollower(StoreFollower):
    def begin(self, store: Store) -> None:
        self._lister = RunLister(store)
        self._sent: dict[str, ListedRun] = {}

    def news(self, store: Store, *, thorough: bool) -> Iterator[object]:
        self.pause = _PAUSE
        if not ((self.may_have_changed() or thorough) and self._lister.refresh()):
            return
        runs = self._lister.runs()
        gone = list(self._sent.keys() - {run.id for run in runs})
        if gone or not runs:
            for run_id in gone:
                del self._sent[run_id]
            yield Listing([], gone, len(runs))
        unread = {run.id: self._lister.unread_records(run) for run in runs}
        if sum(unread.values()) <= _RECORDS_PER_PART:
            yield from self._changed(self._lister.rows(runs), len(runs))
            return
        # A run that was never listed has to be read whole, so its name goes ahead of its totals.
        waiting = [run for run in runs if unread[run.id]]
        known = self._lister.rows(run for run in runs if not unread[run.id])
        bare = [listed(run, RunTotals()) for run in waiting if run.id not in self._sent]
        yield from self._changed(known + bare, len(runs))
        for part in _parts(waiting, unread):
            yield from self._changed(self._lister.rows(part), len(runs))

    def _changed(self, rows: list[ListedRun], total: int) -> Iterator[Listing]:
        if changed := [row for row in rows if row != self._sent.get(row.id)]:
            self._sent.update({row.id: row for row in changed})
            yield Listing(changed, [], total)

    def answer(self, request: str | bytes) -> Iterator[bytes]:
        return iter(())


def _parts(runs: list[RunInfo], unread: dict[str, int]) -> Iterator[list[RunInfo]]:
    """In their order, but with the large ones last, so that they hold up no other."""
    part: list[RunInfo] = []
    records = 0
    for run in sorted(runs, key=lambda run: max(unread[run.id], _RECORDS_PER_PART)):
        records += unread[run.id]
        if part and records > _RECORDS_PER_PART:
            yield part
            part, records = [], unread[run.id]
        part.append(run)
    yield part
