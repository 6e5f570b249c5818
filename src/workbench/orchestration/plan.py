"""The shape of a flow, recorded as it starts, so that a view can draw what has not run."""

from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from workbench.values.snapshot import as_text

FlowType = Literal["router", "parallel", "pipeline", "loop"]

MOST_LISTED = 50
_MOST_NESTED = 200
_LONGEST_NAME = 100


class FlowPlan(Struct, frozen=True, omit_defaults=True):
    """This is a stored format. A new field needs a default."""

    name: str
    type: FlowType | Literal["step", "agent"] = "step"
    steps: list["FlowPlan"] = []
    count: int = 0
    """How many steps it has. `steps` may list only the first, or none."""
    route: str | None = None
    limit: int | None = None
    """A loop's most iterations."""
    goal: float | None = None
    """A loop's confidence threshold."""


def short(name: object) -> str:
    return as_text(name)[:_LONGEST_NAME]


def plan_of(kind: FlowType, name: str, steps: list[FlowPlan]) -> FlowPlan:
    listed = steps[:MOST_LISTED]
    if sum(map(_size, listed)) > _MOST_NESTED:
        # Each nested flow brings its own plan when it runs.
        listed = [replace(step, steps=[]) for step in listed]
    return FlowPlan(short(name), kind, listed, len(steps))


def as_json(plan: FlowPlan) -> str:
    return msgspec.json.encode(plan).decode()


def _size(plan: FlowPlan) -> int:
    return 1 + sum(map(_size, plan.steps))
