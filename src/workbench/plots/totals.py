"""Tokens, cost and latency, with a row per model, tool or agent."""

from collections.abc import Callable
from statistics import median

import plotly.graph_objects as go

from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.plots import style
from workbench.plots.groups import By, Groups, call_groups, usage_groups

_ROW_PIXELS = 38
_MOST_POINTS = 200
_NO_USAGE = "No span of this run reports tokens."
_ROOM_FOR_LABELS = 1.35

_Rows = list[tuple[str, list[SpanState]]]


def tokens(state: RunState, by: By, limit: int) -> go.Figure:
    title, groups = f"Tokens by {by}", usage_groups(state, by)
    if not groups:
        return style.empty(title, _NO_USAGE)
    fig, rows = _frame(title, groups, lambda spans: sum(_tokens(spans)), limit)
    sent, received = zip(*(_tokens(spans) for _, spans in rows), strict=True)
    bar = {"orientation": "h", "y": list(range(len(rows))), "width": 0.6, "hoverinfo": "x+name"}
    fig.add_bar(name="input", x=sent, marker_color=style.COLOURS["llm"], **bar)
    fig.add_bar(
        name="output",
        x=received,
        marker_color=style.COLOURS["retriever"],
        text=[f" {a:,} → {b:,}" for a, b in zip(sent, received, strict=True)],
        textposition="outside",
        cliponaxis=False,
        **bar,
    )
    fig.update_xaxes(title="tokens", range=[0, (sent[0] + received[0]) * _ROOM_FOR_LABELS])
    return fig.update_layout(barmode="stack", legend_traceorder="normal")


def cost(state: RunState, by: By, limit: int) -> go.Figure:
    title, groups = f"Cost by {by}", usage_groups(state, by)
    if not groups:
        return style.empty(title, _NO_USAGE)
    prices = {span: span.cost_usd() for spans in groups.values() for span in spans}

    def known(spans: list[SpanState]) -> list[float]:
        return [usd for span in spans if (usd := prices[span]) is not None]

    hint = "workbench.set_price() adds a missing price." if None in prices.values() else ""
    fig, rows = _frame(title, groups, lambda spans: sum(known(spans)), limit, hint)
    totals = [sum(usd) if (usd := known(spans)) else None for _, spans in rows]
    fig.add_bar(
        orientation="h",
        y=list(range(len(rows))),
        x=totals,
        width=0.6,
        marker_color=style.COLOURS["llm"],
        hoverinfo="x",
    )
    for row, ((_, spans), total) in enumerate(zip(rows, totals, strict=True)):
        text = _cost_label(total, len(spans) - len(known(spans)))
        fig.add_annotation(x=total or 0, y=row, text=text, xanchor="left", xshift=4)
    fig.update_annotations(showarrow=False)
    most = max(total or 0 for total in totals)
    return fig.update_xaxes(
        title="US dollars",
        range=[0, most * _ROOM_FOR_LABELS or 1],
        visible=most > 0,
        exponentformat="none",
    )


def latency(state: RunState, by: By, limit: int) -> go.Figure:
    title, calls = f"Latency by {by}", call_groups(state, by)
    ended = {name: [s for s in spans if s.end_status] for name, spans in calls.items()}
    if not any(ended.values()):
        return style.empty(title, f"No {by} call of this run has ended.")
    timed = {name: [s for s in spans if not s.facts.is_untimed] for name, spans in ended.items()}
    groups = {name: spans for name, spans in timed.items() if spans}
    if not groups:
        return style.empty(title, f"This run's file does not tell how long its {by} calls took.")
    whole, over, shown = (sum(map(len, each.values())) for each in (calls, ended, groups))
    notes = (
        "A bar is the median, and a dot a call.",
        f"{whole - over:,} not ended." if whole > over else "",
        f"{over - shown:,} of unknown duration." if over > shown else "",
    )
    fig, rows = _frame(title, groups, lambda spans: median(_durations(spans)), limit, *notes)
    lengths = [_durations(spans) for _, spans in rows]
    unit, unit_ms = style.time_unit(max(each[-1] for each in lengths))
    fig.add_bar(
        orientation="h",
        y=list(range(len(rows))),
        x=[median(each) / unit_ms for each in lengths],
        width=0.6,
        marker={"color": style.COLOURS["llm" if by == "model" else by], "opacity": 0.45},
        hovertext=[f"median {style.duration(median(each))}" for each in lengths],
        hoverinfo="text",
    )
    dots = [(row, span) for row, (_, spans) in enumerate(rows) for span in _spread(spans)]
    failed = [span.end_status == "error" for _, span in dots]
    fig.add_scatter(
        mode="markers",
        y=[row for row, _ in dots],
        x=[_duration(span) / unit_ms for _, span in dots],
        customdata=[span.id for _, span in dots],
        hovertext=[f"{span.status()}, {style.duration(span.duration_ms(0))}" for _, span in dots],
        hoverinfo="text",
        marker={
            "size": 8,
            "symbol": ["x" if each else "circle" for each in failed],
            "color": [
                style.COLOURS["error" if each else span.kind]
                for each, (_, span) in zip(failed, dots, strict=True)
            ],
        },
    )
    return fig.update_layout(showlegend=False, xaxis_title=unit)


def _frame(
    title: str, groups: Groups, size: Callable[[list[SpanState]], float], limit: int, *notes: str
) -> tuple[go.Figure, _Rows]:
    rows = sorted(groups.items(), key=lambda row: (-size(row[1]), row[0]))[:limit]
    cut = f"The top {limit:,} of {len(groups):,}." if len(groups) > limit else ""
    fig = style.figure(title, [*notes, cut], _ROW_PIXELS * len(rows))
    labels = [
        f"{style.plain(name, 40)} · {len(spans):,} call{'s' * (len(spans) > 1)}"
        for name, spans in rows
    ]
    return style.name_rows(fig, labels), rows


def _tokens(spans: list[SpanState]) -> tuple[int, int]:
    usages = [usage for span in spans if (usage := span.counted_usage)]
    return sum(u.input_tokens for u in usages), sum(u.output_tokens for u in usages)


def _cost_label(usd: float | None, unpriced: int) -> str:
    if usd is None:
        return "<i>price unknown</i>"
    return style.dollars(usd) + (f" <i>+ {unpriced:,} unknown</i>" if unpriced else "")


def _durations(spans: list[SpanState]) -> list[float]:
    return sorted(map(_duration, spans))


def _duration(span: SpanState) -> float:
    return span.duration_ms(0) or 0


def _spread(spans: list[SpanState]) -> list[SpanState]:
    """Of many calls, some at even steps from the fastest to the slowest."""
    if len(spans) <= _MOST_POINTS:
        return spans
    ranked = sorted(spans, key=_duration)
    return [ranked[step * (len(spans) - 1) // (_MOST_POINTS - 1)] for step in range(_MOST_POINTS)]
