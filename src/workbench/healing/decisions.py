"""What a watchdog finds, what a policy does about it, and what the hook tells a tool's caller."""

from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from workbench.healing.config import check_share


@dataclass(frozen=True)
class Detection:
    detector: str
    severity: float = 0.5
    summary: str = ""
    payload: dict[str, Any] = field(default_factory=dict)
    detected_at: datetime = field(default_factory=lambda: datetime.now(UTC))

    def __post_init__(self) -> None:
        check_share("severity", self.severity)


@dataclass(frozen=True)
class AbortRun:
    reason: str = ""
    kind: Literal["abort"] = field(default="abort", init=False)


@dataclass(frozen=True)
class EscalateToUser:
    """Skips the next tool call. With `wait`, a person is asked first, and the model is told."""

    question: str
    _: KW_ONLY
    wait: bool = False
    timeout_s: float | None = 300.0
    kind: Literal["escalate"] = field(default="escalate", init=False)


Action = AbortRun | EscalateToUser
Policy = Callable[[Detection], Action | Awaitable[Action | None] | None]
"""None lets the agent go on."""
Ask = Callable[[str, float | None], Awaitable[str | None]]
"""Takes a question and a timeout. Gives a person's answer, or None if they stop the agent."""


def default_policy(detection: Detection) -> AbortRun:
    return AbortRun(detection.summary or f"The {detection.detector} watchdog fired")


@dataclass(frozen=True)
class Continue:
    """Make the call."""


@dataclass(frozen=True)
class Skip:
    """Use `stub_result` as the call's result."""

    reason: str = ""
    stub_result: Any = None


@dataclass(frozen=True)
class Abort:
    """Stop the agent, by raising `HookAbortError`."""

    reason: str = ""


Decision = Continue | Skip | Abort
