"""The span processor through which OpenTelemetry's spans reach journals."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable
from weakref import WeakSet, WeakValueDictionary

from opentelemetry import trace
from opentelemetry.context import Context, create_key, get_current, get_value
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor
from opentelemetry.trace import SpanContext

from workbench.analysis.conventions.meaning import read_facts
from workbench.calls.recording import instrumented
from workbench.interop.bridged_span import BridgedSpan
from workbench.journal.context import shared_attributes
from workbench.journal.subscribers import Subscribers

logger = logging.getLogger(__name__)

OWN_SCOPE = "workbench"
OPERATION = "gen_ai.operation.name"
PYDANTIC_AI_SCOPE = "pydantic-ai"
CONTENT_KEY = create_key("workbench-content")
"""In the context that a span is started with: attributes to record, which no exporter gets."""
WITHOUT_CONTENT_KEY = create_key("workbench-without-content")
"""Set where the user has told a framework to keep prompts and results out of its traces."""


@runtime_checkable
class SpanSource(Protocol):
    """A tracer provider of the SDK, or anything else that takes processors as one does."""

    def add_span_processor(self, span_processor: SpanProcessor) -> None: ...


@dataclass
class _Repeat:
    """A span that is not recorded, since another tells of the same."""

    stands_for: trace.Span


class Bridge(SpanProcessor):
    """A provider never gives a processor up, so one serves all journals, and idles without any."""

    def __init__(self, subscribers: Subscribers | None = None) -> None:
        self.subscribers = Subscribers() if subscribers is None else subscribers
        self._joined = WeakSet[SpanSource]()
        # Each is kept alive by its span, so one that is never ended does not leak.
        self._open = WeakValueDictionary[tuple[int, int], BridgedSpan]()
        self._repeats = WeakValueDictionary[tuple[int, int], _Repeat]()
        self.watchers: list[Callable[[BridgedSpan, ReadableSpan], None]] = []
        """Each is told of a recorded span as it starts, and as it ends."""
        self.covered: set[str] = set()
        """Frameworks whose spans we make, as the names of their instrumentations spell them."""
        self.left_out: dict[str, Callable[[Span], bool]] = {}
        """By scope, whether a span tells of no work."""

    def join(self, source: SpanSource) -> None:
        if source not in self._joined:
            self._joined.add(source)
            source.add_span_processor(self)

    def find(self, context: SpanContext | None) -> BridgedSpan | None:
        """That span, if it is being recorded."""
        return self._open.get(_key(context)) if context else None

    def shown(self, span: trace.Span) -> trace.Span:
        """That span, or if it is a repeat, the one that stands for it."""
        repeat = self._repeats.get(_key(span.get_span_context()))
        return repeat.stands_for if repeat else span

    def current(self) -> BridgedSpan | None:
        return self.find(self.shown(trace.get_current_span()).get_span_context())

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        try:
            journals = self.subscribers.addressed(parent_context)
            # A provider that was joined by two routes tells of each span twice.
            if not journals or self.find(span.context):
                return
            key = _key(span.get_span_context())
            above = self._repeats.get(_key(span.parent)) if span.parent else None
            parent_ids = above.stands_for.get_span_context() if above else span.parent
            parent = self.find(parent_ids)
            if self._is_repeat(span, parent):
                repeat = _Repeat(self.shown(trace.get_current_span()))
                self._repeats[key] = vars(span)["_workbench_repeat"] = repeat
                return
            limits = min((each.limits for each in journals), key=lambda each: each.value_bytes)
            opened = self._open[key] = BridgedSpan(span, [each.log() for each in journals], limits)
            opened.keeps_content = not get_value(WITHOUT_CONTENT_KEY, parent_context)
            content: Any = get_value(CONTENT_KEY, parent_context)
            shared = shared_attributes(parent_context or get_current())
            opened.start(parent_ids, parent, {**shared, **(content or {})})
            for watch in self.watchers:
                watch(opened, span)
        except Exception:
            logger.warning("The start of an OpenTelemetry span was not recorded", exc_info=True)

    def _is_repeat(self, span: Span, parent: BridgedSpan | None) -> bool:
        scope = span.instrumentation_scope.name if span.instrumentation_scope else ""
        if scope in (OWN_SCOPE, PYDANTIC_AI_SCOPE):
            return False
        if scope in self.left_out and self.left_out[scope](span):
            return True
        if any(instruments(scope, framework) for framework in self.covered):
            return True
        # Another library's span of the same model call, such as the SDK's under a framework's.
        return (
            parent is not None
            and parent.scope != scope
            and parent.is_model_call
            and read_facts(dict(span.attributes or {})).kind == "llm"
        )

    def on_end(self, span: ReadableSpan) -> None:
        try:
            if span.context and (opened := self._open.pop(_key(span.context), None)):
                opened.end(span)
                for watch in self.watchers:
                    watch(opened, span)
        except Exception:
            logger.warning("The end of an OpenTelemetry span was not recorded", exc_info=True)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        # Older SDKs return None here, and then skip the processors that come after.
        return True


BRIDGE = Bridge(instrumented)


def instruments(module: str, framework: str) -> bool:
    """Whether that is the name of an OpenTelemetry instrumentation of the framework."""
    return framework in module.replace("-", "_").partition(".instrumentation.")[2]


def _key(context: SpanContext) -> tuple[int, int]:
    return context.trace_id, context.span_id
