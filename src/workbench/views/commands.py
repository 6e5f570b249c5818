"""What a view can ask the owner of a run to do. Features register their own commands."""

import functools
import operator
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import msgspec

from workbench.errors import WorkbenchError
from workbench.journal.commands import PostedCommand
from workbench.journal.journal import Journal
from workbench.util.awaiting import run_on_new_loop
from workbench.util.registry import Registry


class BaseCommand(msgspec.Struct, forbid_unknown_fields=True):
    needs_owner: ClassVar[bool] = True
    """If false, the workbench that the view follows does it for a run that has no owner."""


class State(Protocol):
    def memory(self) -> Any: ...

    def workspace(self) -> Any: ...


@dataclass
class CommandContext:
    journal: Journal
    run_id: str
    state: State

    def is_replay(self) -> bool:
        origin = self.journal.origin_of(self.run_id)
        return origin is not None and origin.reason == "replay"

    def shows_the_present(self, at: int | None) -> bool:
        is_running = self.journal.find(self.run_id).status == "running"
        return at is None and is_running and not self.is_replay()

    def check_steerable(self) -> None:
        if self.is_replay():
            raise WorkbenchError(
                "This run is a replay, which had its own copy of memory and artifacts. "
                "Open another run to change the real ones."
            )


handlers = Registry[type[BaseCommand], Callable[[CommandContext, Any], Coroutine[Any, Any, Any]]](
    "view_commands"
)
"""Each runs on an event loop of its own. What it returns is shown, so it must be redacted."""


def command_type() -> Any:
    return functools.reduce(operator.or_, sorted(handlers.entries, key=lambda kind: kind.__name__))


def parse(command: object) -> BaseCommand:
    parsed: BaseCommand = msgspec.convert(msgspec.to_builtins(command), command_type())
    return parsed


def perform(journal: Journal, state: State, order: PostedCommand) -> object:
    command, context = parse(order.command), CommandContext(journal, order.run, state)
    return run_on_new_loop(handlers.entries[type(command)](context, command))
