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
from workbench.interop.formats.transcripts.chat import Chat, read_item, read_usage
from workbench.interop.formats.transcripts.conversation import Conversation
from workbench.interop.formats.transcripts.request_log import Item, RequestLog, reply_in
from workbench.values.lenient import as_dict, as_list, as_text, first, first_text

_LISTS = ("messages", "conversation", "history", "trajectory", "traj", "input")
_SESSIONS = ("session_id", "conversation_id", "thread_id")
_READ = {"system", "instructions", "model", "tools", *_SESSIONS}


class MessageLists(Reader):
    """Each array is a conversation, and so are the messages that have a line each, by session."""

    name = "OpenAI or Anthropic messages"

    def __init__(self, neighbours: Neighbours) -> None:
        super().__init__(neighbours)
        self._conversations: dict[Conversation, None] = {}
        self._chats: dict[tuple[str | None, str | None], Chat] = {}
        """By array and session. A message without a session is in that of the one before."""
        self._requests = RequestLog()

    def recognises(self, document: TraceDocument) -> bool:
        if document.has_any("spans", "traces", "observations"):
            return False
        return _is_message(document) or _list_key(document) is not None

    def add(self, document: TraceDocument) -> None:
        key = _list_key(document)
        if key and not document.has("role"):
            conversation = self._whole(document.parsed(), key)
        else:
            array, session = document.array, _session(message := document.parsed())
            chat = self._chats.get((array, session)) or self._unnamed(array, session)
            self._chats[array, session] = self._chats[array, None] = chat
            chat.add(message, _time(message))
            conversation = chat.conversation
        self._conversations[conversation] = None

    def _unnamed(self, array: str | None, session: str | None) -> Chat:
        """The messages so far, such as instructions, if none named a session. Or else a new one."""
        chat = self._chats.get((array, None))
        if chat is None or chat.conversation.span.attributes[spans.SESSION]:
            chat = Chat(Conversation("conversation"))
        chat.conversation.span.attributes[spans.SESSION] = session
        return chat

    def _whole(self, fields: Fields, key: str) -> Conversation:
        """A request, a line of a data set, or a request with its reply."""
        system = Message("system", read_parts(first(fields, "system", "instructions")))
        sent: list[Item] = [(system, {})]
        for number, item in enumerate(fields[key], 1):
            with located(f"`{key}` item {number}"):
                sent.append(read_item(item))
        session, reply = _session(fields), reply_in(fields, sent[-1][0])
        known = None if reply is None else self._requests.continued(session, sent)
        conversation = known or Conversation("conversation", session)
        conversation.tools = as_list(fields.get("tools"))
        others = [name for name in fields if name != key and name not in _READ]
        if reply is None:
            conversation.say(system)
            _add_all(conversation, fields, key)
            span = conversation.span
        else:
            span = self._requests.add(conversation, fields, sent, reply)
            span.start = _time(fields[key][-1]) or _time(fields)
            span.end = _time({"timestamp": as_dict(fields.get("response")).get("timestamp")})
            held = next(filter(fields.get, ("response", "choices", "output")), None)
            others = [name for name in others if not (reply and name == held)]
        span.attributes |= spans.own_attributes("conversation", fields, *others)
        return conversation

    def finish(self) -> Iterator[SpanDraft]:
        return (each.finish() for each in self._conversations if not each.is_empty)


def _session(fields: Fields) -> str | None:
    return as_text(first(fields, *_SESSIONS)) or None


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


def _add_all(conversation: Conversation, fields: Fields, key: str) -> None:
    chat = Chat(conversation)
    chat.model = first_text(fields, "model")
    for number, item in enumerate(fields[key], 1):
        with located(f"`{key}` item {number}"):
            chat.add(item, _time(item))
    # Beside several answers it may be their sum, or only the last one's.
    answers = [each for each in conversation.history if each["role"] == "assistant"]
    if len(answers) == 1 and conversation.last:
        spans.meter(conversation.last.span, read_usage(fields.get("usage")))


def _time(item: Any) -> int:
    # No API has a time on a message, so this one is the user's own, in whatever form.
    with suppress(ValueError):
        return read_time(first(as_dict(item), "timestamp", "created_at"))
    return 0
