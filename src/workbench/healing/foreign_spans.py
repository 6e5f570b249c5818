"""Tool spans of any other OpenTelemetry instrumentation. They are watched, but pass no gate."""

import functools
from weakref import WeakKeyDictionary

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import StatusCode

from workbench.analysis.conventions.meaning import read_facts
from workbench.healing.gate import open_gates
from workbench.healing.spans import SpanObservation, observe_span
from workbench.interop.bridge import BRIDGE, OWN_SCOPE, PYDANTIC_AI_SCOPE
from workbench.interop.bridged_span import BridgedSpan

_observations = WeakKeyDictionary[BridgedSpan, SpanObservation]()


@functools.cache
def watch() -> None:
    BRIDGE.watchers.append(_watch)


def _watch(recorded: BridgedSpan, span: ReadableSpan) -> None:
    """Called as a span starts and as it ends. Some say only then that they are of a tool."""
    if not open_gates or recorded.scope in (OWN_SCOPE, PYDANTIC_AI_SCOPE):
        return
    attributes, ids = dict(span.attributes or {}), span.context
    seen = _observations.pop(recorded, None)
    if seen is None and ids and read_facts(attributes).kind == "tool":
        seen = observe_span(span.name, attributes, f"{ids.trace_id:032x}", f"{ids.span_id:016x}")
    if seen and span.end_time is None:
        _observations[recorded] = seen
    elif seen:
        failed = span.status.status_code is StatusCode.ERROR
        seen.end(attributes, (span.status.description or "") if failed else None)
