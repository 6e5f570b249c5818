"""`run.plot`."""

import plotly.graph_objects as go

from workbench.analysis.state import RunState, is_live
from workbench.journal.reader import Reader
from workbench.plots import style, totals
from workbench.plots.flame import flame
from workbench.plots.groups import By
from workbench.plots.timeline import timeline


class Plots:
    """Each method gives a Plotly figure of the run as it is now. Calling this gives the timeline.

    `limit` is the most rows or boxes that are drawn. A figure says when it leaves some out.
    """

    def __init__(self, reader: Reader, run_id: str) -> None:
        self._reader = reader
        self._run_id = run_id

    def __call__(self) -> go.Figure:
        return self.timeline()

    def timeline(self, *, limit: int = 60) -> go.Figure:
        """A bar per span. Of more than `limit`, it draws the failed and the longest."""
        live = is_live(self._reader, self._run_id)
        return timeline(self._state(limit), live=live, limit=limit)

    def flame(self, *, limit: int = 500) -> go.Figure:
        """Spans with the same path of names merged, each as wide as its time.

        It goes 24 levels deep. A box is as wide as its children if they ran side by side.
        """
        live = is_live(self._reader, self._run_id)
        return flame(self._state(limit), live=live, limit=limit)

    def tokens(self, by: By = "model", *, limit: int = 20) -> go.Figure:
        """Totals by "model", "tool" or "agent". The last two have the model calls made inside."""
        return totals.tokens(self._state(limit), by, limit)

    def cost(self, by: By = "model", *, limit: int = 20) -> go.Figure:
        """Grouped as `tokens` is. An unknown price is named as such, and gets no bar."""
        return totals.cost(self._state(limit), by, limit)

    def latency(self, by: By = "model", *, limit: int = 20) -> go.Figure:
        """The median of the calls that have ended, and up to 200 of them as dots."""
        return totals.latency(self._state(limit), by, limit)

    def _state(self, limit: int) -> RunState:
        style.check_limit(limit)
        return RunState.read(self._reader, self._run_id)

    def __repr__(self) -> str:
        return "<Plots: timeline(), flame(), tokens(by), cost(by), latency(by)>"
