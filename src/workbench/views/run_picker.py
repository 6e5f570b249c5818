"""The runs that a cockpit offers, and which of them failed."""

import weakref
from contextlib import suppress

from workbench.analysis.state import RunState
from workbench.db.errors import StoreError
from workbench.journal.origins import role_of
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo
from workbench.views.failure_cause import error_line
from workbench.views.protocol.frames import RunRow
from workbench.views.run_totals import cache_key, cached

_RUNS_PER_FRAME, _RECORDS_PER_FRAME = 20, 2_000
_RUNS_PER_REPLY, _RECORDS_PER_REPLY = 500, 200_000


class RunPicker:
    """Whether a run failed takes reading it, so each listing reads only so many records."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._failed: dict[RunInfo, bool] = {}
        self._shown: tuple[object, str | None] = None, None
        self.has_experiments = False
        """As of the last listing."""

    def newest(self) -> list[RunRow]:
        return self._rows(self._offered()[:_RUNS_PER_FRAME], _RECORDS_PER_FRAME)

    def many(self) -> list[RunRow]:
        runs = self._offered()[:_RUNS_PER_REPLY]
        summaries = {each.run_id: each for each in self._reader.store.summaries()}
        for info in runs:
            if totals := cached(summaries.get(info.id), info, cache_key()):
                self._failed[info] = totals.error is not None
        return self._rows(runs, _RECORDS_PER_REPLY)

    def failure_of(self, state: RunState, status: str) -> str | None:
        """Of the run shown. It is asked at each poll, and takes a look at every outermost span."""
        if status == "running":
            return None
        if self._shown[0] != (stamp := (weakref.ref(state), state.seq)):
            self._shown = stamp, error_line(failure) if (failure := state.failure) else None
        return self._shown[1]

    def _offered(self) -> list[RunInfo]:
        """Trials would bury the rest. Their experiment's run leads to them."""
        runs = [run for run in self._reader.runs() if role_of(run.origin) != "trial"]
        self.has_experiments = any(role_of(run.origin) == "experiment" for run in runs)
        return runs

    def _rows(self, runs: list[RunInfo], records: int) -> list[RunRow]:
        if len(self._failed) > 2 * _RUNS_PER_REPLY:
            self._failed = {info: self._failed[info] for info in runs if info in self._failed}
        for info in runs:
            if info.status != "running" and info not in self._failed and info.last_seq <= records:
                records -= info.last_seq
                # A damaged run says so when it is opened.
                with suppress(StoreError):
                    (state := RunState.for_totals()).catch_up(self._reader, info.id)
                    self._failed[info] = state.failure is not None
        return [run_row(info, failed=self._failed.get(info, False)) for info in runs]


def run_row(info: RunInfo, *, failed: bool = False) -> RunRow:
    if info.last_seq == 0 and info.status == "running":
        return RunRow(info.id, "", info.status, 0)  # Its name and start are not settled yet.
    script = info.origin if info.origin.endswith(".py") else None
    started, role = info.started_at / 1e6, role_of(info.origin)
    return RunRow(info.id, info.name, info.status, started, failed, script, role)
