"""The OpenAI Agents SDK: each call of a function tool passes the gate."""

import functools
import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import ModuleType
from typing import Any

from workbench.healing.decisions import HookAbortError, ToolStalledError
from workbench.healing.gate import gate_here, tool_call
from workbench.interop.frameworks.base import patch
from workbench.interop.frameworks.openai_agents import is_agents_sdk


def hook(module: ModuleType) -> None:
    if is_agents_sdk(module):
        from agents.run_internal import tool_execution

        patch(ExitStack(), tool_execution, "_invoke_function_tool_with_metadata", _invoke)


class _AgentRun:
    """The SDK gives a run no id, but all its tool calls share one tally of usage."""

    def __init__(self, usage: object) -> None:
        self._usage = usage

    def __hash__(self) -> int:
        return id(self._usage)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _AgentRun) and other._usage is self._usage


@functools.cache
def _abort_class() -> type[HookAbortError]:
    """The SDK turns any error that is not its own into a `UserError`."""
    from agents.exceptions import AgentsException

    return type("HookAbortError", (HookAbortError, AgentsException), {"__module__": "workbench"})


async def _invoke(invoke: Callable[..., Any], **options: Any) -> Any:
    from agents import SpanError, get_current_span
    from agents.tool import _FunctionToolInvocationResult as Result

    if (gate := gate_here()) is None:
        return await invoke(**options)
    context, arguments = options["context"], options["arguments"]
    with suppress(ValueError):
        arguments = json.loads(arguments)
    tool = options["function_tool"]
    code = getattr(tool, "__wrapped__", None)
    call = tool_call(tool.name, arguments, _AgentRun(context.usage), code)
    call.id = context.tool_call_id

    def as_result(stub: Any) -> Any:
        return Result(json.dumps(stub, ensure_ascii=False), is_sdk_generated_error=True)

    try:
        return await gate.run(call, lambda: invoke(**options), as_result)
    except HookAbortError as error:
        raise _abort_class()(error.reason) from None
    except ToolStalledError as error:
        if span := get_current_span():
            span.set_error(SpanError(message=str(error), data=None))
        return Result(str(error), is_sdk_generated_error=True)
