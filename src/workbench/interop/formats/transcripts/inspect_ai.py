"""Inspect AI's logs. Each sample is a trace, made of its events."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from workbench.calls.usage import USAGE_ATTRIBUTE, Usage
from workbench.interop.formats.documents import documents_in
from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.model import TraceDocument, located
from workbench.interop.formats.neighbours import Neighbours
from workbench.interop.formats.plain import Fields, mapping, objects
from workbench.interop.formats.readers import Reader
from workbench.interop.formats.scalars import read_time
from workbench.interop.formats.transcripts import spans
from workbench.interop.formats.transcripts.conversation import Conversation
from workbench.interop.formats.transcripts.inspect_messages import SampleMessages, read_call
from workbench.journal.records import SERVED_ATTRIBUTE, SpanEvent
from workbench.values.lenient import as_dict, as_text, first_amount, first_text

_OF_LOG = ("task", "model", "eval_id", "run_id")
_OF_SAMPLE = ("id", "epoch", "target", "scores", "metadata", "limit")
# They repeat the messages.
_PASSED_OVER = ("state", "store", "sample_init")
_OF_EVERY_EVENT = ("event", "uuid", "span_id", "timestamp", "working_start", "pending")


class InspectAI(Reader):
    name = "Inspect AI logs"

    def __init__(self, neighbours: Neighbours) -> None:
        super().__init__(neighbours)
        self._log: Fields = {}
        self._failure: SpanDraft | None = None

    def recognises(self, document: TraceDocument) -> bool:
        if document.has("eval"):
            return "task" in as_dict(document.get("eval"))
        return document.has("id", "epoch", "target") and document.has_any("messages", "events")

    def add(self, document: TraceDocument) -> None:
        if not document.has("eval"):
            self.roots.append(_Sample(document.parsed(), self._log).read())
            return
        self._log = document.get("eval")
        if error := as_dict(document.get("error")):
            self._failure = SpanDraft(as_text(self._log["task"]), {})
            _fail(self._failure, error)
        if document.has("samples"):
            for sample in documents_in(document.fields["samples"], "`samples`"):
                with located(sample.place):
                    self.roots += (
                        [_Sample(sample.parsed(), self._log).read()] if sample.size else []
                    )
                document.advance(sample.size)

    def finish(self) -> Iterator[SpanDraft]:
        if self._failure and all(root.error is None for root in self.roots):
            self.roots.append(self._failure)
        if self._log and not self.roots:
            raise ValueError("it is an Inspect AI log without samples")
        return iter(self.roots)


class _Sample:
    def __init__(self, sample: Fields, log: Fields) -> None:
        self._sample, self._log = sample, log
        # The first releases kept the events and their texts in `transcript`.
        old = as_dict(sample.get("transcript"))
        self._events = objects(sample.get("events") or old.get("events"), "events")
        attachments = as_dict(sample.get("attachments") or old.get("content"))
        self._messages = SampleMessages(sample, attachments)
        number, epoch = (as_text(sample.get(key)).removesuffix(".0") for key in ("id", "epoch"))
        name = f"{as_text(log.get('task')) or 'sample'} #{number}"
        self._root = spans.agent_span(name if epoch in ("1", "") else f"{name}, epoch {epoch}")
        self._by_id: dict[str | None, SpanDraft] = {}
        self._wrappers: dict[tuple[SpanDraft, str], list[SpanDraft]] = defaultdict(list)
        """By parent and name, the spans of tool calls and subtasks whose events are yet to come."""
        self._parents: dict[SpanDraft, SpanDraft] = {}
        self._call_ids: set[str | None] = set()

    def read(self) -> SpanDraft:
        sample, messages = self._sample, objects(self._sample.get("messages"), "messages")
        if self._events:
            root = self._root
            self._add_events(self._events, root)
            self._add_exchange(messages)
            _prune(root)
        else:
            root = self._of_messages(messages)
        root.attributes[spans.AGENT] = first_text(self._log, "task")
        root.attributes |= spans.own_attributes("inspect", self._log, *_OF_LOG)
        root.attributes |= spans.own_attributes("inspect.sample", sample, *_OF_SAMPLE)
        told = [read_time(sample.get(key)) for key in ("started_at", "completed_at")]
        times = [*filter(None, told), *root.times(), *map(_time, self._events)]
        times = [time for time in times if time]
        root.start, root.end = min(times, default=0), max(times, default=0)
        if error := as_dict(sample.get("error")):
            _fail(root, error)
        return root

    def _of_messages(self, messages: list[Fields]) -> SpanDraft:
        conversation = Conversation(self._root.name)
        for each in messages:
            message = self._messages.read(each)
            if message.role == "assistant" and each.get("source") != "input":
                model = first_text(each, "model") or first_text(self._log, "model")
                conversation.extend(conversation.answer(model), message)
            else:
                failed = [first_text(each, "tool_call_id")] if each.get("error") else []
                conversation.say(message, 0, failed)
        by_model = as_dict(self._sample.get("model_usage"))
        usages = [_usage(as_dict(counts), model) for model, counts in by_model.items()]
        conversation.meter_whole(Usage.of_parts(usages), 0)
        return conversation.finish()

    def _add_exchange(self, messages: list[Fields]) -> None:
        """The prompt, and the last answer with what followed it."""
        roles = [each.get("role") for each in messages]
        last = (
            len(roles) - 1 - roles[::-1].index("assistant") if "assistant" in roles else len(roles)
        )
        first = roles.index("assistant") if "assistant" in roles else len(roles)
        asked = [each for each in messages[:first] if each.get("role") == "user"]
        ending = [
            each
            for each in messages[last:]
            if each.get("role") != "tool" or first_text(each, "tool_call_id") not in self._call_ids
        ]
        self._root.shared = {
            spans.INPUT_MESSAGES: list(map(self._messages.stored, asked)),
            spans.OUTPUT_MESSAGES: list(map(self._messages.stored, ending)),
        }

    def _add_events(self, events: list[Fields], around: SpanDraft) -> None:
        # Older logs nest by `step` events, and by lists of events within an event.
        steps = [around]
        for number, event in enumerate(events, 1):
            with located(f"event {number}"):
                self._add_event(event, steps)

    def _add_event(self, event: Fields, steps: list[SpanDraft]) -> None:
        kind, time = as_text(event.get("event")), _time(event)
        key = "parent_id" if kind == "span_begin" else "span_id"
        parent = self._by_id.get(first_text(event, key), steps[-1])
        if kind == "span_begin" or (kind == "step" and event.get("action") == "begin"):
            name = as_text(event.get("name"))
            span = spans.agent_span(name) if event.get("type") == "agent" else SpanDraft(name, {})
            span.start, span.has_ended = time, False
            parent.children.append(span)
            if kind == "step":
                steps.append(span)
            else:
                self._by_id[as_text(event.get("id"))] = span
            if event.get("type") in ("tool", "subtask"):
                self._wrappers[parent, name].append(span)
                self._parents[span] = parent
        elif kind in ("span_end", "step"):
            last = steps.pop() if kind == "step" and steps[1:] else None
            if ended := last or self._by_id.get(first_text(event, "id")):
                ended.end, ended.has_ended = ended.end or time, True
        elif kind == "model":
            parent.children.append(_timed(self._model_call(event), event))
        elif kind in ("tool", "subtask"):
            self._add_call(event, parent)
        elif kind == "score":
            score = self._messages.resolved(event.get("score"))
            parent.events.append(SpanEvent("score", time, as_dict(score)))
            parent.attributes["output"] = None if parent is self._root else score
        elif kind not in _PASSED_OVER:
            own = {k: v for k, v in event.items() if k not in _OF_EVERY_EVENT and v is not None}
            parent.events.append(SpanEvent(kind, time, self._messages.resolved(own)))

    def _model_call(self, event: Fields) -> SpanDraft:
        output = mapping(event.get("output"), "output")
        provider, _, asked_for = as_text(event.get("model")).partition("/")
        model = as_text(output.get("model")).removeprefix(f"{provider}/") or asked_for or provider
        span = spans.model_span(model or None, provider if asked_for else None)
        answers = [
            self._messages.stored(mapping(choice.get("message"), "message"))
            | {"finish_reason": choice.get("stop_reason")}
            for choice in objects(output.get("choices"), "choices")
        ]
        span.shared = {
            spans.INPUT_MESSAGES: self._messages.input_of(event),
            spans.OUTPUT_MESSAGES: [each for each in answers if each["parts"]],
            spans.TOOL_DEFINITIONS: self._messages.tools(event),
        }
        counts = as_dict(output.get("usage"))
        spans.meter(span, _usage(counts), first_amount(counts, ["total_cost"]))
        span.attributes |= spans.own_attributes("inspect", event, "role", "config", "retries")
        if event.get("cache") == "read":
            span.attributes[SERVED_ATTRIBUTE] = True
        if error := event.get("error") or output.get("error"):
            if not counts:
                del span.attributes[USAGE_ATTRIBUTE]
            _fail(
                span,
                self._messages.resolved({"message": error, "traceback": event.get("traceback")}),
            )
        if not event.get("completed"):
            span.end = _time(event) and _time(event) + int(
                first_amount(output, ["time"]) % 1e9 * 1e9
            )
        return span

    def _add_call(self, event: Fields, parent: SpanDraft) -> None:
        resolved = self._messages.resolved
        if event["event"] == "subtask":
            given = {"input": resolved(event.get("input")), "output": resolved(event.get("result"))}
            span = SpanDraft(as_text(event.get("name")), given)
        else:
            span = spans.tool_span(read_call(resolved(event | {"events": None, "result": None})))
            span.attributes[spans.RESULT] = self._messages.result(event.get("result"))
            self._call_ids.add(first_text(event, "id"))
            if (error := as_dict(event.get("error"))) or event.get("failed"):
                span.error = as_text(resolved(error.get("message")))
                span.attributes["error.type"] = (
                    None if error.get("type") == "unknown" else error.get("type")
                )
                span.attributes[spans.RESULT] = span.attributes[spans.RESULT] or span.error
        # By release, the event is in its span or beside it.
        inside = self._wrappers.get((self._parents.get(parent, parent), span.name), [])
        waiting = inside if parent in inside else self._wrappers[parent, span.name]
        if waiting:
            wrapper = parent if parent in waiting else waiting[0]
            waiting.remove(wrapper)
            wrapper.attributes, wrapper.error, span = span.attributes, span.error, wrapper
        else:
            parent.children.append(span)
        _timed(span, event)
        if "span_id" not in event:
            self._add_events(objects(event.get("events"), "events"), span)


def _time(event: Fields) -> int:
    return read_time(event.get("timestamp"))


def _timed(span: SpanDraft, event: Fields) -> SpanDraft:
    span.start, span.end = _time(event), read_time(event.get("completed")) or span.end
    span.has_ended = not event.get("pending") or span.error is not None
    return span


def _fail(span: SpanDraft, error: Fields) -> None:
    span.error = as_text(error.get("message"))
    span.attributes["exception.stacktrace"] = error.get("traceback")


def _prune(span: SpanDraft) -> bool:
    """Drops the steps in which nothing happened, and tells whether anything is left of this one."""
    span.children = list(filter(_prune, span.children))
    return bool(span.children or span.events or span.attributes or not span.has_ended)


def _usage(counts: Fields, model: Any = None) -> Usage:
    """By provider and release, the cache and the reasoning are in the two counts or beside them."""
    sent, received, total, read, written, thought = (
        spans.count(counts, name)
        for name in (
            *("input_tokens", "output_tokens", "total_tokens"),
            *("input_tokens_cache_read", "input_tokens_cache_write", "reasoning_tokens"),
        )
    )
    beside = total - sent - received
    if thought and beside != read + written and beside - thought in (0, read + written):
        received += thought
    whole = max(total - received, sent) if total else sent + read + written
    return Usage(whole, received, read, written, model=model)
