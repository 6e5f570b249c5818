"""`wb.plot`."""

from typing import Unpack

import plotly.graph_objects as go

from workbench.analysis.filters import RunFilter
from workbench.analysis.run_query import query_runs
from workbench.journal.reader import Reader
from workbench.plots import style
from workbench.plots.across import PERIODS, Every, Measure, draw
from workbench.plots.observations import Observations

_NO_USAGE = "No span of these runs reports tokens."


class StorePlots:
    """Each method gives a Plotly figure of the runs that pass its filters, as they are now."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def cost(
        self,
        by: str | None = None,
        *,
        every: Every | None = None,
        limit: int = 20,
        **where: Unpack[RunFilter],
    ) -> go.Figure:
        """Dollars spent. A tool or an agent has the model calls that are made inside it.

        Periods are in UTC. With both `by` and `every`, it draws the five largest groups over time,
        and the others as one.

        Args:
            by: "name" (the run's), "model", "tool", "agent", "user", "session", or a tag, such as
                "tag:prompt". Without it, the figure is over time.
            every: "minute", "hour", "day", "week", "month" or "auto". With `by`, it draws the
                groups over time.
            limit: The most groups that are drawn.
            **where: The filters of `wb.runs`.

        Example:
            from workbench import Workbench

            wb = Workbench()
            usage = {"gen_ai.request.model": "gpt-4o-mini", "gen_ai.usage.input_tokens": 1000}
            with wb.record("forecast"), wb.span("chat", kind="llm", attributes=usage):
                pass
            assert wb.plot.cost("model", every="day").data[0].name == "gpt-4o-mini"
        """
        unknown = "of unknown cost left out: workbench.set_price() adds a price"
        measure = Measure("Cost", "sum", "US dollars", style.dollars, "calls", unknown=unknown)
        found = self._observations(by, every, limit, where)
        return draw(measure, found.cost(), by, every, limit, found.nothing(_NO_USAGE))

    def tokens(
        self,
        by: str | None = None,
        *,
        every: Every | None = None,
        limit: int = 20,
        **where: Unpack[RunFilter],
    ) -> go.Figure:
        """Input and output tokens.

        Args:
            by: As in `cost`. So is what a tool or an agent has.
            every: As in `cost`.
            limit: The most groups that are drawn.
            **where: The filters of `wb.runs`.

        Example:
            from workbench import Workbench

            wb = Workbench()
            usage = {"gen_ai.usage.input_tokens": 9}
            with wb.context(user="ada"), wb.span("chat", attributes=usage):
                pass
            assert wb.plot.tokens("user").data[0].x == (9,)
        """
        unknown = "without a count left out"
        measure = Measure("Tokens", "sum", "tokens", "{:,.0f}".format, "calls", unknown=unknown)
        found = self._observations(by, every, limit, where)
        return draw(measure, found.tokens(), by, every, limit, found.nothing(_NO_USAGE))

    def latency(
        self,
        by: str | None = None,
        *,
        every: Every | None = None,
        limit: int = 20,
        **where: Unpack[RunFilter],
    ) -> go.Figure:
        """The median and the 95th percentile of how long the runs that have ended took.

        Args:
            by: As in `cost`. By model, tool or agent it is of their calls.
            every: As in `cost`.
            limit: The most groups that are drawn.
            **where: The filters of `wb.runs`.

        Example:
            from workbench import Workbench

            wb = Workbench()
            with wb.span("lookup", kind="tool"):
                pass
            assert wb.plot.latency("tool").layout.yaxis.ticktext == ("lookup · 1 call",)
        """
        found = self._observations(by, every, limit, where)
        rows = list(found.latency())
        axis, scale = style.time_unit(max((each.value or 0 for each in rows), default=0))
        note, unknown = (
            f"The median of the {found.unit}." * bool(by),
            "of unknown duration left out",
        )
        measure = Measure(
            "Latency", "median", axis, style.duration, found.unit, note, unknown, scale
        )
        return draw(measure, rows, by, every, limit, found.nothing_ended())

    def failures(
        self,
        by: str | None = None,
        *,
        every: Every | None = None,
        limit: int = 20,
        **where: Unpack[RunFilter],
    ) -> go.Figure:
        """The share of the runs that failed or were interrupted.

        Args:
            by: As in `cost`. By model, tool or agent it is of their calls.
            every: As in `cost`.
            limit: The most groups that are drawn.
            **where: The filters of `wb.runs`.

        Example:
            from contextlib import suppress
            from workbench import Workbench

            wb = Workbench()
            for divisor in (0, 1):
                with suppress(ZeroDivisionError), wb.record("divide", tags={"prompt": "v2"}):
                    1 / divisor
            assert wb.plot.failures("tag:prompt").data[0].x == (50,)
        """
        found = self._observations(by, every, limit, where)
        note = f"The share of {found.unit} that failed or were interrupted."
        measure = Measure("Failures", "mean", "percent", _percent, found.unit, note, scale=0.01)
        if not (by and every):
            measure = measure._replace(colour=style.COLOURS["error"])
        return draw(measure, found.failures(), by, every, limit, found.nothing_ended())

    def score(
        self,
        name: str,
        by: str | None = None,
        *,
        every: Every | None = None,
        limit: int = 20,
        **where: Unpack[RunFilter],
    ) -> go.Figure:
        """The mean of a score, with true as 1. Labels are counted.

        A score stands at the time when its run or span began. By model, tool or agent, a run's
        score goes to all of its own together, as in `a + b`.

        Args:
            name: Of the score. The newest on each run and on each span counts.
            by: As in `cost`. By model, a run's score goes to all its models together.
            every: As in `cost`.
            limit: The most groups that are drawn.
            **where: The filters of `wb.runs`.

        Example:
            from workbench import Workbench

            wb = Workbench()
            for correct in (True, False):
                with wb.record("forecast"):
                    wb.score("correct", correct)
            assert wb.plot.score("correct", "name").data[0].x == (0.5,)
        """
        found = self._observations(by, every, limit, where)
        rows, title = list(found.scores(name)), style.plain(name)
        if any(each.part for each in rows):
            # Of a score that is sometimes a number, each number is one more label.
            rows = [r if r.part else r._replace(value=1, part=f"{r.value:g}") for r in rows]
            measure = Measure(title, "sum", "scores", "{:,.0f}".format, "scores")
        else:
            measure = Measure(title, "mean", "mean", "{:,.4g}".format, "scores", from_zero=False)
        others = style.plain(", ".join(found.score_names()), 80) if not rows else ""
        nothing = "These runs have no such score." + f" They have: {others}." * bool(others)
        return draw(measure, rows, by, every, limit, found.nothing(nothing))

    def _observations(
        self, by: str | None, every: Every | None, limit: int, where: RunFilter
    ) -> Observations:
        if every not in (None, "auto", *PERIODS):
            raise ValueError(f"every must be auto, {', '.join(PERIODS)}, not {every!r}")
        style.check_limit(limit)
        return Observations(self._reader, query_runs(self._reader, where), by)

    def __repr__(self) -> str:
        return "<StorePlots: cost(by), tokens(by), latency(by), failures(by), score(name, by)>"


def _percent(share: float) -> str:
    return f"{share * 100:.3g}&#37;"
