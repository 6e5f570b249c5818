"""The Agents SDK's shell, patch, custom and computer tools: each call of their code is an effect.

Approvals and hooks run as usual. Hooks must get the user's own tool, so it is not copied. Instead
the field that holds its code gives a recording stand-in, only to the task that is executing it.
"""

import copy
import functools
import inspect
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar, copy_context
from types import SimpleNamespace
from typing import Any

from agents import ApplyPatchTool, CustomTool, LocalShellTool, ShellTool
from agents.run_internal import tool_actions

from workbench.interop.frameworks.base import patch
from workbench.replay.effect import perform_async
from workbench.replay.frameworks.tools import tool_call
from workbench.replay.hooks import recorder_here

_executing: ContextVar[object] = ContextVar("workbench-executing-tool", default=None)


def hook_tools() -> None:
    for action, holder, kind, field, stand_in in (
        (tool_actions.ShellAction, "shell_tool", ShellTool, "executor", _executor),
        (tool_actions.LocalShellAction, "local_shell_tool", LocalShellTool, "executor", _executor),
        (tool_actions.CustomToolAction, "custom_tool", CustomTool, "on_invoke_tool", _invoker),
        (tool_actions.ApplyPatchAction, "apply_patch_tool", ApplyPatchTool, "editor", _editor),
    ):
        setattr(kind, field, _field(field, stand_in))
        patch(ExitStack(), action, "execute", functools.partial(_execute, holder))
    patch(ExitStack(), tool_actions.ComputerAction, "_execute_action_and_capture", _use_computer)


def _field(name: str, stand_in: Callable[[str, Any], Any]) -> property:
    def read(tool: Any) -> Any:
        code, executing = vars(tool).get(name), _executing.get() is tool
        return stand_in(tool.name, code) if code is not None and executing else code

    return property(read, lambda tool, code: vars(tool).update({name: code}))


async def _execute(holder: str, execute: Callable[..., Any], *, call: Any, **options: Any) -> Any:
    if recorder_here() is None:
        return await execute(call=call, **options)
    # After an approval, the SDK checks that the tool still has the code that was approved.
    if validate := getattr(call, "_validate_binding", None):
        call = copy.copy(call)
        call._validate_binding = functools.partial(copy_context().run, validate)
    token = _executing.set(getattr(call, holder))
    try:
        return await execute(call=call, **options)
    finally:
        _executing.reset(token)


async def _perform(name: str, given: Any, code: Callable[..., Any], *args: Any) -> Any:
    async def run() -> Any:
        result = code(*args)
        return await result if inspect.isawaitable(result) else result

    if (recorder := recorder_here()) is None:
        return await run()
    call = tool_call(name, given, code)
    call.may_be_unrecorded = True
    token = _executing.set(None)
    try:
        return await perform_async(recorder, call, run)
    finally:
        _executing.reset(token)


def _executor(name: str, code: Any) -> Callable[..., Any]:
    return lambda request: _perform(name, _given(request.data.action), code, request)


def _invoker(name: str, code: Any) -> Callable[..., Any]:
    return lambda context, text: _perform(name, {"input": text}, code, context, text)


def _editor(name: str, editor: Any) -> SimpleNamespace:
    def edit(operation: Any) -> Any:
        given = {key: getattr(operation, key, None) for key in ("type", "path", "diff", "move_to")}
        return _perform(name, _given(given), getattr(editor, operation.type), operation)

    return SimpleNamespace(create_file=edit, update_file=edit, delete_file=edit)


async def _use_computer(act: Callable[..., Any], computer: Any, call: Any) -> Any:
    actions = [_given(each) for each in tool_actions.ComputerAction._iter_actions(call)]
    return await _perform("computer", {"actions": actions}, act, computer, call)


def _given(action: Any) -> dict[str, Any]:
    """Only the fields that are set, so that one which the SDK adds changes no key."""
    fields = action if isinstance(action, dict) else vars(action)
    return {key: value for key, value in fields.items() if value is not None}
