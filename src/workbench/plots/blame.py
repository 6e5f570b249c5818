"""The forks of `wb.blame`, above the probability that each call decided."""

from collections import Counter

import plotly.graph_objects as go

from workbench.debug.blame.outcome import Outcome, percent
from workbench.plots import style

_MARKS = {
    True: ("passed", "circle", style.COLOURS["tool"]),
    False: ("failed", "x", style.COLOURS["error"]),
    None: ("not counted", "circle-open", style.INK),
}
_MOST_TICKS = 10


def blame_figure(found: Outcome) -> go.Figure:
    title, calls = "Which call decided", found.suspects
    if len(found.forks) == 1:
        return style.empty(title, "No fork was made.")
    verdict = style.plain(found.verdict, 300).replace(". ", ".<br>", 1)
    fig = style.figure(title, [verdict], 300)
    numbers: dict[str | None, int] = {call.span_id: n for n, call in enumerate(calls, 1)}
    last = numbers[None] = len(calls) + 1
    stacked = Counter[int]()
    for passed, (name, symbol, colour) in _MARKS.items():
        forks = [fork for fork in found.forks if fork.passed is passed]
        x, y = [numbers[fork.span_id] for fork in forks], []
        for number in x:
            stacked[number] += 1
            y.append(stacked[number])
        fig.add_scatter(
            name=name,
            x=x,
            y=y,
            yaxis="y2",
            mode="markers",
            marker={"symbol": symbol, "color": colour, "size": 9},
            hovertext=[style.plain(f"{name} {fork.reason}", 120) for fork in forks],
            hoverinfo="text",
        )
    blamed = [call.span_id == found.span_id for call in calls]
    fig.add_bar(
        x=list(range(1, last)),
        y=[call.probability for call in calls],
        width=0.8,
        marker_color=[style.COLOURS["llm"] if each else style.INK for each in blamed],
        hovertext=[
            style.plain(f"{percent(call.probability)}: suspect {n}, {call.name}", 80)
            for n, call in enumerate(calls, 1)
        ],
        hoverinfo="text",
        showlegend=False,
    )
    if found.span_id:
        fig.add_vline(numbers[found.span_id] + 0.5, line={"dash": "dot", "color": style.INK})
        fig.update_shapes(yref="paper", line_width=1)
    step = -(-len(calls) // _MOST_TICKS)
    ticks = list(range(1, last - step + 1, step))
    return fig.update_layout(
        margin_t=120,
        xaxis={
            "title": "first suspect made afresh",
            "range": [0.5 - last / 60, last + 0.5 + last / 60],
            "tickvals": [*ticks, last],
            "ticktext": [*map(str, ticks), "none"],
            "showgrid": False,
            "zeroline": False,
        },
        yaxis={"title": "probability", "domain": [0, 0.36], "range": [0, 1], "tickformat": ".0%"},
        yaxis2={
            "title": "forks",
            "domain": [0.44, 1],
            "range": [0.3, max(*stacked.values(), 5) + 0.7],
            "showticklabels": False,
            "showgrid": False,
            "zeroline": False,
        },
    )
