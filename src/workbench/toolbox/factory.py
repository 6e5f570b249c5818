"""From a spec to something that an agent can call."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from workbench.events.bus import EventBus
from workbench.toolbox.errors import ValidationError
from workbench.toolbox.events import emit, report
from workbench.toolbox.models import GeneratedToolSpec
from workbench.toolbox.sandbox import ToolSandbox
from workbench.toolbox.settings import check_id
from workbench.toolbox.validation import validate_name

if TYPE_CHECKING:
    from pydantic_ai import Tool


class GeneratedTool:
    """Await it with keywords. It gives the tool's output, or a dict that has an `error`.

    That dict also has `stage` and `tool_name`. The tool has `name`, `description`, `parameters` and
    `as_pydantic_ai_tool()`.
    """

    def __init__(
        self, spec: GeneratedToolSpec, sandbox: ToolSandbox, bus: EventBus | None, agent: str | None
    ) -> None:
        self.spec = spec
        self.name = self.__name__ = spec.name
        self.description = self.__doc__ = spec.description
        self.parameters = spec.parameters
        self._sandbox, self._bus, self._agent_id = sandbox, bus, agent

    async def __call__(self, /, **args: Any) -> Any:
        spec = self.spec
        result = await self._sandbox.execute(
            spec.implementation,
            args=args,
            allowed_imports=spec.allowed_imports,
            timeout_s=spec.timeout_s,
            memory_mb=spec.memory_mb,
            agent_id=self._agent_id,
            dependencies=spec.dependencies,
            tool_name=spec.name,
            description=spec.description,
            parameters=spec.parameters,
        )
        if self._bus is not self._sandbox.bus:
            await report(self._bus, spec.name, self._agent_id, result)
        if result.success:
            return result.output
        return {"error": result.error, "stage": "sandbox.execute", "tool_name": spec.name}

    def as_pydantic_ai_tool(self) -> Tool[Any]:
        from pydantic_ai import Tool

        return Tool.from_schema(self.__call__, self.name, self.description, self.spec.input_schema)

    def __repr__(self) -> str:
        return f"<GeneratedTool {self.name}>"


class DynamicToolFactory:
    """Without a `bus` of its own, it uses the sandbox's."""

    def __init__(self, sandbox: ToolSandbox, *, bus: EventBus | None = None) -> None:
        self._sandbox = sandbox
        self._bus = sandbox.bus if bus is None else bus

    async def spawn(self, spec: GeneratedToolSpec, *, agent_id: str | None = None) -> GeneratedTool:
        """Raises `ValidationError` if the name or the code is refused."""
        if agent_id is not None:
            check_id("agent_id", agent_id)
        spec = spec.model_copy(deep=True)
        try:
            validate_name(spec.name)
            await self._sandbox.validate(spec.implementation, allowed_imports=spec.allowed_imports)
        except ValidationError as error:
            for event in ("sandbox.validation_rejected", "tool.spawn_failed"):
                await emit(self._bus, event, agent_id, tool_name=spec.name, reason=error.reason)
            raise
        await emit(self._bus, "tool.spawned", agent_id, tool_name=spec.name)
        return GeneratedTool(spec, self._sandbox, self._bus, agent_id)
