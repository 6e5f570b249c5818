"""Experiments' scores against their cost."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from workbench.plots import style

_AMOUNTS = ("cost_usd", "saved_usd", "duration_ms")


def score_against_cost(summaries: list[tuple[str, pd.DataFrame]], score: str | None) -> go.Figure:
    names = [name for _, each in reversed(summaries) for name in each.index if name not in _AMOUNTS]
    if score is not None and score not in names:
        raise ValueError(
            f"No experiment has the score {score!r}. They have: {', '.join(dict.fromkeys(names))}."
        )
    score = score or next(iter(names), "score")
    title = f"{style.plain(score)} against cost"
    points: list[tuple[str, float, Any]] = []
    for name, each in summaries:
        cost = each["mean"].get("cost_usd", float("nan")) + each["mean"].get("saved_usd", 0)
        if score in each.index and not pd.isna(cost):
            points.append((name, cost, each.loc[score]))
    if not points:
        return style.empty(title, "No experiment has both a score and a known cost")
    left_out = len(summaries) - len(points)
    notes = ["With 95% intervals.", f"{left_out} lack the score or a price." * bool(left_out)]
    rows = [row for *_, row in points]
    trace = go.Scatter(
        x=[cost for _, cost, _ in points],
        y=[row["mean"] for row in rows],
        error_y={
            "array": [row["high"] - row["mean"] for row in rows],
            "arrayminus": [row["mean"] - row["low"] for row in rows],
            "thickness": 1,
        },
        text=[style.plain(name) for name, *_ in points],
        mode="markers+text",
        textposition="middle right",
        cliponaxis=False,
        marker={"size": 10, "color": style.COLOURS["llm"]},
    )
    figure = style.figure(title, notes, 260).add_trace(trace).update_layout(margin={"r": 90})
    return figure.update_xaxes(title="Dollars a trial, without the cache", rangemode="tozero")
