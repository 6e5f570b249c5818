"""Messages and items as the models' own APIs take them, which several formats hold."""

from typing import Any

from msgspec.structs import replace

from workbench.analysis.conventions.calls import as_message
from workbench.analysis.conventions.token_counts import read_token_counts
from workbench.calls.message_shapes import marks_error, read_message, result_part
from workbench.calls.messages import MediaPart, Message, TextPart, ToolResultPart
from workbench.calls.usage import Usage
from workbench.interop.formats.plain import Fields
from workbench.interop.formats.transcripts import spans
from workbench.interop.formats.transcripts.conversation import Answer, Conversation
from workbench.values.lenient import as_dict, as_list, as_text, first, first_text

_HOSTED_CALLS = (
    *("web_search_call", "file_search_call", "code_interpreter_call"),
    *("image_generation_call", "mcp_call"),
)
_ROLES = ("system", "developer", "user", "assistant", "tool")
_OTHER_ROLES = dict.fromkeys(("agent", "bot", "chatbot", "gpt"), "assistant")
_OTHER_ROLES |= dict.fromkeys(("environment", "ipython", "observation"), "tool")
# They stand in the history, and are no part of an answer.
_NOTES = ("compaction", "context_compaction", "compaction_summary", "item_reference")


class Chat:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.model: str | None = None
        self.provider: str | None = None
        self.open: Answer | None = None
        """The answer to which further items may belong."""
        self._ended_in_message = False

    def add(self, item: Any, time: int = 0) -> Answer | None:
        """Returns the answer that it is, or is a part of."""
        message, fields = read_item(item)
        if message.role != "assistant":
            self.conversation.say(message, time, failed_results(fields))
            self.open = None
            return None
        # The Responses API gives one answer as several items.
        is_whole = (
            "role" in item
            or "choices" in item
            or as_dict(item).get("type") in ("ai", "constructor")
        )
        if self.open is None or (is_whole and self._ended_in_message):
            about = as_dict(fields.get("response_metadata"))
            model = first_text(about | fields, "model", "model_name") or self.model
            self.open = self.conversation.answer(model, self.provider)
        self._ended_in_message = is_whole and fields.get("phase") != "commentary"
        self.conversation.extend(self.open, message, time)
        if fields.get("status") == "failed" or as_dict(item).get("type") == "mcp_call":
            self._fail_last_call(as_dict(item))
        spans.meter(self.open.span, read_usage(first(fields, "usage", "usage_metadata")))
        return self.open

    def _fail_last_call(self, item: Fields) -> None:
        if self.open and self.open.calls and (item.get("error") or item.get("status") == "failed"):
            self.open.calls[-1].error = as_text(item.get("error"))


def _out_of_reply(item: Any) -> Any:
    match item:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            told = {key: item.get(key) for key in ("model", "usage")}
            return message | told | {"finish_reason": choice.get("finish_reason")}
    return item


def read_item(item: Any, role: str = "user") -> tuple[Message, Fields]:
    """The message, and its other fields. `role` is for one that names none."""
    item = _out_of_reply(item)
    kind = first_text(as_dict(item), "type")
    if kind in _NOTES:
        note = {key: value for key, value in item.items() if key != "encrypted_content"}
        return Message("system", [TextPart(as_text(note))]), item
    if kind == "tool_search_output":
        result = ToolResultPart(item.get("tools"), None, first_text(item, "call_id"))
        return Message("tool", [result]), item
    if (fields := as_message(item)) is None:
        raise ValueError(f"{as_text(item)[:50]!r} is not a message")
    message = _message(fields, role)
    if kind in _HOSTED_CALLS:
        message = replace(message, parts=[*message.parts, *_hosted_result(item)])
    return message, as_dict(item) | fields


def _message(fields: Fields, role: str) -> Message:
    content, named = fields.get("content"), as_text(fields.get("role") or role).strip().lower()
    fields = fields | {"role": _OTHER_ROLES.get(named, named)}
    message = read_message(fields, "user")
    if message.role not in _ROLES:
        # It might be the model's, whose calls would then go uncounted.
        raise ValueError(f"the role {named[:50]!r} is none of {', '.join(_ROLES)}")
    if message.role == "tool" and not any(isinstance(p, ToolResultPart) for p in message.parts):
        name = first_text(fields, "name", "tool_name")
        return Message("tool", [result_part(content, name, None)])
    reason = "refusal" if fields.get("refusal") else first_text(fields, "stop_reason")
    return replace(message, finish_reason=reason or message.finish_reason)


def _hosted_result(item: Fields) -> list[ToolResultPart | MediaPart]:
    call_id = first_text(item, "call_id", "id")
    if item["type"] == "image_generation_call" and (image := first_text(item, "result")):
        picture = MediaPart(f"image/{first_text(item, 'output_format') or 'png'}", base64=image)
        return [ToolResultPart(first(item, "revised_prompt", "status"), None, call_id), picture]
    result = first(item, "output", "outputs", "results", "error", "status")
    name = first_text(item, "name") or item["type"].removesuffix("_call")
    return [ToolResultPart(result, name, call_id)]


def failed_results(message: Fields) -> list[str | None]:
    """The ids of the calls whose results it marks as failures."""
    blocks = [message, *map(as_dict, as_list(message.get("content")))]
    return [
        first_text(block, "tool_use_id", "tool_call_id", "call_id")
        for block in blocks
        if marks_error(block)
    ]


def read_usage(value: Any) -> Usage | None:
    counts = as_dict(value)
    for key in ("input_tokens", "output_tokens", "prompt_tokens", "completion_tokens"):
        spans.count(counts, key)
    # Under Anthropic's names, the input leaves out what was cached.
    is_anthropic = "input_tokens" in counts and "prompt_tokens" not in counts
    cached = first(counts, "cache_read_input_tokens", "cache_creation_input_tokens") is not None
    return read_token_counts(counts, cache_is_apart=is_anthropic and cached)
