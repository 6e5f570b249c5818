"""Keeps content from the user's exporters, in a framework's spans that only we asked for."""

import copy
from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor

from workbench.interop.bridge import BRIDGE

# A list of what may pass, so that an attribute which a later version adds is kept back.
_EXPORTED = (
    "error.type",
    "gen_ai.agent.name",
    "gen_ai.aggregated_usage.",
    "gen_ai.operation.name",
    "gen_ai.provider.name",
    "gen_ai.request.model",
    "gen_ai.response.finish_reasons",
    "gen_ai.response.id",
    "gen_ai.response.model",
    "gen_ai.system",
    "gen_ai.tool.call.id",
    "gen_ai.tool.name",
    "gen_ai.usage.",
    "operation.cost",
    "server.",
)


def without_content(tracer: Any) -> Any:
    """A tracer like that one. Only one of the SDK has processors, and so exporters."""
    if hasattr(tracer, "span_processor"):
        tracer = copy.copy(tracer)
        tracer.span_processor = _Filter(tracer.span_processor)
    return tracer


class _Filter(SpanProcessor):
    """The others hear only of a span's end, since the span that starts is the one with content."""

    def __init__(self, others: SpanProcessor) -> None:
        self._others = others

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        BRIDGE.on_start(span, parent_context)

    def on_end(self, span: ReadableSpan) -> None:
        BRIDGE.on_end(span)
        self._others.on_end(
            ReadableSpan(
                span.name,
                span.context,
                span.parent,
                span.resource,
                {key: value for key, value in (span.attributes or {}).items() if _may_pass(key)},
                [event for event in span.events if event.name == "exception"],
                span.links,
                span.kind,
                status=span.status,
                start_time=span.start_time,
                end_time=span.end_time,
                instrumentation_scope=span.instrumentation_scope,
            )
        )


def _may_pass(key: str) -> bool:
    return any(key.startswith(name) if name[-1] == "." else key == name for name in _EXPORTED)
