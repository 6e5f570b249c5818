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
    input_tokens: int | None
    """None if models were called, and none said how many tokens it took. So is the next."""
    output_tokens: int | None
    cost_usd: float | None
    """None if no call has a known price."""
    unpriced_calls: int
    """The calls that `cost_usd` leaves out, because their price or their usage is unknown."""
    duration_ms: float | None
    """From the first span's start to the last one's end. None if its file has no times."""
    served_calls: int = 0
    """The model calls that a replay or the cache served. Their tokens count, at no cost."""
    unmetered_calls: int = 0
    """The model calls that the tokens leave out, because they reported none."""
    saved_usd: float = 0
    """What the served calls would have cost, as far as their prices are known."""

    def __repr__(self) -> str:
        # Without the duration, so that a notebook's output is the same on each run.
        counts = ("spans", "traces", "roots", "errors", "input_tokens", "output_tokens")
        fields = [f"{name}={getattr(self, name)}" for name in counts]
        cost = "None" if self.cost_usd is None else f"{Decimal(f'{self.cost_usd:.6g}'):f}"
        fields.append(f"cost_usd={cost}")
        remarks = ("unpriced_calls", "unmetered_calls", "served_calls")
        fields += [f"{name}={count}" for name in remarks if (count := getattr(self, name))]
        return f"Summary({', '.join(fields)})"


def summarize(reader: Reader, run_id: str) -> Summary:
    live = is_live(reader, run_id)
    state = RunState.for_totals()
    state.catch_up(reader, run_id)
    return summary_of(state, live=live)


def summary_of(state: RunState, *, live: bool) -> Summary:
    totals, cost = state.totals, state.totals.cost()
    is_unknown = totals.unmetered and not (totals.input_tokens or totals.output_tokens)
    return Summary(
        spans=len(state.spans),
        traces=len(totals.traces),
        roots=len(state.spans.roots) + state.spans.retired_roots,
        errors=totals.errors,
        input_tokens=None if is_unknown else totals.input_tokens,
        output_tokens=None if is_unknown else totals.output_tokens,
        cost_usd=cost.usd,
        unpriced_calls=cost.unpriced,
        duration_ms=totals.duration_ms(state.now(live=live)),
        served_calls=totals.served_calls(),
        unmetered_calls=len(totals.unmetered),
        saved_usd=totals.saved_usd(),
    )
