"""Gives a view the local variables of a failure."""

from typing import Any

from workbench.debug.frames import NOT_KEPT, shown_variables
from workbench.errors import WorkbenchError
from workbench.journal.unstored import Unstored
from workbench.tracing.failed_frames import kept_frames
from workbench.views.commands import BaseCommand, CommandContext, handlers


class ShowLocals(BaseCommand, tag="locals"):
    span: str


class Locals(Unstored):
    variables: dict[str, Any]
    more: int
    """How many were left out."""


@handlers.register(ShowLocals)
async def show_locals(context: CommandContext, command: ShowLocals) -> Locals:
    if (frames := kept_frames(context.run_id).get(command.span)) is None:
        raise WorkbenchError(NOT_KEPT)
    return Locals(*shown_variables(frames[-1], context.journal.redactor))
