"""Reruns a cell for a view. Every process loads this, also one without IPython."""

import asyncio

from workbench.debug.view_commands import find_pause
from workbench.replay.errors import ReplayError
from workbench.replay.tape import Tape
from workbench.views.commands import BaseCommand, CommandContext, handlers


class Rerun(BaseCommand, tag="debug.rerun"):
    span: str


class StepBack(BaseCommand, tag="debug.back"):
    pause: str
    span: str
    """Of the call to go back to."""


@handlers.register(Rerun)
async def rerun(context: CommandContext, asked: Rerun) -> str:
    """Gives the id of the new run, once that has paused or ended."""
    from workbench.notebook.rerun import CellRerun

    again = CellRerun(context.journal, Tape(context.journal, context.run_id), asked.span)
    if again.wb.pauses():
        raise ReplayError("The kernel is busy with a paused call. Decide about that first.")
    return await asyncio.to_thread(again.start)


@handlers.register(StepBack)
async def step_back(context: CommandContext, asked: StepBack) -> str:
    from workbench.notebook.rerun import CellRerun

    pause = find_pause(context, asked.pause)
    context.journal.flush()
    tape = Tape(context.journal, pause.run_id)
    again = CellRerun(context.journal, tape, asked.span)
    return await asyncio.to_thread(again.start, steps_back=True)
