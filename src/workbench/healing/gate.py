"""Which started runner watches the calling code."""

from collections.abc import Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field

from workbench.calls.recording import current_recording
from workbench.events.bus import EventBus
from workbench.healing.delivery import Unfinished, finish
from workbench.healing.hook import HealingHook
from workbench.healing.tracker import CallTracker
from workbench.util.awaiting import run_or_schedule


@dataclass(eq=False)
class Gate:
    bus: EventBus
    tracker: CallTracker
    hook: HealingHook
    poll_interval_s: float
    aborted: dict[Hashable, str] = field(default_factory=dict)
    """By trace, why its agent was stopped, if its framework may have swallowed that."""


open_gates: list[Gate] = []
entered_gate: ContextVar[Gate | None] = ContextVar("workbench_gate", default=None)


def gate_here() -> Gate | None:
    """That of the `with` block around the caller, else the newest of the current workbench."""
    if not open_gates:
        return None
    if (entered := entered_gate.get()) in open_gates:
        return entered
    recording = current_recording()
    return next(
        (each for each in open_gates[::-1] if recording and each.bus is recording.bus), None
    )


def hand_over(unfinished: Unfinished) -> None:
    if unfinished:
        run_or_schedule(finish(unfinished), "A watchdog")
