"""A limit on what a run may pay for model calls."""

import math
import threading

from workbench.analysis.state import RunState
from workbench.journal.reader import Reader
from workbench.journal.runlog import RunLog
from workbench.replay.errors import BudgetExceeded

_UNMETERED = (
    "{what} reported no token usage, so the run can't be held to {budget}. "
    "An OpenAI stream needs stream_options={'include_usage': True}."
)
_UNPRICED = (
    "the price of {what} is unknown, so the run can't be held to {budget}. "
    "Give it one with workbench.set_price."
)


def check_limit(limit_usd: float | None) -> None:
    number = isinstance(limit_usd, int | float) and not isinstance(limit_usd, bool)
    if limit_usd is not None and not (number and math.isfinite(limit_usd) and limit_usd >= 0):
        raise ValueError(f"max_cost_usd must be a number of dollars, not {limit_usd!r}")


class Budget:
    """Reads the cost from the runs' own records, so it agrees with their summaries."""

    def __init__(self, limit_usd: float) -> None:
        self.limit_usd = limit_usd
        self.refusal: BudgetExceeded | None = None
        self._runs: list[tuple[Reader, RunLog, RunState]] = []
        self._settled = 0.0
        self._unknown: str | None = None
        self._settled_unknown: str | None = None
        self._lock = threading.Lock()

    def cover(self, reader: Reader, log: RunLog) -> None:
        """Count a run: the budget's own, or one recorded inside it."""
        self._runs.append((reader, log, RunState()))

    def admit(self, name: str) -> None:
        self.left(name)

    def left(self, name: str) -> float:
        """Raises, in the name of a call, if nothing is."""
        with self._lock:
            spent = self._spent()
            budget = f"its budget of ${self.limit_usd:g}"
            if self._unknown:
                reason = self._unknown.replace("{budget}", budget)
            elif spent >= self.limit_usd:
                reason = f"the run has spent ${spent:.6g} of {budget}."
            else:
                return self.limit_usd - spent
            error = BudgetExceeded(f"{name!r} was not called: {reason}")
            self.refusal = self.refusal or error
            raise error

    def spend(self, usd: float | None, what: str) -> None:
        """For what another process has paid."""
        with self._lock:
            self._settled += usd or 0
            if usd is None:
                self._settled_unknown = _UNPRICED.replace("{what}", what)

    def _spent(self) -> float:
        """It lets go of the runs that are over, of which an experiment has thousands."""
        spent, self._unknown = 0.0, self._settled_unknown
        for each in self._runs.copy():
            reader, log, state = each
            is_over = log.finished
            state.catch_up(reader, log.id)
            usd = state.totals.cost().usd or 0
            if span := state.totals.first_unpriced():
                told = _UNMETERED if span.is_unmetered else _UNPRICED
                what = span.name if span.is_unmetered else span.facts.model or span.name
                self._unknown = self._unknown or told.replace("{what}", repr(what))
            elif is_over and not state.totals.open:
                self._runs.remove(each)
                self._settled, usd = self._settled + usd, 0
            spent += usd
        return spent + self._settled
