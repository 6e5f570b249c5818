"""A comparison's aligned steps as a DataFrame."""

from typing import Any

import pandas as pd

from workbench.analysis.diff.model import AlignedRuns, AlignedStep, StepPair
from workbench.analysis.frames import typed_frame

_SIDE_COLUMNS = {
    "span_id": "string",
    "status": "string",
    "model": "string",
    "duration_ms": "float64",
    "input_tokens": "Int64",
    "output_tokens": "Int64",
    "cost_usd": "float64",
    "input": "object",
    "output": "object",
}
_COLUMNS = {
    "name": "string",
    "kind": "string",
    "depth": "int64",
    "status": "string",
    "changes": "object",
    **{f"{name}_{side}": dtype for name, dtype in _SIDE_COLUMNS.items() for side in "ab"},
}


def steps_frame(comparison: AlignedRuns) -> pd.DataFrame:
    return typed_frame(list(map(_row, comparison.steps)), _COLUMNS)


def _row(pair: StepPair) -> dict[str, Any]:
    return {
        "name": pair.name,
        "kind": pair.step.kind,
        "depth": pair.depth,
        "status": pair.status,
        "changes": pair.changes,
        **_side(pair.a, "a"),
        **_side(pair.b, "b"),
    }


def _side(step: AlignedStep | None, side: str) -> dict[str, Any]:
    if step is None:
        return {f"{name}_{side}": None for name in _SIDE_COLUMNS}
    contents = step.contents()
    return {
        f"{name}_{side}": getattr(contents if name in contents._fields else step, name)
        for name in _SIDE_COLUMNS
    }
