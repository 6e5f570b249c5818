"""Finds the messages in the whole request or reply of a model's API, or of a framework's call.

These can be anything, so only text and real messages are taken.
"""

from typing import Any

from workbench.calls.message_shapes import (
    CALL_ENDINGS,
    RESULT_ENDINGS,
    is_message,
    read_message,
)
from workbench.calls.messages import Message
from workbench.values.lenient import as_dict, as_list, first, first_text

_LANGCHAIN_TYPES = {name: name for name in ("human", "ai", "system", "tool")} | {
    "AIMessageChunk": "ai"
}
_OTHER_ITEMS = ("reasoning", "compaction", "item_reference", "tool_search_output")
_ROLES = ("system", "developer", "user", "human", "assistant", "ai")


def request_messages(request: Any) -> list[Message]:
    if not isinstance(request, dict) or is_message(request):
        return _messages(request, "user")
    asked = _messages(first(request, "messages", "contents", "prompt", "prompts", "input"), "user")
    options = as_dict(request.get("config")) | request
    given = first(options, "system", "instructions", "system_instruction", "systemInstruction")
    instructions = read_message(given, "system").parts
    return [Message("system", instructions), *asked] if asked and instructions else asked


def reply_messages(reply: Any) -> list[Message]:
    if not isinstance(reply, dict) or is_message(reply):
        return _messages(reply, "assistant")
    if choices := _unnested(first(reply, "choices", "candidates", "generations")):
        return [message for choice in choices for message in _choice(as_dict(choice))]
    answer = first(reply, "message", "output", "text", "completion")
    return _messages(as_dict(answer).get("message") or answer or reply, "assistant")


def _choice(choice: dict[str, Any]) -> list[Message]:
    reason = first_text(choice, "finish_reason", "finishReason")
    messages = _messages(first(choice, "message", "content", "text"), "assistant")
    return [Message(each.role, each.parts, each.finish_reason or reason) for each in messages]


def _unnested(value: Any) -> list[Any]:
    """LangChain takes and gives a batch of conversations."""
    groups = (_paired(group) for group in as_list(value))
    return [_paired(item) for group in groups for item in as_list(group)]


def _paired(item: Any) -> Any:
    """LangChain also takes a message as `(role, content)`."""
    match item:
        case [str(role), content] if role in _ROLES:
            return {"role": role, "content": content}
    return item


def _messages(value: Any, role: str) -> list[Message]:
    items = [as_message(item) for item in _unnested(value)]
    return [] if None in items else [read_message(item, role) for item in items]


def as_message(item: Any) -> dict[str, Any] | None:
    """In a shape that `read_message` reads. None if it is no message."""
    item = _paired(item)
    if isinstance(item, str):
        return {"content": item}
    if not isinstance(item, dict):
        return None
    if is_message(item):
        return item
    kind = first_text(item, "type")
    if kind == "constructor":
        # In JavaScript only the class tells the type.
        named = "".join(map(str, as_list(item.get("id"))[-1:])).partition("Message")[0].lower()
        return as_message({"type": named} | as_dict(item.get("kwargs")))
    if kind in _LANGCHAIN_TYPES:
        return (as_dict(item.get("data")) or item) | {"role": _LANGCHAIN_TYPES[kind]}
    # The items of OpenAI's Responses API that are not messages.
    if kind and kind.endswith(RESULT_ENDINGS):
        return {"role": "tool", "content": [item]}
    if kind and (kind.endswith(CALL_ENDINGS) or kind.startswith("mcp_") or kind in _OTHER_ITEMS):
        return {"role": "assistant", "content": [item]}
    return None
