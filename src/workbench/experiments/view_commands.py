"""Runs one case of an experiment again, for a view."""

import asyncio

from workbench.views.commands import BaseCommand, CommandContext, handlers


class RerunTrial(BaseCommand, tag="debug.trial"):
    """For the owner of the experiment's own run, since a trial's may be a worker."""

    experiment: str
    trial: str


@handlers.register(RerunTrial)
async def rerun_trial(context: CommandContext, asked: RerunTrial) -> str:
    """Gives the id of the new run, once that has begun."""
    from workbench.experiments.reruns import rerun  # Every process loads this module.

    return await asyncio.to_thread(rerun, context.journal, asked.experiment, asked.trial)
