"""Turns messages into the spans that the agent would have recorded."""

from collections import deque
from collections.abc import Collection, Iterable
from typing import Any

from msgspec.structs import replace

from workbench.calls.message_shapes import as_sent, read_parts
from workbench.calls.messages import Message, MessagePart, TextPart, ToolCallPart, ToolResultPart
from workbench.calls.usage import UNKNOWN, USAGE_ATTRIBUTE, Usage
from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.plain import Fields
from workbench.interop.formats.transcripts import spans
from workbench.journal.records import SpanEvent
from workbench.values.lenient import as_text

_LONGEST_TEXT = 2000


class Answer:
    """One model call. A file may tell of it in pieces."""

    def __init__(self, span: SpanDraft) -> None:
        self.span = span
        self.message: Fields = {"role": "assistant", "parts": []}
        self.calls: list[SpanDraft] = []

    @property
    def is_metered(self) -> bool:
        return self.span.attributes.get(USAGE_ATTRIBUTE) != UNKNOWN


class Conversation:
    """One agent's span, with its model calls and tool calls below it.

    Each model call has the history so far as its input. What none of them saw is among the agent's
    own output messages. Times are nanoseconds, and zero if they are unknown.
    """

    def __init__(self, agent: str, session: str | None = None) -> None:
        self.span = spans.agent_span(agent)
        self.span.attributes[spans.SESSION] = session
        self.history: list[Fields] = []
        """Only ever appended to or replaced, so a list and a length stand for an earlier one."""
        self.tools: list[Any] = []
        self.last: Answer | None = None
        self.calls: dict[str, SpanDraft] = {}
        """The latest of each id."""
        self._open: dict[str, deque[tuple[SpanDraft, Answer]]] = {}
        self._unseen: list[tuple[Fields, Fields]] = []
        """Since the last request: each message, and what no tool's span holds of it."""
        self._dropped: list[Fields] = []
        self._last_failure: str | None = None
        self._time = 0
        self._times: list[int] = []
        self._made_ids = 0

    def rename(self, agent: str) -> None:
        self.span.name = self.span.attributes[spans.AGENT] = agent

    def say(
        self, message: Message, time: int = 0, failed: Collection[str | None] = ()
    ) -> Fields | None:
        """Adds to the history what no model call here made. Tools' results end their calls.

        `failed` has the ids of those that failed. Returns the message as it is stored.
        """
        parts, rest = [], []
        for part in message.parts:
            ended = isinstance(part, ToolResultPart) and self.end_call(
                part, time, part.id in failed
            )
            parts.append(ended or part)
            rest += [] if ended else [part]
        are_results = all(isinstance(part, ToolResultPart) for part in parts)
        stored = spans.written(Message("tool" if are_results else message.role, parts))
        if not stored["parts"]:
            return None
        self.history.append(stored)
        if rest:
            is_whole = len(rest) == len(parts)
            unseen = stored if is_whole else spans.written(Message(message.role, rest))
            self._unseen.append((stored, unseen))
        self._time = time and max(time, self._time)
        self._times.append(time)
        return stored

    def instruct(self, text: str | None) -> None:
        self.say(Message("system", read_parts(text)))

    def replace_history(self, messages: Iterable[Fields]) -> None:
        self.history = list(messages)
        kept = set(map(id, self.history))
        self._dropped += [rest for whole, rest in self._unseen if id(whole) not in kept]
        self._unseen = [each for each in self._unseen if id(each[0]) in kept]

    def answer(
        self, model: str | None = None, provider: str | None = None, *, is_call: bool = True
    ) -> Answer:
        """Begins one, at the time of its last input. Code's own answers are no model calls."""
        answer = Answer(spans.model_span(model, provider))
        answer.span.start = self._time
        if is_call:
            self._request(answer.span)
            answer.span.shared[spans.OUTPUT_MESSAGES] = [answer.message]
            self.last, self._last_failure = answer, None
        else:
            self._unseen.append((answer.message, answer.message))
        self.history.append(answer.message)
        return answer

    def _request(self, span: SpanDraft) -> None:
        span.shared = {
            spans.INPUT_MESSAGES: self.history.copy(),
            spans.TOOL_DEFINITIONS: self.tools,
        }
        if spans.INPUT_MESSAGES not in self.span.shared:
            asked = [each for each in self.history if each["role"] == "user"]
            self.span.shared[spans.INPUT_MESSAGES] = asked[-1:]
        self.span.children.append(span)
        self._unseen = []

    def extend(self, answer: Answer, message: Message, time: int = 0) -> None:
        """Adds a piece to an answer, which lasted until then."""
        answer.span.end = self._time = time and max(time, answer.span.end)
        if message.finish_reason:
            answer.message["finish_reason"] = message.finish_reason
        for part in message.parts:
            if isinstance(part, ToolCallPart):
                part = self._begin_call(part, answer)
            elif isinstance(part, ToolResultPart):
                # Of a tool that the provider ran, within the model call.
                part = self.end_call(part) or part
            answer.message["parts"] += spans.written_parts([part])

    def _begin_call(self, call: ToolCallPart, answer: Answer) -> ToolCallPart:
        self._made_ids += not call.id
        call_id = call.id or f"call_{self._made_ids}"
        call = replace(call, id=call_id)
        span = self.calls[call_id] = spans.tool_span(call)
        span.start, span.has_ended = answer.span.end, False
        # Some models use an id again, even within one answer.
        waiting = self._open.get(call_id)
        if not waiting or waiting[0][1] is not answer:
            waiting = self._open[call_id] = deque()
        waiting.append((span, answer))
        answer.calls.append(span)
        self.span.children.append(span)
        return call

    def end_call(
        self, result: ToolResultPart, time: int = 0, failed: bool = False
    ) -> ToolResultPart | None:
        """Returns the result with its call's id and name, or None if no call waits for it."""
        call_id = result.id or self._id_for(result.name)
        if not call_id or not (waiting := self._open.get(call_id)):
            return None
        span, answer = waiting.popleft()
        if not waiting:
            del self._open[call_id]
        span.start, span.end, span.has_ended = answer.span.end, time, True
        span.attributes[spans.RESULT] = as_sent(result.result)
        if failed:
            span.error = plain_text(as_sent(result.result))
        return ToolResultPart(result.result, result.name or span.name, call_id)

    def _id_for(self, name: str | None) -> str | None:
        """Of the first call that waits, among those of the last answer."""
        calls = (span for span in (self.last.calls if self.last else ()) if not span.has_ended)
        found = next((span for span in calls if name in (None, span.name)), None)
        return found.attributes["gen_ai.tool.call.id"] if found else None

    def note(self, name: str, time: int, attributes: Fields) -> None:
        self.span.events.append(SpanEvent(name, time, attributes))

    def fail(self, name: str, error: str, time: int = 0) -> SpanDraft:
        """A request that got no answer. If none follows, the agent failed."""
        span = SpanDraft(name, {spans.OPERATION: "chat"}, self._time, time)
        span.error = error[:_LONGEST_TEXT]
        self._request(span)
        self._last_failure, self._time = span.error, time
        return span

    @property
    def model_calls(self) -> list[SpanDraft]:
        """Those that were answered."""
        return [span for span in self.span.children if USAGE_ATTRIBUTE in span.attributes]

    def meter_whole(self, usage: Usage, cost_usd: float) -> None:
        """The file's totals, which count if its calls have none."""
        calls = self.model_calls
        if usage.attributes() and all(s.attributes[USAGE_ATTRIBUTE] == UNKNOWN for s in calls):
            spans.meter_instead(self.span, calls, usage, cost_usd)

    @property
    def is_empty(self) -> bool:
        return not (self.history or self._dropped or self.span.children)

    def finish(self) -> SpanDraft:
        span, unseen = self.span, [rest for _, rest in self._unseen]
        if spans.INPUT_MESSAGES in span.shared:
            answer = [self.last.message] if self.last else []
            span.shared[spans.OUTPUT_MESSAGES] = [*self._dropped, *answer, *unseen]
        else:
            span.shared[spans.INPUT_MESSAGES] = self._dropped + unseen
        for child in span.children:
            child.attributes.setdefault(spans.AGENT, span.name)
        span.error = span.error or self._last_failure
        times = [*filter(None, self._times), *span.times()]
        span.start, span.end = min(times, default=0), max(times, default=0)
        return span


def attach(child: SpanDraft, parent: SpanDraft) -> None:
    """A sub-agent that no tool call is known to have begun goes among the others by its start."""
    later = (at for at, each in enumerate(parent.children) if 0 < child.start < each.start)
    parent.children.insert(next(later, len(parent.children)), child)


def plain_text(result: Any) -> str:
    """The beginning of a text, or of the text in some blocks."""
    parts: list[MessagePart] = read_parts(result) if isinstance(result, list) else []
    texts = [part.text for part in parts if isinstance(part, TextPart)]
    return ("\n".join(texts) or as_text(result))[:_LONGEST_TEXT]
