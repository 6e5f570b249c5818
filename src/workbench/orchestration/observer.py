"""Where a flow's spans and events go: the current workbench, or a tracer and a bus."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from workbench.calls.recording import current_recording
from workbench.events.bus import EventBus
from workbench.events.event import AgentEvent
from workbench.journal.context import current_span
from workbench.tracing.block import SpanBlock
from workbench.tracing.span import Span, Tracer
from workbench.values.limits import DEFAULT_LIMITS
from workbench.values.snapshot import Copied, snapshot

logger = logging.getLogger(__name__)

SCALARS = frozenset({str, int, float, bool, type(None)})
_NOTHING = nullcontext()

FixedEvent = tuple[str, str, dict[str, Any]]
"""Its type, source and data, which are ready to be stored, and never change."""

_given: ContextVar[tuple[Tracer | None, EventBus | None]] = ContextVar(
    "workbench_flow_outputs", default=(None, None)
)
_parent: ContextVar[Span | None] = ContextVar("workbench_flow_span", default=None)


class FlowObserver:
    """For one run of one flow. A nested flow that was given nothing uses what this was given."""

    def __init__(self, tracer: Tracer | None, bus: EventBus | None) -> None:
        outer_tracer, outer_bus = _given.get()
        self._outlet = recording = current_recording()
        self._tracer = outer_tracer if tracer is None else tracer
        self._bus = outer_bus if bus is None else bus
        if recording and self._tracer is recording.tracer:
            self._tracer = None
        self._is_plain = self._tracer is None and self._bus is None
        self.emit_fixed = recording.events.emit_fixed if recording and self._is_plain else None
        """The quick way to emit a `FixedEvent` on a span, if there is one."""
        self._limits = recording.journal.limits if recording else DEFAULT_LIMITS

    def passed_down(self) -> AbstractContextManager[None]:
        return _NOTHING if self._is_plain else self._passed_down()

    @contextmanager
    def _passed_down(self) -> Iterator[None]:
        token = _given.set((self._tracer, self._bus))
        try:
            yield
        finally:
            _given.reset(token)

    def span(self, name: str, attributes: dict[str, Any]) -> AbstractContextManager[Span | None]:
        if self._tracer is not None:
            return _span_of(self._tracer, name, attributes)
        if recording := self._outlet:
            return SpanBlock(recording.opener, recording.journal, name, "step", attributes)
        return _NOTHING

    def copy(self, value: Any) -> Any:
        """As it is now: the next step may change it."""
        if type(value) in SCALARS or not (self._outlet or self._tracer is not None):
            return value
        copied = snapshot(value, self._limits)
        return Copied(copied) if type(copied) is dict else copied

    async def announce(self, event: FixedEvent, span: Span | None) -> None:
        if span and self.emit_fixed:
            self.emit_fixed(*event, span.trace_id, span.span_id)
        else:
            await self.emit(*event)

    async def emit(self, event_type: str, source: str, data: dict[str, Any]) -> None:
        data = dict(data)
        if self._bus is not None:
            span = _parent.get() or current_span()
            ids = (span.span_id, span.trace_id) if span else (None, None)
            await self._bus.emit(
                AgentEvent(event_type, source, data=data, span_id=ids[0], trace_id=ids[1])
            )
        elif self._outlet:
            self._outlet.events.emit(event_type, source, data)


@contextmanager
def _span_of(tracer: Tracer, name: str, attributes: dict[str, Any]) -> Iterator[Span | None]:
    try:
        span = tracer.start_span(name, parent=_parent.get())
        span.set_attributes(attributes)
    except Exception:
        logger.warning("The tracer failed to start a span", exc_info=True)
        yield None
        return
    token, status = _parent.set(span), "ok"
    try:
        yield span
    except BaseException as error:
        status, span.attributes["error"] = "error", describe(error)
        raise
    finally:
        _parent.reset(token)
        try:
            tracer.end_span(span, status=status)
        except Exception:
            logger.warning("The tracer failed to end a span", exc_info=True)


def describe(error: BaseException) -> str:
    return ": ".join(filter(None, (type(error).__name__, str(error))))
