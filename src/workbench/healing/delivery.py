"""Putting an event on a bus from code that must not wait, but can hand its caller what does."""

import inspect
import logging
from collections.abc import Awaitable, Iterable

from workbench.events.bus import EventBus
from workbench.events.event import AgentEvent

logger = logging.getLogger(__name__)

Unfinished = list[Awaitable[object]]


def deliver(bus: EventBus, event: AgentEvent) -> Unfinished:
    """Sync handlers have run when this returns. What async ones have to do is the result."""
    if type(bus).emit is not EventBus.emit:
        return [bus.emit(event)]
    unfinished: Unfinished = []
    for handler in bus.handlers_of(event):
        try:
            if inspect.isawaitable(result := handler(event)):
                unfinished.append(result)
        except Exception:
            logger.warning("A handler of %r failed", event.event_type, exc_info=True)
    return unfinished


async def finish(unfinished: Iterable[Awaitable[object]]) -> None:
    for awaitable in unfinished:
        try:
            await awaitable
        except Exception:
            logger.warning("A handler of an event failed", exc_info=True)
