"""Google's Agent Development Kit, which makes its own spans."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from google.adk.code_executors import BaseCodeExecutor
from google.adk.tools import BaseTool

from workbench.integrations.base import Integration
from workbench.integrations.frameworks.common import FrameworkTool, is_own
from workbench.util.patching import patch_subclasses

# These run an agent, whose own calls are recorded, or only steer the one that called them.
_STEERING = frozenset(
    {"AgentTool", "NodeTool", "TransferToAgentTool", "SetModelResponseTool", "FinishTaskTool"}
    | {"LoadSkillTool", "UnloadSkillTool"}
)
_BY_CALL = ("requested_auth_configs", "requested_tool_confirmations")


def install(integration: Integration) -> None:
    patch_subclasses(BaseTool, {"run_async": _use}, integration.installed)
    patch_subclasses(BaseCodeExecutor, {"execute_code": _execute}, integration.installed)


class _Use(FrameworkTool):
    """What it does through its context, such as setting state, comes back with its result."""

    hides_errors = False

    def __init__(self, tool: Any, arguments: Any, context: Any) -> None:
        super().__init__(
            tool.name, arguments, getattr(tool, "func", None), context.function_call_id
        )
        self._context = context
        steers = _STEERING.intersection(kind.__name__ for kind in type(tool).__mro__)
        self.is_recorded = not (steers and is_own(type(tool).run_async, "google.adk"))
        self.owner = None if self.code else tool

    def key(self) -> Any:
        told = getattr(self._context, "tool_confirmation", None)
        return super().key() | ({"(confirmation)": told.model_dump(mode="json")} if told else {})

    def state(self) -> Mapping[str, Any]:
        return {**super().state(), "artifacts": self._context.actions.artifact_delta}

    def to_stored(self, value: Any) -> Any:
        actions = {name: each for name, each in self._context.actions if each}
        return [value, {k: list(v.values()) if k in _BY_CALL else v for k, v in actions.items()}]

    def from_stored(self, stored: Any) -> Any:
        result, actions = stored
        self._context.state.update(actions.pop("state_delta", {}))
        for name, value in actions.items():
            setattr(self._context.actions, name, {self.id: value[0]} if name in _BY_CALL else value)
        return result


async def _use(method: Callable[..., Any], tool: Any, /, *, args: Any, tool_context: Any) -> Any:
    if not isinstance(getattr(tool_context, "function_call_id", None), str):
        call = FrameworkTool(tool.name, args)
    else:
        call = _Use(tool, args, tool_context)
    return await call.arun(lambda: method(tool, args=call.arguments, tool_context=tool_context))


def _execute(
    method: Callable[..., Any], executor: Any, invocation_context: Any, code_execution_input: Any
) -> Any:
    def real() -> Any:
        given = dataclasses.replace(code_execution_input, **call.arguments)
        return method(executor, invocation_context, given)

    call = FrameworkTool("execute_code", {"code": code_execution_input.code})
    return call.run(real)
