"""Gives a call its span: the one that its framework has just opened, or a new one."""

from collections.abc import Awaitable, Callable
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context, attach, get_current, get_value

from workbench.analysis.conventions.native import EDITED
from workbench.calls.call import Attributes, Call
from workbench.calls.chain import Observer, Proceed, interceptor
from workbench.calls.errors import StreamClosed
from workbench.calls.kinds import ToolCall
from workbench.calls.recording import RecordingContext, instrumented
from workbench.calls.traced import TracedCall
from workbench.calls.usage import UNKNOWN, USAGE_ATTRIBUTE
from workbench.interop.bridge import (
    BRIDGE,
    OPERATION,
    OWN_SCOPE,
    PYDANTIC_AI_SCOPE,
    WITHOUT_CONTENT_KEY,
)
from workbench.interop.bridged_span import CONTENT, BridgedSpan
from workbench.interop.live_span import LiveSpan
from workbench.journal.context import (
    JOURNAL_KEY,
    SPAN_KEY,
    SpanRef,
    current_span,
    shared_attributes,
    span_in,
)
from workbench.journal.failures import is_control_flow
from workbench.journal.places import calling_place, defining_place
from workbench.journal.records import CALL_ATTRIBUTE, EFFECT_ATTRIBUTE
from workbench.tracing.following import open_streams
from workbench.tracing.open_span import OpenSpan
from workbench.util.patching import guarded


def _is_traced(call: Call) -> object:
    is_wanted = call.recording or (instrumented and not call.is_incidental)
    return (call.span_kind and is_wanted) or isinstance(call, TracedCall)


@interceptor("trace", _is_traced)
def trace_call(call: Call, proceed: Proceed) -> Awaitable[Any]:
    span = CallSpan(call)
    if isinstance(call, TracedCall):
        return proceed()
    guarded(span.adopt_or_export)()
    if span.bridged is None and call.recording:
        span.open_in_journal()
    return span.observe(proceed)


class CallSpan(Observer[Call]):
    bridged: BridgedSpan | None = None
    _exported: LiveSpan | None = None
    _own: OpenSpan | None = None
    _is_effect = False

    def __init__(self, call: Call) -> None:
        super().__init__(call)
        self.then: list[Callable[[], None]] = []
        """Called after its end."""
        if isinstance(call, TracedCall):
            self._own = call.span
        around = get_current().get(SPAN_KEY) if call.may_stream else None
        self._around = around.span_id if isinstance(around, OpenSpan) else None
        if self._around:
            open_streams.setdefault(self._around, []).append(self)

    @property
    def id(self) -> str | None:
        span = self.bridged or self._own
        return span.span_id if span else None

    @property
    def parent_id(self) -> str | None:
        if self.bridged:
            return self.bridged.parent_id
        return self._own.span.parent_span_id if self._own else None

    def adopt_or_export(self) -> None:
        call, around = self.call, BRIDGE.current() if self.call.operation else None
        # Its framework's span may be in the run of another workbench, which is instrumented.
        is_here = call.recording is None or call.recording.journal in BRIDGE.subscribers.addressed()
        if around and is_here and _is_of(around, call):
            # A span holds one call. A retry within it gets a span of its own.
            self._take(around)
            shown = BRIDGE.shown(trace.get_current_span())
            attach(trace.set_span_in_context(shown))
            if call.title and around.scope == OWN_SCOPE and not around.has("gen_ai.request.model"):
                shown.update_name(call.title)
            told = call.supplement().items()
            around.note((k, v) for k, v in told if v is not None and not around.has(k))
        elif call.is_always_traced and _is_instrumented_for(call):
            attributes, content = _apart({OPERATION: call.operation, **call.describe()})
            self._exported = LiveSpan(call.title or call.name, attributes, content)
            attach(self._exported.context)
            if self._exported.recorded:
                self._take(self._exported.recorded)

    def _take(self, span: BridgedSpan) -> None:
        self.bridged = span
        span.take(self.call)
        if self.call.kind == "http" and span.scope == PYDANTIC_AI_SCOPE:
            # It tells all of a call itself, and has settings for what to leave out.
            span.keeps_content = False
        if not self.call.is_recorded:
            self.mark({CALL_ATTRIBUTE: True})

    def open_in_journal(self) -> None:
        call, outer = self.call, get_current()
        assert call.recording
        attributes = shared_attributes(outer) | self._allowed(guarded(call.describe)())
        place = (call.code is not None and defining_place(call.code)) or calling_place()
        self._own = call.recording.opener.open(
            call.title or call.name, call.span_kind, attributes, span_in(outer), place
        )
        attach(Context({**outer, SPAN_KEY: self._own, JOURNAL_KEY: call.recording.journal}))

    def _allowed(self, attributes: Attributes | None) -> dict[str, Any]:
        hides = self.call.kind != "function" and get_value(WITHOUT_CONTENT_KEY)
        kept = {k: v for k, v in (attributes or {}).items() if v is not None or k in CONTENT}
        return {k: v for k, v in kept.items() if not (hides and k in CONTENT)}

    @guarded
    def mark(self, attributes: Attributes) -> None:
        """For later interceptors, to say what they did with the call. Also after its end."""
        self._is_effect |= EFFECT_ATTRIBUTE in attributes
        if self._own and not self._own.is_recording():
            self._own.update(self._allowed(attributes))
        elif self._own:
            self._own.set_attributes(attributes)
        elif self.bridged:
            self.bridged.note(attributes.items())

    @guarded
    def show_edit(self) -> None:
        told = {k: v for k, v in self.call.describe().items() if v is not None}
        if self.bridged:
            self.bridged.pinned.clear()
        self.mark({**self._allowed(told), EDITED: True})
        if self.bridged:
            self.bridged.pinned.update(told)

    @guarded
    def add_discarded(self, recording: RecordingContext, result: Any) -> None:
        """An answer that was paid for and not used. As a child, it would hide the call's tokens."""
        call, here, parent = self.call, current_span(), self.parent_id
        asked = {
            k: v for k, v in call.describe().items() if k not in CONTENT and "messages" not in k
        }
        told = self._allowed({**asked, **call.describe_result(result), OPERATION: None})
        if not call.is_metered(result):
            told[USAGE_ATTRIBUTE] = UNKNOWN
        above = SpanRef(here.trace_id, parent) if here and parent else None
        opener = recording.opener
        opener.close(opener.open("discarded answer", "step", told, above, None), None)

    @guarded
    def on_item(self, item: Any) -> None:
        if self.bridged:
            self.bridged.stream(self.call.text_in(item))

    def on_end(self, result: Any, error: BaseException | None) -> None:
        if self.call.recording and not self._is_effect:
            self.mark({CALL_ATTRIBUTE: True})  # Healing or a budget refused it.
        is_signal = error is not None and is_control_flow(error)
        is_answered = error is None or isinstance(error, StreamClosed)
        error = None if is_signal else error
        if is_answered or (result is not None and self.call.kind == "http"):
            self._describe(result)
            if self.call.span_kind == "llm" and not guarded(self.call.is_metered)(result):
                self.mark({USAGE_ATTRIBUTE: UNKNOWN})
        if self.bridged and error is not None:
            self.bridged.note_error(error)
        if self._exported:
            if error is not None:
                guarded(self._exported.fail)(error)
            self._exported.end()
        if self._own and (recording := self.call.recording):
            recording.opener.close(self._own, None if error is None else self._own.fail(error))
        if self._around:
            (others := open_streams.get(self._around, [self])).remove(self)
            if not others:
                open_streams.pop(self._around, None)
        for follow in self.then:
            follow()

    @guarded
    def _describe(self, result: Any) -> None:
        call, failure = self.call, self.call.failure_in(result)
        if self._own:
            self._own.span.attributes.update(self._allowed(call.describe_result(result)))
            if failure:
                told = self._allowed({"exception.message": failure})
                self._own.set_status(trace.StatusCode.ERROR, failure if told else "It failed")
        elif self._exported:
            attributes, content = _apart(call.describe_result(result))
            self._exported.set(attributes)
            self._exported.note(
                {**(content if call.has_begun else {}), "exception.message": failure}
                if failure
                else content
            )
            if failure:
                self._exported.fail("The request failed")
        elif self.bridged:
            self.bridged.note(call.supplement_result(result).items())


def _is_of(span: BridgedSpan, call: Call) -> bool:
    if isinstance(call, ToolCall) and not span.has_call and span.get(OPERATION) != call.operation:
        return span.kind == "tool" and span.is_of_tool(call.tool)
    if call.kind != "http":
        return not span.has_call and span.get(OPERATION) == call.operation
    # A request is the model call's around it, whichever convention that one's span follows. But
    # an effect is known by its span's id, so it shares none.
    return span.is_model_call and not (span.has_call if call.recording else span.has_request)


def _is_instrumented_for(call: Call) -> bool:
    journals = instrumented.addressed()
    return call.recording.journal in journals if call.recording else bool(journals)


def _apart(described: Attributes) -> tuple[Attributes, Attributes]:
    """What the user's exporters get, and the content, which they don't."""
    content = {key: value for key, value in described.items() if key in CONTENT}
    return {key: value for key, value in described.items() if key not in content}, content
