"""The Agents SDK's shell, patch, custom and computer tools: each call of their code is a `Call`.

Approvals and hooks run as usual. Hooks must get the user's own tool, so it is not copied. Instead
the field that holds its code gives a recording stand-in, only to the task that is executing it.
"""

import copy
import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from types import SimpleNamespace
from typing import Any

from agents import ApplyPatchTool, CustomTool, LocalShellTool, ShellTool
from agents.run_internal import tool_actions

from workbench.calls.kinds import ToolCall
from workbench.errors import WorkbenchError
from workbench.util.patching import patch

_executing: ContextVar[object] = ContextVar("workbench-executing-tool", default=None)


class _BuiltInCall(ToolCall):
    is_always_traced = is_watched = False


def install() -> None:
    for action, holder, kind, field, stand_in in (
        (tool_actions.ShellAction, "shell_tool", ShellTool, "executor", _executor),
        (tool_actions.LocalShellAction, "local_shell_tool", LocalShellTool, "executor", _executor),
        (tool_actions.CustomToolAction, "custom_tool", CustomTool, "on_invoke_tool", _invoker),
        (tool_actions.ApplyPatchAction, "apply_patch_tool", ApplyPatchTool, "editor", _editor),
    ):
        setattr(kind, field, _field(field, stand_in))
        patch(action, "execute", functools.partial(_execute, holder))
    patch(tool_actions.ComputerAction, "_execute_action_and_capture", _use_computer)


def _field(name: str, stand_in: Callable[[str, Any], Any]) -> property:
    def read(tool: Any) -> Any:
        code, executing = vars(tool).get(name), _executing.get() is tool
        return stand_in(tool.name, code) if code is not None and executing else code

    return property(read, lambda tool, code: vars(tool).update({name: code}))


async def _execute(
    holder: str, execute: Callable[..., Any], kind: type, *, call: Any, **options: Any
) -> Any:
    if not _BuiltInCall(holder, None).is_intercepted:
        return await execute(kind, call=call, **options)
    # After an approval, the SDK checks that the tool still has the code that was approved.
    if validate := getattr(call, "_validate_binding", None):
        call = copy.copy(call)
        call._validate_binding = functools.partial(copy_context().run, validate)  # noqa: SLF001
    token = _executing.set(getattr(call, holder))
    try:
        return await execute(kind, call=call, **options)
    finally:
        _executing.reset(token)


async def _perform(name: str, given: Any, code: Callable[..., Any], *args: Any) -> Any:
    call = _BuiltInCall(name, given, code=code)

    async def real() -> Any:
        if call.is_changed:
            raise WorkbenchError(f"The arguments of the built-in tool {name} can't be changed.")
        result = code(*args)
        return await result if inspect.isawaitable(result) else result

    token = _executing.set(None)
    try:
        return await call.arun(real)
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


async def _use_computer(act: Callable[..., Any], kind: type, computer: Any, call: Any) -> Any:
    actions = [_given(each) for each in call.actions or [call.action] if each]
    return await _perform("computer", {"actions": actions}, act, kind, computer, call)


def _given(action: Any) -> dict[str, Any]:
    """Only the fields that are set, so that one which the SDK adds changes no key."""
    fields = action if isinstance(action, dict) else vars(action)
    return {key: value for key, value in fields.items() if value is not None}
