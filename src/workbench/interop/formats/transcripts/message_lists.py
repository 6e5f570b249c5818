"""Bare lists of messages, as OpenAI's and Anthropic's APIs or LangChain take them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from workbench.analysis.conventions.calls import as_message
from workbench.calls.message_shapes import read_parts
from workbench.calls.messages import Message
from workbench.interop.formats.documents import documents_in
from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.model import TraceDocument, located
from workbench.interop.formats.neighbours import Neighbours
from workbench.interop.formats.plain import Fields
from workbench.interop.formats.readers import Reader
from workbench.interop.formats.scalars import read_time
from workbench.interop.formats.transcripts import spans
from workbench.interop.formats.transcripts.chat import Chat, read_usage
from workbench.interop.formats.transcripts.conversation import Conversation
from workbench.values.lenient import as_dict, as_list, as_text, first, first_text

_LISTS = ("messages", "conversation", "history", "trajectory", "traj", "input")
_SESSIONS = ("session_id", "conversation_id", "thread_id")
_READ = {"system", "instructions", "model", "tools", "response", *_SESSIONS}


class MessageLists(Reader):
    """Each array is a conversation, and so are all the messages that have a line to themselves."""

    name = "OpenAI or Anthropic messages"

    def __init__(self, neighbours: Neighbours) -> None:
        super().__init__(neighbours)
        self._chats: list[Chat] = []
        self._by_array: dict[str | None, Chat] = {}

    def recognises(self, document: TraceDocument) -> bool:
        if document.has_any("spans", "traces", "observations"):
            return False
        return _is_message(document) or _list_key(document) is not None

    def add(self, document: TraceDocument) -> None:
        key = _list_key(document)
        if key and not document.has("role"):
            self._chats.append(_whole(document.parsed(), key))
            return
        if document.array not in self._by_array:
            self._chats.append(Chat(Conversation("conversation")))
            self._by_array[document.array] = self._chats[-1]
        _add(self._by_array[document.array], document.parsed())

    def finish(self) -> Iterator[SpanDraft]:
        return (c.conversation.finish() for c in self._chats if not c.conversation.is_empty)


def _is_message(document: TraceDocument) -> bool:
    if document.has("role"):
        return document.has_any("content", "parts", "tool_calls", "function_call", "refusal")
    if document.has("choices"):
        return "message" in as_dict(next(iter(as_list(document.get("choices"))), None))
    return document.has("type") and as_message(document.parsed()) is not None


def _list_key(document: TraceDocument) -> str | None:
    for key in _LISTS:
        if key in document.fields and memoryview(document.fields[key])[0] in b"[":
            opening = next(documents_in(document.fields[key], ""), None)
            if opening and _is_message(opening):
                return key
    return None


def _whole(fields: Fields, key: str) -> Chat:
    """A request, a line of a data set, or a request with its reply."""
    conversation = Conversation("conversation", as_text(first(fields, *_SESSIONS)) or None)
    conversation.tools = as_list(fields.get("tools"))
    conversation.say(Message("system", read_parts(first(fields, "system", "instructions"))))
    others = [name for name in fields if name != key and name not in _READ]
    chat = Chat(conversation)
    chat.model = first_text(fields, "model")
    for number, item in enumerate(fields[key], 1):
        with located(f"`{key}` item {number}"):
            _add(chat, item)
    match reply := fields.get("response"):
        case {"choices": [{"message": _}, *_]} | {"role": "assistant"}:
            chat.open = None
            _add(chat, reply)
        case _:
            others.append("response")
    conversation.span.attributes |= spans.own_attributes("conversation", fields, *others)
    # Beside several answers it may be their sum, or only the last one's.
    answers = [each for each in conversation.history if each["role"] == "assistant"]
    if len(answers) == 1 and conversation.last:
        spans.meter(conversation.last.span, read_usage(fields.get("usage")))
    return chat


def _add(chat: Chat, item: Any) -> None:
    # No API has a time on a message, so this one is the user's own, in whatever form.
    time = 0
    with suppress(ValueError):
        time = read_time(first(as_dict(item), "timestamp", "created_at"))
    chat.add(item, time)
