"""A limit on what a run may pay for model calls."""

import math
import threading

from workbench.analysis.state import RunState
from workbench.journal.reader import Reader
from workbench.replay.errors import BudgetExceeded


def check_limit(limit_usd: float | None) -> None:
    number = isinstance(limit_usd, int | float) and not isinstance(limit_usd, bool)
    if limit_usd is not None and not (number and math.isfinite(limit_usd) and limit_usd >= 0):
        raise ValueError(f"max_cost_usd must be a number of dollars, not {limit_usd!r}")


class Budget:
    """Reads the cost from the runs' own records, so it agrees with their summaries."""

    def __init__(self, limit_usd: float) -> None:
        self.limit_usd = limit_usd
        self.refusal: BudgetExceeded | None = None
        self._runs: list[tuple[Reader, str, RunState]] = []
        self._lock = threading.Lock()

    def cover(self, reader: Reader, run_id: str) -> None:
        """Count a run: the budget's own, or one recorded inside it."""
        self._runs.append((reader, run_id, RunState()))

    def admit(self, name: str) -> None:
        with self._lock:
            if reason := self._reason_to_refuse():
                error = BudgetExceeded(f"{name!r} was not called: {reason}")
                self.refusal = self.refusal or error
                raise error

    def _reason_to_refuse(self) -> str | None:
        budget, spent = f"its budget of ${self.limit_usd:g}", 0.0
        for reader, run_id, state in self._runs:
            state.catch_up(reader, run_id)
            spent += state.totals.cost().usd or 0
            if (span := state.totals.first_unpriced()) and span.is_unmetered:
                return (
                    f"{span.name!r} reported no token usage, so the run can't be held to "
                    f"{budget}. An OpenAI stream needs stream_options={{'include_usage': True}}."
                )
            if span:
                return (
                    f"the price of {span.facts.model or span.name!r} is unknown, so the run can't "
                    f"be held to {budget}. Give it one with workbench.set_price."
                )
        return f"the run has spent ${spent:.6g} of {budget}." if spent >= self.limit_usd else None
