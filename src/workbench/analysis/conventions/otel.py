"""How the parts of an OpenTelemetry span that a record has no field for are kept.

The attribute names are a stored format.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from workbench.journal.records import Attributes, Failure, SpanEvent

RESOURCE = "otel.resource"
"""Left out where it is the same as the parent's."""
LINKS = "otel.links"
SCOPE_PREFIX = "otel.scope."
SCOPE_NAME = f"{SCOPE_PREFIX}name"
SPAN_KIND = "otel.span_kind"
"""Left out for internal spans."""
ORIGINAL_SPAN_ID = "otel.span_id"
"""Set if the span got a new id, because another trace of its run uses the same one."""
GIVEN_TRACE_ID = "workbench.given_trace_id"
GIVEN_SPAN_ID = "workbench.given_span_id"
"""Set if the file's id was neither hex nor base64, so that the span has a hash of it."""


def scope_attributes(
    name: str | None, version: str | None, attributes: Mapping[str, Any] | None
) -> Attributes:
    fields = {"name": name, "version": version, "attributes": dict(attributes or {})}
    return {SCOPE_PREFIX + field: value for field, value in fields.items() if value}


def link(trace_id: str, span_id: str, attributes: Mapping[str, Any] | None) -> Attributes:
    return {"trace_id": trace_id, "span_id": span_id, "attributes": dict(attributes or {})}


def failure(description: str, attributes: Attributes, events: Sequence[SpanEvent]) -> Failure:
    """Why a span with error status failed: its last exception, or else the status's own words."""
    thrown = next((e.attributes for e in reversed(events) if e.name == "exception"), attributes)
    return Failure(
        _text(thrown.get("exception.type")) or _text(attributes.get("error.type")) or "Error",
        _text(thrown.get("exception.message")) or description,
        _text(thrown.get("exception.stacktrace")),
    )


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""
