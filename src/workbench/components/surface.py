"""The components that one workbench has on show, kept so that they can take input."""

from __future__ import annotations

import asyncio
import contextvars
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet, WeakValueDictionary

from workbench.components.errors import RefusedInputError
from workbench.components.plain import plain
from workbench.components.shown import Node, Shown, parse_event, walk
from workbench.events.bus import EventBus
from workbench.events.event import AgentEvent
from workbench.journal.context import current_span_id
from workbench.journal.journal import Journal
from workbench.journal.records import EventEmitted
from workbench.util.awaiting import run_on_new_loop
from workbench.values.snapshot import snapshot_mapping

KEPT = 1_000
"""How many components take input. A question that is waiting always does."""
_BLOCKED_SECONDS = 1.0


class Watcher:
    def changed(self) -> None:
        """Called on the thread that emitted, so it must be quick."""
        raise NotImplementedError


@dataclass(eq=False)
class Question:
    reply: Future[dict[str, Any]] = field(default_factory=Future)
    seen: bool = False
    """A page that can answer has it."""
    inputs: dict[tuple[int, ...], dict[str, Any]] = field(default_factory=dict)
    """By path, what was last entered into each input that does not settle it."""


@dataclass(eq=False)
class Live:
    """A component, and where it was shown from, which is where its events go."""

    id: str
    shown: Shown
    run: str
    context: contextvars.Context
    loop: asyncio.AbstractEventLoop | None
    question: Question | None = None
    watchers: WeakSet[Watcher] = field(default_factory=WeakSet)


surfaces = WeakValueDictionary[int, "Surface"]()
"""By the id of their journal."""


class Surface:
    """It imports no Pydantic until there is a component, since every workbench has one."""

    def __init__(self, bus: EventBus, journal: Journal, registry: Callable[[], object]) -> None:
        self.bus = bus
        self.journal = journal
        self.registry = registry
        self.lock = threading.RLock()
        """Guards the components."""
        self._live: dict[str, Live] = {}
        bus.subscribe_all(self._hear)
        surfaces[id(journal)] = self

    def close(self) -> None:
        self.bus.unsubscribe_all(self._hear)
        with self.lock:
            for live in self._live.values():
                if live.question and not live.question.reply.done():
                    live.question.reply.set_result({"ended": "The workbench was closed"})
            self._live.clear()

    def find(self, component_id: str) -> Live | None:
        with self.lock:
            redact = self.journal.redactor.text
            known_as = (live for live in self._live.values() if redact(live.id) == component_id)
            return self._live.get(component_id) or next(known_as, None)

    def note(self, live: Live, method: str, **data: Any) -> None:
        """Record what the workbench itself has to say of a component. It is not for the bus."""
        data = plain({"component_id": live.id, **data})
        event_type = f"ui.{live.shown.spec['component_type']}.{method}"
        recorded = snapshot_mapping(data, self.journal.limits)
        with self.lock:
            self.journal.log().append(
                EventEmitted(
                    event_type, "ui", recorded, time=time.time_ns(), span=current_span_id()
                )
            )
            live.shown.apply(method, data)
        _tell(live)

    def _hear(self, event: AgentEvent) -> None:
        parsed = parse_event(event.event_type)
        if parsed is None or not isinstance(event.data, dict):
            return
        (kind, method), data = parsed, plain(event.data)
        component_id = str(data.get("component_id"))
        with self.lock:
            if method == "init":
                live = self._show(component_id, Shown.of(kind, data))
            elif known := self._live.get(component_id):
                live = known
                live.shown.apply(method, data)
            else:
                return
            if method == "remove":
                del self._live[component_id]
                if live.question and not live.question.reply.done():
                    live.question.reply.set_result({"ended": "The component was removed"})
            elif method in ("init", "delta"):
                self._draw(live)
        _tell(live)

    def _show(self, component_id: str, shown: Shown) -> Live:
        loop = None
        with suppress(RuntimeError):
            loop = asyncio.get_running_loop()
        run, context = self.journal.log_here().id, contextvars.copy_context()
        live = self._live.pop(component_id, None)
        if live and live.shown.question and not live.question:
            live = None  # The outputs that show the earlier question keep its answer.
        elif live:
            live.shown, live.run, live.context, live.loop = shown, run, context, loop
        self._live[component_id] = live = live or Live(component_id, shown, run, context, loop)
        if live.question:
            self.note(live, "asked")
        if len(self._live) > KEPT:
            del self._live[next(k for k, v in self._live.items() if not v.question or v is live)]
            self._live[component_id] = live
        return live

    def _draw(self, live: Live) -> None:
        from workbench.components.drawing import drawing_of

        drawing = drawing_of(live.shown.spec, self.registry())
        if drawing != live.shown.drawing:
            self.note(live, "drawn", drawing=drawing)

    def act(self, live: Live, path: Sequence[int], control_id: str, value: Any) -> None:
        """Take the user's input to a control. It blocks, so it is not for an event loop."""
        from workbench.components.responses import answering_paths, respond

        if self.journal.closed:
            raise RefusedInputError("The workbench that showed this has closed.")
        redact = self.journal.redactor.text
        with self.lock:
            node = live.shown.node
            control = control_at(node, path)
            known_as = redact(str(control.get("component_id", ""))) if control else None
            if live.shown.removed or control is None or (path and known_as != control_id):
                raise RefusedInputError("This has changed meanwhile. Look again, and retry.")
            question = live.question
            if live.shown.question and (question is None or question.reply.done()):
                raise RefusedInputError("This question is closed.")
            response = respond(control, value, redact)
            if question and tuple(path) in answering_paths(node):
                reply = {"answer": response.answer, "path": list(path), "value": value}
                inputs = {"inputs": list(question.inputs.values())} if question.inputs else {}
                question.reply.set_result(reply | inputs)
                return
            if question and control.get("component_type") == "input":
                entered = {"name": value["name"]} if isinstance(value, dict) else value  # A file.
                given = {"path": list(path), "name": response.data["name"], "value": entered}
                question.inputs[tuple(path)] = given
        self._deliver(live, AgentEvent(response.event_type, "user", data=response.data))

    def _deliver(self, live: Live, event: AgentEvent) -> None:
        """On the loop that showed the component, or on this thread if that is over or blocked."""
        turn, loop = threading.Lock(), live.loop

        async def emit_unless_taken() -> None:
            if turn.acquire(blocking=False):
                await self.bus.emit(event)

        if loop and loop.is_running():
            with suppress(RuntimeError, TimeoutError):
                live.context.copy().run(
                    asyncio.run_coroutine_threadsafe, emit_unless_taken(), loop
                ).result(_BLOCKED_SECONDS)
        live.context.copy().run(run_on_new_loop, emit_unless_taken())


def control_at(node: Node, path: Sequence[int]) -> Node | None:
    return next((part for at, part in walk(node) if at == tuple(path)), None)


def _tell(live: Live) -> None:
    for watcher in list(live.watchers):
        watcher.changed()
