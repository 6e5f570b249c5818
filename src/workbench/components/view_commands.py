"""The user's input to components."""

import asyncio
from typing import Any

from workbench.components.errors import RefusedInputError
from workbench.components.surface import surfaces
from workbench.journal.commands import PendingCommand
from workbench.views.commands import BaseCommand, CommandContext, handlers
from workbench.views.feed import Feed
from workbench.views.protocol.frames import Frame


class Interact(BaseCommand, tag="ui.interact"):
    """The user's input to a control, which `path` leads to through a component's layouts."""

    component: str
    path: list[int]
    control: str
    value: Any


class Attend(BaseCommand, tag="ui.attend"):
    """A page that can answer has this question."""

    component: str


@handlers.register(Interact)
async def interact(context: CommandContext, command: Interact) -> None:
    surface = surfaces[id(context.journal)]
    live = surface.find(command.component)
    if live is None or live.run != context.run_id:
        raise RefusedInputError("This component no longer takes input.")
    await asyncio.to_thread(surface.act, live, command.path, command.control, command.value)


@handlers.register(Attend)
async def note_attention(context: CommandContext, command: Attend) -> None:
    live = surfaces[id(context.journal)].find(command.component)
    if question := live and live.question:
        question.seen = True


def attend(feed: Feed, frame: Frame) -> None:
    """Tell the run's owner that its open questions are before someone who can answer."""
    if not (frame.ui and frame.head.run and frame.head.run.status == "running"):
        return
    changes = zip(frame.ui["id"], frame.ui["method"], strict=True)
    last = {name: method for name, method in changes if method in ("asked", "answered")}
    for name in (name for name, method in last.items() if method == "asked"):
        feed.pending[f"attend {name}"] = PendingCommand(
            feed.reader, frame.head.run.id, Attend(name)
        )
