"""One span, as the records so far describe it."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from time import time_ns
from typing import Literal

from msgspec.structs import replace

from workbench.analysis.conventions.base import Exchange, Facts
from workbench.analysis.conventions.meaning import (
    FACT_KEYS,
    NO_FACTS,
    Resolve,
    read_exchange,
    read_facts,
)
from workbench.analysis.conventions.otel import SCOPE_NAME
from workbench.analysis.cost import Pricing
from workbench.calls.messages import Message, TextPart
from workbench.calls.usage import Usage
from workbench.journal.records import (
    SERVED_ATTRIBUTE,
    EndStatus,
    Failure,
    SpanEnded,
    SpanEvent,
    SpanKind,
    SpanStarted,
    SpanUpdated,
)

_COUNTED_KEYS = FACT_KEYS | {SERVED_ATTRIBUTE, SCOPE_NAME}

SpanStatus = Literal["running", "ok", "error", "interrupted"]


class PausedTime:
    """How long calls have waited at breakpoints. Where pauses overlap, their time counts once."""

    def __init__(self) -> None:
        self.ended_ns = self.open = self.since = 0

    def note(self, time: int, *, begins: bool) -> None:
        self.ended_ns, self.since = self.until(time), time
        self.open = max(self.open + (1 if begins else -1), 0)

    def until(self, time: int) -> int:
        return self.ended_ns + (max(time - self.since, 0) if self.open else 0)


class SpanState:
    """Changed only by the folds. Times are nanoseconds since the Unix epoch."""

    __slots__ = (
        "_declared_agent",
        "_declared_kind",
        "_facts",
        "attributes",
        "cell",
        "changed_seq",
        "children",
        "counted_facts",
        "end_seq",
        "end_status",
        "ended_at",
        "error",
        "events",
        "id",
        "is_repeat",
        "name",
        "parent",
        "parent_id",
        "paused",
        "place",
        "reporting_children",
        "retired_costs",
        "start_seq",
        "started_at",
        "streamed",
        "trace",
    )

    def __init__(self, span_id: str, start: SpanStarted) -> None:
        self.id = span_id
        self.trace = start.trace
        self.name = start.name
        self.cell = start.cell
        self.place = start.place
        self.parent_id = start.parent or None
        self.parent: SpanState | None = None
        self.children: list[SpanState] = []
        """In the order of their records."""
        self.retired_costs: list[float] | None = None
        """The known total costs of its children that the fold has let go of, if it has any."""
        self.start_seq = start.seq
        self.end_seq: int | None = None
        self.changed_seq = start.seq
        self.started_at = start.time
        self.ended_at: int | None = None
        self.end_status: EndStatus | None = None
        self.error: Failure | None = None
        self.paused: PausedTime | None = None
        self.attributes = dict(start.attributes)
        """Large values are blob markers."""
        self.events: list[SpanEvent] = []
        self.streamed: tuple[()] | list[str] = ()
        """The pieces of its answer so far."""
        self._facts: Facts | None = None
        self.counted_facts = NO_FACTS
        """Its facts when the totals last took note of them."""
        self.reporting_children = 0
        """How many children report usage, themselves or further down."""
        self.is_repeat = False
        """Whether it is an agent's, and the model calls that it sums up are its siblings."""
        self._declared_kind = start.kind
        self._declared_agent = start.agent

    def __repr__(self) -> str:
        return f"<SpanState {self.name!r} {self.status()}>"

    def update(self, record: SpanUpdated | SpanEnded) -> None:
        if attributes := record.attributes:
            self.attributes |= attributes
            if self._facts is not None and not FACT_KEYS.isdisjoint(attributes):
                self._facts = None
        if record.events:
            self.events += record.events
        if record.name is not None:
            self.name = record.name
        if record.place is not None:
            self.place = record.place
        if type(record) is SpanEnded:
            self.end_seq, self.ended_at = record.seq, record.time
            self.end_status, self.error = record.status, record.error
        elif type(record) is SpanUpdated and record.text:
            self.streamed = self.streamed or []
            self.streamed.append(record.text)

    def drop_values(self) -> None:
        """Keeps only what its tokens and cost are told from."""
        self.attributes = {k: v for k, v in self.attributes.items() if k in _COUNTED_KEYS}
        self.events, self.streamed, self.error = [], (), None

    @property
    def facts(self) -> Facts:
        """Read when they are asked for, since a span often gets them one attribute at a time."""
        if (facts := self._facts) is None:
            facts = self._facts = read_facts(self.attributes)
        return facts

    @property
    def kind(self) -> SpanKind:
        return self._declared_kind or self.facts.kind

    @property
    def agent(self) -> str:
        return self._declared_agent or self.facts.agent or ""

    @property
    def served(self) -> bool:
        """A replay did not execute it, so it cost nothing."""
        return self.attributes.get(SERVED_ATTRIBUTE) is True

    @property
    def has_children(self) -> bool:
        return bool(self.children) or self.retired_costs is not None

    @property
    def lacks_parent(self) -> bool:
        """It names a parent that has not arrived, or that is its own descendant."""
        return self.parent is None and self.parent_id is not None

    @property
    def counted_usage(self) -> Usage | None:
        """What it adds to a total: nothing if a descendant reports usage, as it may repeat that."""
        facts = self.facts
        is_sum = self.reporting_children or self.is_repeat
        return None if is_sum and not facts.is_one_request else facts.usage

    @property
    def is_unmetered(self) -> bool:
        """A call whose tokens are unknown, as no span below it tells them either."""
        return self.facts.is_unmetered and not self.reporting_children

    def status(self, *, live: bool = True) -> SpanStatus:
        """`live` tells whether the run is still being written, so that an open span may yet end."""
        return self.end_status or ("running" if live else "interrupted")

    @property
    def known_start(self) -> int | None:
        """None if its file has no time for it, so that `started_at` only keeps the order."""
        return None if self.facts.is_undated else self.started_at

    @property
    def has_times(self) -> bool:
        """Whether both its start and its duration are known."""
        return not (self.facts.is_untimed or self.facts.is_undated)

    def duration_ms(self, now: int) -> float | None:
        """Without its pauses. An open span lasts until `now`. None if its file does not tell."""
        if self.facts.is_untimed:
            return None
        end = now if self.ended_at is None else self.ended_at
        paused = self.paused.until(end) if self.paused else 0
        return max(end - self.started_at - paused, 0) / 1e6

    def lasts_over_any(self, times: Sequence[int]) -> bool:
        """Of these, which are sorted. An open span lasts over all since its start."""
        first = bisect_left(times, self.started_at)
        return first < len(times) and times[first] <= (self.ended_at or times[first])

    def cost_usd(self, pricing: Pricing | None = None) -> float | None:
        """What it adds to a total, if known. The first call loads the price list."""
        facts = self.facts
        if facts.usage is None:
            # A tool's fee is its own. Any other span's cost may be the sum of its children's.
            repeats = self.has_children and self.kind not in ("tool", "retriever")
            return None if repeats or not facts.reported_cost_usd else self.cost_by(facts)
        return self.cost_by(facts, pricing) if self.counted_usage else None

    def cost_by(self, facts: Facts, pricing: Pricing | None = None) -> float | None:
        """What it cost by these facts, which may be earlier ones, whatever its children report."""
        if self.served and (facts.usage or facts.reported_cost_usd):
            return 0.0
        return self.price(facts, pricing)

    def price(self, facts: Facts, pricing: Pricing | None = None) -> float | None:
        """Also if it was served, and so not paid."""
        if facts.reported_cost_usd or facts.usage is None:
            return facts.reported_cost_usd
        time = time_ns() if facts.is_undated else self.started_at
        return (pricing or Pricing()).price(
            facts.usage, facts.model, facts.provider, time, facts.host
        )

    def exchange(self, resolve: Resolve) -> Exchange:
        """Its input, output and messages. Costly: it fetches large values and parses them."""
        exchange = read_exchange(self.kind, self.attributes, self.events, resolve)
        if exchange.output_messages or not self.streamed:
            return exchange
        so_far = Message("assistant", [TextPart("".join(self.streamed))])
        return replace(exchange, output_messages=[so_far])

    def subtree(self) -> Iterator["SpanState"]:
        """Itself and its descendants, each before its children."""
        pending = [self]
        while pending:
            span = pending.pop()
            yield span
            pending += reversed(span.children)


def total_costs(spans: Iterable[SpanState], pricing: Pricing) -> dict[SpanState, float | None]:
    """With their descendants, for those that have any. None if no cost among them is known."""
    totals: dict[SpanState, float | None] = {}
    for top in spans:
        if top.has_children and top not in totals:
            for span in reversed([each for each in top.subtree() if each.has_children]):
                below = (totals[c] if c in totals else c.cost_usd(pricing) for c in span.children)
                costs = span.cost_usd(pricing), *below, *(span.retired_costs or ())
                known = [cost for cost in costs if cost is not None]
                totals[span] = sum(known) if known else None
    return totals
