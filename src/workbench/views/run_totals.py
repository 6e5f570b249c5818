"""A run's totals, and the form in which a store keeps them, so that it is read only once."""

import msgspec
from msgspec import Struct

from workbench.analysis.prices import prices_revision, versions
from workbench.analysis.state import RunState
from workbench.journal.stores.base import CachedSummary, RunInfo, Store


class RunTotals(Struct, frozen=True, kw_only=True):
    """What is unknown is None, never zero."""

    duration_ms: float | None = None
    duration_is_minimum: bool = False
    """A span never ended, so the run took at least that long."""
    spans: int | None = None
    errors: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    unpriced_calls: int = 0
    """The calls that `cost_usd` leaves out, because their price is unknown."""
    problem: str | None = None
    """Why the run can't be read."""


_decode = msgspec.json.Decoder(tuple[str, RunTotals]).decode


def totals_of(state: RunState, *, live: bool) -> RunTotals:
    totals, cost = state.totals, state.totals.cost()
    has_usage = totals.input_tokens or totals.output_tokens
    return RunTotals(
        duration_ms=totals.duration_ms(state.now(live=live)) if len(state.spans) else None,
        duration_is_minimum=bool(totals.open) and not live,
        spans=len(state.spans),
        errors=totals.errors,
        input_tokens=totals.input_tokens if has_usage else None,
        output_tokens=totals.output_tokens if has_usage else None,
        cost_usd=cost.usd,
        unpriced_calls=cost.unpriced,
    )


def to_cache(totals: RunTotals, info: RunInfo, cache_key: str) -> CachedSummary:
    data = msgspec.json.encode((cache_key, totals))
    return CachedSummary(info.id, info.last_seq, info.status, data)


def keep_totals(store: Store, info: RunInfo, state: RunState, cache_key: str) -> None:
    """If the run has ended, and `state` holds all of it."""
    if info.status != "running" and state.seq == info.last_seq:
        store.keep_summaries([to_cache(totals_of(state, live=False), info, cache_key)])


def cached(summary: CachedSummary | None, info: RunInfo, cache_key: str) -> RunTotals | None:
    """Its totals, if they still hold."""
    if summary is None or (summary.last_seq, summary.status) != (info.last_seq, info.status):
        return None
    try:
        made_by, totals = _decode(summary.data)
    except msgspec.DecodeError:
        return None
    return totals if made_by == cache_key else None


def cache_key() -> str:
    """Changes with all that totals depend on, besides the records."""
    return f"{versions()} {prices_revision()}"
