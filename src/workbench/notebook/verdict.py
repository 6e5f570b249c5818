"""The line that ends a replayed cell. It holds no id or time, so it is the same on each run."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.replay.report import ReplayReport
    from workbench.replay.steps.stepper import Stepper


def made_calls(report: ReplayReport) -> bool:
    return bool(report.served or report.overridden or report.live or report.missed)


def verdict(name: str, stepper: Stepper, report: ReplayReport) -> str:
    step, count = stepper.step, len(stepper.steps)
    if step and step in stepper.steps:
        place = f", {'cell' if stepper.by_cell else 'step'} {step.number} of {count}"
    else:
        place = ", a new cell" if stepper.by_cell else ""
    if report.matched:
        mark, outcome = "✓", "matched"
    elif report.missed or report.unused:
        mark, outcome = "✗", "did not match"
    elif report.live or report.overridden:
        mark, outcome = "→", "went live"
    else:
        mark, outcome = "≈", "was not exact"
    # Concurrent calls come in any order.
    calls = {word: sorted(each, key=lambda c: c.name) for word, each in vars(report).items()}
    counts = " ".join(str(dataclasses.replace(report, **calls)).split())
    return f"{mark} Replay of {name!r}{place} {outcome}: {counts}"
