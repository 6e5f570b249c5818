"""One look for all figures. They can't know the page's theme, so it has to suit light and dark."""

from collections.abc import Iterable
from html import escape

import plotly.graph_objects as go

from workbench.analysis.findings.model import brief

# Each has a contrast of at least 3 to 1 against both white and JupyterLab's dark background.
INK = "#787878"
COLOURS = {
    "agent": "#8b62d9",
    "llm": "#2b7bd6",
    "tool": "#138a7c",
    "retriever": "#b8690f",
    "step": "#6f7b8a",
    "error": "#dc3d43",
}
SERIES = (*(COLOURS[kind] for kind in ("llm", "retriever", "tool", "agent")), "#c9509b")
_GRID = "rgba(128,128,128,0.2)"
_CLEAR = "rgba(0,0,0,0)"
_FRAME_PIXELS = 175


def plain(text: str, room: int = 48) -> str:
    """Plotly reads tags, TeX and templates in a label."""
    return escape(brief(text, room), quote=False).replace("$", "&#36;").replace("%", "&#37;")


def check_limit(limit: int) -> None:
    if not isinstance(limit, int) or limit < 1:
        raise ValueError(f"limit must be a whole number, 1 or more, not {limit!r}")


def time_unit(longest_ms: float) -> tuple[str, float]:
    """Its name, and its length in milliseconds."""
    units = (("hours", 3_600_000), ("minutes", 60_000), ("seconds", 1000))
    return next((unit for unit in units if longest_ms >= 2 * unit[1]), ("milliseconds", 1))


def duration(ms: float | None) -> str:
    if ms is None:
        return "time unknown"
    return f"{ms:.3g} ms" if ms < 999.5 else f"{ms / 1000:,.1f} s"


def dollars(usd: float) -> str:
    amount = f"{usd:,.2f}" if usd >= 1 or not usd else f"{usd:.{4 if usd >= 0.001 else 6}f}"
    return f"&#36;{amount}"


def figure(title: str, notes: Iterable[str], pixels: int) -> go.Figure:
    axis = {"gridcolor": _GRID, "zerolinecolor": _GRID, "automargin": True}
    layout = {
        # Not the default template, which is light, and larger than most figures.
        "template": {},
        "title": {
            "text": title,
            "subtitle": {"text": " ".join(filter(None, notes))},
            "x": 0.01,
            "y": 1,
            "yanchor": "top",
            "pad": {"t": 24},
        },
        "height": pixels + _FRAME_PIXELS,
        "margin": {"l": 10, "r": 20, "t": 95, "b": 70},
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "font": {"color": INK, "family": "system-ui, sans-serif", "size": 13},
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        "modebar": {"bgcolor": _CLEAR, "color": INK, "activecolor": COLOURS["llm"]},
        "hoverlabel": {"align": "left"},
        "xaxis": axis,
        "yaxis": axis,
    }
    return go.Figure(layout=layout)


def empty(title: str, reason: str) -> go.Figure:
    return (
        figure(title, [], 20)
        .add_annotation(text=reason, showarrow=False, xref="paper", yref="paper", x=0.5, y=0.5)
        .update_xaxes(visible=False)
        .update_yaxes(visible=False)
    )


def name_rows(fig: go.Figure, labels: list[str]) -> go.Figure:
    """Rows are numbered from the top, since equal names would merge on an axis of categories."""
    return fig.update_yaxes(
        tickvals=list(range(len(labels))),
        ticktext=labels,
        range=[len(labels) - 0.5, -0.5],
        ticklabelstandoff=6,
        showgrid=False,
        zeroline=False,
    )
