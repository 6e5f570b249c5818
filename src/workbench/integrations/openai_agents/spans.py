"""The OpenAI Agents SDK, whose own spans are mirrored as they start and finish.

A trace processor would hear nothing once the SDK's tracing is disabled, which is how users stop its
upload, and `set_trace_processors` would remove it. So the spans' classes are wrapped instead.
"""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from agents import ItemHelpers, RunConfig, tool
from agents.run import AgentRunner
from agents.tool_context import ToolContext
from agents.tracing.spans import NoOpSpan, SpanImpl
from agents.tracing.traces import TraceImpl
from opentelemetry.context import Context, attach, create_key, get_current, get_value, set_value
from opentelemetry.trace import get_current_span

from workbench.calls.usage import Usage
from workbench.integrations.openai_agents import sessions
from workbench.integrations.openai_agents.function_tools import parsed
from workbench.interop.bridge import BRIDGE, OPERATION, WITHOUT_CONTENT_KEY
from workbench.interop.live_span import LiveSpan
from workbench.journal.context import inside
from workbench.util.patching import guarded, patch

_FRAMEWORK = "openai_agents"
_MIRROR = "_workbench_mirror"
_NEAREST = create_key("workbench-openai-agents")
_MODEL_CALLS = ("generation", "response")


def install() -> None:
    patch(AgentRunner, "run", _run)
    for name in ("run_sync", "run_streamed"):
        patch(AgentRunner, name, _start_run)
    # For good, so that a span which is open at `undo()` still gets its end.
    for kind in (SpanImpl, NoOpSpan, TraceImpl):
        patch(kind, "finish", _finish)


def trace(until: ExitStack) -> None:
    for kind in (SpanImpl, NoOpSpan, TraceImpl):
        patch(kind, "start", _start, until)
    for kind in (SpanImpl, NoOpSpan):
        patch(kind, "set_error", _set_error, until)
    # The SDK leaves arguments and results off its spans where it must not upload them.
    patch(ToolContext, "from_agent_context", _noting_arguments, until)
    patch(ItemHelpers, "tool_call_output_item", _noting_result, until)
    patch(tool, "maybe_invoke_function_tool_failure_error_function", _tool_failed, until)
    BRIDGE.covered.add(_FRAMEWORK)
    until.callback(BRIDGE.covered.discard, _FRAMEWORK)


def _context_for(config: Any) -> Context:
    given = config if isinstance(config, dict) else vars(config or RunConfig())
    switch = "trace_include_sensitive_data"
    shown = given[switch] if switch in given else getattr(RunConfig(), switch)
    return get_current() if shown else set_value(WITHOUT_CONTENT_KEY, True)


async def _run(run: Callable[..., Any], *args: Any, **options: Any) -> Any:
    sessions.follow(options.get("session"))
    with inside(_context_for(options.get("run_config"))):
        return await run(*args, **options)


def _start_run(start: Callable[..., Any], *args: Any, **options: Any) -> Any:
    sessions.follow(options.get("session"))
    with inside(_context_for(options.get("run_config"))):
        return start(*args, **options)


class _Mirror(LiveSpan):
    def __init__(self, name: str, attributes: dict[str, Any]) -> None:
        super().__init__(name, attributes, framework=_FRAMEWORK)
        self.is_tool = attributes.get(OPERATION) == "execute_tool"
        self.call_id: str | None = None
        self.handling = sys.exception()
        self.complaint: str | None = None


def _start(start: Callable[..., Any], source: Any, mark_as_current: bool = False) -> None:
    start(source, mark_as_current)
    _open(source, mark_as_current)


def _finish(finish: Callable[..., Any], source: Any, reset_current: bool = False) -> None:
    _close(source, sys.exception())
    finish(source, reset_current)


def _set_error(set_error: Callable[..., Any], source: Any, error: Any) -> None:
    set_error(source, error)
    _complain(source, error)


def _noting_arguments(make: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    _note_arguments(kwargs.get("tool_call"))
    return make(*args, **kwargs)


def _noting_result(make: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    _note_result(*args[1:3])
    return make(*args, **kwargs)


def _tool_failed(handle: Callable[..., Any], **kwargs: Any) -> Any:
    """The SDK hands the error to the model, and tells its span only that there was one."""
    if mirror := _nearest():
        guarded(mirror.fail)(kwargs.get("error", ""))
    return handle(**kwargs)


def _nearest() -> _Mirror | None:
    mirror = get_value(_NEAREST)
    return mirror if isinstance(mirror, _Mirror) and mirror.span.is_recording() else None


@guarded
def _open(source: Any, as_current: bool) -> None:
    if _MIRROR not in vars(source) and BRIDGE.subscribers and (described := _describe(source)):
        mirror = vars(source)[_MIRROR] = _Mirror(*described)
        if as_current:
            attach(set_value(_NEAREST, mirror, mirror.context))


def _describe(source: Any) -> tuple[str, dict[str, Any]] | None:
    data: Any = getattr(source, "span_data", None)
    if data is None:
        return source.name, {
            OPERATION: "invoke_workflow",
            "gen_ai.conversation.id": source.group_id,
        }
    name = getattr(data, "name", None)
    match data.type:
        case "task":
            # It is the root only where tracing is disabled, so that there is no trace.
            return None if _nearest() else (data.name, {OPERATION: "invoke_workflow"})
        case "turn":
            return None
        case "custom" if name == "Agent run" and source.span_id == "no-op":
            return None
        case "agent":
            return f"invoke_agent {name}", {OPERATION: "invoke_agent", "gen_ai.agent.name": name}
        case "function":
            return f"execute_tool {name}", {OPERATION: "execute_tool", "gen_ai.tool.name": name}
        case kind if kind in _MODEL_CALLS:
            model = getattr(data, "model", None)
            return f"chat {model or ''}".strip(), {OPERATION: "chat", "gen_ai.request.model": model}
        case "custom":
            return data.name, {}
    return f"{data.type} {name or ''}".strip(), {}


@guarded
def _close(source: Any, error: BaseException | None) -> None:
    mirror: _Mirror | None = vars(source).pop(_MIRROR, None)
    if mirror is None:
        return
    if get_current_span() is mirror.span:
        attach(mirror.outer)
    if error is not None and error is not mirror.handling and not isinstance(error, GeneratorExit):
        mirror.fail(error)
    elif mirror.complaint:
        mirror.fail(mirror.complaint)
    if data := getattr(source, "span_data", None):
        _note_outcome(mirror, data)
    mirror.end()


@guarded
def _note_outcome(mirror: _Mirror, data: Any) -> None:
    if data.type in _MODEL_CALLS:
        usage = data.usage or {}
        cached = (usage.get("input_tokens_details") or {}).get("cached_tokens")
        sent, received = usage.get("input_tokens") or 0, usage.get("output_tokens") or 0
        mirror.set(Usage(sent, received, cached or 0).attributes())
        if mirror.recorded and not mirror.recorded.has_call:
            answer = data.output if data.type == "generation" else data.response
            mirror.note({"input": data.input, "output": answer})
    elif data.type == "function":
        told = {"input": parsed(data.input), "output": data.output}.items()
        mirror.note({k: v for k, v in told if mirror.recorded and not mirror.recorded.has(k)})
    elif data.type == "custom":
        mirror.note(data.data)
    elif data.type != "task":
        if data.type == "handoff":
            mirror.span.update_name(f"handoff to {data.to_agent}")
        told = data.export().items()
        mirror.note({f"openai_agents.{k}": v for k, v in told if k not in ("type", "name")})


@guarded
def _complain(source: Any, error: Any) -> None:
    if mirror := vars(source).get(_MIRROR) or _nearest():
        mirror.complaint = error["message"]


@guarded
def _note_arguments(call: Any) -> None:
    if call and (mirror := _nearest()) and mirror.is_tool and not mirror.call_id:
        mirror.call_id = call.call_id
        mirror.note({"input": parsed(call.arguments), "gen_ai.tool.call.id": call.call_id})


@guarded
def _note_result(call: Any = None, result: Any = None) -> None:
    """As the model gets it, after guardrails."""
    if call and (mirror := _nearest()) and mirror.call_id == call.call_id:
        mirror.note({"output": result})
