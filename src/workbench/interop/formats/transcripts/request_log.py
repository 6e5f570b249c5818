"""Requests that were saved with their replies. Each is one model call."""

from workbench.analysis.conventions.calls import as_message
from workbench.calls.messages import Message, ToolResultPart
from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.plain import Fields
from workbench.interop.formats.transcripts import spans
from workbench.interop.formats.transcripts.chat import failed_results, read_item, read_usage
from workbench.interop.formats.transcripts.conversation import Conversation
from workbench.values.lenient import as_dict, as_list, as_text, first_text

Item = tuple[Message, Fields]
"""As `read_item` gives it."""


def reply_in(fields: Fields, last: Message) -> list[Message] | None:
    """Empty if the request was refused, and None if it has no reply. `last` ends its prompt."""
    reply = fields.get("response") or fields
    match reply:
        case {"choices": [{"message": dict()}, *_]} | {"role": "assistant"}:
            return [read_item(reply, "assistant")[0]]
    if last.role == "assistant" and as_dict(reply).get("object") != "response":
        return None  # A data set's line, whose `output` repeats or sums up its end.
    items = as_list(reply.get("output") if isinstance(reply, dict) else reply)
    if items and None not in map(as_message, items):
        said = [read_item(each, "assistant")[0] for each in items]
        if all(each.role == "assistant" for each in said):
            return said
    return [] if _error(fields) else None


def _error(fields: Fields) -> str:
    error = as_dict(fields.get("response")).get("error") or fields.get("error") or None
    return first_text(as_dict(error), "message") or as_text(error)


class RequestLog:
    def __init__(self) -> None:
        self._by_answer: dict[tuple[str | None, str], Conversation] = {}
        """By the session, and the end of the last answer."""

    def continued(self, session: str | None, sent: list[Item]) -> Conversation | None:
        """The conversation whose last answer is the last among these."""
        answer = next((each for each, _ in reversed(sent) if each.role == "assistant"), None)
        return self._by_answer.pop((session, _end(spans.written(answer))), None) if answer else None

    def add(
        self, conversation: Conversation, fields: Fields, sent: list[Item], reply: list[Message]
    ) -> SpanDraft:
        conversation.replace_history(spans.written(each) for each, _ in sent if each.parts)
        answers = (at for at, (each, _) in enumerate(sent) if each.role == "assistant")
        for message, own in sent[max(answers, default=0) :]:
            for part in message.parts:
                if isinstance(part, ToolResultPart):
                    conversation.end_call(part, failed=part.id in failed_results(own))
        about = fields | as_dict(fields.get("response"))
        if reply:
            answer = conversation.answer(first_text(about, "model"))
            for message in reply:
                conversation.extend(answer, message)
            span = answer.span
            spans.meter(span, read_usage(about.get("usage") or fields.get("usage")))
        else:
            span = conversation.fail("API error", _error(fields))
        if conversation.last:
            session = conversation.span.attributes[spans.SESSION]
            self._by_answer[session, _end(conversation.last.message)] = conversation
        return span


def _end(message: Fields) -> str:
    return as_text(message["parts"][-1:])
