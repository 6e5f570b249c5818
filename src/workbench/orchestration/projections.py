"""What a span says of its place in a flow, for the row that the flow's graph is drawn from."""

from collections.abc import Callable, Mapping
from math import isfinite
from typing import Any

from workbench.orchestration import marks
from workbench.views.clipping import shorten
from workbench.views.projections import span_fields

_FIELDS = {key: key.rpartition(".")[2] for key in marks.DETAILS}
_LONGEST_TEXT = 300
_LONGEST_PLAN = 100_000


@span_fields.register("flow")
def flow_marks(
    attributes: Mapping[str, Any], resolve: Callable[[Any], Any]
) -> dict[str, Any] | None:
    if marks.STEP not in attributes and marks.PLAN not in attributes:
        return None
    found: dict[str, Any] = {}
    for key, field in _FIELDS.items():
        value = attributes.get(key)
        if isinstance(value, str):
            found[field] = shorten(value, _LONGEST_TEXT)
        elif isinstance(value, int | float) and isfinite(value):
            found[field] = value
    plan = resolve(attributes[marks.PLAN]) if marks.PLAN in attributes else None
    if isinstance(plan, str) and len(plan) <= _LONGEST_PLAN:
        found["plan"] = plan
    return found
