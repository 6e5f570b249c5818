"""Where features add to what a view shows, each in its own `projections.py`."""

from collections.abc import Callable, Mapping
from typing import Any

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.span import SpanState
from workbench.journal.reader import Reader
from workbench.journal.records import EventEmitted
from workbench.util.registry import Registry
from workbench.views.protocol.frames import SpanDetail
from workbench.views.protocol.replies import Answer
from workbench.views.protocol.rows import Row

event_rows = Registry[str, Callable[[EventEmitted, Reader], Row | None]]("projections")
"""By the list of `Rows` that each adds to."""
span_fields = Registry[str, Callable[[Mapping[str, Any], Resolve], object]]("projections")
"""By the field of `SpanRow` that each fills, from a span's attributes."""
span_details = Registry[str, Callable[[SpanDetail, SpanState, list[int], Resolve], None]](
    "projections"
)
"""By the `workbench.tool` of the spans whose details each changes. It gets their events' `seq`."""
answers = Registry[type, Callable[[Reader, str, Any], Answer]]("projections")
"""By the type of request. Each gets the id of the run shown."""
