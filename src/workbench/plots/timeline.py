"""A bar per span, in the order of the tree."""

from collections import defaultdict

import plotly.graph_objects as go

from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.plots import style

_TITLE = "Timeline"
_ROW_PIXELS = 22
_MARKS = {"error": " ✕", "running": " (running)", "interrupted": " (interrupted)", "ok": ""}


def timeline(state: RunState, *, live: bool, limit: int) -> go.Figure:
    if not len(state.spans):
        return style.empty(_TITLE, "This run has no spans.")
    if not state.totals.has_times:
        return style.empty(_TITLE, "This run's file does not tell when its spans began and ended.")
    now, origin = state.now(live=live), state.totals.started_at or 0
    spans = _in_tree_order(state, _chosen(state, now, limit))
    unit, unit_ms = style.time_unit(state.totals.duration_ms(now) or 0)
    cut = f"{len(spans):,} of {len(state.spans):,} spans: the failed and the longest."
    fig = style.figure(
        _TITLE, [cut if len(spans) < len(state.spans) else ""], _ROW_PIXELS * max(len(spans), 2)
    )
    groups: dict[str, list[tuple[int, SpanState]]] = defaultdict(list)
    for row, span in enumerate(spans):
        groups["error" if span.end_status == "error" else span.kind].append((row, span))
    for group, colour in style.COLOURS.items():
        if rows := groups.get(group):
            fig.add_bar(
                name=group,
                orientation="h",
                y=[row for row, _ in rows],
                base=[(span.started_at - origin) / 1e6 / unit_ms for _, span in rows],
                x=[(span.duration_ms(now) or 0) / unit_ms for _, span in rows],
                width=0.7,
                customdata=[span.id for _, span in rows],
                hovertext=[_hover(span, now, live) for _, span in rows],
                hoverinfo="text",
                # The outline keeps a span of no length visible.
                marker={
                    "color": colour,
                    "line": {"color": colour, "width": 1},
                    "opacity": [1 if span.end_status else 0.5 for _, span in rows],
                },
            )
    fig.update_layout(barmode="overlay", showlegend=True, hovermode="y", xaxis_title=unit)
    labels = [
        style.plain(span.name, 40)
        + _MARKS[span.status(live=live)]
        + ("" if span.has_times else " (time unknown)")
        for span in spans
    ]
    return style.name_rows(fig, labels)


def _chosen(state: RunState, now: int, limit: int) -> set[SpanState]:
    ranked = sorted(state.spans, key=lambda span: -(span.duration_ms(now) or 0))
    failed = [span for span in ranked if span.end_status == "error"][: limit // 2]
    return set(list(dict.fromkeys(failed + ranked[:limit]))[:limit])


def _in_tree_order(state: RunState, chosen: set[SpanState]) -> list[SpanState]:
    ordered, pending = [], _latest_first(list(state.spans.roots.values()))
    while pending:
        span = pending.pop()
        if span in chosen:
            ordered.append(span)
        if span.children:
            pending += _latest_first(span.children)
    return ordered


def _latest_first(spans: list[SpanState]) -> list[SpanState]:
    return sorted(spans, key=lambda span: span.started_at)[::-1]


def _hover(span: SpanState, now: int, live: bool) -> str:
    lines = [
        f"<b>{style.plain(span.name, 80)}</b>",
        f"{span.status(live=live)}, {style.duration(span.duration_ms(now))}",
    ]
    if span.parent:
        lines.append(f"in {style.plain(span.parent.name)}")
    if usage := span.counted_usage:
        lines.append(f"{usage.input_tokens:,} → {usage.output_tokens:,} tokens")
    if span.error:
        lines.append(style.plain(f"{span.error.type} {span.error.message}", 80))
    return "<br>".join(lines)
