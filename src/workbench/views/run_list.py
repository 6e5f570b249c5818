"""The runs of a store, each with its totals, for a table."""

import logging
from collections.abc import Iterable

from msgspec.structs import asdict

from workbench.db.errors import StoreBusyError
from workbench.journal.reader import Reader
from workbench.journal.stores.base import CachedSummary, Cursor, RunInfo, RunStatus, Store
from workbench.views.run_totals import RunTally, RunTotals, cache_key, cached, to_cache, totals_of

logger = logging.getLogger(__name__)

_SUMMARIES_PER_WRITE = 500
_MOST_SINGLE_LOOKUPS = 200


class ListedRun(RunTotals, frozen=True, kw_only=True):
    id: str
    name: str
    origin: str
    started_at: float
    """Milliseconds since the Unix epoch."""
    status: RunStatus

    @property
    def outcome(self) -> str:
        return "failed" if self.error else self.status


class RunLister:
    """Keep one, and each listing costs only what has changed. It is not thread-safe."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cache_key = cache_key()
        self._cursor: Cursor | None = None
        self._infos: dict[str, RunInfo] = {}
        self._running: set[str] = set()
        self._states: dict[str, RunTally] = {}
        self._rewrites: dict[str, int] = {}
        self._settled: dict[str, tuple[RunInfo, ListedRun]] = {}
        self._cached: dict[str, CachedSummary] = {}
        self._unsaved: list[CachedSummary] = []

    def refresh(self) -> bool:
        """Look at the store, and tell whether any run has changed. Cheap enough to poll."""
        store = self._store
        if (present := cache_key()) != self._cache_key:
            self._cache_key, self._cursor = present, None
            self._settled.clear()
            self._states.clear()
        changes = store.changes(self._cursor)
        stale = {*changes.runs, *(run for run in self._running if not store.is_claimed(run))}
        first = self._cursor is None
        for run_id in filter(self._infos.__contains__, changes.runs):
            self._forget_if_purged(run_id)
        found: dict[str, RunInfo | None]
        if first or len(stale) > _MOST_SINGLE_LOOKUPS:
            found = dict.fromkeys(self._infos) | {info.id: info for info in store.runs()}
            self._cached = {summary.run_id: summary for summary in store.summaries()}
        else:
            found = {run_id: store.info(run_id) for run_id in stale}
        for run_id, info in found.items():
            self._note(run_id, info)
        self._cursor = changes.cursor
        return first or bool(found)

    def _forget_if_purged(self, run_id: str) -> None:
        """Its error or its tags may have held the text."""
        if (count := self._store.rewrites(run_id)) != self._rewrites.get(run_id, 0):
            self._rewrites[run_id] = count
            for known in (self._states, self._settled, self._cached):
                known.pop(run_id, None)

    def _note(self, run_id: str, info: RunInfo | None) -> None:
        self._running.discard(run_id)
        if info is None:
            for known in (self._infos, self._states, self._settled, self._cached):
                known.pop(run_id, None)
            return
        self._infos[run_id] = info
        if info.status == "running":
            self._running.add(run_id)

    def runs(self, search: str = "") -> list[RunInfo]:
        """Newest first. Each word has to be in the name, origin or outcome, or start the id."""
        self.refresh()
        words = search.casefold().split()
        found = list(self._infos.values())
        if words:
            # Only this outcome takes reading the runs.
            rows = self.rows(found) if {"fail", "failed"} & {*words} else []
            failed = {row.id for row in rows if row.error}
            found = [info for info in found if _matches(info, words, failed=info.id in failed)]
        return sorted(found, key=lambda info: -info.started_at)

    def rows(self, runs: Iterable[RunInfo] | None = None) -> list[ListedRun]:
        """All runs, newest first, or only those given. A run that can't be read has a `problem`."""
        try:
            return [self._row(info) for info in (self.runs() if runs is None else runs)]
        finally:
            self._save()

    def unread_records(self, info: RunInfo) -> int:
        """How many of its records `rows` would have to read."""
        if self._settled.get(info.id, (None,))[0] == info or self._cached_totals(info):
            return 0
        begun = self._states.get(info.id)
        return info.last_seq - (begun.state.seq if begun else 0)

    def _row(self, info: RunInfo) -> ListedRun:
        settled = self._settled.get(info.id)
        if settled and settled[0] == info:
            return settled[1]
        try:
            row = listed(info, self._cached_totals(info) or self._fold(info))
        except StoreBusyError:
            raise
        except Exception as error:
            logger.debug("The run %s can't be read", info.id, exc_info=True)
            row = listed(info, RunTotals(problem=f"This run can't be read: {error}"))
        if info.status != "running" or row.problem:
            self._settled[info.id] = info, row
            self._states.pop(info.id, None)
        return row

    def _cached_totals(self, info: RunInfo) -> RunTotals | None:
        return cached(self._cached.get(info.id), info, self._cache_key)

    def _fold(self, info: RunInfo) -> RunTotals:
        tally = self._states[info.id] = self._states.get(info.id) or RunTally()
        reader, state = Reader(self._store), tally.state
        tally.catch_up(reader, info.id, info.last_seq)
        totals = totals_of(reader, state, tally.labels, live=info.status == "running")
        if info.status != "running":
            self._cached[info.id] = to_cache(totals, info, self._cache_key)
            state.spans.dismantle()
            self._unsaved.append(self._cached[info.id])
            if len(self._unsaved) >= _SUMMARIES_PER_WRITE:
                self._save()
        return totals

    def _save(self) -> None:
        if self._unsaved:
            # A purge since they were read must not be undone by them.
            changed = set(self._store.changes(self._cursor).runs)
            self._store.keep_summaries([s for s in self._unsaved if s.run_id not in changed])
            self._unsaved = []


def listed(info: RunInfo, totals: RunTotals) -> ListedRun:
    return ListedRun(
        id=info.id,
        name=info.name,
        origin=info.origin,
        started_at=info.started_at / 1e6,
        status=info.status,
        **asdict(totals),
    )


def _matches(info: RunInfo, words: list[str], *, failed: bool) -> bool:
    text = f"{info.name}\n{info.origin}\n{'failed' if failed else info.status}".casefold()
    return all(word in text or info.id.startswith(word) for word in words)
