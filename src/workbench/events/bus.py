"""Publish and subscribe, in one process."""

import inspect
import logging
import threading
from collections.abc import Callable

from workbench.events.event import AgentEvent
from workbench.util.awaiting import run_or_schedule
from workbench.util.forking import freed_in_child

logger = logging.getLogger(__name__)

Handler = Callable[[AgentEvent], object]


class EventBus:
    """Handlers may be sync or async. One that fails is logged, and the others still run.

    `subscribe` takes an exact type, with no wildcards, and `subscribe_all` hears every type.
    Subscribing twice delivers twice, and `unsubscribe` or `unsubscribe_all` undoes one
    subscription. Handlers run one at a time, typed ones first. `wb.emit` uses `emit_nowait`, with
    which async handlers become tasks on the running loop; with no loop, they finish before it
    returns.
    """

    def __init__(self) -> None:
        # Under None: the handlers of every event.
        self._handlers: dict[str | None, tuple[Handler, ...]] = {}
        self._lock = freed_in_child(threading.RLock())

    def subscribe(self, event_type: str, handler: Handler) -> None:
        self._add(event_type, handler)

    def subscribe_all(self, handler: Handler) -> None:
        self._add(None, handler)

    def unsubscribe(self, event_type: str, handler: Handler) -> None:
        self._remove(event_type, handler)

    def unsubscribe_all(self, handler: Handler) -> None:
        self._remove(None, handler)

    async def emit(self, event: AgentEvent) -> None:
        """Run the handlers one at a time: those of its type, then those of every event."""
        for handler in self.handlers_of(event):
            try:
                result = handler(event)
                if inspect.isawaitable(result):
                    await result
            except Exception:
                _log_failure(event)

    def emit_nowait(self, event: AgentEvent) -> None:
        """`emit` for synchronous code, on any thread. Sync handlers finish before it returns.

        Async ones become tasks on this thread's running loop. With no loop, they finish too.
        """
        self.emit_except(event, None)

    def emit_except(self, event: AgentEvent, but: Handler | None) -> None:
        for handler in self.handlers_of(event):
            try:
                result = None if handler == but else handler(event)
                if result is not None and inspect.isawaitable(result):
                    run_or_schedule(result, f"A handler of {event.event_type!r}")
            except Exception:
                _log_failure(event)

    def handlers_of(self, event: AgentEvent) -> tuple[Handler, ...]:
        return self._handlers.get(event.event_type, ()) + self._handlers.get(None, ())

    def _add(self, event_type: str | None, handler: Handler) -> None:
        if not callable(handler):
            raise TypeError(f"A handler must be callable, and {handler!r} is not")
        with self._lock:
            self._handlers[event_type] = (*self._handlers.get(event_type, ()), handler)

    def _remove(self, event_type: str | None, handler: Handler) -> None:
        with self._lock:
            handlers = list(self._handlers.get(event_type, ()))
            if handler in handlers:
                handlers.remove(handler)
                self._handlers[event_type] = tuple(handlers)


def _log_failure(event: AgentEvent) -> None:
    logger.warning("A handler of %r failed", event.event_type, exc_info=True)
