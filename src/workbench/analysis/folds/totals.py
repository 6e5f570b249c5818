"""Running totals over a run's spans."""

from workbench.analysis.cost import Cost, Pricing
from workbench.analysis.span import PausedTime, SpanState
from workbench.calls.usage import Usage

# Costs are summed as whole numbers, so that the total does not depend on the order of arrival.
_UNITS_PER_USD = 10**12


class TotalsFold:
    def __init__(self) -> None:
        self.open = 0
        self.errors = 0
        self.input_tokens = 0
        self.output_tokens = 0
        self.traces: set[str] = set()
        self.started_at: int | None = None
        """The earliest start of a span."""
        self.ended_at: int | None = None
        """The latest start or end of a span."""
        self.has_times = False
        """Whether any span's start and duration are known."""
        self.paused = PausedTime()
        self._counted: dict[SpanState, Usage] = {}
        self.unmetered: dict[str, SpanState | None] = {}
        """By id. None for one that is retired."""
        self._unpriced: set[SpanState] = set()
        self._saved: dict[SpanState, float] = {}
        self._to_price: set[SpanState] = set()
        self._priced: dict[SpanState, int] = {}
        self._cost_units = self._retired_served = self._retired_unpriced = 0
        self._has_retired_price, self._retired_saved = False, 0.0

    def add_spans(self, spans: list[SpanState]) -> None:
        self.open += len(spans)
        self.has_times = self.has_times or any(span.has_times for span in spans)
        self.traces.update([span.trace for span in spans])
        starts = [span.started_at for span in spans]
        if self.started_at is not None and self.ended_at is not None:
            starts += self.started_at, self.ended_at
        self.started_at, self.ended_at = min(starts), max(starts)

    def end_spans(self, spans: list[SpanState]) -> None:
        self.open -= len(spans)
        self.errors += [span.end_status for span in spans].count("error")
        self.ended_at = max(self.ended_at or 0, *[span.ended_at or 0 for span in spans])

    def recount(self, span: SpanState) -> None:
        """Replaces what the span added to the tokens and the cost with what it adds now."""
        if (old := self._counted.pop(span, None)) is not None:
            self.input_tokens -= old.input_tokens
            self.output_tokens -= old.output_tokens
        self._cost_units -= self._priced.pop(span, 0)
        self._unpriced.discard(span)
        self._saved.pop(span, None)
        self.unmetered.pop(span.id, None)
        if (new := span.counted_usage) is not None:
            self.input_tokens += new.input_tokens
            self.output_tokens += new.output_tokens
            self._counted[span] = new
        elif span.is_unmetered:
            self.unmetered[span.id] = span
        elif not span.facts.reported_cost_usd:
            self._to_price.discard(span)
            return
        self._to_price.add(span)

    def retire(self, spans: list[SpanState]) -> None:
        """They will not be recounted."""
        if self._to_price:
            self.cost()
        for span in spans:
            if span.id in self.unmetered:
                self.unmetered[span.id] = None
                self._retired_served += span.served
            self._retired_served += self._counted.pop(span, None) is not None and span.served
            self._retired_saved += self._saved.pop(span, 0)
            self._has_retired_price |= self._priced.pop(span, None) is not None
        unpriced = self._unpriced.intersection(spans) - {self.first_unpriced()}
        self._unpriced.difference_update(unpriced)
        self._retired_unpriced += len(unpriced)

    def cost(self) -> Cost:
        """Prices the calls that are new since it was last asked."""
        pricing = Pricing()
        while self._to_price:
            span = self._to_price.pop()
            if span.served and span in self._counted:
                self._saved[span] = span.price(span.facts, pricing) or 0
            usd = 0.0 if span.served else span.cost_usd(pricing)
            if usd is not None:
                self._priced[span] = units = round(usd * _UNITS_PER_USD)
                self._cost_units += units
            elif span in self._counted or span.id in self.unmetered:
                self._unpriced.add(span)
        total = (
            self._cost_units / _UNITS_PER_USD if self._priced or self._has_retired_price else None
        )
        return Cost(total, unpriced=len(self._unpriced) + self._retired_unpriced)

    def first_unpriced(self) -> SpanState | None:
        """Of those that `cost` last left out."""
        return min(self._unpriced, key=lambda span: span.start_seq, default=None)

    def saved_usd(self) -> float:
        """What the served calls would have cost, as `cost` last found."""
        return self._retired_saved + sum(self._saved.values())

    def served_calls(self) -> int:
        held = (*self._counted, *filter(None, self.unmetered.values()))
        return self._retired_served + sum(span.served for span in held)

    def duration_ms(self, now: int) -> float | None:
        """From the first span's start to the last one's end, or to `now` while one is open."""
        if self.started_at is None or self.ended_at is None:
            return 0.0
        if not self.has_times:
            return None
        end = max(self.ended_at, now) if self.open else self.ended_at
        return max(end - self.started_at - self.paused.until(end), 0) / 1e6
