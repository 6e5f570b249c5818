"""Workbench's own attributes: `input` and `output`, as `@wb.trace` writes them."""

from typing import get_args

from workbench.analysis.conventions.base import Convention, Exchange, Recorded
from workbench.analysis.conventions.calls import request_messages
from workbench.calls.usage import USAGE_ATTRIBUTE
from workbench.journal.records import SpanKind

KIND = "workbench.kind"
"""Carries a span's kind through formats that have no field for it."""
EDITED = "workbench.edited"
"""True if a person changed its input, of which its framework's attributes know nothing."""
UNTIMED = "workbench.untimed"
"""True if the file that a span came from does not tell how long it took."""
UNDATED = "workbench.undated"
"""True if it does not tell when the span began. With either, stored times only keep the order."""


def _exchange(span: Recorded) -> Exchange:
    given = span.attributes.get("input")
    is_edited = span.kind == "llm" and span.attributes.get(EDITED)
    return Exchange(
        given, span.attributes.get("output"), request_messages(given) if is_edited else []
    )


NATIVE = Convention(
    exchange=_exchange,
    content=("input", "output"),
    kinds={KIND: {kind: kind for kind in get_args(SpanKind)}},
    outcomes=("output", USAGE_ATTRIBUTE),
)
