"""The run browser's rows and scores: all of them, then those that change. And its search."""

import time
from collections.abc import Iterator

import msgspec

from workbench.db.errors import StoreError
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo, Store
from workbench.server.messages import Listing, RunSearchRequest, ScoreListing, Searched
from workbench.server.store_follower import StoreFollower
from workbench.views.run_list import ListedRun, RunLister, listed
from workbench.views.run_scores import RunScores
from workbench.views.run_search import RunSearch
from workbench.views.run_totals import RunTotals

_PAUSE = 0.25
_SEARCH_SLICE_SECONDS = 0.1
_RECORDS_PER_PART = 20_000


class ListFollower(StoreFollower):
    _reader: Reader | None = None
    _search: tuple[int, RunSearch] | None = None

    def begin(self, store: Store) -> None:
        self._reader = Reader(store)
        self._lister = RunLister(store)
        self._scores = RunScores(self._reader)
        self._scores_problem: str | None = ""  # So that the first listing is sent, even if empty.
        self._sent: dict[str, ListedRun] = {}
        self._search, self._list_at = None, 0.0

    def news(self, store: Store, *, thorough: bool) -> Iterator[object]:
        if thorough or not self._search or time.monotonic() >= self._list_at:
            yield from self._new_rows(thorough=thorough)
            self._list_at = time.monotonic() + _PAUSE
        if thorough:
            yield from self._new_scores()
        # A slice at a time, so that the next request or a closed socket ends it.
        if self._search:
            number, search = self._search
            results = search.advance(_SEARCH_SLICE_SECONDS)
            if search.ended:
                self._search = None
            if results or search.ended:
                yield Searched(number, results, search.paused, search.problem)
        self.pause = 0 if self._search else _PAUSE

    def answer(self, request: str | bytes) -> Iterator[bytes]:
        asked = msgspec.json.decode(request, type=RunSearchRequest)
        if self._reader:
            self._search = asked.id, RunSearch(self._reader, asked.text, asked.runs)
        return iter(())

    def _new_scores(self) -> Iterator[ScoreListing]:
        try:
            changed, problem = self._scores.changed(), None
        except StoreError as error:
            changed, problem = {}, str(error)
        if changed or problem != self._scores_problem:
            self._scores_problem = problem
            yield ScoreListing(changed, problem)

    def _new_rows(self, *, thorough: bool) -> Iterator[Listing]:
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
