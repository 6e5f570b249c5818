"""The tree of spans."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile

from workbench.analysis.conventions.meaning import NO_FACTS
from workbench.analysis.conventions.otel import SCOPE_NAME
from workbench.analysis.cost import Pricing
from workbench.analysis.folds.totals import TotalsFold
from workbench.analysis.span import SpanState, total_costs
from workbench.journal.records import Place, SpanEnded, SpanStarted, SpanUpdated


class SpanFold:
    """Spans may arrive in any order. One whose parent is missing is a root until that arrives."""

    def __init__(self, totals: TotalsFold, *, keeps_values: bool = True) -> None:
        self.by_id: dict[str, SpanState] = {}
        """In the order of their first records."""
        self.roots: dict[str, SpanState] = {}
        self.retired_roots = self._retired = 0
        self._retired_ids: list[array[int]] = []
        """Their hashes, sorted within each group."""
        self._totals = totals
        self._keeps_values = keeps_values
        self._awaiting_parent: dict[str, list[SpanState]] = {}
        self._by_last_change: dict[SpanState, None] = {}
        self._shortcut_to_root: dict[SpanState, SpanState] = {}
        self._lone_agents: dict[str, list[SpanState]] = {}
        """By trace, those that report usage with no call below them."""
        self._lines: dict[Place, Place] = {}
        """One copy of each, since a few lines make all the spans."""
        self._changed: dict[SpanState, None] = {}
        """Since the last `settle`, as are the next two."""
        self._started: list[SpanState] = []
        self._ended: list[SpanState] = []

    def __len__(self) -> int:
        return len(self.by_id) + self._retired

    def __iter__(self) -> Iterator[SpanState]:
        return iter(self.by_id.values())

    def changed_since(self, seq: int) -> list[SpanState]:
        """The spans that records after `seq` changed, in time proportional to their number.

        A span changes with its own records and links, when its parent arrives, when it gains a
        child, and when its usage stops or starts counting. Its change dates from the `settle`.
        """
        newest_first = reversed(self._by_last_change)
        return list(takewhile(lambda span: span.changed_seq > seq, newest_first))[::-1]

    def start(self, record: SpanStarted) -> None:
        if record.span is not None and record.span not in self.by_id:
            span = self.by_id[record.span] = SpanState(record.span, record)
            if span.place is not None:
                span.place = self._lines.setdefault(span.place, span.place)
            self._started.append(span)
            self._place(span)
            self._changed[span] = None

    def update(self, record: SpanUpdated | SpanEnded) -> None:
        span = self.by_id.get(record.span or "")
        if span is None:
            return
        if type(record) is SpanUpdated:
            span.update(record)
        elif span.end_seq is None:
            span.update(record)
            self._ended.append(span)
            if not self._keeps_values:
                span.drop_values()
        else:
            return
        self._changed[span] = None

    def mark_changed(self, span: SpanState) -> None:
        self._changed[span] = None

    def settle(self, seq: int) -> None:
        """Brings the totals and `changed_since` up to date, once for any number of records."""
        if self._started:
            self._totals.add_spans(self._started)
            self._started = []
        if self._ended:
            self._totals.end_spans(self._ended)
            self._ended = []
        for span in list(self._changed):
            if span.facts is not span.counted_facts:
                self._count_usage(span)
        if self._lone_agents:
            self._find_repeats()
        for span in self._changed:
            span.changed_seq = seq
            self._by_last_change.pop(span, None)
        self._by_last_change |= self._changed
        self._changed = {}

    def settled(self, before: int) -> list[SpanState]:
        """The subtrees that no record has changed since that one, and that have ended.

        A span stays if a late descendant could change what it counts, or if the run's failure or
        tags may be told from it.
        """
        roots = list(self.roots.values())
        staying = {*roots[:1], max(roots, key=lambda span: span.ended_at or 0)}
        for span in self.by_id.values():
            is_sum = span.facts.usage and span.kind != "llm"
            if span.end_seq is None or span.changed_seq >= before or is_sum:
                above: SpanState | None = span
                while above and above not in staying:
                    staying.add(above)
                    above = above.parent
        staying.update(span for root in roots if root.lacks_parent for span in root.subtree())
        return [span for span in self.by_id.values() if span not in staying]

    def retire(self, spans: list[SpanState]) -> None:
        """Lets go of what `settled` gave. They still count in the totals."""
        pricing, gone = Pricing(), set(spans)
        costs = total_costs(spans, pricing)
        self._totals.retire(spans)
        for parent in {span.parent for span in spans} - gone - {None}:
            assert parent
            own = (costs.get(c, c.cost_usd(pricing)) for c in parent.children if c in gone)
            known = [cost for cost in (*(parent.retired_costs or ()), *own) if cost is not None]
            parent.retired_costs = [sum(known)] if known else []
            parent.children = [child for child in parent.children if child not in gone]
        for span in spans:
            del self.by_id[span.id], self._by_last_change[span]
            self.retired_roots += self.roots.pop(span.id, None) is not None
            span.parent = None
        self._retired += len(spans)
        self._retired_ids.append(array("q", sorted(hash(span.id) for span in spans)))
        self._shortcut_to_root.clear()

    def dismantle(self) -> None:
        """For when it is no longer needed. Without cycles it is freed at once, and cheaply."""
        for span in self.by_id.values():
            span.parent = None

    def _place(self, span: SpanState) -> None:
        if span.id in self._awaiting_parent:
            for child in self._awaiting_parent.pop(span.id):
                del self.roots[child.id]
                self._attach(child, span)
        if span.parent_id is not None:
            parent = self.by_id.get(span.parent_id)
            if parent is None:
                if self._retired and self._is_retired(span.parent_id):
                    return  # No root, or the run's failure could be told from it.
                self._awaiting_parent.setdefault(span.parent_id, []).append(span)
            elif parent is not span and not (span.children and self._root_of(parent) is span):
                self._attach(span, parent)
                return
        self.roots[span.id] = span

    def _is_retired(self, span_id: str) -> bool:
        key = hash(span_id)
        places = ((ids, bisect_left(ids, key)) for ids in self._retired_ids)
        return any(at < len(ids) and ids[at] == key for ids, at in places)

    def _attach(self, child: SpanState, parent: SpanState) -> None:
        child.parent = parent
        parent.children.append(child)
        self._changed[parent] = self._changed[child] = None
        if parent.counted_facts.reported_cost_usd:
            self._totals.recount(parent)
        if child.reporting_children or child.counted_facts.usage is not None:
            self._tell_ancestors(child, 1)

    def _count_usage(self, span: SpanState) -> None:
        reported = _reports_usage(span)
        span.counted_facts = span.facts
        self._totals.recount(span)
        if _reports_usage(span) != reported:
            self._tell_ancestors(span, -1 if reported else 1)

        if span.facts.usage and _may_be_beside_calls(span) and not span.reporting_children:
            self._lone_agents.setdefault(span.trace, []).append(span)

    def _find_repeats(self) -> None:
        """Some frameworks put an agent's model calls beside its span, and not below it."""
        for trace in {span.trace for span in self._changed} & self._lone_agents.keys():
            starts: dict[str | None, list[int]] = {}
            for agent in self._lone_agents.pop(trace):
                if agent.reporting_children or agent.parent_id is None:
                    continue
                if agent.parent_id not in starts:
                    parent, orphans = agent.parent, self._awaiting_parent.get(agent.parent_id, [])
                    starts[agent.parent_id] = _call_starts(parent.children if parent else orphans)
                if agent.lasts_over_any(starts[agent.parent_id]):
                    agent.is_repeat, self._changed[agent] = True, None
                    self._totals.recount(agent)
                else:
                    self._lone_agents.setdefault(trace, []).append(agent)

    def _tell_ancestors(self, span: SpanState, step: int) -> None:
        """The subtree of `span` began (1) or ceased (-1) to report usage."""
        while (parent := span.parent) is not None:
            reported = _reports_usage(parent)
            parent.reporting_children += step
            if parent.counted_facts is not NO_FACTS:
                self._totals.recount(parent)
                self._changed[parent] = None
            if _reports_usage(parent) == reported:
                return
            span = parent

    def _root_of(self, span: SpanState) -> SpanState:
        """Remembers the way, or checking a deep tree for cycles would take quadratic time."""
        passed = []
        while span.parent is not None:
            passed.append(span)
            span = self._shortcut_to_root.get(span, span.parent)
        self._shortcut_to_root.update(dict.fromkeys(passed, span))
        return span


def _call_starts(spans: list[SpanState]) -> list[int]:
    calls = (each for each in spans if each.kind == "llm" and not _may_be_beside_calls(each))
    return sorted(each.started_at for each in calls if _reports_usage(each))


def _may_be_beside_calls(span: SpanState) -> bool:
    return span.kind == "agent" or "llama_index" in str(span.attributes.get(SCOPE_NAME))


def _reports_usage(span: SpanState) -> bool:
    return span.reporting_children > 0 or span.counted_facts.usage is not None
