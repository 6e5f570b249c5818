"""Microsoft Agent Framework, which makes its own spans."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agent_framework import Content, FunctionInvocationContext, FunctionTool

from workbench.integrations.base import Integration
from workbench.integrations.frameworks.common import FrameworkTool


def install(integration: Integration) -> None:
    integration.patch(FunctionTool, "_invoke_function", _invoke)


@dataclass
class _Content:
    fields: dict[str, Any]


class _Use(FrameworkTool):
    def to_stored(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.to_stored(each) for each in value]
        return _Content(value.to_dict()) if isinstance(value, Content) else super().to_stored(value)

    def from_stored(self, stored: Any) -> Any:
        if isinstance(stored, list):
            return [self.from_stored(each) for each in stored]
        return Content.from_dict(stored.fields) if isinstance(stored, _Content) else stored

    def shown(self, result: Any) -> Any:
        if isinstance(result, list):
            return [self.shown(each) for each in result]
        return result.text or result.to_dict() if isinstance(result, Content) else result


async def _invoke(method: Callable[..., Any], tool: Any, call_kwargs: Any) -> Any:
    handles = {k: v for k, v in call_kwargs.items() if isinstance(v, FunctionInvocationContext)}
    call = _Use(tool.name, {k: v for k, v in call_kwargs.items() if k not in handles}, tool.func)
    call.deps = [getattr(each.session, "state", None) for each in handles.values()] or None
    # An agent that is used as a tool runs as usual, and its own calls are recorded.
    call.is_recorded = ".as_tool." not in getattr(tool.func, "__qualname__", "")
    return await call.arun(lambda: method(tool, {**call.arguments, **handles}))
