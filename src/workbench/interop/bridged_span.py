"""Records one span of the OpenTelemetry SDK, from its start, as it changes."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace
from opentelemetry import trace
from opentelemetry.sdk.trace import ReadableSpan, Span
from opentelemetry.trace import SpanContext, StatusCode, format_span_id, format_trace_id

from workbench.analysis.conventions import message_events, otel
from workbench.analysis.conventions.meaning import read_facts
from workbench.analysis.conventions.native import KIND
from workbench.calls.call import Call, current_call
from workbench.calls.kinds import ToolCall
from workbench.calls.usage import REPEATED, USAGE_ATTRIBUTE
from workbench.interop.streamed_text import INTERVAL_SECONDS, StreamedText
from workbench.journal import numbered
from workbench.journal.batch import LARGE_VALUE_BYTES
from workbench.journal.failures import failing_place
from workbench.journal.places import calling_place, defining_place
from workbench.journal.records import (
    Attributes,
    Place,
    SpanEnded,
    SpanEvent,
    SpanKind,
    SpanStarted,
    SpanUpdated,
)
from workbench.journal.runlog import RunLog
from workbench.tracing.failed_frames import keep_frames
from workbench.util.newest import keep_newest
from workbench.values.lenient import first_text
from workbench.values.limits import Limits
from workbench.values.snapshot import snapshot_mapping, valid_text

logger = logging.getLogger(__name__)

CONTENT = frozenset({"input", "output", "exception.message"})

_UNSET = object()
_MOST_PLACES = 100

_last_model_call: dict[int | None, tuple[int, str]] = {}
"""By the id of its span's parent: when it began, and its model."""


class BridgedSpan:
    def __init__(self, span: Span, logs: Sequence[RunLog], limits: Limits) -> None:
        self._span = span
        self.has_call = self.has_request = False
        """Whether a `Call` has taken it as its span."""
        self._parent: BridgedSpan | None = None
        self._calls: set[str | None] = set()
        """The tools, and None for any model, whose calls are in it with no other call between."""
        self._in_call = current_call()
        self.keeps_content = True
        self.pinned: set[str] = set()
        """The attributes that its library may not set again, as it does not know of an edit."""
        self._texts: list[StreamedText] = []
        self._lock = threading.RLock()
        self._watched = self._text_waits = False
        self._messages: Attributes = {}
        """Numbered attributes, which come one by one and wait a moment to be recorded together."""
        self._lists = 0
        self._said: list[SpanEvent] = []
        """The events that are messages, which wait as well."""
        self._history: list[Attributes] = []
        self._has_answer = False
        self._id = format_span_id(span.get_span_context().span_id)
        self._logs = logs
        self.source = logs, id(span.resource)
        self._limits = limits
        self._name = span.name
        self._recorded: dict[str, Any] = {}
        self._events_recorded = 0
        self._defined_at: Place | None = None
        """Of its call's function, until its next record has told of that."""
        self._failed_at: Place | None = None
        self._followers: dict[str, Callable[..., None]] = {
            "set_attribute": self._after_set_attribute,
            "set_attributes": self._after_set_attributes,
            "add_event": self._after_add_event,
            "update_name": self._after_update_name,
            "record_exception": self._after_record_exception,
        }

    @property
    def scope(self) -> str:
        """The library that made it."""
        return self._span.instrumentation_scope.name if self._span.instrumentation_scope else ""

    @property
    def kind(self) -> SpanKind:
        return read_facts(self._recorded).kind

    @property
    def is_model_call(self) -> bool:
        return self.kind == "llm"

    def is_of_tool(self, tool: str, attributes: Attributes | None = None) -> bool:
        named = first_text(attributes or self._recorded, "gen_ai.tool.name", "tool.name")
        return named == tool if named else tool in self._name

    def take(self, call: Call) -> None:
        """Make it the span of a call."""
        self.has_call, above = True, self._parent
        self.has_request |= call.kind == "http"
        self._defined_at = None if call.code is None else defining_place(call.code)
        tool = call.tool if isinstance(call, ToolCall) else None
        if tool and tool not in self._name:
            self._update(name=_label(call.name))
        if call.span_kind == "llm":
            began = time.time_ns(), getattr(call, "model", "")
            keep_newest(_last_model_call, self._place, began, _MOST_PLACES)
        while (tool or call.span_kind == "llm") and above and not above.has_call:
            above._calls.add(tool)  # noqa: SLF001
            above = above._parent  # noqa: SLF001

    @property
    def span_id(self) -> str:
        return self._id

    @property
    def parent_id(self) -> str | None:
        return None if self._place is None else format_span_id(self._place)

    @property
    def _place(self) -> int | None:
        return self._span.parent.span_id if self._span.parent else None

    def _repeats_call(self, attributes: Attributes) -> bool:
        """Whether it is one more library's span of a call: around it, inside it or beside it."""
        around = self._in_call
        is_instrumentation = ".instrumentation." in self.scope
        if self.has_call or not (self._calls or around or is_instrumentation):
            return False
        facts = read_facts(attributes)
        if facts.kind == "tool":
            tools = filter(None, (*self._calls, getattr(around, "tool", None)))
            return any(self.is_of_tool(tool, attributes) for tool in tools)
        if facts.kind != "llm":
            return False
        if None in self._calls or (around and around.covers_requests):
            return True
        # A stream's request may be sent only when it is read, which is outside this span.
        began, model = _last_model_call.get(self._place, (0, ""))
        is_beside = began >= (self._span.start_time or 0) and model in (facts.model or model)
        # LlamaIndex's instrumentation takes every method of a model for a call of it.
        return is_instrumentation and (is_beside or "._prepare" in self._name)

    def get(self, key: str) -> Any:
        return self._recorded.get(key)

    def has(self, key: str) -> bool:
        return key in self._recorded

    def start(
        self,
        parent_ids: SpanContext | None,
        parent: "BridgedSpan | None",
        content: Mapping[str, Any],
    ) -> None:
        span, self._parent = self._span, parent
        attributes = {**(span.attributes or {}), **content}
        if scope := span.instrumentation_scope:
            attributes |= otel.scope_attributes(scope.name, scope.version, scope.attributes)
        if span.kind is not trace.SpanKind.INTERNAL:
            attributes[otel.SPAN_KIND] = span.kind.name.lower()
        if not (parent and parent.source == self.source):
            attributes[otel.RESOURCE] = dict(span.resource.attributes)
        self._append(
            SpanStarted(
                format_trace_id(span.get_span_context().trace_id),
                _label(span.name),
                format_span_id(parent_ids.span_id) if parent_ids and parent_ids.is_valid else None,
                attributes=self._changed(attributes.items()),
                place=calling_place(),
                time=int(span.start_time or time.time_ns()),
                span=self._id,
            )
        )
        if events := self._unrecorded_events(span):
            self._update(events=events)
        # A processor hears only of a start and an end. All between needs a hook on the instance.
        for method, follower in self._followers.items():
            setattr(span, method, self._followed(getattr(span, method), follower))

    def end(self, ended: ReadableSpan) -> None:
        for method in self._followers:
            vars(self._span).pop(method, None)
        with self._lock:
            self._followers.clear()
            self._append_messages()
            self._append_text(StreamedText.rest)
        attributes = dict(ended.attributes or {})
        if self._repeats_call({**self._recorded, **attributes}):
            attributes |= {KIND: "step", USAGE_ATTRIBUTE: REPEATED}
        if ended.links:
            attributes[otel.LINKS] = [_link(each.context, each.attributes) for each in ended.links]
        error = None
        if ended.status.status_code is StatusCode.ERROR:
            events = [self._event(e.name, e.timestamp, e.attributes) for e in ended.events]
            description = valid_text(ended.status.description or "")
            told = {"exception.message": self.get("exception.message"), **attributes}
            error = otel.failure(description, snapshot_mapping(told, self._limits), events)
            error = replace(error, place=self._failed_at)
        self._append(
            SpanEnded(
                "error" if error else "ok",
                error,
                self._changed(attributes.items()),
                self._unrecorded_events(ended),
                None if ended.name == self._name else _label(ended.name),
                time=int(ended.end_time or time.time_ns()),
                span=self._id,
            )
        )

    def note(self, attributes: Iterable[tuple[str, Any]]) -> None:
        """Records those of these attributes that are new, without setting them on the span."""
        pairs = dict(attributes)
        # Only new ones, since a list would hide later values of what the span had before it.
        new = [key for key in pairs if key.startswith(numbered.PREFIXES) and not self.has(key)]
        changed = self._changed(pairs.items())
        with self._lock:
            if new and self._followers:
                self._messages |= {key: changed.pop(key) for key in new if key in changed}
                if not changed:
                    self._start_watching()
        if changed:
            self._update(attributes=changed)

    def note_error(self, error: BaseException) -> None:
        """In case the span ends as failed."""
        if place := failing_place(error):
            self._failed_at = place
            keep_frames(self._id, self._logs, error)

    def stream(self, chunk: str) -> None:
        """Adds to the answer so far."""
        with self._lock:
            if chunk and self._followers and self.keeps_content:
                self._texts = self._texts or [StreamedText(log.redactor) for log in self._logs]
                self._append_messages()
                self._add_text(valid_text(chunk))
                if self._text_waits:
                    self._start_watching()

    def _start_watching(self) -> None:
        if not self._watched:
            self._watched = True
            threading.Thread(target=self._watch, name="workbench-text", daemon=True).start()

    def _add_text(self, chunk: str) -> None:
        self._text_waits = any(text.is_pausing for text in self._texts)
        self._append_text(lambda text: text.add(chunk))

    def _watch(self) -> None:
        """Gives out what waits for its turn, in case nothing else happens to the span for long."""
        while True:
            waiting = self._count_waiting()
            time.sleep(INTERVAL_SECONDS)
            with self._lock:
                if self._count_waiting() == waiting:
                    self._append_messages()
                if self._followers:
                    self._add_text("")
                if not (self._followers and (self._text_waits or self._count_waiting())):
                    self._watched = False
                    return

    def _count_waiting(self) -> int:
        return len(self._messages) + len(self._said)

    def _append_text(self, take: Callable[[StreamedText], str]) -> None:
        for log, text in zip(self._logs, self._texts, strict=False):
            if piece := take(text):
                log.append(SpanUpdated(text=piece, time=time.time_ns(), span=self._id))

    def _followed(
        self, method: Callable[..., Any], follower: Callable[..., None]
    ) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            result = method(*args, **kwargs)
            try:
                if self._span.is_recording():
                    follower(*args, **kwargs)
            except Exception:
                logger.warning("A change to an OpenTelemetry span was not recorded", exc_info=True)
            return result

        return call

    def _after_set_attribute(self, key: str, value: object) -> None:
        self._after_set_attributes([key])

    def _after_set_attributes(self, attributes: Iterable[str]) -> None:
        # Read back, as the SDK may have cut or refused a value.
        kept = self._span.attributes or {}
        self.note((key, kept[key]) for key in attributes if key in kept)

    def _after_add_event(
        self, name: str, attributes: Mapping[str, Any] | None = None, timestamp: int | None = None
    ) -> None:
        event = self._event(name, timestamp or time.time_ns(), attributes)
        self._events_recorded += 1
        self._has_answer |= name == message_events.CHOICE
        if self._has_answer or name not in message_events.ROLES:
            self._update(events=[event])
            return
        with self._lock:
            self._said.append(event)
            self._start_watching()

    def _after_record_exception(self, exception: BaseException, *_: Any, **__: Any) -> None:
        self.note_error(exception)

    def _after_update_name(self, name: str) -> None:
        if name != self._name:
            self._name = name
            self._update(name=_label(name))

    def _changed(self, attributes: Iterable[tuple[str, Any]]) -> Attributes:
        changed = {
            key: value
            for key, value in attributes
            if (self.keeps_content or key not in CONTENT)
            and key not in self.pinned
            and (old := self._recorded.get(key, _UNSET)) is not value
            and (type(old) is not type(value) or old != value)
        }
        self._recorded.update(changed)
        return snapshot_mapping(changed, self._limits)

    def _unrecorded_events(self, span: ReadableSpan) -> list[SpanEvent]:
        # The SDK keeps the newest events, and counts those that it dropped.
        events = span.events[max(self._events_recorded - span.dropped_events, 0) :]
        self._events_recorded += len(events)
        return [self._event(event.name, event.timestamp, event.attributes) for event in events]

    def _event(self, name: str, at: int, attributes: Mapping[str, Any] | None) -> SpanEvent:
        return SpanEvent(_label(name), int(at), snapshot_mapping(attributes or {}, self._limits))

    def _append_messages(self) -> None:
        with self._lock:
            if said := self._said:
                self._said, whole = [], {}
                if self._history or len(said) > message_events.MOST_APART:
                    self._history, said = self._history + message_events.gathered(said), []
                    whole = {message_events.GATHERED: self._history}
                self._append(SpanUpdated(whole, said, time=time.time_ns(), span=self._id))
            if messages := self._messages:
                self._messages, self._lists = {}, self._lists + 1
                together = numbered.gathered(messages, LARGE_VALUE_BYTES, str(self._lists))
                self._append(SpanUpdated(together, time=time.time_ns(), span=self._id))

    def _update(self, **changes: Any) -> None:
        self._append_messages()
        self._append(SpanUpdated(time=time.time_ns(), span=self._id, **changes))

    def _append(self, record: SpanStarted | SpanUpdated | SpanEnded) -> None:
        if self._defined_at:
            record, self._defined_at = replace(record, place=self._defined_at), None
        for log in self._logs:
            # Each run numbers its own copy.
            log.append(replace(record))


def _label(name: object) -> str:
    """The SDK does not check that a name is text."""
    return valid_text(str(name))


def _link(target: SpanContext, attributes: Mapping[str, Any] | None) -> Attributes:
    return otel.link(format_trace_id(target.trace_id), format_span_id(target.span_id), attributes)
