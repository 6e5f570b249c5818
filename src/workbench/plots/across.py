"""Figures across runs: a measure over time, or with a row for each group."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import pandas as pd
import plotly.graph_objects as go

from workbench.plots import style
from workbench.plots.observations import TAG, Observation

Every = Literal["auto", "minute", "hour", "day", "week", "month"]


class _Period(NamedTuple):
    code: str
    length: pd.Timedelta
    form: str


PERIODS = {
    "minute": _Period("min", pd.Timedelta(minutes=1), "%b %d %H:%M"),
    "hour": _Period("h", pd.Timedelta(hours=1), "%b %d %H:%M"),
    "day": _Period("D", pd.Timedelta(days=1), "%b %d"),
    "week": _Period("W", pd.Timedelta(weeks=1), "%b %d"),
    "month": _Period("M", pd.Timedelta(days=30), "%b %Y"),
}
_MOST_PERIODS, _MOST_TICKS, _ROW_PIXELS, _TIME_PIXELS = 72, 8, 38, 260
_ROOM_FOR_LABELS = 0.4
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x")
_OTHERS = "(others)"


class Measure(NamedTuple):
    title: str
    total: Literal["sum", "mean", "median"]
    axis: str
    written: Callable[[float], str]
    counts: str
    """What an observation is, in the plural."""
    note: str = ""
    unknown: str = "left out"
    """Said of the observations without a value."""
    scale: float = 1
    """How many of a value make one on the axis."""
    colour: str = style.COLOURS["llm"]
    from_zero: bool = True


def draw(
    measure: Measure,
    observations: Iterable[Observation],
    by: str | None,
    every: Every | None,
    limit: int,
    nothing: str,
) -> go.Figure:
    rows = pd.DataFrame(observations, columns=list(Observation._fields)).astype({"value": float})
    grouping = "run name" if by == "name" else by and by.removeprefix(TAG)
    title = measure.title + (f" by {style.plain(grouping)}" if grouping else "")
    if rows.empty:
        return style.empty(title, nothing)
    if by and every is None:
        return _by_group(measure, title, rows, limit)
    return _over_time(measure, title, rows, every or "auto", limit if by else None)


def _by_group(measure: Measure, title: str, rows: pd.DataFrame, limit: int) -> go.Figure:
    totals = _totals(measure, rows, "group").sort_values(ascending=False, kind="stable")
    cut = f"The top {limit:,} of {len(totals):,}." if len(totals) > limit else ""
    totals = totals[:limit]
    notes = [measure.note, _unknown(measure, rows), cut]
    fig = style.figure(title, notes, _ROW_PIXELS * len(totals))
    groups = dict(list(rows[rows["group"].isin(totals.index)].groupby("group")))
    parts = _folded(rows["part"], _ranked(measure, rows, "part"), len(style.SERIES))
    for (part, own), colour in zip(_series(rows, parts), _colours(measure), strict=False):
        values = _totals(measure, own, "group").reindex(totals.index)
        fig.add_bar(
            name=style.plain(part),
            orientation="h",
            y=list(range(len(totals))),
            x=_scaled(measure, values),
            width=0.6,
            marker_color=_colour(part, colour),
            hovertext=[f"{style.plain(part)} {_written(measure, v)}".strip() for v in values],
            hoverinfo="text",
        )
    for row, (group, total) in enumerate(zip(totals.index, totals, strict=True)):
        text, values = _written(measure, total), groups[group]["value"]
        if measure.total == "median" and values.count() > 1:
            text += f"<br>p95 {measure.written(_p95(values))}"
        if values.count() and (unknown := values.isna().sum()):
            text += f" <i>+ {unknown:,} unknown</i>"
        end = total / measure.scale if total > 0 else 0
        fig.add_annotation(x=end, y=row, text=text, xanchor="left", xshift=4)
    fig.update_annotations(showarrow=False, align="left")
    ends = totals.fillna(0) / measure.scale
    room = _ROOM_FOR_LABELS * (2 if measure.total == "median" else 1)
    low, high = min(ends.min(), 0), max(ends.max(), 0)
    fig.update_xaxes(
        title=measure.axis,
        range=[low, high + ((high - low) * room or 1)],
        visible=bool(totals.notna().any()),
        **_ticks(measure),
    )
    fig.update_layout(
        barmode="stack", showlegend=bool(fig.data[0].name), legend_traceorder="normal"
    )
    labels = [f"{style.plain(g, 40)} · {_counted(measure, groups[g])}" for g in totals.index]
    return style.name_rows(fig, labels)


def _over_time(
    measure: Measure, title: str, rows: pd.DataFrame, every: Every, limit: int | None
) -> go.Figure:
    """`limit` is None if there are no groups."""
    undated = rows[rows["time"].isna()]
    rows = rows[rows["time"].notna()]
    if rows.empty:
        return style.empty(title, "The files of these runs do not tell when they happened.")
    if not rows["value"].count():
        return style.empty(title, _unknown(measure, rows))
    times = pd.to_datetime(rows["time"], format="ISO8601")
    name = _fitting(times.max() - times.min()) if every == "auto" else every
    period = PERIODS[name]
    rows = rows.assign(period=times.dt.to_period(period.code).dt.start_time)
    notes = [measure.note, _unknown(measure, rows)]
    notes += [f"{_counted(measure, undated)} of unknown time left out."] * (not undated.empty)
    fig = style.figure(f"{title}, per {name}", notes, _TIME_PIXELS)
    if limit is None:
        rows = rows.assign(series=rows["part"])
    elif measure.counts == "scores" and rows["part"].ne("").any():
        rows = rows.assign(series=rows["group"] + ": " + rows["part"])
    else:
        rows = rows.assign(series=rows["group"])
    most = min(limit or len(style.SERIES), len(style.SERIES))
    names = _folded(rows["series"], _ranked(measure, rows, "series"), most)
    for (series, own), colour, symbol in zip(
        _series(rows, names), _colours(measure), _SYMBOLS, strict=False
    ):
        if own["value"].count():
            look = {"color": _colour(series, colour), "symbol": symbol}
            _add_series(fig, measure, period, series, own, _totals(measure, own, "period"), look)
    if measure.total == "median" and limit is None:
        slowest = rows.groupby("period")["value"].agg(_p95)
        look = {"color": style.SERIES[1], "symbol": _SYMBOLS[1]}
        _add_series(fig, measure, period, "95th percentile", rows, slowest, look)
        fig.data[0].name = "median"
    first, last = rows["period"].min(), rows["period"].max()
    # One bar alone would fill the figure.
    edge = period.length * (0.6 if last > first else 2.5)
    fig.update_xaxes(type="date", range=[first - edge, last + edge], title="UTC")
    if last - first < period.length * _MOST_TICKS or name == "month":
        ticks = pd.period_range(first, last, freq=period.code).start_time
        ticks = ticks[:: len(ticks) // (_MOST_TICKS + 1) + 1]
        fig.update_xaxes(tickvals=list(ticks), tickformat=period.form)
    rangemode = "tozero" if measure.from_zero else "normal"
    fig.update_yaxes(title=measure.axis, rangemode=rangemode, **_ticks(measure))
    return fig.update_xaxes(showgrid=False).update_layout(
        barmode="stack",
        showlegend=bool(fig.data[0].name),
        # Below, where long names and narrow pages can't push it into the title.
        legend={"x": 0, "xanchor": "left", "yref": "container", "y": 0, "traceorder": "normal"},
    )


def _add_series(
    fig: go.Figure,
    measure: Measure,
    period: _Period,
    name: str,
    rows: pd.DataFrame,
    values: "pd.Series[float]",
    look: dict[str, str],
) -> None:
    counts = _once(rows)["period"].value_counts()
    heading = f"<b>{style.plain(name, 80)}</b><br>" * bool(name)
    trace = {
        "name": style.plain(name, 32),
        "x": list(values.index),
        "y": _scaled(measure, values),
        "hoverinfo": "text",
        "hovertext": [
            f"{heading}{start:{period.form}}<br>{_written(measure, value)}"
            + (f" in {_plural(counts[start], measure.counts)}" if start in counts else "")
            for start, value in zip(values.index, values, strict=True)
        ],
    }
    if measure.total == "sum":
        width = 0.8 * period.length / pd.Timedelta(milliseconds=1)
        fig.add_bar(width=width, marker_color=look["color"], **trace)
    else:
        line = {"color": look["color"], "width": 1.5}
        fig.add_scatter(
            mode="lines+markers", marker={"size": 7, **look}, line=line, cliponaxis=False, **trace
        )


def _fitting(extent: pd.Timedelta) -> str:
    fitting = (name for name, each in PERIODS.items() if extent <= each.length * _MOST_PERIODS)
    return next(fitting, "month")


def _totals(measure: Measure, rows: pd.DataFrame, key: str) -> "pd.Series[float]":
    """Missing, and not zero, where no value is known."""
    values = rows.groupby(key)["value"]
    return values.agg(measure.total).where(values.count() > 0)


def _p95(values: "pd.Series[float]") -> float:
    return float(values.quantile(0.95, interpolation="higher"))


def _ranked(measure: Measure, rows: pd.DataFrame, key: str) -> list[str]:
    """The largest first, or of averages the most often seen."""
    sizes = rows.groupby(key)["value"].agg("sum" if measure.total == "sum" else "count")
    return list(sizes.sort_values(ascending=False, kind="stable").index)


def _folded(names: "pd.Series[str]", ranked: list[str], most: int) -> "pd.Series[Any]":
    kept = [name for name in ranked[:most] if name != _OTHERS]
    kind = pd.CategoricalDtype([*kept, _OTHERS])
    return names.where(names.isin(kept), _OTHERS).astype(kind)


def _series(rows: pd.DataFrame, names: "pd.Series[Any]") -> list[tuple[str, pd.DataFrame]]:
    return [(str(name), own) for name, own in rows.groupby(names, observed=True)]


def _colours(measure: Measure) -> list[str]:
    return [measure.colour, *style.SERIES[1:], style.COLOURS["step"]]


def _colour(name: str, usual: str) -> str:
    return style.COLOURS["step"] if name == _OTHERS else usual


def _scaled(measure: Measure, values: "pd.Series[float]") -> list[float | None]:
    return [None if pd.isna(value) else value / measure.scale for value in values]


def _written(measure: Measure, value: float) -> str:
    return "<i>unknown</i>" if pd.isna(value) else measure.written(value)


def _ticks(measure: Measure) -> dict[str, str]:
    """Or 0.0005 dollars would be 500µ."""
    return {"exponentformat": "B" if measure.axis == "tokens" else "none"}


def _once(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~rows["is_sequel"]]


def _plural(count: int, plural: str) -> str:
    return f"{count:,} {plural[:-1] if count == 1 else plural}"


def _counted(measure: Measure, rows: pd.DataFrame) -> str:
    return _plural(len(_once(rows)), measure.counts)


def _unknown(measure: Measure, rows: pd.DataFrame) -> str:
    count = int(rows["value"].isna().sum())
    return f"{_plural(count, measure.counts)} {measure.unknown}." if count else ""
