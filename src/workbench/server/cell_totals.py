"""What each cell of a notebook recorded, for its badge."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from workbench.analysis.cost import Pricing
from workbench.analysis.span import SpanState
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo
from workbench.server.messages import CellTotals
from workbench.views.loading import RECORDS_AT_ONCE
from workbench.views.run_totals import RunTally, cache_key, keep_totals

_RUNS_KEPT = 5_000
_FOLDS_KEPT = 4


@dataclass
class _Counted:
    info: RunInfo
    cells: list[CellTotals]


@dataclass
class _Tally:
    spans: int = 0
    open: int = 0
    errors: int = 0
    priced: int = 0
    cost_usd: float = 0


class _CellFold:
    """Follows a run. Each look costs only as much as has changed."""

    def __init__(self) -> None:
        self._run = RunTally(keeps_spans=True)
        self._edition = cache_key()
        self._counted_seq = -1
        self._tallies: defaultdict[int | None, _Tally] = defaultdict(_Tally)
        self._shares: dict[SpanState, tuple[str | None, float | None]] = {}
        """The status and cost with which each span is in its cell's tally."""

    def count(self, reader: Reader, info: RunInfo) -> list[CellTotals]:
        state, pricing = self._run.state, Pricing()
        self._run.catch_up(reader, info.id, info.last_seq)
        for span in state.spans.changed_since(self._counted_seq):
            if span in self._shares:
                self._add(span, -1)
            self._shares[span] = span.end_status, span.cost_usd(pricing)
            self._add(span, 1)
        if info.last_seq > RECORDS_AT_ONCE:
            # So that a view of it has them from its first frame.
            keep_totals(reader, info, state, self._edition, self._run.labels)
        self._counted_seq, live = state.seq, info.status == "running"
        return [
            CellTotals(
                cell.start.cell_id,
                count,
                info.id,
                running=live and (cell.end is None or tally.open > 0),
                runs=int(tally.spans > 0),
                spans=tally.spans,
                errors=tally.errors,
                cost_usd=tally.cost_usd if tally.priced else None,
            )
            for count, cell in state.cells.by_count.items()
            if count is not None and cell.start.cell_id and (tally := self._tallies[count])
        ]

    def _add(self, span: SpanState, sign: int) -> None:
        tally, (status, cost) = self._tallies[span.cell], self._shares[span]
        tally.spans += sign
        tally.open += sign * (status is None)
        tally.errors += sign * (status == "error")
        if cost is not None:
            tally.priced += sign
            tally.cost_usd += sign * cost


class CellCounter:
    """Remembers its results, and the folds of a few runs that are still being written."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counted: OrderedDict[str, _Counted] = OrderedDict()
        self._folds: OrderedDict[str, _CellFold] = OrderedDict()
        self._edition = cache_key()

    def totals(self, reader: Reader, run_ids: Iterable[str]) -> list[CellTotals]:
        """Of each cell's last execution, across the runs of one kernel, oldest first."""
        by_cell: dict[str, CellTotals] = {}
        with self._lock:
            if (present := cache_key()) != self._edition:
                self._edition, self._counted, self._folds = present, OrderedDict(), OrderedDict()
            for info in filter(None, map(reader.info, run_ids)):
                for cell in self._of_run(reader, info):
                    by_cell[cell.cell_id] = _merge(by_cell.get(cell.cell_id), cell)
        return [cell for cell in by_cell.values() if cell.spans or cell.running]

    def _of_run(self, reader: Reader, info: RunInfo) -> list[CellTotals]:
        counted = self._counted.pop(info.id, None)
        if counted is None or counted.info != info:
            fold = self._folds.pop(info.id, None) or _CellFold()
            counted = _Counted(info, fold.count(reader, info))
            if info.status == "running":
                self._folds[info.id] = fold
        self._counted[info.id] = counted
        while len(self._counted) > _RUNS_KEPT:
            self._counted.popitem(last=False)
        while len(self._folds) > _FOLDS_KEPT:
            self._folds.popitem(last=False)
        return counted.cells


def _merge(earlier: CellTotals | None, later: CellTotals) -> CellTotals:
    if earlier is None or earlier.execution_count < later.execution_count:
        return later
    if earlier.execution_count > later.execution_count:
        return earlier
    return replace(
        later if later.spans else earlier,
        running=earlier.running or later.running,
        runs=earlier.runs + later.runs,
        spans=earlier.spans + later.spans,
        errors=earlier.errors + later.errors,
        cost_usd=_sum(earlier.cost_usd, later.cost_usd),
    )


def _sum(a: float | None, b: float | None) -> float | None:
    return None if a is None and b is None else (a or 0) + (b or 0)
