"""Reads the records that a run already has. A large one shows its first rows at once."""

from workbench.journal.stores.base import RunInfo, Store
from workbench.views.protocol.frames import Loading, Totals, Whole
from workbench.views.rows import Rows, RunRows
from workbench.views.run_totals import RunTotals, cache_key, cached, keep_totals

RECORDS_AT_ONCE = 10_000
"""A run with no more is not worth opening in parts."""
_SMALLEST_PART = 500
_LARGEST_PART = 40_000


class IncrementalLoader:
    def __init__(self, run: RunRows, *, gradual: bool) -> None:
        self._run = run
        self._gradual = gradual
        self._cache_key = ""
        self._whole: Whole | None = None
        self._goal = 0

    def advance(self, info: RunInfo) -> tuple[Rows, Loading | None]:
        """The rows of the next part and, unless that was the last, how much there is in all."""
        run = self._run
        if not run.partial:
            if not self._gradual or info.last_seq <= RECORDS_AT_ONCE:
                return run.advance(), None
            # What is written from now on is news, or a busy run would load for ever.
            self._goal, self._cache_key = info.last_seq, cache_key()
            self._whole, run.partial = known_whole(run.reader.store, info, self._cache_key), True
        before = run.state.seq
        # Parts grow, since each costs the front end a pass over all its rows.
        fresh = run.advance(min(max(before // 2, _SMALLEST_PART), _LARGEST_PART))
        if before < run.state.seq < self._goal:
            return fresh, Loading(self._goal, self._whole)
        run.partial = False
        if not self._whole:
            keep_totals(run.reader, info, run.state, self._cache_key)
        return fresh, None


def known_whole(store: Store, info: RunInfo, key: str) -> Whole | None:
    own = next((each for each in store.summaries() if each.run_id == info.id), None)
    known = cached(own, info, key)
    return whole_of(known) if known else None


def whole_of(known: RunTotals) -> Whole:
    tokens = known.input_tokens or 0, known.output_tokens or 0
    totals = Totals(*tokens, known.cost_usd, known.unpriced_calls)
    return Whole(known.spans or 0, known.errors or 0, totals, known.error)
