"""Pydantic AI: each call of a tool passes the gate."""

from collections.abc import Callable
from contextlib import ExitStack
from types import ModuleType
from typing import Any

from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.tool_manager import ToolManager

from workbench.healing.decisions import ToolStalledError
from workbench.healing.gate import gate_here, tool_call
from workbench.interop.frameworks.base import patch
from workbench.replay.frameworks.pydantic_ai import function_of


def hook(_: ModuleType) -> None:
    patch(ExitStack(), ToolManager, "_raw_execute", _execute)


async def _execute(
    execute: Callable[..., Any], manager: Any, validated: Any, **options: Any
) -> Any:
    if validated.tool.tool_def.kind == "output" or (gate := gate_here()) is None:
        return await execute(manager, validated, **options)
    asked = validated.call
    code = function_of(validated.tool)
    call = tool_call(asked.tool_name, validated.validated_args, validated.ctx.run_id, code)
    call.id = asked.tool_call_id
    try:
        return await gate.run(call, lambda: execute(manager, validated, **options))
    except ToolStalledError as error:
        raise manager._wrap_error_as_failed(call.name, asked, ToolFailed(str(error))) from error
