"""A sandbox's calls as spans and effects, so that they show in the cockpit and replay."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from workbench.replay.call import Call
from workbench.replay.canonical import canonical
from workbench.replay.effect import perform_async
from workbench.replay.recorder import Recorder, session_here
from workbench.toolbox.models import ExecutionResult

T = TypeVar("T")


class ToolCallError(Exception):
    """Carries a failed result through its effect, so that the span ends as an error."""

    def __init__(self, error: str, stdout: str = "", duration_ms: float = 0) -> None:
        super().__init__(error, stdout, duration_ms)

    def __str__(self) -> str:
        return str(self.args[0])


async def _perform(recorder: Recorder | None, call: Call, run: Callable[[], Awaitable[T]]) -> T:
    # A sandbox that no workbench made still belongs to a recording or a replay around it.
    if recorder is None and (session := session_here()):
        recorder = session.recorder
    return await (perform_async(recorder, call, run) if recorder else run())


async def as_step(
    recorder: Recorder | None, name: str, given: dict[str, Any], run: Callable[[], Awaitable[T]]
) -> T:
    arguments = canonical(given)
    call = Call(name, "function", arguments, "step", before=lambda: {"input": arguments})
    return await _perform(recorder, call, run)


async def as_tool_call(
    recorder: Recorder | None,
    name: str,
    args: object,
    details: dict[str, Any],
    run: Callable[[], Awaitable[ExecutionResult]],
) -> ExecutionResult:
    """It matches in a replay on its name, its `args` and the `details`, such as its code."""

    async def raising() -> ExecutionResult:
        result = await run()
        if not result.success:
            raise ToolCallError(str(result.error), result.stdout, result.duration_ms)
        return result

    shown = {f"tool.{key}": value for key, value in details.items() if value}
    call = Call(
        name,
        "function",
        canonical({"args": args, **details}),
        "tool",
        before=lambda: {"input": canonical(args), **shown},
        after=_described,
        from_override=_as_result,
    )
    try:
        return await _perform(recorder, call, raising)
    except ToolCallError as failed:
        error, stdout, duration_ms = failed.args
        return ExecutionResult(success=False, error=error, stdout=stdout, duration_ms=duration_ms)


def _described(result: ExecutionResult) -> dict[str, Any]:
    return {"output": result.output, **({"tool.stdout": result.stdout} if result.stdout else {})}


def _as_result(value: object) -> ExecutionResult:
    if isinstance(value, ExecutionResult):
        return value
    return ExecutionResult(success=True, output=value)
