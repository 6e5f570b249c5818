"""The callbacks of `Workspace.on`."""

import inspect
import logging
from collections.abc import Callable
from typing import Literal, get_args

from workbench.util.awaiting import run_or_schedule
from workbench.workspace.errors import WorkspaceError

logger = logging.getLogger(__name__)

WorkspaceEvent = Literal["write", "revert", "delete"]
Observer = Callable[..., object]


class Observers:
    def __init__(self) -> None:
        self._by_event: dict[str, list[Observer]] = {
            event: [] for event in get_args(WorkspaceEvent)
        }

    def copy(self) -> "Observers":
        copy = Observers()
        for event, observers in self._by_event.items():
            for observer in observers:
                copy.add(event, observer)  # type: ignore[arg-type]
        return copy

    def add(self, event: WorkspaceEvent, callback: Observer) -> None:
        if event not in self._by_event:
            raise WorkspaceError(
                f"Unknown event {event!r}: choose from {', '.join(self._by_event)}"
            )
        if not callable(callback):
            raise WorkspaceError(f"An observer must be callable, not {type(callback).__name__}")
        self._by_event[event].append(callback)

    def notify(self, event: WorkspaceEvent, name: str, **details: object) -> None:
        for callback in tuple(self._by_event[event]):
            try:
                result = callback(event, name, **details)
                if inspect.isawaitable(result):
                    run_or_schedule(result, f"The {event} observer for {name!r}")
            except Exception:
                logger.warning("The %s observer for %r failed", event, name, exc_info=True)
