"""Putting components, and changes to them, on a bus."""

from typing import Any

from workbench.components.deltas import DeltaOp, check_delta
from workbench.components.plain import plain
from workbench.components.spec import UIComponentSpec
from workbench.events.bus import EventBus
from workbench.events.event import AgentEvent


class UIEmitter:
    """Each method returns the event that it emitted. Without a bus, it only makes the event."""

    def __init__(self, bus: EventBus | None = None, *, agent_name: str = "ui") -> None:
        self.bus = bus
        self.agent_name = agent_name

    async def init(self, component: UIComponentSpec[Any]) -> AgentEvent:
        """Show a component, in the place of any that has its id."""
        return await self._emit(component.component_type, "init", component.to_event_data())

    async def delta(
        self,
        *,
        component_id: str,
        component_type: str,
        op: DeltaOp,
        path: str = "",
        value: Any = None,
    ) -> AgentEvent:
        """Change a component's data at a dotted `path`, such as "tasks.0.status"."""
        check_delta(op, path)
        target = {"component_id": component_id, "component_type": component_type}
        delta = {"op": op, "path": path, "value": plain(value)}
        return await self._emit(component_type, "delta", target | delta)

    async def remove(self, *, component_id: str, component_type: str) -> AgentEvent:
        return await self._emit(component_type, "remove", {"component_id": component_id})

    async def _emit(self, component_type: str, method: str, data: dict[str, Any]) -> AgentEvent:
        event = AgentEvent(f"ui.{component_type}.{method}", self.agent_name, data=data)
        if self.bus is not None:
            await self.bus.emit(event)
        return event
