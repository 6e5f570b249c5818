"""The spans that set how long the longest trace took: making any other faster gains nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator

from workbench.analysis.findings.model import Finding, quoted
from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState

_CALLS = ("llm", "tool", "retriever")


def find_critical_path(state: RunState) -> Iterator[Finding]:
    trees = [root for root in state.spans.roots.values() if root.children and root.ended_at]
    trees = [root for root in trees if all(map(_is_placed, root.subtree()))]
    if not trees:
        return
    # A server's request may be a tree apart from the agent that it waits for.
    root = max(trees, key=lambda root: (_makes_calls(root), root.duration_ms(0) or 0))
    ends = _ends(root)
    own = _own_times(root, ends)
    if len(own) < 2 or all(len(span.children) < 2 for span in ends):
        return
    charged = _charged_to_calls(own)
    by_name = Counter[str]()
    for span, nanoseconds in charged.items():
        by_name[span.name] += nanoseconds
    ((name, nanoseconds),) = by_name.most_common(1)
    named = [span for span in charged if span.name == name]
    slowest = max(named, key=charged.__getitem__)
    what = quoted(name) + (f" ({len(named):,} calls)" if named[1:] else "")
    outside = ", outside the spans in it" if slowest.children and slowest.kind not in _CALLS else ""
    yield Finding(
        kind="critical_path",
        title=f"The slowest step on the critical path is {what}{outside}",
        detail=f"The path runs through {len(own):,} of the {len(ends):,} spans of "
        f"{quoted(root.name)}.",
        span_id=slowest.id,
        span_ids=tuple(span.id for span in sorted(own, key=lambda span: span.started_at)),
        duration_ms=nanoseconds / 1e6,
    )


def _is_placed(span: SpanState) -> bool:
    """Among timed answers, a span of unknown duration never ended or was too short to measure."""
    is_answer = span.kind == "llm" and span.end_status == "ok"
    return span.has_times or not (is_answer or span.facts.is_undated or span.parent is None)


def _makes_calls(root: SpanState) -> bool:
    return any(span.kind in _CALLS for span in root.subtree())


def _charged_to_calls(parents_first: dict[SpanState, int]) -> Counter[SpanState]:
    """A plain step inside a call, such as its HTTP request, is a part of that call."""
    charged = Counter[SpanState]()
    payers: dict[SpanState | None, SpanState] = {}
    for span, nanoseconds in parents_first.items():
        above = payers.get(span.parent)
        payers[span] = above if above and above.kind in _CALLS and span.kind == "step" else span
        charged[payers[span]] += nanoseconds
    return charged


def _ends(root: SpanState) -> dict[SpanState, int]:
    """When each span's work was over, since a child that it did not wait for may outlast it."""
    ends: dict[SpanState, int] = {}
    for span in reversed(list(root.subtree())):
        ends[span] = max(span.started_at, span.ended_at or 0, *map(ends.__getitem__, span.children))
    return ends


def _own_times(root: SpanState, ends: dict[SpanState, int]) -> dict[SpanState, int]:
    """Walks back from the end, each time into the child that finished last before then."""
    own: dict[SpanState, int] = {}
    pending, working = [(root, ends[root])], _working(ends)
    while pending:
        span, cursor = pending.pop()
        idle = 0
        for child in _latest_first(span.children, ends, working):
            # Clocks and exporters blur the edges, so a step may seem to overlap the next a little.
            slack = (ends[child] - child.started_at) // 20
            if child.started_at < cursor and ends[child] <= cursor + slack:
                until = min(ends[child], cursor)
                idle += _busy(span, until, cursor)
                pending.append((child, until))
                cursor = child.started_at
        own[span] = idle + _busy(span, span.started_at, cursor)
    return own


def _working(children_first: Iterable[SpanState]) -> set[SpanState]:
    """The spans that are, or hold, an agent or a call."""
    working: set[SpanState] = set()
    for span in children_first:
        if span.kind != "step" or not working.isdisjoint(span.children):
            working.add(span)
    return working


def _latest_first(
    spans: list[SpanState], ends: dict[SpanState, int], working: set[SpanState]
) -> list[SpanState]:
    """Without a step that only waits: it runs beside a call, and ends just after that does."""
    kept, call = [], None
    for span in sorted(spans, key=lambda span: (ends[span], span not in working)):
        length = ends[span] - span.started_at
        if span in working:
            call = span
        elif (
            call
            and ends[span] - ends[call] < length // 20
            and ends[call] - call.started_at > length // 2
        ):
            continue
        kept.append(span)
    return kept[::-1]


def _busy(span: SpanState, start: int, end: int) -> int:
    """How much of that time the span itself lasted."""
    return max(min(end, span.ended_at or end) - max(start, span.started_at), 0)
