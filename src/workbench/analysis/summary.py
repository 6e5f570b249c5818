"""A run in a few numbers."""

from dataclasses import dataclass
from decimal import Decimal

from workbench.analysis.state import RunState, is_live
from workbench.journal.reader import Reader


@dataclass(frozen=True, kw_only=True, repr=False)
class Summary:
    """A span's tokens count only if none of its descendants reports any."""

    spans: int
    traces: int
    roots: int
    """Spans without a parent in the run."""
    errors: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    """None if no call has a known price."""
    unpriced_calls: int
    """The calls that `cost_usd` leaves out, because their price is unknown."""
    duration_ms: float
    """From the first span's start to the last one's end."""
    served_calls: int = 0
    """The model calls that a replay served. Their tokens count, and they cost nothing."""

    def __repr__(self) -> str:
        # Without the duration, so that a notebook's output is the same on each run.
        counts = ("spans", "traces", "roots", "errors", "input_tokens", "output_tokens")
        fields = [f"{name}={getattr(self, name)}" for name in counts]
        cost = "None" if self.cost_usd is None else f"{Decimal(f'{self.cost_usd:.6g}'):f}"
        fields.append(f"cost_usd={cost}")
        if self.unpriced_calls:
            fields.append(f"unpriced_calls={self.unpriced_calls}")
        if self.served_calls:
            fields.append(f"served_calls={self.served_calls}")
        return f"Summary({', '.join(fields)})"


def summarize(reader: Reader, run_id: str) -> Summary:
    live = is_live(reader, run_id)
    state = RunState.for_totals()
    state.catch_up(reader, run_id)
    return summary_of(state, live=live)


def summary_of(state: RunState, *, live: bool) -> Summary:
    totals, cost = state.totals, state.totals.cost()
    return Summary(
        spans=len(state.spans),
        traces=len(totals.traces),
        roots=len(state.spans.roots),
        errors=totals.errors,
        input_tokens=totals.input_tokens,
        output_tokens=totals.output_tokens,
        cost_usd=cost.usd,
        unpriced_calls=cost.unpriced,
        duration_ms=totals.duration_ms(state.now(live=live)),
        served_calls=totals.served_calls(),
    )
