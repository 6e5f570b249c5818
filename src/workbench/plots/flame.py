"""Where the time went: spans merged by their path of names."""

from dataclasses import dataclass, field
from heapq import heappop, heappush

import plotly.graph_objects as go

from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.plots import style

_TITLE = "Flame graph"
_LEVEL_PIXELS = 34
_MOST_LEVELS = 24


@dataclass(eq=False, slots=True)
class _Box:
    name: str
    kind: str
    calls: int = 0
    errors: int = 0
    untimed: int = 0
    total_ms: float = 0.0
    width: float = 0.0
    """At least that of its children, which may have run side by side."""
    children: dict[str, "_Box"] = field(default_factory=dict)


def flame(state: RunState, *, live: bool, limit: int) -> go.Figure:
    top, count = _merged(state, state.now(live=live))
    if not top.width:
        if any(span.facts.is_untimed for span in state.spans):
            return style.empty(_TITLE, "This run's file does not tell how long its spans took.")
        return style.empty(_TITLE, "This run has no spans that took any time.")
    shown = _widest(top, limit)
    cut = f"The widest {len(shown):,} of {count:,}." if len(shown) < count else ""
    levels = 1 + max(level for _, _, level in shown)
    notes = ["Width is time, added up over calls.", cut]
    fig = style.figure(_TITLE, notes, _LEVEL_PIXELS * (levels - 1))
    boxes = [box for box, _, _ in shown]
    inside = [0.0] * len(shown)
    for box, parent, _ in shown[1:]:
        inside[parent] += box.width
    fig.add_icicle(
        ids=[str(number) for number in range(len(shown))],
        parents=[str(parent) if level else "" for _, parent, level in shown],
        labels=[_label(box) for box in boxes],
        values=[max(box.width - taken, 0) for box, taken in zip(boxes, inside, strict=True)],
        hovertext=[_hover(box) for box in boxes],
        hoverinfo="text",
        marker={
            "colors": [style.COLOURS["error" if box.errors else box.kind] for box in boxes],
            "line": {"color": "white", "width": 0.5},
        },
        leaf={"opacity": 1},
        textfont={"color": "white", "size": 12},
        textposition="middle left",
        tiling={"orientation": "v", "flip": "y"},
        pathbar={"visible": False},
    )
    return fig.update_layout(uniformtext={"minsize": 11, "mode": "hide"}, margin={"t": 90, "b": 15})


def _merged(state: RunState, now: int) -> tuple[_Box, int]:
    top = _Box("all", "step")
    boxes = [top]
    pending: list[tuple[SpanState, _Box]] = [(root, top) for root in state.spans.roots.values()]
    while pending:
        span, above = pending.pop()
        if (box := above.children.get(span.name)) is None:
            box = above.children[span.name] = _Box(span.name, span.kind)
            boxes.append(box)
        box.calls += 1
        box.errors += span.end_status == "error"
        box.total_ms += span.duration_ms(now) or 0
        box.untimed += span.facts.is_untimed
        pending += ((child, box) for child in span.children)
    for box in reversed(boxes):
        box.width = max(box.total_ms, sum(child.width for child in box.children.values()))
    if len(top.children) == 1:
        return boxes[1], len(boxes) - 1
    top.calls, top.total_ms = len(state.spans.roots), top.width
    return top, len(boxes)


def _widest(top: _Box, limit: int) -> list[tuple[_Box, int, int]]:
    """Each with its parent's place in the list, and its level."""
    shown: list[tuple[_Box, int, int]] = []
    waiting = [(0.0, -1, "", 0, top)]
    while waiting and len(shown) < limit:
        _, parent, _, level, box = heappop(waiting)
        for child in box.children.values() if level + 1 < _MOST_LEVELS else ():
            heappush(waiting, (-child.width, len(shown), child.name, level + 1, child))
        shown.append((box, parent, level))
    return shown


def _label(box: _Box) -> str:
    calls = f" ({box.calls:,})" if box.calls > 1 else ""
    return ("✕ " if box.errors else "") + style.plain(box.name, 28) + calls


def _hover(box: _Box) -> str:
    calls = f" in {box.calls:,} calls" if box.calls > 1 else ""
    failed = f"<br>{box.errors:,} failed" if box.errors else ""
    time = style.duration(None if box.untimed and not box.total_ms else box.total_ms)
    least = "at least " if box.untimed and box.total_ms else ""
    return f"<b>{style.plain(box.name, 80)}</b><br>{least}{time}{calls}{failed}"
