"""Telling the bus what a sandbox did."""

from typing import Any

from workbench.events.bus import EventBus
from workbench.events.event import AgentEvent
from workbench.journal.context import current_span
from workbench.toolbox.models import ExecutionResult


async def emit(bus: EventBus | None, event_type: str, agent: str | None, **data: Any) -> None:
    if bus is not None:
        trace_id, span_id = current_span() or (None, None)
        await bus.emit(
            AgentEvent(event_type, agent or "", data=data, span_id=span_id, trace_id=trace_id)
        )


async def report(
    bus: EventBus | None, name: str | None, agent_id: str | None, result: ExecutionResult
) -> None:
    data = {"tool_name": name, "duration_ms": result.duration_ms}
    if result.success:
        await emit(bus, "tool.invocation_completed", agent_id, **data)
    else:
        await emit(bus, "tool.invocation_failed", agent_id, **data, error=result.error)
