"""Strands, which makes its own spans. A tool gives events, the last of which is its result."""

import inspect
import json
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing
from typing import Any

from strands.types import _events
from strands.types.tools import AgentTool

from workbench.calls.message_shapes import plain_result
from workbench.calls.runner import CallRunner, arelay
from workbench.integrations.base import Integration
from workbench.integrations.frameworks.common import FrameworkTool, is_own
from workbench.util.patching import patch_subclasses

# These run an agent, whose own calls are recorded, or only end the loop.
_STEERING = ("_AgentAsTool", "_SubagentTool", "StructuredOutputTool")
_OF_THE_LOOP = ("agent", "model", "messages", "tool_", "event_loop", "system_", "struct", "_")
_GIVE_ONE_EVENT = ("DecoratedFunctionTool", "PythonAgentTool", "MCPAgentTool")


def install(integration: Integration) -> None:
    patch_subclasses(AgentTool, {"stream": _stream}, integration.installed)


class _Use(FrameworkTool):
    """Its result is the list of its events, unless it streams them."""

    def __init__(self, tool: Any, use: Any, invocation: Any) -> None:
        code = getattr(tool, "__wrapped__", None)
        super().__init__(
            use.get("name") or tool.tool_name, use.get("input"), code, use.get("toolUseId")
        )
        self._use, self._invocation, self._last = use, invocation, None
        kind = type(tool).__name__
        steers = kind in _STEERING or is_own(code, "strands.multiagent")
        self.is_stream = kind not in _GIVE_ONE_EVENT or inspect.isasyncgenfunction(code)
        self.is_recorded, self.is_watched = not steers, not self.is_stream

    def key(self) -> Any:
        paused = getattr(self._invocation.get("agent"), "_interrupt_state", None)
        own = (
            each for name, each in getattr(paused, "interrupts", {}).items() if str(self.id) in name
        )
        answers = [each.response for each in own if each.response is not None]
        return (
            {"input": super().key(), "(resumed with)": repr(answers)} if answers else super().key()
        )

    def state(self) -> Mapping[str, Any]:
        state = getattr(self._invocation.get("agent"), "state", None)
        given = {k: v for k, v in self._invocation.items() if not k.startswith(_OF_THE_LOOP)}
        return {**super().state(), **given, "agent.state": state and state.get()}

    def note_item(self, item: Any) -> None:
        self._last = item

    def _result_in(self, events: Any) -> Any:
        last = events[-1] if events else self._last
        return last.tool_result if isinstance(last, _events.ToolResultEvent) else last

    def shown(self, result: Any) -> Any:
        told = self._result_in(result)
        return plain_result(told.get("content")) if isinstance(told, dict) else told

    def to_stored(self, value: Any) -> Any:
        return _plain(value) if self.is_stream else [_plain(event) for event in value]

    def from_stored(self, stored: Any) -> Any:
        return self._event(*stored) if self.is_stream else [self._event(*each) for each in stored]

    def _event(self, form: str, value: Any) -> Any:
        if form == "result":
            return _events.ToolResultEvent({**value, "toolUseId": self.id})
        if form == "interrupts":
            return _events.ToolInterruptEvent(self._use, value)
        return _events.ToolStreamEvent(self._use, value) if form == "data" else value

    def from_override(self, value: Any) -> Any:
        text = (
            value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        )
        return [self._event("result", {"status": "success", "content": [{"text": text}]})]


def _plain(event: Any) -> list[Any]:
    if isinstance(event, _events.ToolResultEvent):
        return ["result", event.tool_result]
    if isinstance(event, _events.ToolInterruptEvent):
        return ["interrupts", event.interrupts]
    if isinstance(event, _events.ToolStreamEvent):
        return ["data", event["tool_stream_event"]["data"]]
    return ["raw", event]


async def _stream(
    method: Callable[..., Any], tool: Any, tool_use: Any, invocation_state: Any, **kwargs: Any
) -> AsyncIterator[Any]:
    call = _Use(tool, tool_use, invocation_state)

    def events() -> Any:
        use = {**tool_use, "input": call.arguments} if call.is_changed else tool_use
        return method(tool, use, invocation_state, **kwargs)

    async def whole() -> list[Any]:
        return [event async for event in events()]

    if not call.is_stream:
        for event in await call.arun(whole):
            yield event
        return
    # Its reader leaves at the result, so that is held back until the call has ended.
    ending = []
    source = (
        CallRunner(call, lambda: arelay(call, events())).aitems()
        if call.is_intercepted
        else events()
    )
    async with aclosing(source):
        async for event in source:
            if isinstance(event, _events.ToolResultEvent | _events.ToolInterruptEvent):
                ending.append(event)
            else:
                yield event
    for event in ending:
        yield event
