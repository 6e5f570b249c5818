"""Tool spans of any other OpenTelemetry instrumentation. They are watched, but pass no gate."""

from weakref import WeakKeyDictionary

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import StatusCode

from workbench.analysis.conventions.meaning import read_facts
from workbench.healing.gate import open_gates
from workbench.healing.spans import Sighting, sight
from workbench.interop.bridge import BRIDGE, OWN_SCOPE, PYDANTIC_AI_SCOPE
from workbench.interop.open_span import OpenSpan

_sightings = WeakKeyDictionary[OpenSpan, Sighting]()


def hook() -> None:
    BRIDGE.watchers.append(_watch)


def _watch(recorded: OpenSpan, span: ReadableSpan) -> None:
    """Called as a span starts and as it ends. Some say only then that they are of a tool."""
    if not open_gates or recorded.scope in (OWN_SCOPE, PYDANTIC_AI_SCOPE):
        return
    attributes, ids = dict(span.attributes or {}), span.context
    seen = _sightings.pop(recorded, None)
    if seen is None and ids and read_facts(attributes).kind == "tool":
        seen = sight(span.name, attributes, f"{ids.trace_id:032x}", f"{ids.span_id:016x}")
    if seen and span.end_time is None:
        _sightings[recorded] = seen
    elif seen:
        failed = span.status.status_code is StatusCode.ERROR
        seen.end(attributes, (span.status.description or "") if failed else None)
