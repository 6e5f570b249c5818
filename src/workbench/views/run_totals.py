"""A run's totals, and the form in which a store keeps them, so that it is read only once."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.prices import prices_revision, versions
from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.analysis.tags import Tagging
from workbench.journal.reader import Reader
from workbench.journal.records import TAGS_ATTRIBUTE
from workbench.journal.stores.base import CachedSummary, RunInfo
from workbench.views.clipping import shorten
from workbench.views.failure_cause import cause_of, error_line, origin_of

_FORMAT = 2
_RECORDS_PER_PART = 20_000
_MOST_LABELS = 100
_LABEL_CHARACTERS = 200
_CONTEXT_KEYS = ("session.id", "user.id", TAGS_ATTRIBUTE)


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
    error: str | None = None
    """What it failed with, on one line."""
    cause: str | None = None
    """The same for failures that began with the same error."""
    error_span: str | None = None
    """The span in which its failure began."""
    error_seq: int | None = None
    """The record that ended that span."""
    sessions: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    """Each a word, or `name=value`."""


_decode = msgspec.json.Decoder(tuple[str, RunTotals]).decode


class RunLabels:
    """The sessions, users and tags of a run, of its outermost spans, and of any `wb.context`."""

    def __init__(self) -> None:
        self.sessions: dict[str, None] = {}
        self.users: dict[str, None] = {}
        self.tags: dict[str, None] = {}

    def note(self, reader: Reader, state: RunState, spans: Iterable[SpanState]) -> "RunLabels":
        of_run = self._add(Tagging(), state.attributes, reader.resolve)
        for span in spans:
            told = span.attributes
            # Frameworks fill the metadata of inner spans with their own bookkeeping.
            if span.parent:
                told = {key: told[key] for key in _CONTEXT_KEYS if key in told}
            if told:
                self._add(of_run, told, reader.resolve)
        return self

    def _add(self, around: Tagging, attributes: Mapping[str, Any], resolve: Resolve) -> Tagging:
        if (own := around.within(attributes, resolve)) is not around:
            _keep(self.sessions, [own.session])
            _keep(self.users, [own.user])
            _keep(self.tags, (_tag(*each) for each in own.tags.items()))
        return own


def _keep(kept: dict[str, None], labels: Iterable[str | None]) -> None:
    for label in labels:
        if label and len(kept) < _MOST_LABELS:
            kept[shorten(label, _LABEL_CHARACTERS)] = None


def _tag(name: str, value: object) -> str:
    if value is True:
        return name
    return f"{name}={value if isinstance(value, str) else msgspec.json.encode(value).decode()}"


class RunTally:
    """Follows a run for its totals. It holds the values of only its newest spans."""

    def __init__(self, *, keeps_spans: bool = False) -> None:
        self.state = RunState(keeps_events=False, keeps_spans=keeps_spans)
        self.labels = RunLabels()

    def catch_up(self, reader: Reader, run_id: str, until: int) -> None:
        state = self.state
        while (before := state.seq) < until:
            if not state.catch_up(reader, run_id, min(before + _RECORDS_PER_PART, until)):
                return
            changed = state.spans.changed_since(before)
            self.labels.note(reader, state, changed)
            for span in changed:
                if span.end_seq is not None:
                    error = span.error
                    span.drop_values()
                    # A failure is told from these, and from the traceback of an outermost span.
                    span.error = replace(error, traceback="") if error and span.parent else error


def totals_of(
    reader: Reader, state: RunState, labels: RunLabels | None = None, *, live: bool
) -> RunTotals:
    """`labels` are for a state whose spans have lost their values."""
    labels = labels or RunLabels().note(reader, state, state.spans)
    totals, cost = state.totals, state.totals.cost()
    has_usage = totals.input_tokens or totals.output_tokens
    failure = None if live else state.failure
    origin = origin_of(state, failure) if failure else None
    return RunTotals(
        duration_ms=totals.duration_ms(state.now(live=live)) if len(state.spans) else None,
        duration_is_minimum=bool(totals.open) and not live,
        spans=len(state.spans),
        errors=totals.errors,
        input_tokens=totals.input_tokens if has_usage else None,
        output_tokens=totals.output_tokens if has_usage else None,
        cost_usd=cost.usd,
        unpriced_calls=cost.unpriced,
        error=error_line(failure) if failure else None,
        cause=cause_of(failure, origin) if failure else None,
        error_span=origin.id if origin else None,
        error_seq=origin.end_seq if origin else None,
        sessions=tuple(labels.sessions),
        users=tuple(labels.users),
        tags=tuple(labels.tags),
    )


def to_cache(totals: RunTotals, info: RunInfo, cache_key: str) -> CachedSummary:
    data = msgspec.json.encode((cache_key, totals))
    return CachedSummary(info.id, info.last_seq, info.status, data)


def keep_totals(
    reader: Reader, info: RunInfo, state: RunState, cache_key: str, labels: RunLabels | None = None
) -> None:
    """If the run has ended, and `state` holds all of it."""
    if info.status != "running" and state.seq == info.last_seq:
        totals = totals_of(reader, state, labels, live=False)
        reader.store.keep_summaries([to_cache(totals, info, cache_key)])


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
    return f"{_FORMAT} {versions()} {prices_revision()}"
