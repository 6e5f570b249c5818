"""The OpenAI Agents SDK: each call of a function tool is an effect. Its requests are the SDK's."""

import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import ModuleType
from typing import Any

from opentelemetry.context import Context, get_current, get_value, set_value

from workbench.interop.bridge import WITHOUT_CONTENT_KEY
from workbench.interop.frameworks.base import patch
from workbench.interop.frameworks.live_span import inside
from workbench.interop.frameworks.openai_agents import is_agents_sdk
from workbench.replay.effect import perform_async
from workbench.replay.frameworks.tools import tool_call
from workbench.replay.hooks import recorder_here


def hook(module: ModuleType) -> None:
    if is_agents_sdk(module):
        from agents.run import AgentRunner
        from agents.run_internal import tool_execution

        from workbench.replay.frameworks.openai_agents_tools import hook_tools

        patch(ExitStack(), tool_execution, "_invoke_function_tool_with_metadata", _invoke)
        hook_tools()
        patch(ExitStack(), AgentRunner, "run", _run)
        for name in ("run_sync", "run_streamed"):
            patch(ExitStack(), AgentRunner, name, _start)


def _context_for(config: Any) -> Context:
    from agents import RunConfig

    given = config if isinstance(config, dict) else vars(config or RunConfig())
    switch = "trace_include_sensitive_data"
    shown = given[switch] if switch in given else getattr(RunConfig(), switch)
    return get_current() if shown else set_value(WITHOUT_CONTENT_KEY, True)


async def _run(run: Callable[..., Any], *args: Any, **options: Any) -> Any:
    with inside(_context_for(options.get("run_config"))):
        return await run(*args, **options)


def _start(start: Callable[..., Any], *args: Any, **options: Any) -> Any:
    with inside(_context_for(options.get("run_config"))):
        return start(*args, **options)


async def _invoke(invoke: Callable[..., Any], **options: Any) -> Any:
    """Approvals, guardrails and hooks run as usual. So does an agent that is used as a tool."""
    from agents import SpanError, get_current_span
    from agents.tool import _FunctionToolInvocationResult as Result

    tool, arguments = options["function_tool"], options["arguments"]
    recorder = recorder_here()
    if recorder is None or getattr(tool, "_is_agent_tool", False):
        return await invoke(**options)
    with suppress(ValueError):
        arguments = json.loads(arguments)
    ran = False

    async def run() -> Any:
        nonlocal ran
        ran = True
        result = await invoke(**options)
        return result if result.is_sdk_generated_error else result.output

    call = tool_call(tool.name, arguments, getattr(tool, "__wrapped__", None))
    result = await perform_async(recorder, call, run)
    if not isinstance(result, Result):
        return Result(result)
    if not ran and (span := get_current_span()):
        told = "Error running tool" if get_value(WITHOUT_CONTENT_KEY) else str(result.output)
        span.set_error(SpanError(message=told, data=None))
    return result
