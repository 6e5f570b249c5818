"""A call of a function tool. Approvals, guardrails and hooks run as usual."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agents import SpanError, ToolOriginType, get_current_span
from agents.exceptions import AgentsException
from agents.run_internal import tool_execution
from agents.tool import _FunctionToolInvocationResult as Result
from agents.tool import get_function_tool_origin
from opentelemetry.context import get_value

from workbench.calls.call import Attributes
from workbench.calls.errors import HookAbortError, ToolStalledError
from workbench.calls.kinds import ToolCall
from workbench.interop.bridge import WITHOUT_CONTENT_KEY
from workbench.util.patching import patch

# The SDK turns any error that is not its own into a `UserError`.
_Abort = type("HookAbortError", (HookAbortError, AgentsException), {"__module__": "workbench"})


def install() -> None:
    patch(tool_execution, "_invoke_function_tool_with_metadata", _invoke)


def parsed(arguments: Any) -> Any:
    with suppress(TypeError, ValueError):
        return json.loads(arguments)
    return arguments


class _FunctionToolCall(ToolCall):
    is_always_traced = is_stubbed = False

    def from_stub(self, stub: Any) -> Any:
        self.is_stubbed = True
        return Result(json.dumps(stub, ensure_ascii=False), is_sdk_generated_error=True)

    def supplement_result(self, result: Any) -> Attributes:
        return {"output": result.output if isinstance(result, Result) else result}


class _AgentRun:
    """The SDK gives a run no id, but all its tool calls share one tally of usage."""

    def __init__(self, usage: object) -> None:
        self.usage = usage

    def __hash__(self) -> int:
        return id(self.usage)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _AgentRun) and other.usage is self.usage


async def _invoke(invoke: Callable[..., Any], **options: Any) -> Any:
    tool, context, ran = options["function_tool"], options["context"], False
    call = _FunctionToolCall(
        tool.name,
        parsed(options["arguments"]),
        code=getattr(tool, "__wrapped__", None),
        agent_run=_AgentRun(context.usage),
        id=context.tool_call_id,
    )
    call.deps = context.context
    # An agent that is used as a tool runs as usual, and its own calls are recorded.
    origin = get_function_tool_origin(tool)
    call.is_recorded = not (origin and origin.type is ToolOriginType.AGENT_AS_TOOL)

    async def real() -> Any:
        nonlocal ran
        ran = True
        changed = {"arguments": json.dumps(call.arguments)} if call.is_changed else {}
        result = await invoke(**options | changed)
        return result if result.is_sdk_generated_error else result.output

    try:
        result = await call.arun(real)
    except HookAbortError as error:
        raise _Abort(error.reason) from None
    except ToolStalledError as error:
        result, ran = Result(str(error), is_sdk_generated_error=True), False
    if not isinstance(result, Result):
        return Result(result)
    if not (ran or call.is_stubbed) and (span := get_current_span()):
        told = "Error running tool" if get_value(WITHOUT_CONTENT_KEY) else str(result.output)
        span.set_error(SpanError(message=told, data=None))
    return result
