"""A sandbox's calls as spans and effects, so that they show in the cockpit and replay."""

from collections.abc import Awaitable, Callable
from typing import Any, cast

from workbench.calls.call import Attributes, Call
from workbench.calls.recording import RecordingContext
from workbench.toolbox.models import ExecutionResult
from workbench.values.canonical import canonical


class ToolCallError(Exception):
    """Carries a failed result through its effect, so that the span ends as an error."""

    def __init__(self, error: str, stdout: str = "", duration_ms: float = 0) -> None:
        super().__init__(error, stdout, duration_ms)

    def __str__(self) -> str:
        return str(self.args[0])


class _GeneratedToolCall(Call):
    span_kind = "tool"

    def describe(self) -> Attributes:
        details = {f"tool.{k}": v for k, v in self.arguments.items() if v and k != "args"}
        return {"input": canonical(self.arguments["args"]), **details}

    def describe_result(self, result: ExecutionResult) -> Attributes:
        return {
            "output": result.output,
            **({"tool.stdout": result.stdout} if result.stdout else {}),
        }

    def from_override(self, value: object) -> ExecutionResult:
        is_result = isinstance(value, ExecutionResult)
        return (
            cast(ExecutionResult, value)
            if is_result
            else ExecutionResult(success=True, output=value)
        )


async def as_tool_call(
    recording: RecordingContext | None,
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

    call = _GeneratedToolCall(name, {"args": args, **details}, recording=recording)
    try:
        return await call.arun(raising)
    except ToolCallError as failed:
        error, stdout, duration_ms = failed.args
        return ExecutionResult(success=False, error=error, stdout=stdout, duration_ms=duration_ms)
