"""`wb.blame(…)`, and what it gives."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from workbench.calls.recording import RecordingContext, session_here
from workbench.core.recording import Recording, Replay
from workbench.core.run import Run
from workbench.debug.blame.outcome import Outcome
from workbench.debug.blame.search import Search
from workbench.errors import WorkbenchError
from workbench.replay.errors import BudgetExceeded, ReplayError
from workbench.widgets.progress import notebook_progress

if TYPE_CHECKING:
    import plotly.graph_objects as go

    from workbench.replay.allowed import Tools

logger = logging.getLogger(__name__)


class Blame(Outcome):
    """The call that decided a failure, if one did, and the forks that show it.

    Attributes:
        span_id: The call that decided, or None.
        confidence: The probability that it did. With nothing blamed, that of the likeliest call.
        stopped: The limit that ended the search, if one did.
        forks: Each has its `run`, the `span_id` that it was forked at (None for a plain replay),
            `passed` and a `reason`.
        suspects: The calls that a fork could make afresh, each with `span_id`, `name` and
            `probability`.
    """

    def plot(self) -> go.Figure:
        """Each fork at its call, above the probability that the call decided."""
        from workbench.plots.blame import blame_figure

        return blame_figure(self)


async def blame(
    recording: RecordingContext,
    replay: Callable[..., Replay],
    run: Run,
    task: Callable[[], Any],
    passed: Callable[[Any], Any],
    max_forks: int,
    max_cost_usd: float | None,
    tools: Tools,
) -> Blame:
    if not callable(task):
        raise TypeError(
            "task is a function that runs the agent, such as lambda: agent.run(question); "
            f"not {type(task).__name__}"
        )
    if not callable(passed):
        raise TypeError(f"passed is a function of the task's output, not {type(passed).__name__}")
    if isinstance(max_forks, bool) or not isinstance(max_forks, int) or max_forks < 1:
        raise ValueError(f"max_forks must be a whole number, 1 or more, not {max_forks!r}")
    if (around := session_here()) and around.replayer:
        raise ReplayError("Blame can't run inside a replay, since its forks make live calls.")
    search = Search(recording.journal, run, task, passed, tools, replay)
    with ExitStack() as stack:
        if max_cost_usd is not None:
            # A recording's budget covers all runs inside it, and here the check's calls too.
            budget = Recording(recording, f"{run.name} (blame)", False, max_cost_usd)
            stack.enter_context(budget)
        found = await search.run(max_forks, stack.enter_context(notebook_progress("Forking")))
        with suppress(BudgetExceeded):  # The result tells of it.
            stack.close()
    # A replay's own run would keep its copy of the recording in memory.
    forks = [replace(each, run=Run(each.run.reader, each.run.id)) for each in found.forks]
    result = Blame(**vars(replace(found, forks=forks)))
    try:
        _mark(result)
    except WorkbenchError as error:
        logger.warning("Workbench: the result of blame was not saved with the run. %s", error)
    return result


def _mark(result: Blame) -> None:
    """As scores. The cockpit reads the run's in `js/src/views/Blame.tsx`."""
    for fork in result.forks:
        if fork.passed is not None:
            fork.run.score("passed", fork.passed)
    passing = f" Passing fork: {result.passing_fork.id}" if result.passing_fork else ""
    result.run.score("blame", result.span_id or "nothing", comment=result.verdict + passing)
